package faults

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"hmem-import/importer/hindsight/hindsighttest"
	"hmem-import/importer/memini/meminitest"
	"hmem-import/transcripts/opencode/opencodetest"
	"hmem-import/transcripts/redact/redacttest"
)

const testdata = "../../../testdata"

var (
	secrets     = redacttest.Secrets(11)
	stringField = regexp.MustCompile(`"(\w+)":\s*(?:\[\s*)?"(?:/|ses_)?|(?m)^(name|summary|branch): `)
	// These fields say what a record is and where it belongs. A secret there can make it unreadable.
	structural = regexp.MustCompile(`^(type|role|status|source|agent|timestamp|startTime|cwd|directory|worktree|repository|gitRoot|parentSession|branchedFrom|id|.*I[dD])$`)
)

// planter puts secrets at the start of the fields of a real history.
type planter struct {
	// inStructure chooses the structural fields, of which it spoils some, in place of all the others.
	inStructure bool
	met         map[string]int
	planted     int
}

// next gives a field every kind the first two times that its name is met, and then one kind after another.
func (p *planter) next(name string) string {
	p.planted++
	turned := slices.Concat(secrets[p.planted%len(secrets):], secrets[:p.planted%len(secrets)])
	if p.met[name]++; p.met[name] > 2 {
		turned = turned[:1]
	}
	return redacttest.Paragraph(turned) + "\n"
}

func (p *planter) plant(text string) string {
	return stringField.ReplaceAllStringFunc(text, func(match string) string {
		names := stringField.FindStringSubmatch(match)
		name := names[1] + names[2]
		if structural.MatchString(name) != p.inStructure {
			return match
		}
		if names[2] != "" {
			return match + strconv.Quote(p.next(name)) + " # " // YAML
		}
		start := match[:strings.LastIndex(match, `"`)+1]
		if p.inStructure {
			// A session is listed under its directory and its id, as they are.
			if p.met[""]++; start != match || name == "sessionId" || p.met[""]%7 != 0 {
				return match
			}
		}
		quoted := strconv.Quote(p.next(name))
		return start + strings.ReplaceAll(quoted[1:len(quoted)-1], "'", `\u0027`) + match[len(start):] // It may be inside SQL.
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
	fake := meminitest.New()
	t.Cleanup(fake.Close)
	memini := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		request, _ := httputil.DumpRequest(r, true)
		w.saw("memini", string(request))
		fake.Config.Handler.ServeHTTP(reply, r)
	}))
	t.Cleanup(memini.Close)
	w.env = []string{"MEMINI_BASE_URL=" + memini.URL, "MEMINI_API_KEY=" + meminitest.Key, "TMPDIR=" + w.path("tmp")}
	w.must(os.Mkdir(w.path("tmp"), 0o700))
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
	// SQLite deletes its log at exit, so a second name keeps it.
	log, kept := w.manifest()+"-wal", w.path("kept-wal")
	w.write(log, w.read(log))
	w.must(os.Link(log, kept))
	r := w.command(args...).run()
	w.saw("the output of "+args[0], r.output)
	w.saw("SQLite's log", w.read(kept))
	w.must(os.RemoveAll(kept))
	for _, request := range w.server.TakeRequests() {
		w.saw("the server", request.Path+request.Body)
	}
}

// expectNoLeak also wants redactions in the places named, to show that the secrets got that far.
func (w *witness) expectNoLeak(reached ...string) {
	for _, dir := range []string{w.state, w.shop, w.path("tmp")} {
		for path, content := range w.files(dir) {
			if !strings.Contains(path, "/.git/") {
				w.saw(filepath.Base(path), path+content)
			}
		}
	}
	for _, path := range append(slices.Collect(maps.Keys(w.files(w.state))), w.state) {
		if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o077 != 0 {
			w.t.Errorf("%s is open to others: %v", path, info.Mode())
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
		"Pi":              {"pi/sessions/*/*.jsonl"},
		"Copilot":         {"copilot/session-state/*/events.jsonl", "copilot/session-state/*/workspace.yaml"},
		"early Copilot":   {"copilot/handmade/*/*"},
		"OpenCode files":  {"opencode/legacy-*/storage.txtar"},
		"OpenCode 1":      openCodeScenarios("sqlite-1.19.5"),
		"OpenCode 2":      openCodeScenarios("sqlite-2.2.5"),
		"OpenCode output": {"opencode/*/*.export.json", "opencode/*/*.run.jsonl"},
	} {
		for fields, inStructure := range map[string]bool{"text": false, "structure": true} {
			t.Run(name+"/"+fields, func(t *testing.T) {
				t.Parallel()
				w := newWitness(t)
				history := w.plantIn(patterns, &planter{inStructure: inStructure, met: map[string]int{}})
				w.watch("file", history, "--all-leaves", "--subagents", "--bank", "all", "--show-content", "--json")
				w.watch(slices.Concat([]string{"distill", history}, w.assignments(history))...)
				w.watch("inbox", "list", "--all-projects", "--json")
				w.configure(fmt.Sprintf(`{"history_paths": [%q]}`, history))
				w.watch("sessions", "--all-projects", "--json")
				if inStructure {
					if w.expectNoLeak(); !strings.Contains(w.seen["the server"], "role") {
						t.Error("no message reached the server, so the test shows nothing")
					}
				} else {
					w.expectNoLeak("the server", "the model", "the output of file", "the output of sessions", "SQLite's log")
				}
			})
		}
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
func (w *witness) plantIn(patterns []string, p *planter) string {
	history := w.path("history")
	for _, pattern := range patterns {
		paths, err := filepath.Glob(filepath.Join(testdata, pattern))
		w.must(err)
		for _, path := range paths {
			text := w.read(path)
			if header, rest, _ := strings.Cut(text, "\n"); p.inStructure && strings.HasPrefix(header, `{"type":"session"`) {
				text = header + "\n" + p.plant(rest) // Pi's names the session.
			} else {
				text = p.plant(text)
			}
			if extension := filepath.Ext(path); extension == ".sql" || extension == ".txtar" {
				w.write(w.path("fixture"+extension), text)
				w.must(opencodetest.Install(history, w.path("fixture"+extension)))
			} else {
				w.write(filepath.Join(history, strings.TrimPrefix(path, testdata)), text)
			}
		}
	}
	if db := filepath.Join(history, "opencode.db"); w.read(db) != "" {
		// Which of these tables there are depends on the version.
		update := func(table string) error {
			return opencodetest.Exec(db, "UPDATE "+table+" SET title = ?1 || title, slug = ?1", p.next("title column"))
		}
		if old, current := update("session"), update("session_v2"); old != nil {
			w.must(current)
		}
	}
	if w.t.Logf("%d fields of %d names hold secrets", p.planted, len(p.met)); p.planted == 0 {
		w.t.Fatal("no sample was found")
	}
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
	w.write(w.path("shop/.git/config"), "[remote \"origin\"]\nurl = https://deploy:"+secrets[0].Value+"@git.example.com/shop.git\n")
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
	w.write(w.inbox(), strings.NewReplacer("[ ] AGENTS.md", "[x] AGENTS.md", "[ ] Hindsight", "[x] Hindsight", "[ ] memini", "[x] memini").Replace(w.read(w.inbox())))
	for _, args := range [][]string{{"promote"}, {"describe"}, {"promotions"}, {"sessions"}, {"show", "one"}, {"audit"}, {"why", "deploy"}, {"verify"}, {"recall", "deploy " + secrets[2].Text}, {"doctor"}} {
		w.watch(args...)
	}
	w.expectNoLeak("inbox.md", "AGENTS.md", "memini", "the output of show")
	if len(w.jobs()) > 0 || !strings.Contains(w.seen["log.jsonl"], "did not finish") {
		t.Errorf("want a failure in the hook's log, and then success:\n%s", w.seen["log.jsonl"])
	}
	w.runDaily()
	if writes := w.writesOf(daily...); len(writes) > 0 {
		t.Errorf("a further run wrote %q", writes)
	}
}

func TestSecretsDoNotReachAnAgentThatServesAsTheModel(t *testing.T) {
	t.Parallel()
	w := newWitness(t)
	w.write(w.piFile("one"), chat("one", w.shop, "Remember this: always deploy with "+redacttest.Paragraph(secrets)))
	w.write(w.agentsMD(), "- Release with "+secrets[0].Text+"\n")
	w.write(w.path("complaint"), redacttest.Paragraph(secrets))
	w.write(w.path("agent"), "#!/bin/sh\n{ echo \"$@\"; /bin/cat - ./*; } >\"$HOME/asked\"; /bin/cat \"$HOME/complaint\" >&2; exit 1\n")
	w.must(os.Chmod(w.path("agent"), 0o700))
	w.configure(fmt.Sprintf(`{"distill": {"extractor": "pi", "command": %q, "min_user_messages": 0}}`, w.path("agent")))
	w.watch("distill")
	w.watch("status")
	w.saw("the agent", w.read(w.path("asked")))
	w.must(os.Remove(w.agentsMD()))
	w.expectNoLeak("the agent")
}

func TestASessionNamedAfterASecretStaysOnTheMachine(t *testing.T) {
	t.Parallel()
	w := newWitness(t)
	w.write(w.piFile("one"), chat(secrets[0].Text, w.shop, "Remember this: Never deploy on Fridays."))
	w.write(w.piFile("three"), chat("q7Zk2LmV9xTb4RcW8nYd", w.shop, "An id may well be random."))
	w.write(w.piFile("two"), chat("token-refresh.2", w.shop, "Remember this: Always sign release tags."))
	for _, command := range []string{"project-sessions", "distill"} {
		if output := w.run(command); !strings.Contains(output, "its id looks like a secret") {
			t.Errorf("%s does not say why it skips the session:\n%s", command, output)
		}
	}
	sent := fmt.Sprint(w.server.TakeRequests(), w.seen["the model"], w.read(w.inbox()))
	if redacttest.Leaked(sent, secrets) != nil || !strings.Contains(w.stored(), "token-refresh.2") || !strings.Contains(w.stored(), "well be random") {
		t.Errorf("want all but the first session in:\n%s", sent)
	}
}
