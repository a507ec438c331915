package cut

import (
	"slices"
	"time"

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
