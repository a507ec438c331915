package curate

import (
	"context"
	"slices"

	"hmem-import/inbox"
	"hmem-import/manifest"
	"hmem-import/transcripts/project"
)

// followMoves brings up to date each heading that names a place which its project has left.
// The entries decide, since another repository may have taken that place and its heading.
func (tx *inboxTx) followMoves() {
	if tx.file.Ambiguous {
		return
	}
	renamed := map[inbox.Place]inbox.Place{}
	for _, entry := range tx.file.Entries {
		t := tx.byID[entry.ID]
		if t == nil || t.entry != entry || t.Scope != manifest.ScopeProject || entry.Place.Path == "" {
			continue
		}
		own := placeOf(&t.Candidate)
		heading, settled := renamed[entry.Place]
		hasLeft := own != entry.Place && tx.Projects.HasLeft(project.ExpandHome(entry.Place.Path), t.Project)
		switch {
		case !settled && hasLeft:
			renamed[entry.Place] = own
			tx.file.RenamePlace(entry.Place, own)
		case !settled && own.Path == entry.Place.Path:
			renamed[entry.Place] = entry.Place
		case settled && heading.Path != own.Path && (hasLeft || own.Path == entry.Place.Path):
			t.moved = t.moved || !entry.Broken
		}
	}
	for _, place := range tx.file.Places() {
		if _, settled := renamed[place]; !settled && place.Path != "" {
			if now := tx.Projects.Resolve(project.ExpandHome(place.Path)); now.Was != "" && now.Real == now.Clone().Root {
				tx.file.RenamePlace(place, placeOf(&manifest.Candidate{Project: now.Root}))
			}
		}
	}
}

// mergeDuplicates takes out one of two entries that two clones had listed, but never one with a
// tick, wording or place that the other lacks.
func (tx *inboxTx) mergeDuplicates(ctx context.Context) error {
	duplicates, err := tx.Manifest.DuplicateEntries(ctx)
	if err != nil {
		return err
	}
	var gone []string
	for _, d := range duplicates {
		t := tx.byID[d.Candidate]
		if t == nil || t.entry == nil {
			continue
		}
		if err := tx.load(ctx, d.Kept); err != nil {
			return err
		}
		switch kept := tx.byID[d.Kept]; {
		case kept == nil || kept.State == manifest.CandidateWithdrawn || kept.State == manifest.CandidateDismissed:
		case t.State == manifest.CandidateWithdrawn:
			// An editor has saved a copy from before the merge.
			if ticks := t.entry.Ticks(); len(ticks) > 0 && len(kept.ticks) == 0 && kept.State == manifest.CandidateListed {
				kept.ticks, kept.touched = ticks, true
			}
		case t.addsNothingTo(kept) && len(tx.inForce(t.ID)) == 0:
			gone = append(gone, tx.merge(t, kept))
		case t.State == manifest.CandidateListed && kept.addsNothingTo(t) && len(tx.inForce(kept.ID)) == 0:
			gone = append(gone, tx.merge(kept, t))
		}
	}
	if len(gone) > 0 && tx.writesFiles() {
		tx.noticef("Merged with the same words from another checkout of the project: %s.", shortList(gone))
	}
	return nil
}

func (t *trackedEntry) addsNothingTo(other *trackedEntry) bool {
	return t.State == manifest.CandidateListed && t.entry != nil && !t.entry.Broken && t.Project == other.Project && t.Scope == other.Scope &&
		t.Text == t.FirstText && (t.Place == "" || t.Place == other.Place) &&
		!slices.ContainsFunc(t.ticks, func(c inbox.Choice) bool { return !slices.Contains(other.ticks, c) })
}

// merge gives an entry's evidence to another, takes it out, and says which went where.
func (tx *inboxTx) merge(t, into *trackedEntry) string {
	tx.merged = append(tx.merged, manifest.DuplicateEntry{Candidate: t.ID, Kept: into.ID})
	into.Evidence, t.Evidence = slices.Concat(into.Evidence, t.Evidence), nil
	tx.followEvidence(t)
	return t.ID + " into " + into.ID
}
