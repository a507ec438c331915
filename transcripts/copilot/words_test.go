package copilot_test

import (
	"path/filepath"
	"testing"

	"hmem-import/transcripts"
	"hmem-import/transcripts/copilot"
	"hmem-import/transcripts/internal/histtest"
)

func TestWhoseWords(t *testing.T) {
	call := func(tool, arguments, outcome string) string {
		return event(1, "assistant.message", `"toolRequests":[{"toolCallId":"c","name":"`+tool+`","arguments":{`+arguments+`}}]`) +
			event(2, "tool.execution_complete", `"toolCallId":"c",`+outcome)
	}
	asked := func(answer string) string {
		return call("ask_user", `"question":"Which?","choices":["luxon"]`, `"result":{"content":"`+answer+`"}`)
	}
	form := func(content, lines string) string {
		return call("ask_user", `"message":"Which?","requestedSchema":{"properties":{"lib":{"items":{"enum":["a","b"]}},"why":{"type":"string"}}}`,
			`"result":{"content":"User responded: `+content+`","detailedContent":"User responded:\n`+lines+`"}`)
	}
	const refused = `"success":false,"error":{"message":"The user rejected this tool call. User feedback: use pnpm","code":"denied"}`
	system := func(sections string) string { return event(9, "system.message", `"content":"<tools>`+sections+`"`) }
	for name, test := range map[string]struct{ events, client, want string }{
		"a typed answer":     {events: asked("User responded: Neither."), want: "assistant: Which?|user: Neither."},
		"a chosen answer":    {events: asked("User selected: luxon"), want: "assistant: Which?\nChosen: luxon"},
		"autopilot's answer": {events: asked("User responded: The user is not available to respond.")},
		"no answer":          {events: asked("User cancelled the request.")},
		"a form":             {events: form("lib=a, b, why=small", `lib: a, b\nwhy: small\nnote: fast`), want: "assistant: Which?\nChosen: a, b|user: small\nnote: fast"},
		"another tool":       {events: call("view", "", `"result":{"content":"User responded: User feedback: x"}`)},
		"a refusal":          {events: call("bash", "", refused), want: "tool: The user rejected this tool call.|user: use pnpm"},
		"a subagent refused": {events: call("bash", "", refused+`,"parentToolCallId":"t"`), want: "user: use pnpm"},
		"changes to a plan": {
			events: call("exit_plan_mode", "", `"result":{"content":"Plan not approved. User feedback:\n\ntests first\n\nPlease update the plan based on this feedback."}`),
			want:   "user: tests first",
		},
		"a skill":                 {events: said(1, `<skill-context name=\"notes\">\nAlways x.\n</skill-context>`)},
		"words after a skill":     {events: said(1, `<skill-context name=\"notes\">\nAlways x.\n</skill-context>\n\ngo on`), want: "user: go on"},
		"a mention of the tag":    {events: said(1, `<skill-context> is a tag`), want: "user: <skill-context> is a tag"},
		"autopilot's nudge":       {events: event(1, "user.message", `"content":"Go on.","isAutopilotContinuation":true`)},
		"a program's prompt":      {events: said(1, "a") + system(""), want: "delegator: a"},
		"a program on the SDK":    {events: said(1, "a") + system("") + said(2, "b"), client: "sdk", want: "delegator: a|delegator: b"},
		"a person in an editor":   {events: said(1, "a") + system("") + said(2, "b"), want: "user: a|user: b"},
		"a person in an SDK app":  {events: said(1, "a") + system("<ask_user>"), client: "sdk", want: "user: a"},
		"a person, --no-ask-user": {events: said(1, "a") + system("<self_documentation>"), want: "user: a"},
		"an answer within our review": {
			events: event(8, "user.message", `"content":"/memory-review"`) + asked("User responded: keep it") +
				event(3, "assistant.message", `"content":"Promoted."`),
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			histtest.WriteFile(t, filepath.Join(dir, "workspace.yaml"), "client_name: "+test.client)
			log := histtest.WriteFile(t, filepath.Join(dir, "events.jsonl"), start("s")+test.events)
			ref, _ := histtest.Read(t, copilot.New(), transcripts.Input{Path: log}, transcripts.ReadOptions{})
			histtest.WantSaid(t, ref, test.want)
		})
	}
}
