package hooks

import (
	"testing"
	"time"

	"hmem-import/transcripts"
)

func TestASearchStartsWhereTheLastOneLeftNothing(t *testing.T) {
	now := time.Now().Truncate(time.Second)
	installed, hourAgo := now.Add(-48*time.Hour), now.Add(-time.Hour)
	for name, c := range map[string]struct {
		root     string
		agent    transcripts.Agent
		at, want time.Time
		allRead  bool
	}{
		"all was read":        {"/shop", transcripts.Pi, hourAgo, hourAgo, true},
		"one was put off":     {"/shop", transcripts.Pi, hourAgo, hourAgo.Add(-missedPause), false},
		"another project":     {"/blog", transcripts.Pi, hourAgo, installed, true},
		"another agent":       {"/shop", transcripts.Copilot, hourAgo, installed, true},
		"installed again":     {"/shop", transcripts.Pi, installed.Add(-time.Hour), installed, true},
		"the clock went back": {"/shop", transcripts.Pi, now.Add(time.Hour), installed, true},
	} {
		s := In(t.TempDir(), nil)
		s.NoteSearch(c.root, []transcripts.Agent{c.agent}, c.at, c.allRead)
		if got := s.UnsearchedSince("/shop", map[transcripts.Agent]time.Time{transcripts.Pi: installed})[transcripts.Pi]; !got.Equal(c.want) {
			t.Errorf("%s: the next search is from %v, want %v", name, got, c.want)
		}
	}
}
