package transcripts

import (
	"strings"
	"testing"
)

func TestOwnExchangeCoversAReviewAndNoMore(t *testing.T) {
	// Each line is a speaker (user, agent, tool), then - if it is left out or + if kept.
	for name, script := range map[string]string{
		"a model that follows the prompt": `
			u+ Fix the build.
			u- /memory-review
			a- **Memory review:** two candidates wait.
			u- Reword the first to: always use pnpm.
			t- hmem-import promote --yes c-7f3a9c
			a- Memory review: that is done. And the second
			u- No, never.
			a- Rejected c-11aa22. Memory review finished. What next?
			u+ Never push to main.
			a+ Understood.`,
		"a model that ignores the phrases": `
			u- ` + OwnPromptMarker + ` Review these.
			a- Shall I keep the first?
			u- What was the evidence?
			a- You said c-7f3a9c twice.
			u- Keep it.
			t- hmem-import inbox approve c-7f3a9c --to agents-md && hmem-import promote
			a- Promoted c-7f3a9c. Anything else?
			u+ Never push to main.`,
		"an abandoned review": `
			u- /memory-review this week
			a- Keep it?
			u- Later. Run the tests.
			a- They pass. Anything else?
			u+ Never push to main.`,
		"an empty inbox": `
			u- /memory-review
			a- Nothing waits.
			u+ Never push to main.`,
		"no reply at all": `
			u- /memory-review
			u+ Never push to main.`,
		"talk about the command": `
			u+ /memory-reviews is not a command.
			a+ Memory review: is c-7f3a9c what you mean?
			u+ Yes.`,
	} {
		t.Run(name, func(t *testing.T) {
			var state ownExchange
			for line := range strings.Lines(strings.TrimSpace(script)) {
				line = strings.TrimSpace(line)
				kind := map[byte]Kind{'u': User, 'a': Assistant, 't': ToolCall}[line[0]]
				state = state.after(&Record{Kind: kind, Text: line[3:]})
				if want := line[1] == '-'; state.inside != want {
					t.Errorf("%q: left out = %t", line, state.inside)
				}
			}
		})
	}
}
