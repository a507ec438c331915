package opencode_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"hmem-import/internal/testkit"
	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/histtest"
	"hmem-import/transcripts/opencode"
)

// exportOf is the export of a session with one message.
func exportOf(info, role, parts string) string {
	return fmt.Sprintf(`{"info":{%s},"messages":[{"info":{"id":"m","role":%q,"time":{"created":5000,"completed":6000}},"parts":[%s]}]}`+"\n", info, role, parts)
}

func textPart(text string) string { return fmt.Sprintf(`{"type":"text","text":%q}`, text) }

func firstIn(t *testing.T, exports string) transcripts.Ref {
	t.Helper()
	listing, _ := opencode.New().Recognize(t.Context(), histtest.Piped(exports))
	if len(listing.Refs) == 0 {
		t.Fatal(listing)
	}
	return listing.Refs[0]
}

func TestDialogs(t *testing.T) {
	answered := func(answers string) string {
		return `{"type":"tool","tool":"question","state":{"input":{"questions":[{"question":"Which?","options":[{"label":"luxon"}]}]},"metadata":{"answers":[[` + answers + `]]}}}`
	}
	failed := func(failure string) string {
		return `{"type":"tool","tool":"bash","state":{"status":"error","error":` + failure + `}}`
	}
	refused := failed(`"The user rejected permission to use this specific tool call with the following feedback: use pnpm"`)
	const reason = "tool: The user rejected this tool call.|user: use pnpm"
	for name, test := range map[string]struct{ part, want string }{
		"typed and chosen":     {answered(`"luxon","never moment"`), "assistant: Which?\nChosen: luxon|user: never moment"},
		"unanswered":           {answered(""), ""},
		"refused":              {refused, reason},
		"refused in version 2": {failed(`{"type":"permission.rejected","message":"use pnpm"}`), reason},
		"denied by a rule":     {failed(`{"type":"permission.rejected","message":"Permission denied: shell"}`), "tool: Permission denied: shell"},
	} {
		t.Run(name, func(t *testing.T) {
			histtest.WantSaid(t, firstIn(t, exportOf(`"id":"ses_a"`, "assistant", test.part)), test.want)
		})
	}
	t.Run("refused in a subagent's subagent", func(t *testing.T) {
		histtest.WantSaid(t, firstIn(t, exportOf(`"id":"ses_a"`, "user", textPart("go"))+exportOf(`"id":"ses_b","parentID":"ses_a"`, "user", textPart("task"))+
			exportOf(`"id":"ses_c","parentID":"ses_b"`, "assistant", refused)), "user: go|user: use pnpm")
	})
}

func TestWhatPluginsAndCommandsAdd(t *testing.T) {
	home := testkit.Home(t)
	for file, text := range map[string]string{
		"shop/.git/HEAD":                         "",
		"shop/.opencode/commands/team/look.md":   "Always list the risks of $ARGUMENTS first.",
		"shop/opencode.jsonc":                    `{"command":{"a":{"template":"Never edit while you read $1."}}}`,
		".config/opencode/command/a.md":          "Never skip the changelog.",
		".config/opencode/skills/notes/SKILL.md": "Write notes on $ARGUMENTS in the past tense.",
	} {
		histtest.WriteFile(t, filepath.Join(home, file), text)
	}
	info := fmt.Sprintf(`"id":"ses_a","directory":%q`, filepath.Join(home, "shop", "web"))
	const footer = "\n\nBase directory for this skill: /x\nRelative paths in this skill are relative to it."
	for prompt, want := range map[string]string{
		"[SYSTEM DIRECTIVE: OH-MY-OPENCODE - TODO CONTINUATION]\n\nNever ask.\n---\nGo on.":                       "",
		"Never ask.\n<!-- OMO_INTERNAL_INITIATOR -->":                                                             "",
		"## Relevant Memories from Previous Sessions\n\n- Never use x.":                                           "",
		"[search-mode]\nNever stop.\n\n[analyze-mode]\nThink.\n\n---\n\ncart\n---\nand tax":                       "user: cart\n---\nand tax",
		"cart\n\n---\n\n[search-mode]\nNever stop.":                                                               "user: cart",
		"<ultrawork-mode>\nNever stop.\n---\nEver.\n</ultrawork-mode>\n\n---\n\ncart":                             "user: cart",
		"<command-instruction>\nx\n</command-instruction>\n<user-request>cart</user-request>":                     "user: cart",
		"[ERROR] why does [search-mode] show up?":                                                                 "user: [ERROR] why does [search-mode] show up?",
		"Always list the risks of cart first.":                                                                    "user: cart",
		"Never edit while you read cart.":                                                                         "user: cart",
		"Never skip the changelog.\n\ncart":                                                                       "user: cart",
		"Write notes on cart in the past tense." + footer:                                                         "user: cart",
		"A skill that has gone." + footer + "\n\ncart":                                                            "user: cart",
		"Create or update `AGENTS.md` for this repository.\n\nx (honor these):\ncart\n\n## How to investigate\ny": "user: cart",
	} {
		histtest.WantSaid(t, firstIn(t, exportOf(info, "user", textPart(prompt))), want)
	}
	for parts, want := range map[string]string{
		textPart("## Relevant Memories from Previous Sessions\n- x") + "," + textPart("cart"): "user: cart",
		`{"type":"subtask","prompt":"Always list the risks of cart first."}`:                  "user: cart",
		`{"type":"subtask","prompt":"A template that has gone."}`:                             "",
	} {
		histtest.WantSaid(t, firstIn(t, exportOf(info, "user", parts)), want)
	}
}

func TestASubtasksArgumentsCanBeSentLate(t *testing.T) {
	const review = `You are a code reviewer. Your job is to review code changes.\nInput: cart\n\n---\n\n## Determining What to Review`
	entries := histtest.Load(t, firstIn(t, exportOf(`"id":"ses_a"`, "user", `{"type":"subtask","prompt":"`+review+`"}`))).Entries
	if len(entries) != 1 || entries[0].Text.String() != "cart" || !entries[0].InDialog {
		t.Errorf("read %+v", entries)
	}
}

func TestMain(m *testing.M) { histtest.Main(m) }
