package curate

import (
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
