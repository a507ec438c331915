package curate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/aymanbagabas/go-udiff"
	"github.com/go-json-experiment/json"

	"hmem-import/curate/agentsmd"
	"hmem-import/internal/safefile"
	"hmem-import/manifest"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/project"
)

// promoter carries out one promotion or undo. A plan is the same run with apply unset: its
// edits reach the drafts, and neither the journal nor the disk.
type promoter struct {
	*inboxTx
	apply, force bool
	// full says that a rule has met an agent's limit or the user's budget.
	full bool

	first, drafts map[string]*agentsmd.Draft // by real path: as read, and as now
	owners        map[string]*projectInfo
	touched       []string
	// links are the changes to bridges that are links, and so have no draft.
	links []FileChange
	known lookups
}

func (tx *inboxTx) newPromoter(apply bool) *promoter {
	return &promoter{
		inboxTx: tx, apply: apply, known: newLookups(),
		first: map[string]*agentsmd.Draft{}, drafts: map[string]*agentsmd.Draft{}, owners: map[string]*projectInfo{},
	}
}

// fileEdit is one row of the journal, with the file as it leaves it.
type fileEdit struct {
	row   *manifest.Promotion
	after *agentsmd.Draft
}

// draft returns a copy of an instruction file as the run has left it.
func (r *promoter) draft(ctx context.Context, proj *projectInfo, path, within string) (*agentsmd.Draft, error) {
	resolved := project.RealPath(path)
	stored, err := r.Manifest.UndoStateOf(ctx, resolved)
	if err != nil {
		return nil, err
	}
	var state agentsmd.UndoState
	if stored != "" {
		if err := json.Unmarshal([]byte(stored), &state); err != nil {
			return nil, fmt.Errorf("read the manifest's undo state of %s: %w", path, err)
		}
	}
	// Opened each time: another name for the same file may be one to refuse.
	opened, err := agentsmd.Open(path, within, state)
	if err != nil {
		return nil, err
	}
	if r.drafts[resolved] == nil {
		r.first[resolved], r.drafts[resolved], r.owners[resolved] = opened, opened, proj
	}
	return r.drafts[resolved].Clone(), nil
}

// commit records the intent, writes the file, and records the result.
func (r *promoter) commit(ctx context.Context, e fileEdit) error {
	write := r.journalAndWrite
	if e.row.Action.IsBridge() {
		write = r.writeBridge
	}
	if r.apply {
		if err := write(context.WithoutCancel(ctx), e); err != nil {
			return err
		}
	}
	if e.row.Action == manifest.AddLink {
		r.links = append(r.links, r.linkChange(e.row))
		return nil
	}
	if r.drafts[e.after.Real] = e.after; !slices.Contains(r.touched, e.after.Real) {
		r.touched = append(r.touched, e.after.Real)
	}
	return nil
}

func (r *promoter) journalAndWrite(ctx context.Context, e fileEdit) error {
	state, err := json.Marshal(e.after.UndoState())
	if err != nil {
		return err
	}
	e.row.UndoState = string(state)
	if err := r.recordIntent(ctx, e.row); err != nil {
		return err
	}
	if err := r.writeDraft(r.drafts[e.after.Real], e.after); err != nil {
		// The write can fail after the rename, so the file says what happened.
		return errors.Join(err, r.recoverIntent(ctx, e.row))
	}
	return r.recordDone(ctx, e.row)
}

// recordIntent records that a row is about to be carried out or, if it has been, undone.
func (r *promoter) recordIntent(ctx context.Context, p *manifest.Promotion) error {
	isNew, before := p.ID == 0, p.State
	if p.InForce() {
		p.State = manifest.Undoing
	} else {
		p.State, p.Created = manifest.Promoting, r.now()
	}
	if err := r.copyIntent(p); err != nil {
		p.State = before
		return err
	}
	err := r.record(ctx, p)
	if err == nil && isNew {
		r.journal = append(r.journal, p)
	}
	return err
}

// recordDone records that an intent has been carried out.
func (r *promoter) recordDone(ctx context.Context, p *manifest.Promotion) error {
	if p.State == manifest.Undoing {
		p.State, p.Undone = manifest.PromotionUndone, r.now()
	} else {
		p.State = manifest.PromotionDone
	}
	return r.record(ctx, p)
}

// recordNotDone records that an intent has not been carried out.
func (r *promoter) recordNotDone(ctx context.Context, p *manifest.Promotion) error {
	if p.State == manifest.Undoing {
		p.State, p.UndoState = manifest.PromotionDone, ""
		return r.record(ctx, p)
	}
	r.journal = slices.DeleteFunc(r.journal, func(other *manifest.Promotion) bool { return other == p })
	if r.Manifest.Mode() == manifest.ReadOnly {
		return nil
	}
	return r.Manifest.DropPromotion(ctx, p.ID)
}

func (r *promoter) record(ctx context.Context, p *manifest.Promotion) error {
	if r.Manifest.Mode() == manifest.ReadOnly {
		return nil
	}
	r.betweenWrites()
	defer r.betweenWrites()
	return r.Manifest.SavePromotions(ctx, p)
}

func (r *promoter) writeDraft(before, after *agentsmd.Draft) error {
	r.betweenWrites()
	switch {
	case before.Exists() == after.Exists() && slices.Equal(before.Bytes(), after.Bytes()):
		return nil
	case !after.Exists():
		err := safefile.RemoveIf(after.Real, before.Bytes())
		dir := filepath.Dir(after.Real)
		// A folder that holds anything else cannot be removed.
		for made := after.UndoState().Folders; made > 0 && os.Remove(dir) == nil; made-- {
			dir = filepath.Dir(dir)
		}
		return err
	}
	if err := os.MkdirAll(filepath.Dir(after.Real), 0o755); err != nil {
		return err
	}
	return safefile.ReplaceIf(after.Real, before.Bytes(), after.Bytes(), 0o644)
}

// recoverIntents finds out what became of the file edits that a killed process
// left. A note is simply stored or withdrawn again.
func (r *promoter) recoverIntents(ctx context.Context) error {
	if err := r.restoreIntents(ctx); err != nil {
		return err
	}
	for _, p := range slices.Clone(r.journal) {
		if isUnfinishedEdit(p) {
			if err := r.recoverIntent(ctx, p); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *promoter) recoverIntent(ctx context.Context, p *manifest.Promotion) error {
	var state agentsmd.UndoState
	if err := json.Unmarshal([]byte(p.UndoState), &state); err != nil {
		return fmt.Errorf("read the manifest's undo state of %s: %w", p.Place, err)
	}
	if r.writesFiles() {
		safefile.Sweep(p.Place)
	}
	data, err := os.ReadFile(p.Place)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil // it stays an intent until the file can be read
	}
	// If the user has edited the file since, only the wording can tell.
	promoted := agentsmd.HasRule(data, p.Text.String())
	if p.TakesOut() {
		promoted = !agentsmd.HasRule(data, p.Replaced.String())
	}
	if state.Describes(data) || promoted == (p.State == manifest.Promoting) {
		return r.recordDone(ctx, p)
	}
	return r.recordNotDone(ctx, p)
}

// planned returns the files that the run, and then pending, have changed.
func (r *promoter) planned(pending map[string]*agentsmd.Draft) agent.Files {
	files := agent.Files{}
	for _, drafts := range []map[string]*agentsmd.Draft{r.drafts, pending} {
		for path, draft := range drafts {
			if draft.Exists() {
				files[path] = draft.Bytes()
			}
		}
	}
	return files
}

func (r *promoter) fileChanges() []FileChange {
	var changes []FileChange
	for _, path := range r.touched {
		before, after, proj := r.first[path], r.drafts[path], r.owners[path]
		name := agentsmd.ShortPath(after.Path)
		// Whole files are redacted, since a diff's context may hold half a secret.
		diff := udiff.Unified(name, name, proj.settings.Redactor.Redact(before.Text()).String(), proj.settings.Redactor.Redact(after.Text()).String())
		if diff == "" {
			continue
		}
		_, chain := agentsmd.LargestChain(r.Agents, r.planned(nil), after.Path, r.dirsOf(proj, after.Path)...)
		changes = append(changes, FileChange{
			Path: after.Path, Diff: proj.settings.Redactor.Redact(diff), BytesBefore: len(before.Bytes()), BytesAfter: len(after.Bytes()),
			Loaded: agentsmd.Size(chain), Budget: proj.settings.Budget,
		})
	}
	return append(changes, r.links...)
}
