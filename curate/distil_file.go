package curate

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"
	"unicode"

	"hmem-import/curate/internal/detect"
	"hmem-import/curate/internal/gather"
	"hmem-import/manifest"
	"hmem-import/transcripts/project"
)

// byHandRank puts what a person asked for above what was said once.
const byHandRank = 1.85

// ErrNoText means that there is nothing to file.
var ErrNoText = errors.New("the text has no words")

// Filing is a candidate that a person wrote.
type Filing struct {
	Project project.Project
	Text    string
	// Scope is suggested from the wording when it is empty.
	Scope Scope
}

// Filed is the outcome of [Distiller.File].
type Filed struct {
	Candidate
	// Was is the state of the candidate that already said it; empty for a new one.
	Was      manifest.CandidateState
	Warnings []error
}

// File stores a candidate that is ready for the inbox, related to the rules in
// force. It keeps the words as they are, and is filed even if it is a duplicate:
// a person asked. If an entry in the inbox says the same, that is returned.
func (d *Distiller) File(ctx context.Context, filing Filing) (*Filed, error) {
	redactor, err := d.Loader.Redactor(filing.Project)
	if err != nil {
		return nil, err
	}
	text := redactor.Redact(filing.Text).OneLine()
	if !strings.ContainsFunc(text.String(), func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }) {
		return nil, ErrNoText
	}
	suggested := manifest.ScopeProject
	if detect.IsGlobal(text.String()) {
		suggested = manifest.ScopeGlobal
	}
	candidate := Candidate{
		Project: filing.Project.Root, Scope: cmp.Or(filing.Scope, suggested), FirstText: text, Text: text,
		FoundBy: manifest.FoundByHand, State: manifest.CandidateWaiting, Rank: byHandRank, Created: time.Now(),
	}
	unlock, err := d.lock(ctx, gatherLock)
	if err != nil {
		return nil, err
	}
	defer unlock()
	run := d.newRun(DistilRequest{Projects: []project.Project{filing.Project}})
	board, _, err := run.board(ctx)
	if err != nil {
		return nil, err
	}
	candidate, twin := board.Consider(candidate)
	filed := &Filed{Candidate: candidate, Warnings: run.report.Warnings}
	if twin != nil {
		filed.Was = twin.State
	}
	if !stillOpen(twin) || filing.Scope != "" && filing.Scope != twin.Scope {
		return filed, d.Manifest.AddCandidates(ctx, candidate)
	}
	filed.Candidate = twin.Whole()
	filed.Relation, filed.Related = candidate.Relation, candidate.Related
	if filed.Relation == manifest.Distinct {
		filed.Relation, filed.Related = manifest.Duplicate, manifest.Related{Text: twin.Text, Candidate: twin.ID}
	}
	return filed, nil
}

func stillOpen(idea *gather.Idea) bool {
	return idea != nil && (idea.State == manifest.CandidateListed || idea.State == manifest.CandidateWaiting)
}
