package inbox

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"hmem-import/inbox/markdown"
)

func parse(t testing.TB, text string) *File {
	t.Helper()
	f, err := Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func sample(t testing.TB) string {
	t.Helper()
	data, err := os.ReadFile("../testdata/formats/v1/inbox.md")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func summary(f *File) string {
	var out strings.Builder
	for _, e := range f.Entries {
		fmt.Fprintf(&out, "%s|%s|%v|%v\n", e.ID, e.Text, e.Ticks(), e.Place)
	}
	return fmt.Sprintf("%sbatch %d, problems %v", &out, f.Batch, f.Problems)
}

const sampleSummary = "c-7f3a9c|Use pnpm here, not npm.|[agents-md hindsight replace]|{false shop ~/src/shop}\n" +
	"c-02be41|Never edit *.gen.ts in `src/gen` by hand.|[reject]|{false shop ~/src/shop}\n" +
	"c-91d07e|Run scripts/seed.sh first.|[retire]|{false shop ~/src/shop}\n" +
	"|Keep migrations reversible.|[agents-md]|{false shop ~/src/shop}\n" +
	"c-55aa10|Do not commit unless I ask.|[memini]|{true  }\n" +
	"batch 3, problems []"

func replacing(old, with string) func(string) string {
	return func(s string) string { return regexp.MustCompile(old).ReplaceAllString(s, with) }
}

// savings are the ways in which editors, formatters and people write the same inbox.
var savings = map[string]func(string) string{
	"as written":        func(s string) string { return s },
	"CRLF":              replacing("\n", "\r\n"),
	"CR":                replacing("\n", "\r"),
	"BOM":               func(s string) string { return "\ufeff" + s },
	"front matter":      func(s string) string { return "---\ntags: [inbox]\n---\n" + s },
	"no final newline":  strings.TrimSpace,
	"capital X":         replacing(`\[x\]`, "[X]"),
	"padded x":          replacing(`\[x\]`, "[ x]"),
	"check mark":        replacing(`\[x\]`, "[✓]"),
	"empty brackets":    replacing(`\[ \]`, "[]"),
	"star bullets":      replacing(`(?m)^- `, "* "),
	"wide bullets":      replacing(`(?m)^- `, "-   "),
	"numbered":          replacing(`(?m)^- `, "1. "),
	"no space":          replacing(`(?m)^- \[x`, "-[x"),
	"no-break space":    replacing(`(?m)^(- \[.\]|#+|-|<!--) `, "$1\u00a0"),
	"escaped boxes":     replacing(`\[(.)\]`, `\[$1\]`),
	"loose lists":       replacing(`(?m)^- `, "\n- "),
	"blank before ids":  replacing(`\n<!-- hmem c`, "\n\n<!-- hmem c"),
	"id on the heading": replacing(`\n<!-- hmem c`, " <!-- hmem c"),
	"no blank lines":    replacing(`\n\n([#-])`, "\n$1"),
	"trailing spaces":   replacing(`\n`, "  \n"),
	"setext headings":   replacing(`(?m)^## (.*)`, "$1\n---"),
	"deeper headings":   replacing(`(?m)^## `, "### "),
	"wrapped":           replacing(`(tokens;|agents,|pnpm,) `, "$1\n  "),
	"UTF-16": func(s string) string {
		encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
		return encoded
	},
}

func TestVersion1OpensWholeHoweverItIsSaved(t *testing.T) {
	for name, save := range savings {
		f := parse(t, save(sample(t)))
		if got := summary(f); got != sampleSummary {
			t.Errorf("%s:\n%s", name, got)
		}
		if string(f.Bytes()) != save(sample(t)) {
			t.Errorf("%s: bytes changed with no edit", name)
		}
	}
}

func TestProblemsNameTheLine(t *testing.T) {
	const one, two = "# Global\n\n## One\n<!-- hmem c-1 -->\n\n", "\n## Two\n<!-- hmem c-2 -->\n\n- [x] Hindsight\n"
	for name, test := range map[string]struct {
		text, message string
		line          int
		doubtful      bool
	}{
		"contradiction":     {one + "- [x] Global\n- [x] Reject\n" + two, "Reject is ticked together with Global instructions on line 6", 7, false},
		"unclear mark":      {one + "- [-] Global\n" + two, "ticked or not", 6, false},
		"box twice":         {one + "- [ ] Reject\n- [x] Reject\n" + two, "also on line 6", 7, false},
		"replace alone":     {one + "- [x] Replace the old rule\n" + two, "tick a destination too", 6, false},
		"misspelt box":      {one + "- [x] Hindsite\n" + two, "not one that hmem-import knows", 6, false},
		"tick beside a box": {one + "- [ ]x Hindsight\n" + two, "between square brackets", 6, false},
		"tick before a box": {one + "- x [ ] Reject\n" + two, "between square brackets", 6, false},
		"round brackets":    {one + "- (X) AGENTS.md\n" + two, "between square brackets", 6, false},
		"unspaced heading":  {one + "##Mine\n- [x] Hindsight\n" + two, "put a space after", 6, false},
		"wrapped heading":   {"## Never push\nunless asked.\n<!-- hmem c-1 -->\n- [x] Hindsight\n", "part of the rule", 2, false},
		"empty heading":     {"## \n<!-- hmem c-1 -->\n", "heading is empty", 1, false},
		"tick of no entry":  {"# Global\n\n- [x] Reject\n", "belongs to no entry", 3, false},
		"duplicated id":     {one + "## Copy\n<!-- hmem c-1 -->\n", "c-1 is also on line 4", 7, true},
		"deleted heading":   {one + "<!-- hmem c-2 -->\n", "c-2 has no heading", 6, true},
		"id under a place":  {"# Global\n<!-- hmem c-2 -->\n", "c-2 has no heading", 2, true},
		"unclosed fence":    {one + "```sh\n" + two, "code block that opens here", 6, true},
		"fence closed late": {one + "```\n" + two + "```\n", "code block that opens here", 6, true},
		"unclosed comment":  {one + "<!-- note\n" + two, "comment or tag that opens here", 6, true},
	} {
		f := parse(t, test.text)
		if len(f.Problems) != 1 || f.Problems[0].Line != test.line || !strings.Contains(f.Problems[0].Message, test.message) || f.Ambiguous != test.doubtful {
			t.Errorf("%s: problems %v, doubtful %v", name, f.Problems, f.Ambiguous)
		}
		for _, e := range f.Entries {
			if e.Broken != (e.ID == "c-1" && name != "misspelt box") {
				t.Errorf("%s: entry %s has Broken = %v", name, e.ID, e.Broken)
			}
		}
	}
}

func TestOnlyRealBoxesAreTicks(t *testing.T) {
	f := parse(t, "# Global\n## One\n<!-- hmem c-1 -->\n- [x](https://a.example) Reject\n- [x] Hindsight\n- [x] Replace the lockfile\n"+
		"\n> - [x] Reject\n\n```\n- [x] Reject\n```\n## Notes\n\nMine.\n\n- [x] milk\n")
	if got, want := summary(f), "c-1|One|[hindsight]|{true  }\nbatch 0, problems []"; got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestAHandWrittenRuleIsNotTakenByHalves(t *testing.T) {
	for text, broken := range map[string]bool{
		"## Never push\nunless asked.\n- [x] Hindsight\n":  true,
		"## Never push\n\nask Ana why\n- [x] Hindsight\n":  false,
		"## Never push.\nask Ana why\n- [x] Hindsight\n":   false,
		"## Never push\nIt broke main.\n- [x] Hindsight\n": false,
		"## Never push\nunless asked.\n- [x] Reject\n":     false,
	} {
		if f := parse(t, text); f.Entries[0].Broken != broken {
			t.Errorf("%q: problems %v", text, f.Problems)
		}
	}
}

func TestASubheadingAboveTheBoxesIsNoEntry(t *testing.T) {
	f := parse(t, "# Global\n## One\n<!-- hmem c-1 -->\n### My thoughts\nHm.\n\n- [x] Hindsight\n")
	if got, want := summary(f), "c-1|One|[hindsight]|{true  }\nbatch 0, problems []"; got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestAnEntryHoldsNoWordsThatOnlyAModelSees(t *testing.T) {
	f := parse(t, written(t, card("c-1", "Use\u200b pnpm\U000e0072\U000e006d 👩\u200d💻")))
	if got := f.Entries[0].Text; got != "Use pnpm 👩\u200d💻" {
		t.Errorf("got %q", got)
	}
}

func card(id, text string, body ...string) Card {
	return Card{
		ID: id, Text: text, Place: Place{Name: "shop", Path: "~/src/shop"}, Body: body,
		Boxes: []Box{{Choice: AgentsMD, Detail: "`AGENTS.md`, +7 tokens; suggested"}, {Choice: Reject}},
	}
}

func written(t testing.TB, cards ...Card) string {
	f := parse(t, "")
	for _, c := range cards {
		f.Insert(c)
	}
	f.SetBatch(1)
	return string(f.Bytes())
}

func TestUpdateAndRemoveKeepTheUsersText(t *testing.T) {
	old := card("c-1", "Use pnpm", "Said in 1 session and 2 agents, today.", Quote("we use pnpm, not npm"))
	fresh := card("c-1", "Use pnpm", "Said in 2 sessions.", Quote("again"), Quote("we use pnpm, not npm"))
	fresh.Boxes[0].Ticked = true
	ours := slices.Concat(old.Fingerprints(), fresh.Fingerprints())
	annotated := strings.NewReplacer(
		"today.\n", "today.\nNOTE1 right below\n", "not npm\n", "not npm\n\n```\nNOTE2\n```\n\n### NOTE3\n", "] Reject\n", "] Reject NOTE4\n",
	).Replace(written(t, old)) + "\n## Other\n<!-- hmem c-2 -->\n"

	for name, save := range savings {
		f := parse(t, save(annotated))
		f.Update(f.Entries[0], fresh, ours)
		updated := parse(t, string(f.Bytes()))
		text := updated.source.String()
		if len(updated.Entries) != 2 || !slices.Equal(updated.Entries[0].Ticks(), []Choice{AgentsMD}) || len(updated.Problems) > 0 ||
			strings.Count(text, "NOTE") != 4 || strings.Count(text, "Said in") != 1 || strings.Count(text, "not npm") != 1 ||
			!strings.Contains(text, "again") || updated.eol != f.eol {
			t.Fatalf("%s, updated:\n%s", name, text)
		}
		if updated.Update(updated.Entries[0], fresh, ours); updated.Changed() {
			t.Errorf("%s: a second update changed the file to\n%s", name, updated.Bytes())
		}
		updated.Remove(updated.Entries[0], ours, "Notes")
		removed := parse(t, string(updated.Bytes()))
		text = removed.source.String()
		if len(removed.Entries) != 1 || removed.Mentions("c-1") || strings.Count(text, "NOTE") != 4 || strings.Contains(text, "pnpm") {
			t.Errorf("%s, removed:\n%s", name, text)
		}
	}
}

func TestRemoveLeavesNoTrace(t *testing.T) {
	cards := []Card{card("c-1", "One", "Body."), card("c-2", "Two", "Body.", Quote("q")), card("c-3", "Three")}
	for i, c := range cards {
		f := parse(t, written(t, cards...))
		f.Remove(f.Entries[i], c.Fingerprints(), "Notes")
		want := written(t, slices.Delete(slices.Clone(cards), i, i+1)...)
		if got := string(f.Bytes()); strings.TrimSpace(got) != strings.TrimSpace(want) {
			t.Errorf("without %s:\n%s", c.ID, got)
		}
	}
}

func TestInsertGoesUnderItsPlaceAndFoldsTheMarkers(t *testing.T) {
	f := parse(t, sample(t))
	other := card("c-b", "Elsewhere")
	other.Place = Place{Name: "api", Path: "/srv/api"}
	f.Insert(other)
	f.Insert(card("c-a", "New"))
	f.SetBatch(4)
	after := parse(t, string(f.Bytes()))
	var order []string
	for _, e := range after.Entries {
		order = append(order, e.ID+"@"+e.Place.Name)
	}
	if got := strings.Join(order, " "); got != "c-7f3a9c@shop c-02be41@shop c-91d07e@shop @shop c-a@shop c-55aa10@ c-b@api" {
		t.Errorf("order: %s", got)
	}
	if !slices.Equal(after.markers, []int{0}) || after.Batch != 4 {
		t.Errorf("batch %d on lines %v", after.Batch, after.markers)
	}
}

func TestATornAppendixIsCompleted(t *testing.T) {
	cards := []Card{card("c-1", "Use pnpm", "Said.", Quote("é")), card("c-2", "Use tabs", "Said.")}
	for handWritten, before := range []string{"", sample(t)} {
		whole := before + string(parse(t, before).Appendix(cards, 4))
		for cut := len(before); cut <= len(whole); cut++ {
			text := whole[:cut] + string(parse(t, whole[:cut]).Completion(cards, 4))
			f := parse(t, text)
			for _, c := range cards {
				if f.Mentions(c.ID) != strings.Contains(text, c.render()) {
					t.Fatalf("cut at %d leaves part of %s:\n%s", cut, c.ID, text)
				}
			}
			if len(f.Entries)-len(f.mentioned) != handWritten || len(f.Problems) > 0 || !strings.HasSuffix("\n"+text, "\n") {
				t.Fatalf("cut at %d, problems %v:\n%s", cut, f.Problems, text)
			}
		}
	}
}

// FuzzParse appends foreign text to any file, and then edits whatever is there.
func FuzzParse(f *testing.F) {
	for _, save := range savings {
		f.Add(save(sample(f)), "Use *pnpm*")
	}
	f.Add("", "x\n<!-- hmem c-9 -->\n- [x] Reject\n<!-- hmem batch 99 -->")
	f.Add("text", "`<!-- hmem c-9 -->` [x] AGENTS.md \x1b[2J #")
	f.Add("## A note\n<!DOCTYPE", "Keep coverage > 80.")
	f.Fuzz(func(t *testing.T, text, foreign string) {
		before, err := Parse([]byte(text))
		const id = "c-fu22ed"
		if err != nil || before.Mentions(id) || markdown.Printable(foreign) == "" {
			return
		}
		c := card(id, foreign, Quote(foreign), "after "+markdown.CodeSpan(foreign))
		after, err := Parse(append([]byte(text), before.Appendix([]Card{c}, 7)...))
		if err != nil || after.source.IsUTF16() != before.source.IsUTF16() {
			return // a file of one byte has no encoding yet
		}
		if len(after.mentioned) != len(before.mentioned)+1 || after.Batch != max(7, before.Batch) {
			t.Fatalf("ids %v, batch %d", after.mentioned, after.Batch)
		}
		if !after.Ambiguous {
			e := after.Entries[len(after.Entries)-1]
			if e.ID != id || e.Text != markdown.Printable(foreign) || len(e.Ticks()) > 0 || e.Broken {
				t.Fatalf("read back as %+v", e)
			}
		}
		for i, e := range after.Entries {
			if e.Broken {
				continue
			}
			if c.ID = fmt.Sprint("c-n", i); i%2 == 0 {
				after.Update(e, c, c.Fingerprints())
			} else {
				after.Remove(e, c.Fingerprints(), "Notes")
			}
		}
		after.SetBatch(8)
		if edited, err := Parse(after.Bytes()); err == nil && edited.Batch < 8 && !after.source.IsUTF16() {
			t.Fatalf("the batch comment is missing from %q", after.Bytes())
		}
	})
}

func TestADamagedHeadingLendsItsIDToNoOtherEntry(t *testing.T) {
	f, err := Parse([]byte("# Global\n\n## Mine\n- [x] Global\n\nx## Theirs\n<!-- hmem c-1 -->\n\n- [x] Global\n"))
	if err != nil || f.Entries[0].ID != "" || !f.Entries[0].Broken || !strings.Contains(f.Problems[0].Message, "c-1 has no heading") {
		t.Errorf("%+v, %v", f, err)
	}
}
