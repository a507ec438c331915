package cli

import (
	"context"
	"slices"
	"time"

	"hmem-import/transcripts"
)

type currentCmd struct{ importFlags }

func (*currentCmd) Help() string {
	return `The session is the one in which something was said last, whatever the dates of the files.

Example:

  hmem-import current --agent pi --dry-run`
}

func (c *currentCmd) Run(ctx context.Context, a *app) error {
	h, err := a.findHistory(ctx, c.selectionFlags, nil)
	if err != nil {
		return err
	}
	var latest *transcripts.Session
	var latestTime time.Time
	own := slices.DeleteFunc(slices.Clone(h.sessions), func(p transcripts.Placed) bool { return p.SubagentOf != "" })
	for loaded := range a.loader().Each(ctx, own) {
		if loaded.Err != nil {
			a.fail(h, loaded.Err)
			continue
		}
		session := loaded.Session
		// On a tie the older session stays: the other is a fork that has added nothing.
		if _, last := session.Period(); len(session.Entries) > 0 && h.window.Admits(session) && (latest == nil || last.After(latestTime)) {
			latest, latestTime = session, last
		}
	}
	h.unplaced = nil
	h.sessions = slices.DeleteFunc(h.sessions, func(p transcripts.Placed) bool {
		return latest == nil || (p.Identity() != latest.Identity() && p.SubagentOf != latest.ID)
	})
	a.explainEmpty(ctx, h)
	if latest != nil {
		a.hintf("The current session is %s %s, last active %s: %s", latest.Agent, latest.ID, latestTime.Local().Format("2006-01-02 15:04"), rowOf(latest).Title.Truncate(60))
	}
	return a.importHistory(ctx, h, c.importFlags)
}
