package redact_test

import (
	"testing"

	"hmem-import/transcripts/redact"
)

func TestStripInjected(t *testing.T) {
	const typed = "Use tabs."
	for _, c := range [][2]string{
		{"<hindsight_memories>\n- likes spaces\n</hindsight_memories>\n\nUse tabs.", typed},
		{"Use <memini-recall count=\"2\">x</memini-recall> tabs.", typed},
		{"Use tabs.\n<system-reminder>a <hook_prompt>b</hook_prompt> c</system-reminder>", typed},
		{"one\n\n<relevant_memories>x</relevant_memories>\n\ntwo", "one\n\ntwo"},
		{"<hindsight_memories>\nthe <hindsight_memories> tag wraps this\n</hindsight_memories>Use tabs.", typed},
		{"What is <hindsight_memories>?\n<hindsight_memories>\nx\n</hindsight_memories>", "What is <hindsight_memories>?"},
		{"# AGENTS.md instructions for /src/shop\n\n<INSTRUCTIONS>\nNever push.\n</INSTRUCTIONS>\nUse tabs.", typed},
		{"<project_instructions path=\"/src/AGENTS.md\">\nNever push.\n</project_instructions>\nUse tabs.", typed},
		{"<file name=\"/src/shop/AGENTS.md\">\nNever push.\n</file>\nUse tabs.", typed},
		{"<hindsight-memory>\n- cut short", ""},
		{"[COMPACTION CONTEXT INJECTION]\nmemories", ""},
	} {
		if got := redact.StripInjected(c[0]); got != c[1] {
			t.Errorf("%q became %q, want %q", c[0], got, c[1])
		}
	}
}

func TestStripInjectedKeepsWhatWasTyped(t *testing.T) {
	for _, text := range []string{
		"why does <hindsight_memories> show up? Never print it.",
		"<hindsight_memories> keeps showing up. Never print it.",
		"cut from `<system-reminder>` to `</system-reminder>`",
		"a stray </system-reminder>",
		"<INSTRUCTIONS>Use tabs.</INSTRUCTIONS>",
		"<file name=\"notes.md\">x</file>",
		"  if a < b && c > d {\n",
	} {
		if got := redact.StripInjected(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestIsMemoryTool(t *testing.T) {
	for name, want := range map[string]bool{
		"hindsight": true, "hindsight_recall": true, "mcp__hindsight__retain": true, "memory_recall": true,
		"team-memory_remember": true, "store_memory": true,
		"bash": false, "get_memory_usage": false, "inmemory_get": false,
	} {
		if got := redact.IsMemoryTool(name); got != want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
