package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func evaluate(t *testing.T, lines ...string) (string, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "rows.jsonl")
	if err := os.WriteFile(path, []byte("\ufeff"+strings.Join(lines, "\r\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	err := run([]string{"-v", path}, &out)
	return strings.Join(strings.Fields(out.String()), " "), err
}

func wantReport(t *testing.T, lines []string, parts ...string) {
	t.Helper()
	report, err := evaluate(t, lines...)
	if err != nil {
		t.Fatal(err)
	}
	for _, part := range parts {
		if !strings.Contains(report, part) {
			t.Errorf("no %q in %s", part, report)
		}
	}
}

func TestMessages(t *testing.T) {
	wantReport(t, []string{
		`{"text": "remember that we deploy on Tuesdays", "prev_assistant": "Done.", "durable": true, "scope": "project"}`,
		`{"text": "remember that the logo is green", "durable": false}`,
		`{"text": "remember that Dana owns billing", "durable": "unsure"}`,
		`{"text": "thanks", "durable": true}`,
		`{"text": "never mind", "durable": false}`,
	}, "all distill 1 1 1 0.50 0.50 0.50", "all keywords 0 1 2", "Top candidates right: 1 of 2", `missed: "thanks"`, "Scopes right: 1 of 1")
}

func TestPairs(t *testing.T) {
	wantReport(t, []string{
		`{"a": "Always use tabs.", "b": "Never use tabs.", "relation": "conflict"}`,
		`{"a": "Use tabs.", "b": "use tabs", "relation": "duplicate"}`,
	}, "inbox add 2 of 2 (100%) 0 of 1", "word overlap 1 of 2 (50%) 1 of 1")
}

func TestBadRowIsNamed(t *testing.T) {
	for _, bad := range []string{`{"text": "a"}`, `{"a": "a", "b": "b", "relation": "same"}`, `{`} {
		if _, err := evaluate(t, `{"text": "a", "durable": true}`, bad); err == nil || !strings.Contains(err.Error(), "rows.jsonl:2") {
			t.Errorf("%s: error %v", bad, err)
		}
	}
}
