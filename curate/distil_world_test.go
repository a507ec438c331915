package curate

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/redact"
)

// distilWorld is a user's machine: histories held in memory, and a real
// manifest, inbox and instruction files.
type distilWorld struct {
	t         testing.TB
	home      string
	clock     time.Time
	sessions  []*distilSession
	projects  *project.Resolver
	redactor  *redact.Redactor
	distiller *Distiller
}

type distilSession struct {
	world   *distilWorld
	ref     transcripts.Ref
	content transcripts.Transcript
	reads   int
	broken  error
}

func newDistilWorld(t testing.TB) *distilWorld {
	t.Helper()
	home, err := filepath.EvalSymlinks(t.TempDir())
	w := &distilWorld{t: t, home: home, clock: time.Date(2026, 1, 5, 9, 0, 0, 0, time.UTC), projects: project.NewResolver(nil)}
	w.must(err)
	t.Setenv("HOME", home)
	for _, name := range []string{"XDG_CONFIG_HOME", "PI_CODING_AGENT_DIR", "COPILOT_HOME", "OPENCODE_CONFIG_DIR"} {
		t.Setenv(name, "")
	}
	w.write(".pi/agent/settings.json", "{}")
	w.redactWith()
	m, err := manifest.Open(t.Context(), filepath.Join(home, "state", "manifest.db"), manifest.ReadWrite)
	w.must(err)
	t.Cleanup(func() { w.must(m.Close()) })
	w.distiller = &Distiller{
		Manifest:     m,
		Loader:       transcripts.Loader{Redactor: func(project.Project) (*redact.Redactor, error) { return w.redactor, nil }},
		ModelOptions: ModelOptions{ProjectContext: true, MinUserMessages: 3, CallTokens: 16_000},
	}
	return w
}

func (w *distilWorld) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *distilWorld) redactWith(patterns ...string) {
	var err error
	w.redactor, err = redact.New(patterns)
	w.must(err)
}

func (w *distilWorld) write(path, content string) string {
	w.t.Helper()
	path = filepath.Join(w.home, path)
	w.must(os.MkdirAll(filepath.Dir(path), 0o700))
	w.must(os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (w *distilWorld) read(path string) string {
	content, _ := os.ReadFile(filepath.Join(w.home, path))
	return string(content)
}

func (w *distilWorld) project(name string) project.Project {
	w.write(name+"/.git/HEAD", "ref: refs/heads/main\n")
	return w.projects.Resolve(filepath.Join(w.home, name))
}

// session starts one in which the user says each of the messages.
func (w *distilWorld) session(agent transcripts.Agent, projectName string, messages ...string) *distilSession {
	id := fmt.Sprintf("s%d", w.clock.Unix())
	w.clock = w.clock.Add(time.Hour)
	s := &distilSession{world: w, ref: transcripts.Ref{
		Agent: agent, ID: id, Dir: w.project(projectName).Root, Path: w.write("history/"+id, ""), Started: w.clock,
	}}
	w.sessions = append(w.sessions, s)
	for _, message := range messages {
		s.add(transcripts.User, message).add(transcripts.Assistant, "Done.")
	}
	return s
}

func (s *distilSession) add(kind transcripts.Kind, text string) *distilSession {
	s.world.clock = s.world.clock.Add(time.Minute)
	s.content.Append(transcripts.Record{Kind: kind, Time: s.world.clock, Text: text})
	return s
}

func (s *distilSession) fork() *distilSession {
	fork := s.world.session(s.ref.Agent, filepath.Base(s.ref.Dir))
	fork.content = transcripts.Transcript{Records: slices.Clone(s.content.Records), Current: s.content.Current}
	return fork
}

func (s *distilSession) remove() {
	s.world.must(os.Remove(s.ref.Path))
	s.world.sessions = slices.DeleteFunc(s.world.sessions, func(other *distilSession) bool { return other == s })
}

// request selects the sessions of the named projects, or of all.
func (w *distilWorld) request(projects ...string) DistilRequest {
	var refs []transcripts.Ref
	for _, s := range w.sessions {
		if len(projects) > 0 && !slices.Contains(projects, filepath.Base(s.ref.Dir)) {
			continue
		}
		ref := s.ref
		ref.Fingerprint = digest(fmt.Sprint(s.content))
		ref.Read = func(context.Context, transcripts.ReadOptions) (*transcripts.Transcript, error) {
			s.reads++
			return &s.content, s.broken
		}
		refs = append(refs, ref)
	}
	request := DistilRequest{Sessions: transcripts.Place(refs, w.projects)}
	for _, name := range projects {
		request.Projects = append(request.Projects, w.project(name))
	}
	return request
}

func (w *distilWorld) inbox(here string) *Inbox {
	return NewInbox(InboxOptions{
		Path: filepath.Join(w.home, "state", "inbox.md"), Manifest: w.distiller.Manifest, Here: w.project(here), Projects: w.projects,
		Settings: func(project.Project) (PromoteSettings, error) {
			return PromoteSettings{Heading: "Rules", Budget: 32 << 10, Redactor: w.redactor}, nil
		},
	})
}

// run does what the distill command does.
func (w *distilWorld) run(request DistilRequest) *DistilReport {
	w.t.Helper()
	box := w.inbox("shop")
	_, err := box.Sync(w.t.Context())
	w.must(err)
	report, err := w.distiller.Distil(w.t.Context(), request)
	w.must(err)
	var ids []string
	for i := range report.Ready {
		ids = append(ids, report.Ready[i].ID)
	}
	_, err = box.Add(w.t.Context(), ids...)
	w.must(err)
	return report
}

func (w *distilWorld) distil(projects ...string) *DistilReport {
	w.t.Helper()
	return w.run(w.request(projects...))
}

// listed returns the open entries, best first.
func (w *distilWorld) listed() []Candidate {
	w.t.Helper()
	listed, err := w.distiller.Manifest.Candidates(w.t.Context(), manifest.CandidateListed)
	w.must(err)
	return listed
}

// expect checks that the candidates, in order, each hold their word.
func (w *distilWorld) expect(candidates []Candidate, words ...string) []Candidate {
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

func (w *distilWorld) expectSessions(c Candidate, want int) {
	w.t.Helper()
	if got := c.Tally().Sessions; got != want {
		w.t.Errorf("%q was said in %d sessions, want %d", c.Text, got, want)
	}
}

// stored returns all the text that the manifest holds of sightings and candidates.
func (w *distilWorld) stored() string {
	w.t.Helper()
	evidence, err := w.distiller.Manifest.EvidenceInPlay(w.t.Context())
	w.must(err)
	candidates, err := w.distiller.Manifest.BareCandidates(w.t.Context())
	w.must(err)
	return fmt.Sprint(evidence, candidates)
}

// distilModel is a model that answers as a test says.
type distilModel struct {
	answer  func(input string) (string, error)
	settle  func(input string) string
	prompts []string
}

func (w *distilWorld) useModel(answer func(input string) (string, error)) *distilModel {
	model := &distilModel{answer: answer}
	w.distiller.Model = model
	return model
}

func (*distilModel) Name() string { return "scripted" }

func (m *distilModel) Ask(_ context.Context, instructions string, input redact.Text) (string, error) {
	if strings.Contains(instructions, `"pairs"`) {
		if m.settle == nil {
			return `{"pairs": [{"id": 1, "relation": "distinct"}]}`, nil
		}
		return m.settle(input.String()), nil
	}
	m.prompts = append(m.prompts, input.String())
	return m.answer(input.String())
}

// distilFinds answers with the rule for each of the quotes that is in the prompt.
func distilFinds(rule string, quotes ...string) func(string) (string, error) {
	return func(input string) (string, error) {
		var memories []string
		for _, quote := range quotes {
			if strings.Contains(input, quote) {
				memories = append(memories, fmt.Sprintf(`{"rule": %q, "evidence": [{"id": "m1", "quote": %q}]}`, rule, quote))
			}
		}
		return `{"memories": [` + strings.Join(memories, ",") + `]}`, nil
	}
}
