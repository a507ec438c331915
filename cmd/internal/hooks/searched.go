package hooks

import (
	"time"

	"hmem-import/transcripts"
)

// searches says, by project and agent, up to when missed sessions have been dealt with.
// It only saves work, so a record that is lost or damaged is no error.
type searches map[string]map[transcripts.Agent]time.Time

func (s State) searches() searches {
	var all searches
	if readJSON(s.path("searched.json"), &all) != nil || all == nil {
		return searches{}
	}
	return all
}

// UnsearchedSince takes [State.InstalledSince], and returns for each agent the
// time before which no missed session of the project was last written.
func (s State) UnsearchedSince(root string, installed map[transcripts.Agent]time.Time) map[transcripts.Agent]time.Time {
	searched, since := s.searches()[root], map[transcripts.Agent]time.Time{}
	for name, at := range installed {
		// A time to come is from before the clock was set back.
		if since[name] = at; searched[name].After(at) && searched[name].Before(time.Now()) {
			since[name] = searched[name]
		}
	}
	return since
}

// NoteSearch records that what was written before a time has been through [State.QueueMissed].
// Unless all was read, the next search must meet again what that has put off.
func (s State) NoteSearch(root string, agents []transcripts.Agent, at time.Time, allRead bool) {
	if !allRead {
		at = at.Add(-missedPause)
	}
	all := s.searches()
	all[root] = map[transcripts.Agent]time.Time{}
	for _, name := range agents {
		all[root][name] = at
	}
	_ = writeJSON(s.path("searched.json"), all) // see searches
}
