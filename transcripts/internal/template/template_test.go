package template_test

import (
	"path/filepath"
	"testing"

	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/histtest"
	"hmem-import/transcripts/internal/template"
)

func TestTyped(t *testing.T) {
	const rules = "Always list the risks first.\nNever edit files during a review."
	const kept = "(the whole prompt)"
	for name, test := range map[string]struct{ file, prompt, want string }{
		"arguments inside":   {"Request: $ARGUMENTS\n\n" + rules, "Request: use cents\nalways\n\n" + rules, "use cents\nalways"},
		"no arguments":       {"Request: $ARGUMENTS\n\n" + rules, "Request: \n\n" + rules, ""},
		"appended arguments": {rules + "\n", rules + "\n\nthe cart", "the cart"},
		"arguments first":    {"$@\n" + rules, "the cart\n" + rules, "the cart"},
		"front matter, CRLF": {"\ufeff---\r\ndescription: x\r\n---\r\nAlways list the risks first: $1\r\n", "Always list the risks first: cart", "cart"},
		"numbered, repeated": {"Move $1 to ${@:2}, then test $1.\n" + rules, "Move a to b c, then test a.\n" + rules, "a b c"},
		"side by side":       {"Move $1 $2.\n" + rules, "Move a b.\n" + rules, "a b"},
		"a default":          {"Look at ${1:-everything}.\n" + rules, "Look at everything.\n" + rules, ""},
		"shell output":       {"Log: !`git log`\nTask: $ARGUMENTS\n" + rules, "Log: never do x\nTask: cart\n" + rules, "cart"},
		"output at the end":  {rules + "\n!`git log`", rules + "\nnever do x\n\ncart", ""},
		"since edited":       {rules + "\nBe brief.\n$ARGUMENTS", rules + "\nthe cart", "the cart"},
		"one line retyped":   {rules, "Never edit files during a review.", kept},
		"too short to tell":  {"Fix $ARGUMENTS", "Fix the cart, and never use npm", kept},
		"our own review":     {transcripts.OwnPromptMarker + rules, transcripts.OwnPromptMarker + rules, kept},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			histtest.WriteFile(t, filepath.Join(dir, "team", "look.md"), test.file)
			got, expanded := template.Typed(template.Read(dir, ".md"), test.prompt)
			if !expanded && got == test.prompt {
				got = kept
			}
			if got != test.want {
				t.Errorf("typed %q, want %q", got, test.want)
			}
		})
	}
}
