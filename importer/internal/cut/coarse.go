package cut

import (
	"maps"
	"slices"
	"time"

	"hmem-import/importer/internal/turns"
	"hmem-import/manifest"
	"hmem-import/transcripts"
)

// hasCoarseTimes reports whether a session's times are whole seconds or minutes, or are
// missing, as in SpecStory's files. A time then does not tell one message from another.
func hasCoarseTimes(session *transcripts.Session) bool {
	return !slices.ContainsFunc(session.Entries, func(e transcripts.Entry) bool { return e.Time.UnixMilli()%1000 != 0 })
}

// heldFromAgentUntil returns the time of the last turn that was sent from the agent's own
// file of a session, whatever its directory, or zero. A shared copy with coarse times has
// other keys and wording, so only this says which of its messages are new.
func (x *Index) heldFromAgentUntil(session transcripts.Identity) (last time.Time) {
	for _, document := range x.byPrefix[idPrefixOf(session)] {
		if manifest.HaveCoarseTimes(document.Turns) {
			continue
		}
		for _, turn := range document.Turns {
			if at := time.UnixMilli(int64(turn.Stamp) >> 16); at.After(last) {
				last = at
			}
		}
	}
	return last
}

// heldFromCopyUntil is the reverse of heldFromAgentUntil: the time of the last message of the
// agent's own file that was sent from a shared copy, or zero. A copy may be in local time or lack
// the start, so it counts only if both begin in the same minute.
func (x *Index) heldFromCopyUntil(session *transcripts.Session) (last time.Time) {
	sent := map[uint64]bool{}
	for _, document := range x.byPrefix[idPrefixOf(session.Identity())] {
		if manifest.HaveCoarseTimes(document.Turns) {
			for _, turn := range document.Turns {
				sent[turn.Stamp] = true
			}
		}
	}
	for i := 0; i < len(session.Entries) && len(sent) > 0; i++ {
		delete(sent, StampOf(&session.Entries[i])) // the file's own turn, which fell on a whole second
	}
	if len(sent) == 0 {
		return last
	}
	begins := time.UnixMilli(int64(slices.Min(slices.Collect(maps.Keys(sent)))) >> 16).Truncate(time.Minute)
	for i := range session.Entries {
		entry := &session.Entries[i]
		if !isInCopies(entry) {
			continue
		}
		if last.IsZero() && !entry.Time.Truncate(time.Minute).Equal(begins) {
			break
		}
		for _, unit := range []time.Duration{time.Second, time.Minute} {
			if stamp := turns.Stamp(entry.Role(), entry.Time.Truncate(unit)); sent[stamp] {
				delete(sent, stamp) // a later message of that minute may be new
				last = entry.Time
				break
			}
		}
	}
	return last
}

// isInCopies reports whether a rendered copy of the session has the entry.
func isInCopies(entry *transcripts.Entry) bool {
	return entry.IsProse() && !entry.Abandoned && !entry.Subagent
}
