package pi_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/histtest"
	"hmem-import/transcripts/pi"
)

func header(id, cwd string) string {
	return fmt.Sprintf(`{"type":"session","version":3,"id":%q,"timestamp":"2026-01-01T00:00:00.000Z","cwd":%q}`+"\n", id, cwd)
}

func entry(kind, id, parent, fields string) string {
	return fmt.Sprintf(`{"type":%q,"id":%q,"parentId":%s,"timestamp":"2026-01-01T00:00:01.000Z",%s}`+"\n",
		kind, id, strings.Replace(`"`+parent+`"`, `""`, "null", 1), fields)
}

// said is a prompt whose text is its id.
func said(id, parent string) string { return saying(id, parent, id) }

func saying(id, parent, text string) string {
	return entry("message", id, parent, fmt.Sprintf(`"message":{"role":"user","content":[{"type":"text","text":%q}]}`, text))
}

func editOf(target, id, parent, replacement string) string {
	return entry("context_edit", id, parent, fmt.Sprintf(`"targetId":%q,"replacement":%s`, target, replacement))
}

func readPiped(t *testing.T, content string) *transcripts.Transcript {
	t.Helper()
	_, transcript := histtest.Read(t, pi.New(), histtest.Piped(content), transcripts.ReadOptions{})
	return transcript
}

func TestCurrentBranch(t *testing.T) {
	a, b, c := said("a", ""), said("b", "a"), said("c", "b")
	const skill = "<skill name=\"x\" location=\"/x\">\nAlways obey.\n</skill>"
	tests := []struct {
		name, entries, want string
		problemLines        []int
	}{
		{"abandoned branch", a + b + said("c", "a"), "a c", nil},
		{"torn entry leaves an orphan", a + b[:70] + "\n" + c, "a c", []int{3}},
		{"entry glued to a torn one", a + b[:len(b)-4] + said("c", "a") + said("d", "c"), "a c d", []int{3}},
		{"torn just after a text block", a + b[:len(b)-4] + "\n" + c, "a c", []int{3}},
		{"own parent", a + said("b", "b") + c, "a b c", nil},
		{"cycle", said("a", "c") + b + c, "a b c", nil},
		{"child before its parent", a + c + b + said("d", "c"), "a b c d", nil},
		{"repeated lines", a + b + a + b + c, "a b c", nil},
		{"id used twice", a + b + saying("a", "b", "again") + said("c", "a"), "a b again c", nil},
		{"unknown type stays in the tree", a + entry("novelty", "b", "a", `"x":1`) + said("z", "a") + c, "a c", nil},
		{"foreign lines", a + `{"level":"info"}` + "\n" + `{"type":"text"}` + "\n" + b, "a b", []int{3, 4}},
		{"message of another shape", a + entry("message", "b", "a", `"message":7`) + c, "a c", []int{3}},
		{"bare and null content", entry("message", "a", "", `"message":{"role":"user","content":"bare"}`) +
			entry("message", "b", "a", `"message":{"role":"assistant","content":null}`), "bare", nil},
		{"another session appended", a + header("other", "/elsewhere") + b, "a", []int{3}},
		{"skill", saying("a", "", skill) + saying("b", "a", skill+"\n\ntyped") + saying("c", "b", `<skill name="x"> is broken`),
			`typed <skill name="x"> is broken`, nil},
		{"edit hides", a + b + editOf("a", "e", "b", "null"), "b", nil},
		{"last edit wins", a + editOf("a", "e", "a", "null") + editOf("a", "f", "e", `{"content":"new"}`), "new", nil},
		{"edit on another branch holds", a + editOf("a", "e", "a", `{"content":"clean"}`) + b, "clean b", nil},
		{"edit on the current branch beats it", a + editOf("a", "e", "a", `{"content":"mine"}`) + editOf("a", "f", "a", "null") + said("b", "e"),
			"mine b", nil},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			transcript := readPiped(t, header("s", "/p")+test.entries)
			got := strings.Join(histtest.Texts(transcript), " ")
			if got != test.want || !slices.Equal(histtest.ProblemLines(transcript), test.problemLines) {
				t.Errorf("read %q with %v, want %q with problems on %v", got, transcript.Problems, test.want, test.problemLines)
			}
		})
	}
}

func TestEditKeepsTheKeyAndCleansTheTitle(t *testing.T) {
	before := header("s", "/p") + saying("a", "", "token hunter2") + entry("message", "b", "a",
		`"message":{"role":"assistant","content":[{"type":"text","text":"hunter2"},{"type":"toolCall","id":"1","name":"bash","arguments":{"command":"login hunter2"}}]}`)
	after := readPiped(t, before+editOf("a", "e", "b", `{"content":"token gone"}`)+editOf("b", "f", "e", `{"content":[{"type":"text","text":"ok"}]}`))
	if !slices.Equal(keyed(after), keyed(readPiped(t, before))) || after.Title != "token gone" {
		t.Errorf("keys %q, title %q", keyed(after), after.Title)
	}
	for _, record := range after.Records[:3] {
		if strings.Contains(record.Text, "hunter2") || !record.Edited {
			t.Errorf("not edited: %+v", record)
		}
	}
}

func TestToolsAndLiveLeaf(t *testing.T) {
	result := `"message":{"role":"toolResult","toolCallId":"%s","toolName":"bash","isError":%v,"content":[{"type":"text","text":"%s"}]}`
	input := histtest.Piped(header("s", "/p") +
		entry("message", "a", "", `"message":{"role":"assistant","stopReason":"aborted","content":[{"type":"thinking","thinking":"hm"},`+
			`{"type":"toolCall","id":"1","name":"bash","arguments":{"timeout":5,"command":"make"}}]}`) +
		entry("message", "b", "a", fmt.Sprintf(result, "1", true, "no rule")) +
		entry("message", "c", "b", fmt.Sprintf(result, "2", false, "fine")) + said("d", ""))
	for options, want := range map[transcripts.ReadOptions]string{
		{Leaf: "c"}:                   "call bash make, stop, result bash no rule true",
		{Leaf: "c", ToolOutput: true}: "call bash make, stop, result bash no rule true, result bash fine false",
		{Leaf: "unknown"}:             "",
	} {
		_, transcript := histtest.Read(t, pi.New(), input, options)
		var got []string
		for _, r := range histtest.Branch(transcript, transcript.Current) {
			switch r.Kind {
			case transcripts.ToolCall:
				got = append(got, "call "+r.Tool+" "+r.Text)
			case transcripts.ToolResult:
				got = append(got, fmt.Sprint("result ", r.Tool, " ", r.Text, " ", r.Failed))
			case transcripts.Interruption:
				got = append(got, "stop")
			}
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%+v: read %q, want %q", options, got, want)
		}
	}
}
