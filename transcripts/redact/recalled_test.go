package redact_test

import (
	"testing"

	"hmem-import/transcripts/redact"
)

func TestCutRecalled(t *testing.T) {
	const block = "<hindsight_memories>\n- a fact\n</hindsight_memories>"
	for text, want := range map[string]string{
		block:                               "",
		"before\n" + block + "\n\nafter":    "before\nafter",
		"what is <hindsight_memories> for?": "what is <hindsight_memories> for?",
		"<system_reminder>\nbe brief\n" + block + "\n</system_reminder>": "<system_reminder>\nbe brief\n</system_reminder>",
	} {
		got, cut := redact.CutRecalled(text)
		if got != want || (text != want && (len(cut) != 1 || cut[0] != redact.Recalled{Tag: "hindsight_memories", Bytes: len(block)})) {
			t.Errorf("CutRecalled(%q) = %q, %v; want %q", text, got, cut, want)
		}
	}
}
