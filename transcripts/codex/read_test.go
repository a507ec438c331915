package codex

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/histtest"
	"hmem-import/transcripts/project"
)

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

func line(kind, payload string) string {
	return fmt.Sprintf(`{"timestamp":"2026-05-01T10:00:00.000Z","type":%q,"payload":{%s}}`+"\n", kind, payload)
}

func header(id, more string) string {
	return line("session_meta", fmt.Sprintf(`"id":%q,"cwd":"/src/shop","cli_version":"0.999.0"%s`, id, more))
}

func message(role, text string) string {
	return line("response_item", fmt.Sprintf(`"type":"message","role":%q,"content":[{"type":"input_text","text":%s}]`, role, quote(text)))
}

func prompt(text string) string {
	return message("user", text) + line("event_msg", `"type":"user_message","message":`+quote(text))
}

func call(name, arguments, output string) string {
	return line("response_item", fmt.Sprintf(`"type":"function_call","call_id":"c","name":%q,"arguments":%s`, name, quote(arguments))) +
		line("response_item", `"type":"function_call_output","call_id":"c","output":`+quote(output))
}

func loadText(t *testing.T, text string) *transcripts.Session {
	t.Helper()
	listing, _ := New().Recognize(t.Context(), histtest.Piped(text))
	return load(t, listing)[0]
}

func TestOnlyTypedWordsAreThePersons(t *testing.T) {
	const questions = `{"questions":[{"question":"Which?","options":[{"label":"SQLite"},"Redis"]}]}`
	goal := line("event_msg", `"type":"thread_goal_updated","goal":{"objective":"Ship it"}`)
	for name, test := range map[string]struct{ lines, want string }{
		"editor context": {prompt("# Context from my IDE setup:\n\n## Open tabs:\n- a.go\n\n## My request for Codex:\nuse tabs\n"), "use tabs"},
		"browser context": {
			prompt("<in-app-browser-context source=\"x\">\nURL\n</in-app-browser-context>\n\n## My request:\nuse tabs"), "use tabs",
		},
		"diff comments": {
			prompt("\n# Diff comments:\n\n## Comment 1\nFile: a.go\nComment:\nno globals\n## Comment 2\nLines: 3\nComment:\nrename\n" +
				"# Selected text:\nComment:\nnot typed\n\n## My request:\nfix these"), "no globals\nrename\nfix these",
		},
		"own headings":       {prompt("# Bug\nIt hangs.\n## My request:\nfix it"), "# Bug\nIt hangs.\n## My request:\nfix it"},
		"own tags":           {prompt("<task>use tabs</task>"), "<task>use tabs</task>"},
		"accepted plan":      {message("assistant", "<proposed_plan>x</proposed_plan>") + prompt("Implement the plan.") + prompt("PLEASE IMPLEMENT THIS PLAN:\nNever x."), ""},
		"typed like a plan":  {prompt("Implement the plan."), "Implement the plan."},
		"/init":              {prompt("Generate a file named AGENTS.md that serves as a contributor guide. Always x."), ""},
		"schedules":          {prompt("Automation: Daily\nAutomation ID: d\nAlways x.") + prompt("<heartbeat>\nAlways x.\n</heartbeat>"), ""},
		"another thread":     {prompt("<codex_delegation>\n<input>Always x.</input>\n</codex_delegation>"), ""},
		"imported session":   {line("event_msg", `"type":"task_started","turn_id":"external-import-turn-1"`) + prompt("Always x."), ""},
		"/review with words": {line("event_msg", `"type":"entered_review_mode","target":{"instructions":"mind locks"}`) + prompt("Review: mind locks") + prompt("thanks"), "mind locks|thanks"},
		"/goal":              {goal + goal, "Ship it"},
		"the model's goal":   {call("create_goal", "{}", "ok") + goal + goal, ""},
		"answers": {
			call("request_user_input", questions, `{"answers":{"a":{"answers":["SQLite","user_note: in memory"]},"b":{"answers":["never Redis"]}}}`),
			"in memory\nnever Redis",
		},
		"later answers": {
			call("request_user_input_async", questions, "{}") + prompt("<send_user_message_question_reply>\n"+
				`[{"question":"Always x?","answer":"Redis"},{"question":"Why?","answer":"it is there"}]`+"\n</send_user_message_question_reply>"),
			"it is there",
		},
		"our review": {
			prompt("run $memory-review") + message("user", "<skill>\n"+transcripts.OwnPromptMarker+"</skill>") + message("assistant", "Memory review: keep it?") +
				prompt("always") + message("assistant", "Memory review finished") + prompt("use tabs"), "use tabs",
		},
		"a dialog in our review": {
			prompt(transcripts.OwnPromptMarker) + call("request_user_input", questions, `{"answers":{"a":{"answers":["user_note: keep"]}}}`) +
				message("assistant", "Memory review: more?") + prompt("always"), "",
		},
		"rollback of all": {prompt("a") + prompt("b") + line("event_msg", `"type":"thread_rolled_back","num_turns":9`) + prompt("c"), "[a]|[b]|c"},
	} {
		session := loadText(t, header("s", "")+test.lines)
		if got := strings.Join(typed(session), "|"); got != test.want || len(session.Problems) > 0 {
			t.Errorf("%s: typed %q, want %q; problems %v", name, got, test.want, session.Problems)
		}
	}
}

func TestAProgramsPromptsAreKeptButAreNotThePersons(t *testing.T) {
	resumed := line("event_msg", `"type":"item_completed","item":{"type":"UserMessage","client_id":"1","content":[{"type":"text","text":"use tabs"}]}`)
	for _, source := range []string{`,"source":"exec"`, `,"source":"mcp"`, `,"source":"vscode","originator":"codex_sdk_py"`} {
		session := loadText(t, header("s", source)+prompt("Never edit files.")+resumed)
		if got := typed(session); !slices.Equal(got, []string{"use tabs"}) || session.Entries[0].Role() != "delegator" {
			t.Errorf("%s: typed %q in %+v", source, got, session.Entries)
		}
	}
}

func TestAPromptOfUnknownBlocksIsReported(t *testing.T) {
	image := line("response_item", `"type":"message","role":"user","content":[{"type":"input_image"}]`)
	for _, unknown := range []string{
		line("event_msg", `"type":"item_completed","item":{"type":"UserMessage","content":[{"type":"text","value":"use tabs"}]}`),
		line("response_item", `"type":"message","role":"user","content":[{"type":"input_text","value":"use tabs"}]`),
	} {
		histtest.LosesPrompt(t, New(), header("s", "")+image+unknown, prompt("go"), "0.999.0")
	}
}

func TestWithoutTurnIDsStrangersShareNoKey(t *testing.T) {
	if one, other := loadText(t, header("one", "")+prompt("yes")), loadText(t, header("other", "")+prompt("yes")); one.Entries[0].Key == other.Entries[0].Key {
		t.Error("the same word in two sessions has one key")
	}
}

func TestToolsHaveTargetsAndFailures(t *testing.T) {
	session := loadText(t, header("s", "")+
		call("exec_command", `{"cmd":"make"}`, "Wall time: 1\nProcess exited with code 0\nOutput:\nProcess exited with code 1")+
		call("exec_command", `{"cmd":"npm i"}`, "Wall time: 1\nProcess exited with code 127\nOutput:\nno npm")+
		call("shell", `{"command":["bash","-lc","ls x"]}`, `{"output":"no x","metadata":{"exit_code":2}}`)+
		line("response_item", `"type":"custom_tool_call","call_id":"p","name":"apply_patch","input":"*** Begin Patch\n*** Add File: a.go\n+x"`)+
		line("response_item", `"type":"custom_tool_call_output","call_id":"p","output":"apply_patch verification failed: x"`)+
		line("response_item", `"type":"function_call","call_id":"m","namespace":"mcp__hindsight__","name":"recall","arguments":"{\"query\":\"x\"}"`))
	var got []string
	for _, entry := range session.Entries {
		got = append(got, entry.Text.String())
	}
	if want := []string{"make", "npm i", "no npm", "ls x", "no x", "a.go", "apply_patch verification failed: x", ""}; !slices.Equal(got, want) {
		t.Errorf("entries %q, want %q", got, want)
	}
}

func TestDamageIsAWarning(t *testing.T) {
	text := header("s", "") + prompt("a") + `{"timestamp":"2026` + "\n" + `{"x":1}` + "\n" + prompt("b") + header("other", "") + prompt("c")
	_, transcript := histtest.Read(t, New(), histtest.Piped(text), transcripts.ReadOptions{})
	if texts, lines := histtest.Texts(transcript), histtest.ProblemLines(transcript); !slices.Equal(texts, []string{"a", "b"}) || !slices.Equal(lines, []int{4, 5, 8}) {
		t.Errorf("texts %q, problems on lines %v", texts, lines)
	}
}

func TestAnUnknownLayoutIsAnErrorThatNamesTheVersion(t *testing.T) {
	for _, text := range []string{
		header("s", `,"history_mode":"sharded"`),
		header("s", "") + strings.Repeat(line("turn_v2", `"text":"use tabs"`), 9),
		header("s", `,"history_mode":"paginated"`) + message("user", "use tabs") + line("event_msg", `"type":"new_prompt"`) + message("assistant", "Yes."),
	} {
		listing, _ := New().Recognize(t.Context(), histtest.Piped(text))
		for _, ref := range listing.Refs {
			_, err := ref.Read(t.Context(), transcripts.ReadOptions{})
			listing.Errors = append(listing.Errors, err)
		}
		if got := fmt.Sprint(listing.Errors); !strings.Contains(got, "0.999.0") {
			t.Errorf("errors = %s for %s", got, text)
		}
	}
}

func TestASessionResumedElsewhereIsSharedOut(t *testing.T) {
	shop, blog := t.TempDir(), t.TempDir()
	turn := func(id, dir, text string) string {
		return line("turn_context", fmt.Sprintf(`"turn_id":%q,"cwd":%q`, id, dir)) + prompt(text) + message("assistant", strings.Repeat("long ", 30_000))
	}
	text := line("session_meta", `"id":"s","cwd":`+quote(shop)) + turn("1", shop, "for the shop") + turn("2", blog, "for the blog")
	path := histtest.WriteFile(t, filepath.Join(t.TempDir(), "s.jsonl"), text)
	listing, _ := New().Recognize(t.Context(), transcripts.Input{Path: path})
	loader := testLoader()
	loader.Projects = project.NewResolver(nil)
	var got []string
	for loaded := range loader.Each(t.Context(), transcripts.Place(listing.Refs, loader.Projects)) {
		got = append(got, loaded.Placed.Dir, strings.Join(typed(loaded.Session), "|"))
	}
	if want := []string{shop, "for the shop", blog, "for the blog"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRepositoryNameHasNoLogin(t *testing.T) {
	for _, remote := range []string{"git@example.com:acme/shop.git", "https://me:pw@example.com/acme/shop", "ssh://git@example.com:22/acme/shop.git/"} {
		if got := repositoryName(remote); got != "acme/shop" {
			t.Errorf("%s gives %q", remote, got)
		}
	}
}
