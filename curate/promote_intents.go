package curate

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hmem-import/internal/safefile"
	"hmem-import/manifest"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/redact"
)

// The decision log learns of a run's promotions when the run ends. Until then each edit of
// an instruction file is also noted in this file, in case the manifest is lost after a kill.
const intentsFile = "promoting.jsonl"

// intent is a line of that file. Its texts are strings, and are redacted again when it is read.
type intent struct {
	Row                  manifest.Promotion
	Text, Replaced, Kept string
}

var intentOptions = json.JoinOptions(jsontext.AllowInvalidUTF8(true),
	json.WithUnmarshalers(json.UnmarshalFunc(func([]byte, *redact.Text) error { return nil })))

func (r *promoter) copyIntent(p *manifest.Promotion) error {
	if p.Action == manifest.StoreNote || !r.writesFiles() || r.LogDecisions == nil {
		return nil
	}
	in := intent{*p, p.Text.String(), p.Replaced.String(), p.Kept.String()}
	if !IsFreeOfSecrets(string(p.OldLines), r.projectAt(p.Project).settings.Redactor) {
		in.Row.OldLines = nil
	}
	line, err := json.Marshal(in, intentOptions)
	if err != nil {
		return err
	}
	return safefile.Append(r.stateFile(intentsFile), append([]byte("\n"), line...), safefile.PrivateFile)
}

// restoreIntents gives the manifest the intents that it has lost. The file then shows what became of them.
func (r *promoter) restoreIntents(ctx context.Context) error {
	data, err := os.ReadFile(r.stateFile(intentsFile))
	if r.intentsRestored = true; errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	bridges, err := r.Manifest.Bridges(ctx)
	if err != nil {
		return err
	}
	for line := range bytes.Lines(data) {
		var in intent
		// Nothing was written after a torn line.
		if json.Unmarshal(line, &in, intentOptions) != nil || r.byID[in.Row.Candidate] == nil && in.Row.State != manifest.Undoing {
			continue
		}
		row, redactor := &in.Row, r.projectAt(in.Row.Project).settings.Redactor
		row.Text, row.Replaced, row.Kept = redactor.Redact(in.Text), redactor.Redact(in.Replaced), redactor.Redact(in.Kept)
		r.followMove(row)
		isRow := func(p *manifest.Promotion) bool {
			// It may have been written in another clone.
			return p.Created.UnixMilli() == row.Created.UnixMilli() && p.Text == row.Text && p.Replaced == row.Replaced && p.Action == row.Action &&
				(p.Place == row.Place || p.Project != row.Project && !p.Global)
		}
		switch i := slices.IndexFunc(r.journal, isRow); {
		case i >= 0 && row.State == manifest.Undoing && r.journal[i].State == manifest.PromotionDone:
			r.journal[i].State, r.journal[i].UndoState = manifest.Undoing, row.UndoState
			err = r.record(ctx, r.journal[i])
		case i < 0 && row.State != manifest.Undoing && !slices.ContainsFunc(bridges, func(p manifest.Promotion) bool { return isRow(&p) }):
			err = r.restoreRow(ctx, row)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// followMove brings a row's paths up to date with the moves of checkouts since it was written.
func (r *promoter) followMove(row *manifest.Promotion) {
	row.Place = r.Projects.PathNow(row.Place, row.Created)
	if row.Project != "" {
		row.Project = r.Projects.ResolveIn(project.Session{Started: row.Created}, row.Project).Root
	}
	if row.Action.IsBridge() {
		row.Document = r.Projects.PathNow(row.Document, row.Created)
	}
}

func (r *promoter) restoreRow(ctx context.Context, row *manifest.Promotion) error {
	if t := r.byID[row.Candidate]; t.stored.ID == "" && r.Manifest.Mode() != manifest.ReadOnly {
		if err := r.Manifest.AddCandidates(ctx, t.Candidate); err != nil {
			return err
		}
	}
	if row.ID = 0; !row.Action.IsBridge() {
		r.journal = append(r.journal, row)
	}
	return r.record(ctx, row)
}

// dropIntents comes after the log has been written, which leaves out an edit whose
// result could not be recorded. The file then stays for the next run.
func (tx *inboxTx) dropIntents(ctx context.Context) error {
	if _, err := os.Stat(tx.stateFile(intentsFile)); err != nil || !tx.intentsRestored || !tx.writesFiles() {
		return nil
	}
	journal, err := tx.Manifest.Promotions(ctx)
	if err != nil || slices.ContainsFunc(journal, func(p manifest.Promotion) bool { return isUnfinishedEdit(&p) }) {
		return err
	}
	return os.Remove(tx.stateFile(intentsFile))
}

func isUnfinishedEdit(p *manifest.Promotion) bool {
	return p.Action != manifest.StoreNote && (p.State == manifest.Promoting || p.State == manifest.Undoing)
}
