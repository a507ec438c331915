package importer_test

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"hmem-import/importer"
	"hmem-import/importer/bank"
	"hmem-import/importer/hindsight/hindsighttest"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/redact"
)

const testBank = "coding-agent::shop"

// tester is what testing.T and rapid.T share.
type tester interface {
	Helper()
	Cleanup(func())
	Fatalf(string, ...any)
}

// world is a machine with histories in memory, a manifest and a fake server.
type world struct {
	alsoIn   map[transcripts.Identity]bank.Route
	t        tester
	server   *hindsighttest.Server
	state    string
	sessions []*session
	clock    *time.Time
	patterns []string
	wait     time.Duration
	// optOut is said of every session that is known only from the manifest.
	optOut string
	// barred are the messages of sessions that are opted out.
	barred map[transcripts.Key]bool
	// reroute, if set, changes each route.
	reroute  func(transcripts.Placed, *bank.Route)
	warnings []string
	reads    atomic.Int32
}

type session struct {
	id, dir    string
	forkedFrom string
	started    time.Time
	readErr    error
	shared     bool
	transcripts.Transcript
}

func newWorld(t tester) *world {
	w := &world{t: t, server: hindsighttest.New(), clock: new(time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)), wait: time.Minute}
	t.Cleanup(w.server.Close)
	w.loseManifest()
	return w
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatalf("%v", err)
	}
}

func (w *world) loseManifest() {
	dir, err := os.MkdirTemp("", "state")
	w.must(err)
	w.t.Cleanup(func() { w.must(os.RemoveAll(dir)) })
	w.state = dir
}

func (w *world) tick() time.Time {
	*w.clock = w.clock.Add(time.Second)
	return *w.clock
}

// start opens a session in which user and assistant say the texts in turn.
func (w *world) start(id string, texts ...string) *session {
	s := &session{id: id, dir: "/src/shop", started: w.tick()}
	w.sessions = append(w.sessions, s)
	w.say(s, texts...)
	return s
}

func (w *world) say(s *session, texts ...string) {
	for _, text := range texts {
		kind := transcripts.User
		if len(s.Records) > 0 && s.Records[s.Current].Kind == transcripts.User {
			kind = transcripts.Assistant
		}
		s.Append(transcripts.Record{Kind: kind, Time: w.tick(), Text: text})
	}
}

// fork copies the path up to a record into a new session.
func (w *world) fork(parent *session, id string, upTo int) *session {
	var path []transcripts.Record
	for at := upTo; at != transcripts.NoParent; at = parent.Records[at].Parent {
		path = append(path, parent.Records[at])
	}
	child := w.start(id)
	child.forkedFrom = "/history/" + parent.id
	for _, record := range slices.Backward(path) {
		child.Append(record)
	}
	return child
}

func (s *session) rewind(keep int) { s.Records, s.Current = s.Records[:keep], keep-1 }

func (s *session) edit(at int, text string) {
	record := &s.Records[at]
	record.Identity, record.Text, record.Edited = cmp.Or(record.Identity, record.Text), text, true
}

func (w *world) redactor() (*redact.Redactor, error) { return redact.New(w.patterns) }

func (w *world) route(placed transcripts.Placed) (bank.Route, error) {
	route := bank.Route{
		Server: w.server.URL, Bank: testBank, NamedAfterProject: true, Tags: []string{"session:" + placed.ID},
		Content:  bank.Content{User: true, Assistant: true, ToolCalls: true, ToolResults: bank.FailedResults},
		Missions: bank.Missions{Retain: "Keep decisions."},
	}
	if w.reroute != nil {
		w.reroute(placed, &route)
	}
	return route, nil
}

// selection takes the sessions with the ids, or all.
func (w *world) selection(ids ...string) importer.Selection {
	var refs []transcripts.Ref
	for _, s := range w.sessions {
		refs = append(refs, transcripts.Ref{
			Agent: transcripts.Pi, ID: s.id, Dir: s.dir, Path: "/history/" + s.id, Started: s.started, ForkedFrom: s.forkedFrom, Shared: s.shared,
			Fingerprint: fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, s.Transcript))),
			Read: func(context.Context, transcripts.ReadOptions) (*transcripts.Transcript, error) {
				w.reads.Add(1)
				return &s.Transcript, s.readErr
			},
		})
	}
	projects := project.NewResolver(nil)
	all := transcripts.Place(refs, projects)
	redactor, err := w.redactor()
	w.must(err)
	return importer.Selection{AlsoIn: w.alsoIn,
		Sessions:  slices.DeleteFunc(slices.Clone(all), func(p transcripts.Placed) bool { return len(ids) > 0 && !slices.Contains(ids, p.ID) }),
		Relatives: all, Route: w.route, Contact: importer.WhenChanged, Damaged: func([]transcripts.Problem) {},
		OptOut: func(transcripts.Placed) string { return w.optOut },
		Loader: transcripts.Loader{Projects: projects, Barred: w.barred, Redactor: func(project.Project) (*redact.Redactor, error) { return redactor, nil }},
	}
}

// with opens the manifest as one run of the program would.
func (w *world) with(use func(context.Context, *importer.Importer)) {
	w.t.Helper()
	ctx := context.Background()
	m, err := manifest.Open(ctx, filepath.Join(w.state, "manifest.db"), manifest.ReadWrite)
	w.must(err)
	defer m.Close()
	use(ctx, &importer.Importer{
		Manifest: m, InFlight: 3, Wait: w.wait,
		Redactor: func(string) (*redact.Redactor, error) { return w.redactor() },
		Key:      func(string, transcripts.Agent, string) (bank.Key, error) { return bank.Key{}, nil },
		Warn:     func(message string) { w.warnings = append(w.warnings, message) },
	})
}

// try makes a plan and applies it.
func (w *world) try(apply importer.ApplyOptions, makePlan func(context.Context, *importer.Importer) (*importer.Plan, error)) (plan *importer.Plan, err error) {
	w.t.Helper()
	w.with(func(ctx context.Context, i *importer.Importer) {
		if plan, err = makePlan(ctx, i); err == nil {
			defer plan.Close()
			err = i.Apply(ctx, plan, apply)
		}
	})
	return plan, err
}

func (w *world) tryImport(options importer.Options, ids ...string) (*importer.Plan, error) {
	w.t.Helper()
	return w.try(importer.ApplyOptions{}, func(ctx context.Context, i *importer.Importer) (*importer.Plan, error) {
		return i.Plan(ctx, w.selection(ids...), options)
	})
}

func (w *world) run(options importer.Options, ids ...string) *importer.Plan {
	w.t.Helper()
	plan, err := w.tryImport(options, ids...)
	w.must(err)
	return plan
}

func (w *world) importAll(ids ...string) *importer.Plan {
	w.t.Helper()
	return w.run(importer.Options{}, ids...)
}

func everything(importer.Address, *manifest.Document) bool { return true }

func (w *world) retry() *importer.Plan {
	w.t.Helper()
	plan, err := w.try(importer.ApplyOptions{}, func(ctx context.Context, i *importer.Importer) (*importer.Plan, error) {
		return i.Retry(ctx, w.selection(), importer.RepairOptions{Wanted: everything})
	})
	w.must(err)
	return plan
}

// stored returns the text of each document's turns, in the order of their ids.
func (w *world) stored() [][]string {
	documents := w.server.Documents(testBank)
	var all [][]string
	for _, id := range slices.Sorted(maps.Keys(documents)) {
		if !strings.HasPrefix(id, "hmem:pi:") {
			continue
		}
		var turns []struct {
			Content string `json:"content"`
		}
		w.must(json.Unmarshal([]byte(documents[id].Text), &turns))
		var texts []string
		for _, turn := range turns {
			texts = append(texts, turn.Content)
		}
		all = append(all, texts)
	}
	return all
}

// expectStored takes each document as its turns joined by "|".
func (w *world) expectStored(want ...string) {
	w.t.Helper()
	var got []string
	for _, texts := range w.stored() {
		got = append(got, strings.Join(texts, "|"))
	}
	if !slices.Equal(got, want) {
		w.t.Fatalf("the server holds %q, want %q", got, want)
	}
}

// expectMessages takes the turns of all documents, sorted.
func (w *world) expectMessages(want ...string) {
	w.t.Helper()
	if got := slices.Sorted(slices.Values(slices.Concat(w.stored()...))); !slices.Equal(got, want) {
		w.t.Fatalf("the server holds %q, want %q", got, want)
	}
}

// changes lists the retains and deletions since the last call.
func (w *world) changes() string {
	var changes []string
	for _, request := range w.server.TakeRequests() {
		if request.IsRetain() {
			changes = append(changes, "retain")
		} else if request.Method == "DELETE" && !request.DeletesStoredRequest() {
			changes = append(changes, "delete")
		}
	}
	return strings.Join(changes, " ")
}

func (w *world) expectChanges(want string) {
	w.t.Helper()
	if got := w.changes(); got != want {
		w.t.Fatalf("the server was sent %q, want %q", got, want)
	}
}

func (w *world) expectStatuses(plan *importer.Plan, want string) {
	w.t.Helper()
	var got []string
	for _, d := range plan.Documents {
		got = append(got, string(d.Status))
	}
	if strings.Join(got, " ") != want {
		w.t.Fatalf("statuses %q, want %q", got, want)
	}
}

func expectMention(t *testing.T, got any, want string) {
	t.Helper()
	if text := fmt.Sprint(got); !strings.Contains(text, want) {
		t.Errorf("%q does not mention %q", text, want)
	}
}
