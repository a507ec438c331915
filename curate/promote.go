package curate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"hmem-import/inbox"
	"hmem-import/manifest"
	"hmem-import/transcripts/redact"
)

// PromoteRequest chooses what to promote. The zero value takes the ticks of
// this project and the global ones.
type PromoteRequest struct {
	// IDs, if given, name the entries, of whichever project.
	IDs         []string
	AllProjects bool
	// Force writes a rule whose words are there in another spelling, that names a home
	// directory, that replaces a rule which other projects share, that stands beside its
	// opposite, or whose file is generated.
	Force bool
}

// Plan works out what promoting would do. It writes no instruction file and
// asks no server.
func (b *Inbox) Plan(ctx context.Context, request PromoteRequest) (*Plan, error) {
	return b.promote(ctx, &Plan{request: request}, false)
}

// Preview is the plan for one entry as if it had exactly these ticks. It
// changes nothing, not even the inbox.
func (b *Inbox) Preview(ctx context.Context, id string, ticks ...inbox.Choice) (*Plan, error) {
	unlock, err := b.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	tx, err := b.open(ctx, false)
	if err != nil {
		return nil, err
	}
	found, err := tx.find(ctx, []string{id})
	if err != nil {
		return nil, err
	}
	if err := tx.tick(found[0], ticks); err != nil {
		return nil, err
	}
	r := tx.newPromoter(false)
	plan := &Plan{Entries: []PlannedEntry{r.promote(ctx, found[0])}}
	plan.Files = r.fileChanges()
	return plan, nil
}

// Promote carries out a plan, and takes the finished entries out of the inbox.
// An entry whose wording or ticks have changed since is left alone.
func (b *Inbox) Promote(ctx context.Context, plan *Plan) (*Plan, error) {
	return b.promote(ctx, plan, b.writesFiles())
}

func (b *Inbox) promote(ctx context.Context, approved *Plan, apply bool) (*Plan, error) {
	return b.runPromoter(ctx, apply, func(r *promoter) (*Plan, error) { return r.promoteAll(ctx, approved) })
}

// runPromoter calls run once, however often the inbox has to be written.
func (b *Inbox) runPromoter(ctx context.Context, apply bool, run func(*promoter) (*Plan, error)) (*Plan, error) {
	var result *Plan
	listing, err := b.rewrite(ctx, func(tx *inboxTx) (err error) {
		if result != nil {
			// The inbox was saved meanwhile. The manifest knows what is done, and
			// this transaction has taken out the entries that are still the same.
			return nil
		}
		result, err = run(tx.newPromoter(apply))
		return err
	})
	if err != nil {
		return nil, err
	}
	result.Problems, result.Notices = listing.Problems, listing.Notices
	return result, nil
}

func (r *promoter) promoteAll(ctx context.Context, approved *Plan) (*Plan, error) {
	result := &Plan{request: approved.request}
	r.force = approved.request.Force
	if err := r.recoverIntents(ctx); err != nil {
		return nil, err
	}
	chosen, err := r.choose(ctx, result)
	if err != nil {
		return nil, err
	}
	for _, t := range chosen {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		i := slices.IndexFunc(approved.Entries, func(e PlannedEntry) bool { return e.ID == t.ID })
		switch {
		case !r.apply || (i >= 0 && approved.Entries[i].Text == t.Text && slices.Equal(tickNames(approved.Entries[i].Ticks), tickNames(t.ticks))):
			result.Entries = append(result.Entries, r.promote(ctx, t))
		case i >= 0:
			entry := PlannedEntry{ID: t.ID, Text: t.Text, Ticks: t.ticks}
			entry.fail(errors.New("the entry has changed since the plan was shown; run promote again"))
			result.Entries = append(result.Entries, entry)
		}
	}
	r.followWrittenRules()
	result.Files = r.fileChanges()
	result.Full = r.full || slices.ContainsFunc(result.Files, func(c FileChange) bool { return c.Loaded > largeChain && c.BytesAfter > c.BytesBefore })
	return result, nil
}

// choose returns the entries to promote, in the order of the file.
func (r *promoter) choose(ctx context.Context, plan *Plan) ([]*trackedEntry, error) {
	named, err := r.find(ctx, plan.request.IDs)
	if err != nil {
		return nil, err
	}
	for _, t := range named {
		if err := r.checkPromotable(t); err != nil {
			return nil, err
		}
	}
	var chosen []*trackedEntry
	for _, t := range r.all {
		switch {
		case t.entry == nil || t.leaving || (len(named) > 0 && !slices.Contains(named, t)):
		case len(named) == 0 && !plan.request.AllProjects && !r.isHere(t):
			if len(t.ticks) > 0 {
				plan.Elsewhere++
			}
		case t.entry.Broken:
			plan.Blocked++
		case len(t.ticks) > 0 && t.State == manifest.CandidateListed:
			chosen = append(chosen, t)
		}
	}
	if len(named) == 0 && plan.Blocked == 0 && r.hasStrayProblem() {
		plan.Blocked++
	}
	slices.SortFunc(chosen, func(a, b *trackedEntry) int { return a.entry.Line - b.entry.Line })
	return chosen, nil
}

// hasStrayProblem reports a problem that no known entry answers for.
func (r *promoter) hasStrayProblem() bool {
	return r.file.Ambiguous || slices.ContainsFunc(r.problems, func(p inbox.Problem) bool { return r.byID[p.ID] == nil })
}

func (r *promoter) checkPromotable(t *trackedEntry) error {
	switch {
	case t.State == manifest.CandidatePromoted:
		r.noticef("%s has been promoted already%s.", t.ID, r.adviceIfMissing(r.inForce(t.ID)...))
	case t.State == manifest.CandidateRejected && !t.leaving:
		return r.reopen(t)
	case t.entry == nil && r.file.Mentions(t.ID):
		return r.checkReadable(t)
	case len(t.ticks) == 0 && (t.entry == nil || !t.entry.Broken):
		return fmt.Errorf("%s has no tick; give it one in the inbox, or with `hmem-import inbox approve %s --to agents-md`", t.ID, t.ID)
	}
	return nil
}

// isHere reports whether an entry is for the working directory's project to promote.
func (r *promoter) isHere(t *trackedEntry) bool {
	if t.Project != "" && slices.Contains(t.ticks, inbox.AgentsMD) {
		return t.Project == r.Here.Root
	}
	return concerns(&t.Candidate, r.Here.Root)
}

// promote plans one entry and, if the run applies, carries it out.
func (r *promoter) promote(ctx context.Context, t *trackedEntry) PlannedEntry {
	entry := PlannedEntry{ID: t.ID, Text: t.Text, Ticks: t.ticks, Status: string(manifest.CandidatePromoted)}
	state := manifest.CandidatePromoted
	if slices.Contains(t.ticks, inbox.Reject) {
		state, entry.Status = manifest.CandidateRejected, string(manifest.CandidateRejected)
	} else if err := r.send(ctx, t, &entry); err != nil {
		entry.fail(err)
	}
	if r.apply && entry.Status != StatusFailed {
		r.closeEntry(t, state)
	}
	return entry
}

func (r *promoter) send(ctx context.Context, t *trackedEntry, entry *PlannedEntry) error {
	if t.Project == "" && slices.Contains(t.ticks, inbox.AgentsMD) {
		r.assignToThisProject(t)
	}
	proj := r.projectAt(t.Project)
	if proj.err != nil {
		return proj.err
	}
	for _, choice := range t.ticks {
		if err := r.checkOffered(t, choice); err != nil && choice != inbox.Replace {
			return err
		}
	}
	if err := errors.Join(r.checkNamedPlaces(t), r.checkReplace(t)); err != nil {
		return err
	}
	if proj.settings.Redactor.Redact(t.heading).String() != t.heading {
		return errors.New("the wording holds what looks like a secret; take it out of the heading")
	}
	if strings.Contains(t.heading, "[REDACTED]") {
		entry.warnf("a secret was redacted from this wording, so it may not say what you meant")
	}
	edits, err := r.planFiles(ctx, t, entry)
	if err != nil {
		entry.Warnings = nil // they speak of what is not written
		return err
	}
	if r.apply && t.stored.ID == "" {
		// The journal refers to the candidate, which was hand-written just now.
		if err := r.Manifest.AddCandidates(ctx, t.Candidate); err != nil {
			return err
		}
	}
	if err := r.closeRedone(ctx, t, edits); err != nil {
		return err
	}
	for _, e := range edits {
		if err := r.commit(ctx, e); err != nil {
			return err
		}
		entry.Steps = append(entry.Steps, StepOf(e.row))
	}
	if r.apply && proj.settings.OnlyFile && slices.Contains(t.ticks, inbox.AgentsMD) {
		proj.keepPlace(t)
	}
	var errs []error
	for _, server := range inbox.Servers {
		r.warnOfContradictedNote(t, server, entry)
		if slices.Contains(t.ticks, server) {
			errs = append(errs, r.storeNote(ctx, t, server, entry))
		}
	}
	return errors.Join(errs...)
}

// largeChain is the size from which it is worth saying what could be retired.
const largeChain = 32 << 10

// Plan is what a promotion or an undo would do or, once applied, has done.
type Plan struct {
	Entries []PlannedEntry `json:"entries"`
	Files   []FileChange   `json:"files"`
	// Elsewhere counts the ticked entries of other projects.
	Elsewhere int `json:"ticked_elsewhere"`
	// Problems and Notices are those of the [Listing]. Blocked counts the
	// problems that stop a ticked entry or may hide one.
	Problems []inbox.Problem `json:"problems"`
	Notices  []string        `json:"-"`
	Blocked  int             `json:"-"`
	// Full says that the instructions are large, or have no room for a rule.
	Full bool `json:"-"`

	request PromoteRequest
}

// PlannedEntry is the part of a [Plan] that concerns one candidate.
type PlannedEntry struct {
	ID    string         `json:"id"`
	Text  redact.Text    `json:"text"`
	Ticks []inbox.Choice `json:"ticks"`
	// Status is promoted, rejected, undone, restored or failed. An entry that
	// failed stays as it is, though some of its steps may be done.
	Status   string   `json:"status"`
	Steps    []Step   `json:"steps"`
	Warnings []string `json:"warnings"`
	Error    string   `json:"error,omitempty"`
}

// StatusFailed is the status of a [PlannedEntry] that has an Error.
const StatusFailed = "failed"

func (e *PlannedEntry) fail(err error) {
	if e.Status = StatusFailed; e.Error != "" {
		e.Error += "\n"
	}
	e.Error += err.Error()
}

func (e *PlannedEntry) warnf(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(e.Warnings, warning) {
		e.Warnings = append(e.Warnings, warning)
	}
}

// Step is one write to one place. Once it is made, it is also the receipt.
type Step struct {
	Receipt     string                   `json:"receipt,omitempty"`
	Destination string                   `json:"destination"`
	Action      manifest.PromotionAction `json:"action"`
	// PlaceNoun is a server's word for Place, from [Destination.Describe].
	PlaceNoun string `json:"-"`
	// Place is a file, a bank or a namespace.
	Place    string      `json:"place"`
	Line     int         `json:"line,omitzero"`
	Document string      `json:"document,omitempty"`
	Replaced redact.Text `json:"replaced,omitzero"`
	// Kept is what a trim left of Replaced.
	Kept redact.Text `json:"kept,omitzero"`
	// Queued says that the server has not answered yet; `retry` goes on.
	Queued bool `json:"queued,omitzero"`
}

// StepOf describes a row of the journal.
func StepOf(p *manifest.Promotion) Step {
	step := Step{
		Destination: p.Destination, Action: p.Action, Place: p.Place, Line: p.Line, Document: p.Document, Replaced: p.Replaced, Kept: p.Kept,
	}
	if p.ID > 0 && !p.Action.IsBridge() {
		step.Receipt = p.Receipt()
	}
	return step
}

// FileChange is the effect of a whole [Plan] on one instruction file.
type FileChange struct {
	Path string `json:"path"`
	// Diff is a unified diff, with any secret in its context redacted.
	Diff        redact.Text `json:"diff"`
	BytesBefore int         `json:"bytes_before"`
	BytesAfter  int         `json:"bytes_after"`
	// Loaded is the size of the largest chain that holds the file, afterwards.
	Loaded int `json:"loaded_bytes"`
	Budget int `json:"budget_bytes"`
}

// OnlyAddsProjectRules reports whether the plan does no more than reject entries
// and add lines to projects' own files, without a warning.
func (p *Plan) OnlyAddsProjectRules() bool {
	return !slices.ContainsFunc(p.Entries, func(e PlannedEntry) bool {
		return len(e.Warnings) > 0 || slices.ContainsFunc(e.Steps, func(s Step) bool {
			return s.Destination != string(inbox.AgentsMD) || !s.Replaced.IsEmpty() || s.Action.IsBridge()
		})
	})
}

// Failed counts the entries that have an error.
func (p *Plan) Failed() int {
	failed := 0
	for _, entry := range p.Entries {
		if entry.Status == StatusFailed {
			failed++
		}
	}
	return failed
}
