package cut

import (
	"slices"

	"hmem-import/importer/internal/turns"
	"hmem-import/manifest"
	"hmem-import/transcripts"
)

// Forgetting is a marker that has not been lifted, joined with those that extend it.
type Forgetting struct {
	// ID is that of the first marker.
	ID string
	manifest.Marker
	// Elsewhere says that it is another bank's: it keeps turns out, but removes none.
	Elsewhere bool
}

// forgettings finds them by what they name.
type forgettings struct {
	bySession map[string][]*Forgetting
	byStamp   map[uint64][]*Forgetting
	byOrigin  map[uint64][]*Forgetting
}

// SetForgettings replaces what the markers bar.
func (x *Index) SetForgettings(all []*Forgetting) {
	x.forgettings = forgettings{bySession: map[string][]*Forgetting{}, byStamp: map[uint64][]*Forgetting{}, byOrigin: map[uint64][]*Forgetting{}}
	for _, f := range all {
		slices.Sort(f.Ambiguous)
		x.bySession[f.Session] = append(x.bySession[f.Session], f)
		for _, stamp := range slices.Concat(f.Turns, f.Ambiguous) {
			x.byStamp[stamp] = append(x.byStamp[stamp], f)
		}
		for _, origin := range f.Origins {
			x.byOrigin[origin] = append(x.byOrigin[origin], f)
		}
	}
}

// ForgettingsOf lists those that name a session's id.
func (x *Index) ForgettingsOf(session transcripts.Identity) []*Forgetting {
	if len(x.bySession) == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(x.bySession[manifest.MarkerName(session.ID)]), func(f *Forgetting) bool { return f.Agent != session.Agent })
}

// Names reports whether the forgetting has a turn with the stamp.
func (x *Index) Names(f *Forgetting, stamp uint64) bool { return slices.Contains(x.byStamp[stamp], f) }

// isEverywhere reports whether the session's id alone settles it. A short id may be
// a name, which is unique only within a directory, and directories differ by machine.
func (f *Forgetting) isEverywhere(session transcripts.Identity) bool {
	const shortestGenerated = 26
	return !f.OneDirectory && len(session.ID) >= shortestGenerated
}

// ForgettingOf returns the forgetting of the whole session, or nil.
func (x *Index) ForgettingOf(session *transcripts.Session) *Forgetting {
	for _, f := range x.ForgettingsOf(session.Identity()) {
		startsAlike := f.Started == session.Started.UnixMilli() || (f.Started == 0 && len(f.Turns) == 0)
		if f.Kind == manifest.MarksSession && (f.isEverywhere(session.Identity()) || (startsAlike && !f.OneDirectory) ||
			slices.ContainsFunc(session.Entries, func(e transcripts.Entry) bool { return !e.Text.IsEmpty() && x.Names(f, StampOf(&e)) })) {
			return f
		}
	}
	return nil
}

// ForgettingOfDocument returns the forgetting that the whole document falls under, or nil.
func (x *Index) ForgettingOfDocument(session transcripts.Identity, id string, held []manifest.Turn) *Forgetting {
	for _, f := range x.ForgettingsOf(session) {
		if f.Elsewhere {
			continue
		}
		if slices.Contains(f.Documents, manifest.MarkerName(id)) || (f.Kind == manifest.MarksSession &&
			(f.isEverywhere(session) || slices.ContainsFunc(held, func(turn manifest.Turn) bool { return x.Names(f, turn.Stamp) }))) {
			return f
		}
	}
	return nil
}

// StampOf returns the stamp of an entry's turns.
func StampOf(entry *transcripts.Entry) uint64 { return turns.Stamp(entry.Role(), entry.Time) }

func (f *Forgetting) verdictOn(stamp uint64) verdict {
	if _, ambiguous := slices.BinarySearch(f.Ambiguous, stamp); ambiguous || f.Elsewhere {
		return withhold
	}
	return erase
}

// carriedBy returns the forgettings whose turns a session or document surely has, given its
// stamps. One equal time is no proof: unrelated sessions may speak in the same millisecond.
func (x *Index) carriedBy(session transcripts.Identity, stamps []uint64) map[*Forgetting]bool {
	carried, first := map[*Forgetting]bool{}, map[*Forgetting]uint64{}
	for _, f := range x.ForgettingsOf(session) {
		carried[f] = f.Kind != manifest.MarksSession
	}
	for _, stamp := range stamps {
		for _, f := range x.byStamp[stamp] {
			// Without the session's start, its marker may also name what it had copied from its parent.
			if f.Kind == manifest.MarksSession && f.Started == 0 {
				continue
			}
			at := stamp >> 16
			if other, seen := first[f]; !seen {
				first[f] = at
			} else if other != at && (other%1000 != 0 || at%1000 != 0) {
				carried[f] = true
			}
		}
	}
	return carried
}

// forgottenIn returns the verdicts of the markers on a session's messages.
func (x *Index) forgottenIn(session *transcripts.Session) map[transcripts.Key]verdict {
	if len(x.byStamp)+len(x.byOrigin) == 0 {
		return nil
	}
	stamps := make([]uint64, len(session.Entries))
	for i := range session.Entries {
		stamps[i] = StampOf(&session.Entries[i])
	}
	carried, verdicts := x.carriedBy(session.Identity(), stamps), map[transcripts.Key]verdict{}
	for i, stamp := range stamps {
		entry := &session.Entries[i]
		isCopy := entry.Time.Before(session.Started)
		named := x.byStamp[stamp]
		if isCopy {
			named = slices.Concat(named, x.byOrigin[entry.Origin])
		}
		for _, f := range named {
			if (isCopy || carried[f]) && (f.Kind != manifest.MarksRemoval || !entry.Edited) {
				verdicts[entry.Key] = max(verdicts[entry.Key], f.verdictOn(stamp))
			}
		}
	}
	return verdicts
}

// DropForgotten has the documents give up the turns that markers name. It needs no session.
func (x *Index) DropForgotten(documents []*manifest.Document) {
	if len(x.byStamp) == 0 {
		return
	}
	var stamps []uint64
	for _, document := range documents {
		stamps = stamps[:0]
		for _, turn := range document.Turns {
			if len(x.byStamp[turn.Stamp]) > 0 {
				stamps = append(stamps, turn.Stamp)
			}
		}
		if document.Forgotten || len(stamps) == 0 {
			continue
		}
		carried := x.carriedBy(document.Session, stamps)
		for i, turn := range document.Turns {
			if slices.ContainsFunc(x.byStamp[turn.Stamp], func(f *Forgetting) bool {
				return carried[f] && f.Kind != manifest.MarksRemoval && f.verdictOn(turn.Stamp) == erase
			}) {
				x.drop(document, i, Barred)
			}
		}
	}
}

// DropForgottenOf is [Index.DropForgotten] for the documents of a session that is at hand.
func (x *Index) DropForgottenOf(session *transcripts.Session) {
	verdicts := x.forgottenIn(session)
	for _, document := range x.DocumentsOf(session.Identity()) {
		for i, turn := range document.Turns {
			if verdicts[turn.Key] == erase && !document.Forgotten {
				x.drop(document, i, Barred)
			}
		}
	}
}

// DropCopiesOf has the documents that were found on the server give up what was said in a forgotten session.
func (x *Index) DropCopiesOf(session *transcripts.Session) {
	x.buildOwners()
	var writer turns.Writer
	said, holders := map[uint64]bool{}, map[*manifest.Document]bool{}
	for i := range session.Entries {
		if entry := &session.Entries[i]; len(x.owners.byDigest) > 0 && !entry.Time.Before(session.Started) {
			for _, turn := range writer.Append(nil, entry) {
				said[turn.Digest] = true
				x.owners.addWithRivals(holders, x.owners.byDigest[turn.Digest])
			}
		}
	}
	for document := range holders {
		for i, turn := range document.Turns {
			if said[turn.Digest] && !document.Forgotten {
				x.drop(document, i, Barred)
			}
		}
	}
}
