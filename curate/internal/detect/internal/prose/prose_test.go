package prose

import (
	"slices"
	"strings"
	"testing"
)

func TestSentences(t *testing.T) {
	for text, want := range map[string][]string{
		"One thing. Another, e.g. this! A third?":   {"One thing.", "Another, e.g. this!", "A third?"},
		`Say "stop. now" and run ` + "`a. b`.":      {`Say "stop. now" and run ` + "`a. b`."},
		"\ufeff1. first\r\n  - second\r\n":          {"first", "second"},
		"第一句。第二句":                                   {"第一句。", "第二句"},
		"it fails\n    at f (a.js:1:2)\nfix it":     {"it fails", "fix it"},
		"if (a[i] == b) { c(); }\nwhat is this":     {"what is this"},
		"no `X | Y` unions":                         {"no `X | Y` unions"},
		"error: bad\nnote: see above\n\nplease fix": {"please fix"},
		"<br>\nfix it":                              {"fix it"},
		"<task>\nfix it\n</task>":                   {"fix it"},
		"note: we use tabs":                         {"note: we use tabs"},
	} {
		var got []string
		for _, s := range Sentences(text, nil) {
			got = append(got, text[s.Start:s.End])
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestTextUnderAHeadingIsADocument(t *testing.T) {
	got := Sentences("do this\n## Plan\nKeep it small.", nil)
	if len(got) != 2 || got[0].Document || !got[1].Document {
		t.Errorf("got %+v", got)
	}
}

func TestWords(t *testing.T) {
	var got []string
	for _, w := range Words(`Don't put getUser, --force or "this" in src/a.go, ../api or https://a.test (v2: 30s)?`) {
		got = append(got, w.Text)
	}
	if want := "dont put CODE , CODE or QUOTED in PATH , ABROAD or LINK , v2 : NUM , ?"; strings.Join(got, " ") != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
