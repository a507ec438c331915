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

func (c *currentCmd) Run(ctx context.Context, a *env) error {
	h, err := a.FindHistory(ctx, c.selection(), nil)
	if err != nil {
		return err
	}
	var latest *transcripts.Session
	var latestTime time.Time
	own := slices.DeleteFunc(slices.Clone(h.Sessions), func(p transcripts.Placed) bool { return p.SubagentOf != "" })
	for loaded := range a.Loader().Each(ctx, own) {
		if loaded.Err != nil {
			a.Fail(h, loaded.Err)
			continue
		}
		session := loaded.Session
		// On a tie the older session stays: the other is a fork that has added nothing.
		if _, last := session.Period(); len(session.Entries) > 0 && h.Selection.Window.Admits(session) && (latest == nil || last.After(latestTime)) {
			latest, latestTime = session, last
		}
	}
	h.Unplaced = nil
	h.Sessions = slices.DeleteFunc(h.Sessions, func(p transcripts.Placed) bool {
		return latest == nil || (p.Identity() != latest.Identity() && p.SubagentOf != latest.ID)
	})
	a.ExplainEmpty(ctx, h)
	if latest != nil {
		a.hintf("The current session is %s %s, last active %s: %s", latest.Agent, latest.ID, latestTime.Local().Format("2006-01-02 15:04"), rowOf(latest).Title.Truncate(60))
	}
	return a.importHistory(ctx, h, c.importFlags)
}
