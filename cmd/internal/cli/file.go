package cli

import (
	"context"

	"hmem-import/cmd/internal/app"
	"hmem-import/transcripts"
)

type fileCmd struct {
	Paths []string `arg:"" name:"path" help:"A transcript, export, database or folder; - is standard input."`
	importFlags
}

func (*fileCmd) Help() string {
	return `Files are recognised by their content, also when gzipped. Each session goes to the bank of the project in which it ran; one that recorded no directory needs --bank or --assign.

Example:

  hmem-import file ~/backup/pi-sessions export.json --dry-run`
}

func (c *fileCmd) Run(ctx context.Context, a *env) error {
	h, err := a.FindHistory(ctx, c.selection(), c.Paths)
	if err != nil {
		return err
	}
	if c.Bank != "" {
		// The user has named both the sessions and their bank, so nothing is guessed.
		h.Sessions, h.Unplaced = append(h.Sessions, h.Unplaced...), nil
	}
	if err := a.addKnownSessions(ctx, h, c.agentFlag); err != nil {
		return err
	}
	return a.importHistory(ctx, h, c.importFlags)
}

// addKnownSessions looks where the agents keep their histories, since a named
// file may be a fork of a session there that must stay out.
func (a *env) addKnownSessions(ctx context.Context, h *app.History, agents agentFlag) error {
	roots, named := map[string]bool{}, map[transcripts.Identity]bool{}
	var search transcripts.Search
	for i := range h.Sessions {
		if own := h.Sessions[i].Project; own.Root != "" && !roots[own.Root] {
			roots[own.Root] = true
			search.Dirs = append(search.Dirs, own.Dir)
		}
	}
	if len(roots) == 0 {
		return nil
	}
	search.Wants = func(dir string) bool { return roots[a.Resolver.Resolve(dir).Root] }
	for i := range h.Known {
		named[h.Known[i].Identity()] = true
	}
	var listing transcripts.Listing
	for _, source := range app.Sources() {
		if app.AgentFilter(agents.Agents).Admits(source.Agent()) {
			listing.Add(source.Find(ctx, search))
		}
	}
	var others []transcripts.Placed
	for _, placed := range transcripts.Place(listing.Refs, a.Resolver) {
		if !named[placed.Identity()] {
			others = append(others, placed)
		}
	}
	h.Known = append(others, h.Known...)
	return ctx.Err()
}
