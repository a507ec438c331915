package claude

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/internal/histtest"
	"hmem-import/transcripts/scrub"
)

// session gives each line its uuid, which is its number from 0, and what else it lacks.
func session(lines ...string) string {
	var file strings.Builder
	for i, line := range lines {
		fmt.Fprintf(&file, `{%s,"uuid":"%d","parentUuid":"%d","sessionId":"s","cwd":"/shop","version":"2.1.1","timestamp":"2026-03-01T10:00:%02dZ"}`+"\n", line, i, i-1, i)
	}
	return file.String()
}

func user(text string) string {
	return `"type":"user","message":{"content":` + strconv.Quote(text) + `}`
}

func result(text, more string) string {
	return `"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"c","content":` + strconv.Quote(text) + more + `}]}`
}

func calls(tool, input string) string {
	return `"type":"assistant","message":{"content":[{"type":"tool_use","id":"c","name":"` + tool + `","input":` + input + `}]}`
}

func logged(operation, text string) string {
	return `"type":"queue-operation","operation":"` + operation + `","content":` + strconv.Quote(text)
}

func after(parent string, line string) string { return `"parentUuid":"` + parent + `",` + line }

const (
	reply     = `"type":"assistant","message":{"content":[{"type":"text","text":"Done."}]}`
	compacted = `"type":"system","subtype":"compact_boundary","parentUuid":null,"logicalParentUuid":"lost"`
	failed    = `,"is_error":true`
	refused   = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"
	choices   = `{"questions":[{"question":"Which?","options":[{"label":"Red"},{"label":"Red, dark"},{"label":"Blue"}]},{"question":"Why?","options":["Speed"]}]}`
)

func TestOnlyTypedWordsAreTheUsers(t *testing.T) {
	for text, typedPart := range map[string]string{
		"<system_instruction>\nWork here.\n</system_instruction>\n<system-instruction>Rename.</system-instruction>\nUse tabs.": "Use tabs.",
		"<ide_opened_file>a.go</ide_opened_file>Use tabs.":                                                                     "Use tabs.",
		"<some-new-event id=\"1\">Always retry.</some-new-event>":                                                              "",
		"<task-notification>Done</task-notification>\nRead the output file.":                                                   "",
		"<teammate-message teammate_id=\"a\">Never merge.</teammate-message>":                                                  "",
		"<rules>Use tabs.</rules>":                                                                                  "<rules>Use tabs.</rules>",
		"<my-button> does not render":                                                                               "<my-button> does not render",
		"<user-memory-input>Use tabs.</user-memory-input>":                                                          "Use tabs.",
		"Implement the following plan:\n\n# Plan\nNever log.":                                                       "",
		"Implement the following plan:\n\n# Plan\n\nUser feedback on this plan: Use tabs.":                          "Use tabs.",
		"Operation stopped by hook: commit first":                                                                   "",
		"<command-name>/model</command-name><command-args>opus</command-args>":                                      "",
		"<command-name>/plan</command-name><command-args>keep it small</command-args>":                              "/plan keep it small",
		"<command-message>The skill is running</command-message>\n<command-name>pdf</command-name>":                 "",
		"<command-message>fix</command-message><command-name>/fix</command-name><command-args>a <b></command-args>": "/fix a <b>",
	} {
		want(t, []string{typed(text, false)}, typedPart)
	}
}

func TestWordsOutsidePrompts(t *testing.T) {
	for name, c := range map[string]struct {
		lines []string
		said  string
	}{
		"a refusal":             {[]string{result(refused+"Use bun.\n\nNote: The user's next message may correct you.", failed)}, "Use bun."},
		"output that quotes it": {[]string{result("log: "+refused+"Use bun.", failed), result(refused+"Use bun.", "")}, ""},
		"a wish to talk": {[]string{calls("AskUserQuestion", choices), result(refused+
			"The user wants to clarify these questions.\n- \"Which?\"\n  Answer: Green\n- \"Why?\"\n  (No answer provided)", failed)}, "Green"},
		"chosen answers": {[]string{calls("AskUserQuestion", choices), result("", "") + `,"toolUseResult":{"answers":{"Which?":["Blue","Red, dark"],"Why?":"Speed"}}`}, ""},
		"typed answers": {[]string{calls("AskUserQuestion", choices), result("", "") +
			`,"toolUseResult":{"answers":{"Which?":"Red, never green","Why?":"Speed"},"annotations":{"Why?":{"notes":"and size"}}}`}, "never green|and size"},
		"an app's questions":     {[]string{calls("mcp__app__AskUserQuestion", choices), result("User responses:\n1. Blue\n2. To save\nspace", "")}, "To save\nspace"},
		"another tool's answers": {[]string{calls("Survey", choices), result("", "") + `,"toolUseResult":{"answers":{"Which?":"Green"}}`}, ""},
		"the agent's own timer":  {[]string{calls("ScheduleWakeup", `{"prompt":"Check CI."}`), user("Check CI.")}, ""},
		"another origin":         {[]string{user("Never merge.") + `,"origin":{"kind":"peer"}`}, ""},
		"a desktop app":          {[]string{reply, user("Use bun.") + `,"entrypoint":"claude-desktop","promptSource":"sdk"`}, "Use bun."},
		"a queue with lost notices": {[]string{
			logged("enqueue", `{"task_id":"1"}`), logged("enqueue", "Use bun."), logged("enqueue", "/model"), logged("remove", ""), reply,
		}, "Use bun."},
		"a queued message with its own record": {[]string{
			logged("enqueue", "Use bun."), logged("remove", ""), `"type":"attachment","attachment":{"type":"queued_command","prompt":"Use bun."}`, reply,
		}, "Use bun."},
		"a withdrawn message":       {[]string{logged("enqueue", "Use bun."), logged("popAll", "Use bun."), logged("remove", ""), reply}, ""},
		"a prompt that compacted":   {[]string{logged("enqueue", "Use bun."), logged("dequeue", ""), compacted, reply}, "Use bun."},
		"a repeated line":           {[]string{reply, `"uuid":"0",` + user("Go.")}, ""},
		"a compaction with no link": {[]string{reply, compacted, user("Use bun.")}, "Use bun."},
		"parallel tools":            {[]string{reply, reply, result(refused+"Use bun.", failed), after("1", result("", "")), user("Next.")}, "Use bun.|Next."},
		"a rewind past a hook":      {[]string{reply, user("Old."), reply, after("1", `"type":"attachment"`), user("New.")}, "-Old.|New."},
		"a return to a branch":      {[]string{reply, user("A."), reply, after("1", user("B.")), reply, after("3", user("More A."))}, "A.|-B.|More A."},
		"a subagent in the file": {[]string{
			reply, `"parentUuid":null,"isSidechain":true,` + user("Never edit."), `"isSidechain":true,` + reply, after("1", user("Next.")),
		}, "Next."},
	} {
		t.Run(name, func(t *testing.T) {
			_, transcript := histtest.Read(t, New(), histtest.Piped(session(append([]string{user("Go.")}, c.lines...)...)), transcripts.ReadOptions{})
			want(t, []string{strings.Join(words(transcript), "|")}, strings.TrimSuffix("Go.|"+c.said, "|"))
		})
	}
}

func TestDamageCostsOnlyItsLine(t *testing.T) {
	file := session(user("One."), reply, user("Torn."), reply, `"type":"user","version":"9.1.0","parts":[]`, user("Two."))
	_, transcript := histtest.Read(t, New(), histtest.Piped(strings.Replace(file, `Torn."}`, `To`, 1)), transcripts.ReadOptions{})
	want(t, words(transcript), "One.", "Two.")
	if fmt.Sprint(histtest.ProblemLines(transcript)) != "[3 5]" || !strings.Contains(transcript.Problems[1].Message, "9.1.0") {
		t.Error(transcript.Problems)
	}
}

func TestOnlyAMovedFileMovesTheSession(t *testing.T) {
	file := session(user("One."), `"cwd":"/shop/api",`+reply, `"cwd":"/other.app",`+user("Two."))
	for folder, dirs := range map[string][]string{"-shop": {"", ""}, "-other-app": {"/other.app", "/other.app"}} {
		path := histtest.WriteFile(t, filepath.Join(t.TempDir(), "projects", folder, "s.jsonl"), file)
		ref, transcript := histtest.Read(t, New(), transcripts.Input{Path: path}, transcripts.ReadOptions{})
		want(t, []string{strings.Join(ref.MovedTo, " "), transcript.Records[2].Dir}, dirs...)
		want(t, []string{ref.Dir, transcript.Records[1].Dir}, "/shop", "")
	}
}

func TestScrubFindsWhatAHookRecalled(t *testing.T) {
	const block = "<hindsight_memories>\nUses tabs.\n</hindsight_memories>"
	path := histtest.WriteFile(t, filepath.Join(t.TempDir(), "s.jsonl"),
		session(user("One."), `"type":"attachment","attachment":{"type":"hook_additional_context","content":[`+strconv.Quote(block)+`]}`, reply))
	report, err := scrub.Scan(t.Context(), agent.List{New()}, path)
	if err != nil || len(report.Blocks) != 1 || report.Blocks[0].Line != 2 {
		t.Fatal(report, err)
	}
}

func TestAPromptMarkedAsTypedLosesOnlyKnownElements(t *testing.T) {
	const button = "<my-button> must never be used bare; always close it with </my-button> in templates."
	for text, typedPart := range map[string]string{
		button: button,
		"<system-reminder>Plan first.</system-reminder>" + button: button,
		"Unknown command: /x is a bad message":                    "Unknown command: /x is a bad message",
		"[Image: logo] needs alt text":                            "[Image: logo] needs alt text",
		"<bash-input>ls</bash-input>":                             "",
		planOpening + "# Plan\nNever log.":                        "",
	} {
		_, transcript := histtest.Read(t, New(), histtest.Piped(session(user(text)+`,"promptSource":"typed"`)), transcripts.ReadOptions{})
		want(t, []string{strings.Join(words(transcript), "|")}, typedPart)
	}
}

func TestAPromptOfUnknownBlocksIsReported(t *testing.T) {
	const opening = `"type":"user","message":{"content":`
	lines := strings.SplitAfter(session(opening+`[{"type":"image"}]}`, opening+`[{"type":"input_text","text":"Use tabs."}]}`, user("Go.")), "\n")
	histtest.LosesPrompt(t, New(), lines[0]+lines[1], lines[2], "2.1.1")
}
