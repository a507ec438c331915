package app

import (
	"context"
	"fmt"

	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
)

// listings lets the hook's worker look for missed sessions among those that a job has
// just listed, which are of every project. The zero value lists anew each time.
type listings struct {
	// latest is by agent, directories and time. If nil, none is kept.
	latest map[string]transcripts.Listing
	reuse  bool
}

func (l listings) find(ctx context.Context, each agent.Agent, search transcripts.Search) transcripts.Listing {
	key := fmt.Sprintf("%s %q %d", each.Agent(), search.Dirs, search.Since.Unix())
	if listing, kept := l.latest[key]; kept && l.reuse {
		return listing
	}
	listing := each.Find(ctx, search)
	if l.latest != nil && !l.reuse {
		l.latest[key] = listing
	}
	return listing
}
