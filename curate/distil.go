package curate

import (
	"context"
	"path/filepath"

	"hmem-import/curate/internal/gather"
	"hmem-import/curate/llm"
	"hmem-import/internal/safefile"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/redact"
)

// Distiller finds candidates in sessions. It writes only to the manifest, so on
// a rehearsal manifest it writes nothing, and calls no model.
type Distiller struct {
	Manifest *manifest.Manifest
	Loader   transcripts.Loader
	// Patterns returns a project's own patterns for explicit requests. It may be nil.
	Patterns func(project.Project) ([]string, error)
	// Model is nil unless the user asked for one.
	Model        llm.Model
	ModelOptions ModelOptions
	// Progress is told of each step, if it is set.
	Progress func(step DistilStep, done, total int)
}

// DistilStep is a part of a run that takes time.
type DistilStep string

// The steps of a run.
const (
	StepReading DistilStep = "reading sessions"
	StepAsking  DistilStep = "asking the model"
)

// ModelOptions say how a [Model] is used.
type ModelOptions struct {
	// Prompt replaces the description of what to look for.
	Prompt string
	// ProjectContext shows the model the rules in force.
	ProjectContext bool
	// MinUserMessages is the least for which a session that is taken alone, and
	// has no compaction summary, is worth a call.
	MinUserMessages int
	// CallTokens is the size of one call's input. A run lowers it if the model takes less.
	CallTokens int
	// MaxTokens caps a run's input and output together; 0 is no cap.
	MaxTokens int
}

// DistilRequest says what to distil.
type DistilRequest struct {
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
	// Limit caps [DistilReport.Ready]; 0 is no limit.
	Limit int
}

// distilRun is the state of one call of the Distiller.
type distilRun struct {
	*Distiller
	DistilRequest
	report   *DistilReport
	projects map[string]project.Project
	// selected holds the sessions whose evidence brings a candidate into the report.
	selected map[transcripts.Identity]bool
	inForce  map[string]*projectRules
	// pass is nil without a model.
	pass *modelPass
}

func (d *Distiller) newRun(request DistilRequest) *distilRun {
	run := &distilRun{
		Distiller: d, DistilRequest: request, report: &DistilReport{LeftOut: map[string]int{}},
		projects: map[string]project.Project{}, selected: map[transcripts.Identity]bool{}, inForce: map[string]*projectRules{},
	}
	for i := range request.Sessions {
		// The latest session's checkout is the likeliest to have today's rules.
		if p := request.Sessions[i].Project; !p.Gone || run.projects[p.Root].Root == "" {
			run.projects[p.Root] = p
		}
	}
	for _, p := range request.Projects {
		run.projects[p.Root] = p
	}
	return run
}

// Record brings the record of sessions and sightings up to date, without a model.
// It makes no candidate; a later [Distiller.Distil] still does.
func (d *Distiller) Record(ctx context.Context, request DistilRequest) (*DistilReport, error) {
	run := d.newRun(request)
	return run.report, run.read(ctx)
}

// Distil reads the sessions that have changed, and reports the candidates that
// are ready for the inbox. They stay ready until the inbox has listed them. A
// session or a call that fails is reported, and is tried again by the next run.
func (d *Distiller) Distil(ctx context.Context, request DistilRequest) (*DistilReport, error) {
	run := d.newRun(request)
	if d.Model != nil {
		// Two runs at once would pay for the same messages twice.
		unlock, err := d.lock(ctx, "model.lock")
		if err != nil {
			return nil, err
		}
		defer unlock()
		if run.pass, err = newModelPass(ctx, run); err != nil {
			return nil, err
		}
	}
	if err := run.read(ctx); err != nil {
		return nil, err
	}
	if run.pass != nil {
		if err := run.pass.extract(ctx); err != nil {
			return nil, err
		}
	}
	ideas, err := run.judge(ctx)
	if err != nil {
		return nil, err
	}
	run.sumUp(ideas)
	return run.report, run.markDistilled(ctx)
}

// markDistilled is apart from reading, so that a session which only an audit has read is still new.
func (r *distilRun) markDistilled(ctx context.Context) error {
	var done []*transcripts.Placed
	for i := range r.Sessions {
		if r.selected[r.Sessions[i].Identity()] {
			done = append(done, &r.Sessions[i])
		}
	}
	return r.Manifest.MarkDistilled(ctx, done)
}

// judge gathers the sightings, and again if a model has settled any doubts.
func (r *distilRun) judge(ctx context.Context) ([]*gather.Idea, error) {
	ideas, doubts, err := r.gather(ctx)
	if err != nil || r.pass == nil {
		return ideas, err
	}
	settled, err := r.pass.settle(ctx, doubts)
	if err != nil || !settled {
		return ideas, err
	}
	ideas, _, err = r.gather(ctx)
	return ideas, err
}

// lock takes a lock beside the manifest. A rehearsal has its copy to itself.
func (d *Distiller) lock(ctx context.Context, name string) (unlock func(), err error) {
	if d.rehearsing() {
		return func() {}, nil
	}
	return safefile.Lock(ctx, filepath.Join(filepath.Dir(d.Manifest.Path()), name))
}

func (d *Distiller) rehearsing() bool { return d.Manifest.Mode() != manifest.ReadWrite }

func (d *Distiller) progress(step DistilStep, done, total int) {
	if d.Progress != nil {
		d.Progress(step, done, total)
	}
}

// fail records a failure. Its text may quote a server or a program.
func (r *distilRun) fail(p project.Project, err error) error {
	redactor, redactorErr := r.Loader.Redactor(p)
	if redactorErr != nil {
		return redactorErr
	}
	r.report.Failures = append(r.report.Failures, redactedError{redactor.Redact(err.Error()).OneLine().Truncate(600), err})
	return nil
}

type redactedError struct {
	text  redact.Text
	cause error
}

func (e redactedError) Error() string { return e.text.String() }
func (e redactedError) Unwrap() error { return e.cause }
