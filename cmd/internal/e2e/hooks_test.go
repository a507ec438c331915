//go:build e2e

package e2e

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"hmem-import/cmd/internal/e2e/harness"
	"hmem-import/curate/distill/distilltest"
)

const (
	hookRuleOnce     = "Always use pnpm here, never npm."
	hookRuleTerminal = "Never mock the database in tests."
	// hookAnswer would be a candidate, if answers in a review were distilled.
	hookAnswer = "Keep the first. From now on always sign the release tags."
	hookAfter  = "Never commit generated files to this repository."
)

// hookUser is a person with one agent and the hook.
type hookUser struct {
	t     *testing.T
	box   *harness.Sandbox
	agent *harness.Driver
}

// say enters a prompt in the terminal, and waits for the model's reply to it.
func (u hookUser) say(terminal *harness.Terminal, prompt, reply string) {
	u.t.Helper()
	u.agent.Model.Script(func(r harness.ChatRequest) harness.Reply {
		if len(r.Tools) == 0 {
			return harness.Reply{}
		}
		return harness.Reply{Text: reply}
	})
	terminal.Submit(prompt)
	terminal.WaitFor(reply)
}

// awaitCandidate waits for a worker to list a candidate with that word, and to finish.
func (u hookUser) awaitCandidate(word string) {
	u.t.Helper()
	defer func() {
		if u.t.Failed() {
			u.t.Log(u.box.Read(".local/share/hmem-import/hook/log.jsonl"))
		}
	}()
	harness.Eventually(u.t, "a candidate about "+word, func() bool {
		return strings.Contains(u.box.Read(".local/share/hmem-import/inbox.md"), word)
	})
	harness.Eventually(u.t, "the worker to finish", func() bool {
		jobs, _ := os.ReadDir(u.box.Path(".local/share/hmem-import/hook/jobs"))
		return len(jobs) == 0
	})
}

// wantInbox checks that there is one entry for each word, said once, and no other.
func (u hookUser) wantInbox(words ...string) {
	u.t.Helper()
	var inbox struct {
		Candidates []struct {
			Text     string `json:"text"`
			Sessions int    `json:"sessions"`
		} `json:"candidates"`
	}
	u.box.Run("inbox", "list", "--json").OK().JSON(&inbox)
	var found []string
	for _, candidate := range inbox.Candidates {
		at := slices.IndexFunc(words, func(word string) bool { return strings.Contains(candidate.Text, word) })
		if at >= 0 && candidate.Sessions == 1 && !slices.Contains(found, words[at]) {
			found = append(found, words[at])
		}
	}
	if len(found) != len(words) || len(inbox.Candidates) != len(words) {
		u.t.Fatalf("inbox = %+v, want one entry each for %q", inbox.Candidates, words)
	}
}

// review plays a model that asks about the candidate it was given, and on the user's
// answer acts through the commands that the prompt names.
func (u hookUser) review(terminal *harness.Terminal, word string) {
	u.t.Helper()
	terminal.Fill("/memory-r")
	terminal.WaitFor("Review the memory candidates")
	u.say(terminal, "/memory-review briefly", "Memory review: shall I keep it?")
	turns := u.agent.Model.Turns()
	prompt := turns[len(turns)-1].Text("user")
	offered := regexp.MustCompile(`"id":"(c-\w+)","text":"[^"]*` + word + `.*"quote":"[^"]*` + word).FindStringSubmatch(prompt)
	if offered == nil || !strings.Contains(prompt, "briefly") || !strings.Contains(prompt, "hmem-import inbox approve ID --to DEST") {
		u.t.Fatalf("the model did not get the instructions, the user's words and the candidate with its quote:\n%s", prompt)
	}
	u.agent.Model.Script(func(r harness.ChatRequest) harness.Reply {
		if r.Last().Role == "tool" {
			return harness.Reply{Text: "Kept. Memory review finished."}
		}
		return harness.Reply{Shell: "hmem-import inbox approve " + offered[1] + " --to agents-md && hmem-import promote --yes " + offered[1]}
	})
	terminal.Submit(hookAnswer)
	terminal.WaitFor("Kept. Memory")
}

// hookSnapshot returns every folder and file under dir, with the files' content.
func hookSnapshot(t *testing.T, dir string) map[string]string {
	t.Helper()
	snapshot := map[string]string{}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			snapshot[path] = "folder"
			return err
		}
		content, err := os.ReadFile(path)
		snapshot[path] = string(content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return snapshot
}

func TestHookFromQuitToAgentsMD(t *testing.T) {
	t.Parallel()
	harness.EachAgent(t, func(t *testing.T, box *harness.Sandbox, agent *harness.Driver) {
		u := hookUser{t, box, agent}
		folder := box.Path(agent.Folder)
		before := hookSnapshot(t, folder)
		box.Run("hook", "install", "--agent", agent.Name).OK()
		ours := hookSnapshot(t, folder)
		maps.DeleteFunc(ours, func(path, content string) bool { return before[path] == content })

		agent.Ask(hookRuleOnce)
		u.awaitCandidate("pnpm")
		u.wantInbox("pnpm")

		terminal := agent.Open()
		u.say(terminal, hookRuleTerminal, "No mocks, then.")
		terminal.WaitForGlimpse("1 memory candidate waiting")
		agent.Quit(terminal)
		u.awaitCandidate("database")
		u.wantInbox("pnpm", "database")

		terminal = agent.Open()
		u.review(terminal, "pnpm")
		if rules := box.Read(filepath.Join(box.Project, "AGENTS.md")); strings.Count(rules, "pnpm") != 1 {
			t.Fatalf("AGENTS.md = %q, want the rule once; the screen shows:\n%s", rules, terminal.Screen())
		}
		u.say(terminal, hookAfter, "They stay out.")
		terminal.Close()
		u.awaitCandidate("generated")
		u.wantInbox("database", "generated")
		preview := box.Run("project-sessions", "--dry-run", "--show-content", "--json").OK().Stdout
		if !strings.Contains(preview, hookAfter) || regexp.MustCompile(`release tags|Memory review|hmem-candidates|inbox approve`).MatchString(preview) {
			t.Errorf("an import must hold what followed the review, and nothing of the review:\n%s", preview)
		}

		// The agent has meanwhile written files of its own here.
		box.Run("hook", "uninstall", "--agent", agent.Name).OK()
		for path := range ours {
			if _, err := os.Lstat(path); err == nil {
				t.Errorf("uninstall left %s", path)
			}
		}
		for path := range before {
			if _, err := os.Lstat(path); err != nil {
				t.Errorf("uninstall removed %s", path)
			}
		}
	})
}

// A repository's hook arrives with a clone, also on machines that lack the program.
func TestHookInARepositoryWithAndWithoutTheProgram(t *testing.T) {
	t.Parallel()
	harness.EachAgent(t, func(t *testing.T, box *harness.Sandbox, agent *harness.Driver) {
		u := hookUser{t, box, agent}
		program := box.Path(`it's a "folder" $HOME/hmem-import`)
		box.Exec("sh", "-c", `mkdir "${1%/*}" && cp "$0" "$1"`, harness.Binary(t), program).OK()
		box.Env["PATH"] = strings.ReplaceAll(box.Env["PATH"], filepath.Dir(harness.Binary(t))+":", "")
		var trust []string
		switch agent.Name {
		case "pi":
			trust = []string{"--approve"}
		case "opencode":
			agent.SkipDownloads(filepath.Join(box.Project, ".opencode"))
		}
		box.Exec(program, "hook", "install", "--agent", agent.Name, "--scope", "repo").OK()
		agent.Ask(hookRuleOnce, trust...)
		u.awaitCandidate("pnpm")

		if err := os.Remove(program); err != nil {
			t.Fatal(err)
		}
		result := agent.Ask(hookRuleTerminal, trust...)
		if !strings.Contains(result.Stdout, harness.DefaultReply) || strings.Contains(result.Stdout+result.Stderr, "hmem") {
			t.Errorf("without the program, the agent printed:\n%s\n%s", result.Stdout, result.Stderr)
		}
	})
}

func TestHookInPiWaitsForTheRealQuit(t *testing.T) {
	t.Parallel()
	box := harness.NewSandbox(t)
	u := hookUser{t, box, box.Install(harness.Pi)}
	// Stepping back writes nothing, so only the live leaf tells that the turn was left.
	box.Write(".pi/agent/extensions/back.ts", `export default (pi) => pi.registerCommand("back", { async handler(_, ctx) {
		await ctx.navigateTree(ctx.sessionManager.getBranch().filter((e) => e.message?.role === "assistant").at(-2).id);
		ctx.ui.notify("Stepped back");
	}});`)
	box.Run("hook", "install", "--agent", "pi").OK()

	terminal := u.agent.Open()
	u.say(terminal, hookRuleOnce, "With pnpm, then.")
	terminal.Submit("/reload")
	terminal.WaitFor("Reloaded")
	terminal.Submit("/new")
	terminal.WaitFor("New session started")
	u.say(terminal, hookRuleTerminal, "No mocks, then.")
	u.say(terminal, "Always use MongoDB for storage.", "MongoDB it is.")
	terminal.Submit("/back")
	terminal.WaitFor("Stepped back")
	if _, err := os.Stat(box.Path(".local/share/hmem-import/hook/jobs")); err == nil {
		t.Error("a reload or a new session queued work")
	}
	u.agent.Quit(terminal)
	u.awaitCandidate("pnpm")
	u.awaitCandidate("database")
	u.wantInbox("pnpm", "database")
}

// In one-shot mode Copilot CLI takes a skill's name for plain text.
func TestHookGivesCopilotsOneShotModeTheReview(t *testing.T) {
	t.Parallel()
	box := harness.NewSandbox(t)
	agent := box.Install(harness.Copilot)
	box.Run("hook", "install", "--agent", "copilot").OK()
	box.Run("inbox", "add", hookRuleOnce).OK()
	box.Wait(agent.Command("--prompt", "/memory-review", "--allow-all")).OK()
	if prompt := agent.Model.Turns()[0].Text("user"); !strings.Contains(prompt, hookRuleOnce) || !strings.Contains(prompt, "hmem-import inbox approve") {
		t.Errorf("the model did not get the instructions and the candidate:\n%s", prompt)
	}
	hookUser{t, box, agent}.awaitCandidate("pnpm")
}

// The worker runs the very agent that has the hook, which must not queue its own run.
func TestHookWithEachAgentAsItsExtractor(t *testing.T) {
	t.Parallel()
	harness.EachAgent(t, func(t *testing.T, box *harness.Sandbox, agent *harness.Driver) {
		box.Write(".config/hmem-import/config.json", `{"distill": {"min_user_messages": 1, "timeout": "4m"}}`)
		isExtraction := func(r harness.ChatRequest) bool { return strings.Contains(r.Text(), "[hmem-import: do not remember") }
		agent.Model.Script(func(r harness.ChatRequest) harness.Reply {
			if isExtraction(r) {
				return harness.Reply{Text: distilltest.Script{Finds: map[string]string{"use pnpm here": "Install packages with pnpm."}}.Answer(r.Text())}
			}
			return harness.Reply{}
		})
		install := box.Terminal(harness.Binary(t), "hook", "install", "--agent", agent.Name)
		install.WaitFor("Send it through " + agent.Name)
		install.Press("y", "Enter")
		install.WaitFor("will be distilled by a model")
		install.WaitForExit()
		agent.Ask(hookRuleOnce)
		hookUser{t, box, agent}.awaitCandidate("Install packages with pnpm")

		calls := slices.DeleteFunc(agent.Model.Requests(), func(r harness.ChatRequest) bool { return !isExtraction(r) })
		log := box.Read(".local/share/hmem-import/hook/log.jsonl")
		if len(calls) != 2 || strings.Count(log, `"outcome"`) != 1 {
			t.Errorf("%d calls, want two calls and one job:%s", len(calls), log)
		}
	})
}

func TestHookImportsWithinTheDailyCap(t *testing.T) {
	t.Parallel()
	box := harness.NewSandbox(t)
	u := hookUser{t, box, box.Install(harness.Pi)}
	bank := box.Connect(harness.StartHindsight(t))
	u.agent.Ask("This session came before the hook.")
	box.Run("hook", "install", "--agent", "pi").OK()

	box.Write(".config/hmem-import/config.json", `{"hook": {"import": true}}`)
	u.agent.Ask(hookRuleOnce)
	u.awaitCandidate("pnpm")
	box.Write(".config/hmem-import/config.json", `{"hook": {"import": true, "daily_tokens": 100}}`)
	u.agent.Ask(hookRuleTerminal)
	u.awaitCandidate("database")

	if documents := bank.Documents(); len(documents) != 1 || !bank.Recalls(hookRuleOnce) {
		t.Errorf("documents = %+v, want the one session that the cap allowed", documents)
	}
	if status := box.Run("status").OK().Stdout; !strings.Contains(status, "not imported, since the daily token cap is reached") {
		t.Errorf("status:\n%s", status)
	}
}

func TestASessionThatCalledNoHookIsTakenAtTheNextQuit(t *testing.T) {
	t.Parallel()
	harness.Each(t, []harness.Agent{harness.Pi, harness.Copilot, harness.OpenCode1}, func(t *testing.T, box *harness.Sandbox, agent *harness.Driver) {
		u := hookUser{t, box, agent}
		box.Run("hook", "install", "--agent", agent.Name).OK()
		// This silences the hook, as a kill would.
		box.Env["HMEM_WORKER"] = "1"
		agent.Ask(hookRuleOnce)
		delete(box.Env, "HMEM_WORKER")
		u.wantInbox()
		agent.Ask("Say hello.")
		u.awaitCandidate("pnpm")
		u.wantInbox("pnpm")
	})
}
