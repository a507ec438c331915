package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const sample = "../../../../testdata/eval/ferry.messages.jsonl"

func TestTheSampleHistoryIsScored(t *testing.T) {
	var out strings.Builder
	if err := run([]string{"-v", sample}, &out); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{`right .*UTC`, `right .*timetable`, `\nall +24 +6 +[1-9]`} {
		if !regexp.MustCompile(want).MatchString(out.String()) {
			t.Errorf("no %s in:\n%s", want, &out)
		}
	}
}

func TestGrades(t *testing.T) {
	h, err := readHistory(sample)
	if err != nil {
		t.Fatal(err)
	}
	found := make([]bool, len(h.Rules))
	for _, c := range [][2]string{
		{"m2 m1 m3", noise}, {"m2 m1", right}, {"m14", repeat}, {"m11", unsure}, {"m6 m11 m11", right}, {"m14 m9", right}, {"m9", repeat},
	} {
		if got := h.grade(strings.Fields(c[0]), found); got != c[1] {
			t.Errorf("quoting %s is %s, want %s", c[0], got, c[1])
		}
	}
	s := score{messages: 10, rules: 8, listed: 12, right: 6, leading: 10, leadingRight: 4, calls: 2, tokens: 500}
	if got, want := s.String(), "10\t8\t12\t0.40\t0.50\t0.75\t0.60\t2\t50"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBadFilesAreNamed(t *testing.T) {
	const good = `{"id": "m1", "session": "a", "time": "2026-01-01T00:00:00Z", "text": "hi"}` + "\n"
	for want, files := range map[string][2]string{
		"a.messages.jsonl:2: give": {good + good, `{}`},
		"a.messages.jsonl:2: json": {good + "{", `{}`},
		"a.rules.json: json":       {good, `[`},
		`names the message "m9"`:   {good, `{"rules": [{"messages": ["m9"]}]}`},
	} {
		stem := filepath.Join(t.TempDir(), "a")
		for i, suffix := range []string{messagesSuffix, rulesSuffix} {
			if err := os.WriteFile(stem+suffix, []byte(files[i]), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if _, err := readHistory(stem + messagesSuffix); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
