package distill

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"hmem-import/curate"
	"hmem-import/curate/distill/distilltest"
	"hmem-import/internal/testkit"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/copilot"
	"hmem-import/transcripts/opencode"
	"hmem-import/transcripts/pi"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/redact"
)

// world is a user's machine: histories held in memory, and a real
// manifest, inbox and instruction files.
type world struct {
	t         testing.TB
	home      string
	clock     time.Time
	sessions  []*session
	projects  *project.Resolver
	redactor  *redact.Redactor
	distiller *Distiller
}

type session struct {
	world   *world
	ref     transcripts.Ref
	content transcripts.Transcript
	reads   atomic.Int64
	broken  error
}

func newWorld(t testing.TB) *world {
	t.Helper()
	home := testkit.Home(t)
	w := &world{t: t, home: home, clock: time.Date(2026, 1, 5, 9, 0, 0, 0, time.UTC), projects: project.NewResolver(nil)}
	w.write(".pi/agent/settings.json", "{}")
	w.redactWith()
	m, err := manifest.Open(t.Context(), filepath.Join(home, "state", "manifest.db"), manifest.ReadWrite)
	w.must(err)
	t.Cleanup(func() { w.must(m.Close()) })
	w.distiller = &Distiller{
		Agents:       agent.List{pi.New(), copilot.New(), opencode.New()},
		Manifest:     m,
		Loader:       transcripts.Loader{Redactor: func(project.Project) (*redact.Redactor, error) { return w.redactor, nil }},
		ModelOptions: ModelOptions{ProjectContext: true, MinUserMessages: 3, CallTokens: 16_000},
	}
	return w
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) redactWith(patterns ...string) {
	var err error
	w.redactor, err = redact.New(patterns)
	w.must(err)
}

func (w *world) write(path, content string) string {
	w.t.Helper()
	path = filepath.Join(w.home, path)
	w.must(os.MkdirAll(filepath.Dir(path), 0o700))
	w.must(os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (w *world) read(path string) string {
	content, _ := os.ReadFile(filepath.Join(w.home, path))
	return string(content)
}

func (w *world) project(name string) project.Project {
	w.write(name+"/.git/HEAD", "ref: refs/heads/main\n")
	return w.projects.Resolve(filepath.Join(w.home, name))
}

// session starts one in which the user says each of the messages.
func (w *world) session(agent transcripts.Agent, projectName string, messages ...string) *session {
	id := fmt.Sprintf("s%d", w.clock.Unix())
	w.clock = w.clock.Add(time.Hour)
	s := &session{world: w, ref: transcripts.Ref{
		Agent: agent, ID: id, Dir: w.project(projectName).Root, Path: w.write("history/"+id, ""), Started: w.clock,
	}}
	w.sessions = append(w.sessions, s)
	for _, message := range messages {
		s.add(transcripts.User, message).add(transcripts.Assistant, "Done.")
	}
	return s
}

func (s *session) add(kind transcripts.Kind, text string) *session {
	s.world.clock = s.world.clock.Add(time.Minute)
	s.content.Append(transcripts.Record{Kind: kind, Time: s.world.clock, Text: text})
	return s
}

func (s *session) fork() *session {
	fork := s.world.session(s.ref.Agent, filepath.Base(s.ref.Dir))
	fork.content = transcripts.Transcript{Records: slices.Clone(s.content.Records), Current: s.content.Current}
	fork.ref.ForkedFrom = s.ref.Path
	return fork
}

func (s *session) remove() {
	s.world.must(os.Remove(s.ref.Path))
	s.world.sessions = slices.DeleteFunc(s.world.sessions, func(other *session) bool { return other == s })
}

// request selects the sessions of the named projects, or of all.
func (w *world) request(projects ...string) Request {
	var refs []transcripts.Ref
	for _, s := range w.sessions {
		if len(projects) > 0 && !slices.Contains(projects, filepath.Base(s.ref.Dir)) {
			continue
		}
		ref := s.ref
		ref.Fingerprint = digest(fmt.Sprint(s.content))
		ref.Read = func(context.Context, transcripts.ReadOptions) (*transcripts.Transcript, error) {
			s.reads.Add(1)
			return &s.content, s.broken
		}
		refs = append(refs, ref)
	}
	request := Request{Sessions: transcripts.Place(refs, w.projects)}
	for _, name := range projects {
		request.Projects = append(request.Projects, w.project(name))
	}
	return request
}

func (w *world) inbox(here string) *curate.Inbox {
	return curate.NewInbox(curate.InboxOptions{
		Agents: agent.List{pi.New(), copilot.New(), opencode.New()},
		Path:   filepath.Join(w.home, "state", "inbox.md"), Manifest: w.distiller.Manifest, Here: w.project(here), Projects: w.projects,
		Settings: func(project.Project) (curate.PromoteSettings, error) {
			return curate.PromoteSettings{Heading: "Rules", Budget: 32 << 10, Redactor: w.redactor}, nil
		},
	})
}

// run does what the distill command does.
func (w *world) run(request Request) *Report {
	w.t.Helper()
	box := w.inbox("shop")
	_, err := box.Sync(w.t.Context())
	w.must(err)
	report, err := w.distiller.Distill(w.t.Context(), request)
	w.must(err)
	var ids []string
	for i := range report.Ready {
		ids = append(ids, report.Ready[i].ID)
	}
	_, err = box.Add(w.t.Context(), ids...)
	w.must(err)
	return report
}

func (w *world) distill(projects ...string) *Report {
	w.t.Helper()
	return w.run(w.request(projects...))
}

// listed returns the open entries, best first.
func (w *world) listed() []manifest.Candidate {
	w.t.Helper()
	listed, err := w.distiller.Manifest.Candidates(w.t.Context(), manifest.CandidateListed)
	w.must(err)
	return listed
}

// expect checks that the candidates, in order, each hold their word.
func (w *world) expect(candidates []manifest.Candidate, words ...string) []manifest.Candidate {
	w.t.Helper()
	var texts []string
	ok := len(candidates) == len(words)
	for i := range candidates {
		texts = append(texts, candidates[i].Text.String())
		ok = ok && strings.Contains(texts[i], words[i])
	}
	if !ok {
		w.t.Fatalf("candidates are %q, want one each for %q", texts, words)
	}
	return candidates
}

func (w *world) expectSessions(c manifest.Candidate, want int) {
	w.t.Helper()
	if got := c.Tally().Sessions; got != want {
		w.t.Errorf("%q was said in %d sessions, want %d", c.Text, got, want)
	}
}

// stored returns all the text that the manifest holds of sightings and candidates.
func (w *world) stored() string {
	w.t.Helper()
	unattached, err := w.distiller.Manifest.Unattached(w.t.Context(), manifest.ChangeLog{})
	w.must(err)
	text := fmt.Sprint(w.candidates())
	for _, e := range unattached {
		text += fmt.Sprint(*e)
	}
	return text
}

// candidates returns every one, oldest first.
func (w *world) candidates() []manifest.Candidate {
	w.t.Helper()
	ids, err := w.distiller.Manifest.CandidateIDs(w.t.Context())
	w.must(err)
	candidates, err := w.distiller.Manifest.CandidatesInPlay(w.t.Context(), slices.Collect(maps.Keys(ids)))
	w.must(err)
	return candidates
}

// scriptedModel answers as a test says.
type scriptedModel struct {
	extract, consolidate func(input string) (string, error)

	mu                      sync.Mutex
	prompts, consolidations []string
}

func (w *world) useModel(extract func(input string) (string, error)) *scriptedModel {
	model := &scriptedModel{extract: extract, consolidate: finds("")}
	w.distiller.Model = model
	return model
}

func (w *world) useScript(script distilltest.Script) *scriptedModel {
	model := w.useModel(func(input string) (string, error) { return script.Answer(input), nil })
	model.consolidate = model.extract
	return model
}

func (*scriptedModel) Name() string { return "scripted" }

func (m *scriptedModel) Ask(_ context.Context, _ string, input redact.Text) (string, error) {
	log, answer := &m.prompts, m.extract
	if distilltest.IsConsolidation(input.String()) {
		log, answer = &m.consolidations, m.consolidate
	}
	m.mu.Lock()
	*log = append(*log, input.String())
	m.mu.Unlock()
	return answer(input.String())
}

// finds answers with the rule for each of the quotes that is in the prompt.
func finds(rule string, quotes ...string) func(string) (string, error) {
	script := distilltest.Script{Finds: map[string]string{}}
	for _, quote := range quotes {
		script.Finds[quote] = rule
	}
	return func(input string) (string, error) { return script.Answer(input), nil }
}

// chatter adds sessions of three messages, all different and none a rule.
func (w *world) chatter(sessions int) {
	for range sessions {
		n := len(w.sessions)
		w.session(transcripts.Pi, "shop", fmt.Sprintf("look into ticket %d", n), fmt.Sprintf("fix ticket %d", n), fmt.Sprintf("close ticket %d", n))
	}
}

func (w *world) reject(id string) {
	w.t.Helper()
	_, err := w.inbox("shop").Reject(w.t.Context(), id)
	w.must(err)
}
