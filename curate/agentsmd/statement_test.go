package agentsmd

import (
	"testing"

	"hmem-import/inbox/markdown"
)

func TestStatementJoinsWhatChangesAnItemsMeaning(t *testing.T) {
	for file, want := range map[string]string{
		"Don't:\n- Use npm.":                                   "Do not use npm.",
		"Never do these:\n\n1. Push.\n2. Use npm.":             "Do not use npm.",
		"**DON’T** ❌\n\n**Never**\n- Use npm.":                 "Do not use npm.",
		"## ❌ What NOT to do\n### Tools\n- Use npm.":           "Do not use npm.",
		"## Don'ts\n- Never use npm.":                          "Never use npm.",
		"## Anti-patterns\n- Global state":                     "Anti-patterns: Global state",
		"- Never:\n  - push\n  - use npm":                      "Do not use npm",
		"In tests:\n- Never:\n  - sleep":                       "In tests: Do not sleep",
		"For Python:\n- Indent with 4 spaces.":                 "For Python: Indent with 4 spaces.",
		"- Python\n  - Indent with 4 spaces.":                  "Python: Indent with 4 spaces.",
		"- Never:\n  - push\n- Use npm.":                       "Use npm.",
		"Don't:\n- Push.\n\nDo:\n- Use npm.":                   "Use npm.",
		"Don't:\n- Push.\n\nThe rest is easy.\n\n- Use npm.":   "Use npm.",
		"## Don't\n- Push.\n## Tools\n- Use npm.":              "Use npm.",
		"## Avoid\n- Yarn\n\nInstead:\n- Use npm.":             "Instead: Use npm.",
		"## Do's and Don'ts\n- Use npm.":                       "Use npm.",
		"## Never commit secrets\n- Use the vault.":            "Use the vault.",
		"Always follow these rules:\n- Use npm.":               "Use npm.",
		"9. Never:\n   - push\n10. Use npm.":                   "Use npm.",
		"Be careful. Never do the following:\n• Use npm.":      "Do not use npm.",
		"Don't:\n- Push.\n\n  It is slow.\n- Use `npm` today.": "Do not use `npm` today.",
	} {
		source, err := markdown.Decode([]byte(file))
		if err != nil {
			t.Fatal(err)
		}
		rules := rulesOf("AGENTS.md", source.Blocks())
		if got := rules[len(rules)-1].Statement(); got != want {
			t.Errorf("the last rule of %q states %q, want %q", file, got, want)
		}
	}
}
