package faults

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"hmem-import/importer/hindsight/hindsighttest"
	"hmem-import/transcripts/opencode/opencodetest"
	"hmem-import/transcripts/redact/redacttest"
)

const testdata = "../../../testdata"

var (
	secrets     = redacttest.Secrets(11)
	stringField = regexp.MustCompile(`"(\w+)":\s*"|(?m)^(name|summary|branch): `)
	// These fields say what a record is and where it belongs. A secret there would only make it unreadable.
	structural = regexp.MustCompile(`^(type|role|status|source|agent|timestamp|startTime|cwd|directory|worktree|repository|gitRoot|parentSession|branchedFrom|id|.*I[dD])$`)
)

// planter puts the next kind of secret at the start of every field of a real history.
type planter struct{ planted int }

func (p *planter) plant(text string) string {
	return stringField.ReplaceAllStringFunc(text, func(start string) string {
		if structural.MatchString(stringField.FindStringSubmatch(start)[1]) {
			return start
		}
		p.planted++
		quoted := strconv.Quote(secrets[p.planted%len(secrets)].Text + "\n\n")
		if !strings.HasPrefix(start, `"`) {
			return start + quoted + " # " // YAML
		}
		return start + strings.ReplaceAll(quoted[1:len(quoted)-1], "'", `\u0027`) // It may be inside SQL.
	})
}

// witness collects everything that leaves the program, by where it went.
type witness struct {
	*machine
	mutex sync.Mutex
	seen  map[string]string
	model string
}

// newWitness starts a model that finds a secret worth remembering, or fails with one.
func newWitness(t *testing.T) *witness {
	w := &witness{machine: newMachine(t), seen: map[string]string{}}
	model := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.saw("the model", string(body))
		if strings.Contains(string(body), `"broken"`) {
			http.Error(reply, redacttest.Paragraph(secrets), http.StatusBadRequest)
			return
		}
		answer := fmt.Sprintf(`{"memories": [{"rule": %q, "evidence": [{"id": "m1", "quote": "always deploy with"}]}]}`, "Always deploy with "+secrets[0].Text)
		fmt.Fprintf(reply, `{"choices": [{"message": {"content": %q}}]}`, answer)
	}))
	t.Cleanup(model.Close)
	w.model = model.URL
	w.useModel("sound")
	return w
}

func (w *witness) useModel(name string) {
	w.configure(fmt.Sprintf(`{"distill": {"extractor": "openai", "base_url": %q, "model": %q, "limit": 0, "min_user_messages": 0},
		"content": {"tool_results": "all"}, "hook": {"import": true, "daily_tokens": 9000000}}`, w.model, name))
}

func (w *witness) saw(where, text string) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.seen[where] += text + "\n"
}

// watch runs a command, whatever its exit code, and takes in all that it has put out.
func (w *witness) watch(args ...string) {
	p := w.command(args...)
	// SQLite deletes its log at exit, so a second name keeps it.
	kept := w.path("kept-wal")
	r, _ := p.runInto(trap{pattern: "^write .*-wal$", nth: 1, act: func(c call) error { return os.Link(c.path, kept) }})
	w.saw("the output of "+args[0], r.output)
	w.saw("SQLite's log", w.read(kept))
	w.must(os.RemoveAll(kept))
	for _, request := range w.server.TakeRequests() {
		w.saw("the server", request.Path+request.Body)
	}
}

// expectNoLeak also wants redactions in the places named, to show that the secrets got that far.
func (w *witness) expectNoLeak(reached ...string) {
	for _, dir := range []string{w.state, w.shop} {
		for path, content := range w.files(dir) {
			w.saw(filepath.Base(path), path+content)
		}
	}
	for where, text := range w.seen {
		if kinds := redacttest.Leaked(text, secrets); kinds != nil {
			w.t.Errorf("%q reached %s", kinds, where)
		}
	}
	for _, where := range reached {
		if !strings.Contains(w.seen[where], "REDACTED") {
			w.t.Errorf("nothing redacted reached %s, so the test shows nothing", where)
		}
	}
}

func TestSecretsInEveryFieldOfEveryFormat(t *testing.T) {
	t.Parallel()
	for name, patterns := range map[string][]string{
		"Pi":               {"pi/sessions/*/*.jsonl"},
		"Copilot":          {"copilot/session-state/*/events.jsonl", "copilot/session-state/*/workspace.yaml"},
		"early Copilot":    {"copilot/handmade/*/*"},
		"OpenCode files":   {"opencode/legacy-*/storage.txtar"},
		"OpenCode 1":       openCodeScenarios("sqlite-1.19.5"),
		"OpenCode 2":       openCodeScenarios("sqlite-2.2.5"),
		"OpenCode exports": {"opencode/*/*.export.json"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWitness(t)
			history := w.plantIn(patterns)
			w.watch("file", history, "--all-leaves", "--subagents", "--bank", "all", "--show-content", "--json")
			w.watch(slices.Concat([]string{"distill", history}, w.assignments(history))...)
			w.watch("inbox", "list", "--all-projects", "--json")
			w.expectNoLeak("the server", "the model", "the output of file", "SQLite's log")
		})
	}
}

// assignments places the sessions of the earliest Copilot CLI, which recorded no directory.
func (w *witness) assignments(history string) (flags []string) {
	paths, err := filepath.Glob(history + "/copilot/handmade/*/*")
	w.must(err)
	for _, id := range regexp.MustCompile(`[0-9a-f]{8}(-\w{4}){3}-[0-9a-f]{12}`).FindAllString(strings.Join(paths, " "), -1) {
		flags = append(flags, "--assign", id+"="+w.shop)
	}
	return flags
}

func openCodeScenarios(version string) (patterns []string) {
	for _, name := range []string{"linear", "fork", "subagent", "synthetic", "compaction-auto", "abort-error", "attachments-shell"} {
		patterns = append(patterns, "opencode/"+version+"/"+name+".sql")
	}
	return patterns
}

// plantIn copies samples, with secrets, into a folder, and returns it.
func (w *witness) plantIn(patterns []string) string {
	var p planter
	history := w.path("history")
	for _, pattern := range patterns {
		paths, err := filepath.Glob(filepath.Join(testdata, pattern))
		w.must(err)
		for _, path := range paths {
			text := p.plant(w.read(path))
			if extension := filepath.Ext(path); extension == ".sql" || extension == ".txtar" {
				w.write(w.path("fixture"+extension), text)
				w.must(opencodetest.Install(history, w.path("fixture"+extension)))
			} else {
				w.write(filepath.Join(history, strings.TrimPrefix(path, testdata)), text)
			}
		}
	}
	w.t.Logf("%d secrets planted", p.planted)
	return history
}

// Every kind is in every rule and lies across a cut, and the server and the model echo them all.
func TestSecretsFromHookToPromotion(t *testing.T) {
	t.Parallel()
	w := newWitness(t)
	var said []string
	for group := range slices.Chunk(secrets, 3) {
		const pieceBytes = 2850
		said = append(said, "Remember this: always deploy with "+redacttest.Paragraph(group[:1])+"\n"+
			strings.Repeat("word ", (pieceBytes-60)/5)+redacttest.Paragraph(group))
	}
	file := w.piFile("one")
	w.write(file, strings.ReplaceAll(chat("one", w.shop, said...), "sk-", `\u0073k\u002d`)+`{"torn": `+strconv.Quote(redacttest.Paragraph(secrets))[:2000]+"\n")

	w.useModel("broken")
	w.server.SetHooks(hindsighttest.Hooks{Intercept: func(reply http.ResponseWriter, r hindsighttest.Request, serve func(http.ResponseWriter)) {
		if r.IsRetain() {
			http.Error(reply, fmt.Sprintf(`{"detail": %q}`, redacttest.Paragraph(secrets)), http.StatusUnprocessableEntity)
			return
		}
		serve(reply)
	}})
	w.saw("the hook", w.hook(quitPayload(w.shop, "one", file)))
	w.watch("hook", "retry")
	w.watch("status")
	w.expectNoLeak("the model", "the server", "the output of hook")

	w.useModel("sound")
	w.server.SetHooks(hindsighttest.Hooks{})
	w.watch("hook", "retry")
	w.watch("inbox", "add", "Release with "+secrets[1].Text)
	w.write(w.inbox(), strings.NewReplacer("[ ] AGENTS.md", "[x] AGENTS.md", "[ ] Hindsight", "[x] Hindsight").Replace(w.read(w.inbox())))
	for _, args := range [][]string{{"promote"}, {"promotions"}, {"sessions"}, {"show", "one"}, {"audit"}, {"why", "deploy"}, {"verify"}} {
		w.watch(args...)
	}
	w.expectNoLeak("inbox.previous.md", "AGENTS.md", "the output of show")
	if len(w.jobs()) > 0 || !strings.Contains(w.seen["log.jsonl"], "did not finish") {
		t.Errorf("want a failure in the hook's log, and then success:\n%s", w.seen["log.jsonl"])
	}
	w.runDaily()
	if writes := w.writesOf(daily...); len(writes) > 0 {
		t.Errorf("a further run wrote %q", writes)
	}
}

func TestASessionNamedAfterASecretStaysOnTheMachine(t *testing.T) {
	t.Parallel()
	w := newWitness(t)
	w.write(w.piFile("one"), chat(secrets[0].Text, w.shop, "Remember this: Never deploy on Fridays."))
	w.write(w.piFile("two"), chat("token-refresh.2", w.shop, "Remember this: Always sign release tags."))
	for _, command := range []string{"project-sessions", "distill"} {
		if output := w.run(command); !strings.Contains(output, "its id looks like a secret") {
			t.Errorf("%s does not say why it skips the session:\n%s", command, output)
		}
	}
	sent := fmt.Sprint(w.server.TakeRequests(), w.seen["the model"], w.read(w.inbox()))
	if redacttest.Leaked(sent, secrets) != nil || !strings.Contains(w.stored(), "token-refresh.2") {
		t.Errorf("want the second session alone in:\n%s", sent)
	}
}
