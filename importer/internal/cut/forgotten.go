package cut

import (
	"slices"
	"strings"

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

// SetForgettings replaces what the markers bar. After a lift no turn is dropped, until [Index.DropForgotten].
func (x *Index) SetForgettings(all []*Forgetting) {
	inForce := make(map[string]bool, len(all))
	for _, f := range all {
		inForce[f.ID] = true
	}
	for _, before := range x.bySession {
		if slices.ContainsFunc(before, func(f *Forgetting) bool { return !inForce[f.ID] }) {
			clear(x.dropped)
		}
	}
	x.forgettings = forgettings{bySession: map[string][]*Forgetting{}, byStamp: map[uint64][]*Forgetting{}, byOrigin: map[uint64][]*Forgetting{}}
	for _, f := range all {
		slices.Sort(f.Turns)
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

// ForgettingsOf lists those that name a session's id, or the whole session that it is the shared rest of.
func (x *Index) ForgettingsOf(session transcripts.Identity) []*Forgetting {
	if len(x.bySession) == 0 {
		return nil
	}
	var named []*Forgetting
	if own, isRest := strings.CutSuffix(session.ID, transcripts.RestSuffix); isRest {
		named = slices.DeleteFunc(slices.Clone(x.bySession[manifest.MarkerName(own)]), func(f *Forgetting) bool { return f.Kind != manifest.MarksSession })
	}
	return slices.DeleteFunc(append(named, x.bySession[manifest.MarkerName(session.ID)]...), func(f *Forgetting) bool { return f.Agent != session.Agent })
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

// runsIn returns the forgettings of which the stamps have two moments in a row, as a copy has.
// Equal times alone are no proof: two busy sessions side by side share a few milliseconds
// in an hour, and with coarse times any number: whole seconds count only among a fork's copies.
func (x *Index) runsIn(stamps []uint64, areCopies bool) map[*Forgetting]bool {
	runs, last := map[*Forgetting]bool{}, map[*Forgetting]int{}
	for i, stamp := range stamps {
		for _, f := range x.byStamp[stamp] {
			before, seen := last[f]
			last[f] = i
			earlier, at := stamps[before]>>16, stamp>>16
			if !seen || earlier == at || (!areCopies && earlier%1000 == 0 && at%1000 == 0) {
				continue
			}
			// Either may lack turns of the other's, such as those of tools.
			next, _ := slices.BinarySearch(f.Turns, (earlier+1)<<16)
			runs[f] = runs[f] || before == i-1 || (next < len(f.Turns) && f.Turns[next]>>16 == at)
		}
	}
	return runs
}

// carriedBy returns the forgettings whose turns a session or document surely has, given its stamps.
func (x *Index) carriedBy(session transcripts.Identity, stamps []uint64) map[*Forgetting]bool {
	carried := map[*Forgetting]bool{}
	for _, f := range x.ForgettingsOf(session) {
		carried[f] = f.Kind != manifest.MarksSession
	}
	for f, isRun := range x.runsIn(stamps, false) {
		// Without the session's start, its marker may also name what it had copied from its parent.
		carried[f] = carried[f] || (isRun && (f.Kind != manifest.MarksSession || f.Started != 0))
	}
	return carried
}

// forgottenIn returns the verdicts of the markers on a session's messages.
func (x *Index) forgottenIn(session *transcripts.Session) map[transcripts.Key]verdict {
	if len(x.byStamp)+len(x.byOrigin) == 0 {
		return nil
	}
	// The start of a SpecStory file may be in local time, and so after its messages.
	isCoarse := hasCoarseTimes(session)
	isCopy := func(e *transcripts.Entry) bool {
		return e.Time.Before(session.Started) && (!isCoarse || !session.Shared)
	}
	var stamps, copies []uint64
	for i := range session.Entries {
		if entry := &session.Entries[i]; !entry.Text.IsEmpty() {
			if stamps = append(stamps, StampOf(entry)); isCopy(entry) {
				copies = append(copies, StampOf(entry))
			}
		}
	}
	copiedRuns := x.runsIn(copies, true)
	carried, verdicts := x.carriedBy(session.Identity(), stamps), map[transcripts.Key]verdict{}
	for i := range session.Entries {
		entry := &session.Entries[i]
		stamp := StampOf(entry)
		for _, f := range x.byStamp[stamp] {
			// A fork that has copied only one moment of a session ends its copies with it.
			copied := isCopy(entry) && (copiedRuns[f] || f.Kind != manifest.MarksSession || (len(copies) > 0 && stamp>>16 == copies[len(copies)-1]>>16))
			v := f.verdictOn(stamp)
			if (copied || carried[f]) && (f.Kind != manifest.MarksRemoval || !entry.Edited) && (v == erase || !isCoarse || !x.knowsBetter(session, f)) {
				verdicts[entry.Key] = max(verdicts[entry.Key], v)
			}
		}
		for _, f := range x.byOrigin[entry.Origin] {
			if isCopy(entry) {
				verdicts[entry.Key] = max(verdicts[entry.Key], f.verdictOn(stamp))
			}
		}
	}
	return verdicts
}

// knowsBetter reports whether the turns of forgotten documents can be told from others of the same
// time: their records still own them or, if times are missing, the cut gives their ids again.
func (x *Index) knowsBetter(session *transcripts.Session, f *Forgetting) bool {
	onRecord := 0
	for _, d := range x.DocumentsOf(session.Identity()) {
		if d.Forgotten && len(d.Turns) > 0 && slices.Contains(f.Documents, manifest.MarkerName(d.ID)) {
			onRecord++
		}
	}
	return f.Kind == manifest.MarksDocuments && !f.Elsewhere && (len(f.Turns) == 0 || onRecord == len(f.Documents))
}

// DropForgotten has the documents give up the turns that markers name. It needs no session.
func (x *Index) DropForgotten(documents []*manifest.Document) {
	if len(x.byStamp) == 0 {
		return
	}
	var stamps []uint64
	for _, document := range documents {
		if document.Forgotten || !slices.ContainsFunc(document.Turns, func(turn manifest.Turn) bool { return len(x.byStamp[turn.Stamp]) > 0 }) {
			continue
		}
		stamps = stamps[:0]
		for _, turn := range document.Turns {
			stamps = append(stamps, turn.Stamp)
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
