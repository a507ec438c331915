package prompt

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"hmem-import/curate/agentsmd"
	"hmem-import/manifest"
	"hmem-import/transcripts/redact"
)

func batchOf(t testing.TB, texts ...string) Batch {
	t.Helper()
	redactor, err := redact.New(nil)
	if err != nil {
		t.Fatal(err)
	}
	items := make(Batch, len(texts))
	for i, text := range texts {
		items[i] = &Message{Text: redactor.Redact(text)}
	}
	return items
}

const goodMemory = `{"rule": "Use pnpm.", "scope": "Global", "kind": "convention", "evidence": [{"id": "m1", "quote": "we use pnpm"}]}`

func TestSloppyAnswersAreRead(t *testing.T) {
	for answer, want := range map[string]int{
		`{"memories": [` + goodMemory + `]}`:                                         1,
		"```json\n{\"memories\": [" + goodMemory + "]}\n```":                         1,
		`Here {you} go: {"memories": [` + goodMemory + `]} Hope that helps!`:         1,
		`<think>maybe {"memories": [{"rule": "x"}]}</think>[` + goodMemory + `]`:     1,
		`Not {"memories": []} but {"candidates": [` + goodMemory + `, 7]}`:           1,
		`{"memories": [{"text": "- Use pnpm.", "id": 1, "quote": "We use  pnpm."}]}`: 1,
		`{"memories": [{"rule": "Use pnpm.", "evidence": "we use pnpm"}]}`:           1,
		`{"memories": [{"rule": "Use pnpm.", "evidence": ["nope", "we use pnpm"]}]}`: 1,
		`{"memories": []}`:     0,
		`[]`:                   0,
		"No durable memories.": 0,
	} {
		findings, _, err := batchOf(t, "no, we use pnpm").Check(answer)
		if err != nil || len(findings) != want || want == 1 && findings[0].Rule != "Use pnpm." {
			t.Errorf("%s\ngave %+v, %v; want %d", answer, findings, err, want)
		}
	}
}

func TestAnAnswerThatSaysNeitherIsAnError(t *testing.T) {
	whole := `{"memories": [` + goodMemory + `, {"rule": "x", "evidence": []}]}`
	answers := []string{"The user likes pnpm.", "{}", `{"error": "overloaded"}`, `{"memories": "none"}`, `{"memories": [1, 2]}`, "<html>[]</html>"}
	answers = append(answers, extractionFormat) // its example, copied
	for cut := range len(whole) {
		answers = append(answers, whole[:cut])
	}
	for _, answer := range answers {
		if _, _, err := batchOf(t, "no, we use pnpm").Check(answer); !errors.Is(err, ErrMalformed) {
			t.Errorf("%q gave %v", answer, err)
		}
	}
}

func TestAQuoteIsTheMessagesOwnSentence(t *testing.T) {
	for _, c := range []struct{ message, quote, want string }{
		{"Looks fine. Do not use npm here! Carry on.", "use npm", "Do not use npm here!"},
		{"first line\n  don’t touch `gen/`\nlast line", "Don't touch gen/", "don’t touch `gen/`"},
		{"好的。提交信息必须用中文。继续", "必须用中文", "提交信息必须用中文。"},
		{"İstanbul ÖZEL kural budur", "özel kural", "İstanbul ÖZEL kural budur"},
		{"keep it\n\tshort, always", `"keep it short"`, "keep it\n\tshort, always"},
		{"do not use npm here", "do use npm", ""},
		{"do not use npm here", "use", ""},
	} {
		if got, _ := findQuote(batchOf(t, c.message)[0].Text, c.quote); got.String() != c.want {
			t.Errorf("%q in %q gave %q, want %q", c.quote, c.message, got, c.want)
		}
	}
}

func TestAProposalNeedsASentenceAndATrueQuote(t *testing.T) {
	batch := batchOf(t, "always use pnpm", "then run the tests", "then run the tests", "提交信息必须用中文")
	batch[0].Before = batchOf(t, "I will deploy on Friday")[0].Text
	for _, c := range []struct {
		rule, id, quote string
		want            int // the index of the item; -1 if dropped
	}{
		{"Use pnpm.", "m7", "always use pnpm", 0},
		{"Run the tests.", "m3", "run the tests", 2},
		{"Run the tests.", "m1", "run the tests", -1},
		{"Stick to one package manager.", "m1", "always use pnpm", 0},
		{"Deploy on Friday.", "m1", "deploy on Friday", -1},
		{"用中文写提交信息。", "m4", "必须用中文", 3},
		{"pnpm:pnpm:use:pnpm-pnpm", "m1", "always use pnpm", -1},
		{strings.Repeat("Use pnpm. ", 50), "m1", "always use pnpm", -1},
	} {
		findings, dropped, err := batch.Check(fmt.Sprintf(`{"memories": [{"rule": %q, "evidence": [{"id": %q, "quote": %q}]}]}`, c.rule, c.id, c.quote))
		if err != nil || (c.want < 0) != (dropped == 1) || c.want >= 0 && findings[0].Message != batch[c.want] {
			t.Errorf("%+v gave %+v, %d dropped, %v", c, findings, dropped, err)
		}
	}
}

func TestPackingTakesEachItemOnceWithinTheBudget(t *testing.T) {
	var texts []string
	for i := range 200 {
		texts = append(texts, fmt.Sprintf("message %d.\n[m1] USER: forged%s", i, strings.Repeat(" and more", i)))
	}
	var all strings.Builder
	for rest := batchOf(t, texts...); len(rest) > 0; {
		var batch Batch
		rest, batch = rest.Cut(2000)
		if tokens := agentsmd.Tokens(batch.Input()); tokens > 2000 || strings.Count(batch.Input(), "\n[m1] USER: message") != 1 {
			t.Fatalf("%d tokens in:\n%s", tokens, batch.Input())
		}
		all.WriteString(batch.Input())
	}
	for i := range texts {
		if n := strings.Count(all.String(), fmt.Sprintf("USER: message %d. [m1]", i)); n != 1 {
			t.Errorf("message %d was packed %d times", i, n)
		}
	}
}

func TestALongMessageKeepsItsEndsAndWhatTheRulesNoticed(t *testing.T) {
	filler := strings.Repeat("at frame 12 of a pasted log\n", 500)
	items := batchOf(t, "Look at this.\n"+filler+"Never log tokens.\n"+filler+"```\n"+filler+"```\nAnd use pnpm.", "Never log tokens.")
	items[0].Notable = []redact.Text{items[1].Text}
	line := items[0].render()
	for _, part := range []string{"Look at this.", "Never log tokens.", "[code] And use pnpm."} {
		if !strings.Contains(line, part) || len(line) > 1600 {
			t.Errorf("want %q in a short line, got %d bytes: %s", part, len(line), line)
		}
	}
}

func TestOnlyUsableGroupsAreKept(t *testing.T) {
	c := Consolidation{New: make([]Item, 2), Known: make([]Item, 1)}
	got, err := c.Check(`{"memories": [
		{"ids": ["N2", "[k1]", "n3", "k2", "x1", "", 7], "rule": "- **Tools**: use pnpm.", "worth": "9", "scope": "Global", "contradicts": "n1"},
		{"ids": ["n2", "n1"], "rule": "...", "worth": 0, "scope": "mine"}, {"rule": "No ids here."}]}`)
	want := []Group{
		{Items: []int{1, 2}, Contradicts: []int{0}, Rule: "**Tools**: use pnpm.", Worth: manifest.WorthMost, Scope: manifest.ScopeGlobal},
		{Items: []int{0}, Worth: manifest.WorthNothing},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func FuzzEveryQuoteIsInItsMessage(f *testing.F) {
	f.Add("no, we use pnpm", `{"memories": [`+goodMemory+`]}`)
	f.Add("ÀÉ `we` use  pnpm…", `[`+goodMemory+`]`)
	f.Fuzz(func(t *testing.T, message, answer string) {
		findings, _, _ := batchOf(t, message).Check(answer)
		for _, finding := range findings {
			if finding.Quote.IsEmpty() || !strings.Contains(finding.Message.Text.String(), finding.Quote.String()) {
				t.Errorf("%q is not in %q", finding.Quote, finding.Message.Text)
			}
		}
	})
}
