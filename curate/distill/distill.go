// Package distill turns histories into candidates. A model judges and code
// verifies: every quote was found in a transcript, and every count comes from the
// manifest. Without a model only plainly stated rules are found, and only the same
// words merge.
//
// [Distiller.Distill] takes these steps, and commits after each:
//
//  1. read.go stores the plain findings of each changed session, as sightings.
//  2. extract.go sends unread messages to the model, and stores its proposals as sightings.
//  3. attach.go gives each new sighting to a candidate with the same words, or starts one.
//  4. consolidate.go has the model merge, word, relate and rate the new candidates.
//  5. judge.go sets each candidate's state, relation and rank.
package distill

import (
	"context"
	"path/filepath"
	"slices"

	"hmem-import/curate/llm"
	"hmem-import/internal/safefile"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/redact"
)

// Distiller finds candidates in sessions. It writes only to the manifest, so on
// an in-memory copy of the manifest it writes nothing, and calls no model.
type Distiller struct {
	Manifest *manifest.Manifest
	Loader   transcripts.Loader
	// Agents say which rules are in force.
	Agents agent.List
	// Patterns returns a project's own patterns for explicit requests. It may be nil.
	Patterns func(project.Project) ([]string, error)
	// Places returns the sections and files that a model may suggest for a project's rules. It may be nil.
	Places func(project.Project) []string
	// SharesDecisions says that another machine may have undone a promotion, whose record has yet to arrive.
	SharesDecisions bool
	// Model is nil unless the user asked for one.
	Model        llm.Model
	ModelOptions ModelOptions
	// Progress is told of each step, if it is set.
	Progress func(step string, done, total int)
}

// ModelOptions say how a model is used.
type ModelOptions struct {
	// Prompt replaces the description of what to look for.
	Prompt string
	// ProjectContext shows the model the rules in force, and the places for new ones.
	ProjectContext bool
	// MinUserMessages is the least for which a session that is taken alone, and
	// has no compaction summary, is worth a call.
	MinUserMessages int
	// CallTokens is the size of one call's input. A run lowers it if the model takes less.
	CallTokens int
	// MaxTokens caps a run's input and output together; 0 is no cap.
	MaxTokens int
	// Parallel is the most calls at once; 0 is the default.
	Parallel int
}

// Request says what to distill.
type Request struct {
	// Sessions are oldest first.
	Sessions []transcripts.Placed
	Window   transcripts.Window
	// Projects are judged even if they have no session left.
	Projects []project.Project
	// Known is every session that a full search met, selected or not. Without it,
	// only a missing file shows that a session is gone.
	Known []transcripts.Placed
	// Alone takes each session by itself: a model also reads its summary and the
	// agent's recent replies.
	Alone bool
	// Background lets requests to remember past the limit, and calls a model only about new messages.
	// It does not look for sessions that are gone.
	Background bool
	// Limit caps [Report.Ready]; 0 is no limit.
	Limit int
}

// run is the state of one call of the Distiller.
type run struct {
	*Distiller
	Request
	report   *Report
	projects map[string]project.Project
	// selected holds the sessions whose evidence brings a candidate into the report.
	selected map[transcripts.Identity]bool
	inForce  map[string][]rule
	links    map[string][]string // by text
	// team is set if any of the sessions is one that a repository shares.
	team bool
	// extraction and caller are nil without a model.
	extraction *extraction
	caller     *caller
}

func (d *Distiller) newRun(request Request) *run {
	r := &run{
		Distiller: d, Request: request, report: &Report{LeftOut: map[string]int{}},
		projects: map[string]project.Project{}, selected: map[transcripts.Identity]bool{}, inForce: map[string][]rule{}, links: map[string][]string{},
	}
	for i := range request.Sessions {
		r.team = r.team || request.Sessions[i].Shared
		// The latest session's checkout is the likeliest to have today's rules.
		if p := request.Sessions[i].Project; !p.Gone || r.projects[p.Root].Root == "" {
			r.projects[p.Root] = p
		}
	}
	for _, p := range request.Projects {
		r.projects[p.Root] = p
	}
	return r
}

// Record brings the record of sessions and sightings up to date, without a model.
// It makes no candidate; a later [Distiller.Distill] still does.
func (d *Distiller) Record(ctx context.Context, request Request) (*Report, error) {
	r := d.newRun(request)
	return r.report, r.read(ctx)
}

// Distill reads the sessions that have changed, and reports the candidates that
// are ready for the inbox. They stay ready until the inbox has listed them. A
// session or a call that fails is reported, and is tried again by the next run.
func (d *Distiller) Distill(ctx context.Context, request Request) (*Report, error) {
	r := d.newRun(request)
	if d.Model != nil {
		// Two runs at once would pay for the same messages twice.
		unlock, err := d.lock(ctx, "model.lock")
		if err != nil {
			return nil, err
		}
		defer unlock()
		r.caller = newCaller(r)
		if r.extraction, err = newExtraction(ctx, r); err != nil {
			return nil, err
		}
	}
	if err := r.read(ctx); err != nil {
		return nil, err
	}
	if d.Model != nil {
		if err := r.extraction.askAll(ctx); err != nil {
			return nil, err
		}
	}
	p, err := r.update(ctx, nil)
	if err == nil && d.Model != nil {
		p, err = r.consolidate(ctx, p)
	}
	if err != nil {
		return nil, err
	}
	r.fillReport(p)
	return r.report, r.markDistilled(ctx)
}

// Settle judges what listing has changed, which would otherwise be a write of the next run.
func (d *Distiller) Settle(ctx context.Context, request Request) error {
	_, err := d.newRun(request).update(ctx, nil)
	return err
}

// markDistilled is apart from reading, so that a session which only an audit has read is still new.
func (r *run) markDistilled(ctx context.Context) error {
	var done []*transcripts.Placed
	for i := range r.Sessions {
		if r.selected[r.Sessions[i].Identity()] {
			done = append(done, &r.Sessions[i])
		}
	}
	return r.Manifest.MarkDistilled(ctx, done)
}

// lock takes a lock beside the manifest. An in-memory copy needs none.
func (d *Distiller) lock(ctx context.Context, name string) (unlock func(), err error) {
	if d.dryRun() {
		return func() {}, nil
	}
	return safefile.Lock(ctx, filepath.Join(filepath.Dir(d.Manifest.Path()), name))
}

func (d *Distiller) dryRun() bool { return d.Manifest.Mode() != manifest.ReadWrite }

func (d *Distiller) progress(step string, done, total int) {
	if d.Progress != nil {
		d.Progress(step, done, total)
	}
}

// note adds an error to the report's failures or warnings, once. Its text may quote a server or a program.
func (r *run) note(list *[]error, p project.Project, err error) error {
	redactor, redactorErr := r.Loader.Redactor(p)
	if redactorErr != nil {
		return redactorErr
	}
	text := redactor.Redact(err.Error()).OneLine().Truncate(600)
	if !slices.ContainsFunc(*list, func(other error) bool { return other.Error() == text.String() }) {
		*list = append(*list, redactedError{text, err})
	}
	return nil
}

type redactedError struct {
	text  redact.Text
	cause error
}

func (e redactedError) Error() string { return e.text.String() }
func (e redactedError) Unwrap() error { return e.cause }
