package cli

import (
	"context"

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

func (c *fileCmd) Run(ctx context.Context, a *app) error {
	h, err := a.findHistory(ctx, c.selectionFlags, c.Paths)
	if err != nil {
		return err
	}
	if c.Bank != "" {
		// The user has named both the sessions and their bank, so nothing is guessed.
		h.sessions, h.unplaced = append(h.sessions, h.unplaced...), nil
	}
	if err := a.addKnownSessions(ctx, h, c.agentFlag); err != nil {
		return err
	}
	return a.importHistory(ctx, h, c.importFlags)
}

// addKnownSessions looks where the agents keep their histories, since a named
// file may be a fork of a session there that must stay out.
func (a *app) addKnownSessions(ctx context.Context, h *history, agents agentFlag) error {
	roots, named := map[string]bool{}, map[transcripts.Identity]bool{}
	var search transcripts.Search
	for i := range h.sessions {
		if own := h.sessions[i].Project; own.Root != "" && !roots[own.Root] {
			roots[own.Root] = true
			search.Dirs = append(search.Dirs, own.Dir)
		}
	}
	if len(roots) == 0 {
		return nil
	}
	search.Wants = func(dir string) bool { return roots[a.resolver.Resolve(dir).Root] }
	for i := range h.known {
		named[h.known[i].Identity()] = true
	}
	var listing transcripts.Listing
	for _, source := range sources() {
		if agents.admits(source.Agent()) {
			listing.Add(source.Find(ctx, search))
		}
	}
	var others []transcripts.Placed
	for _, placed := range transcripts.Place(listing.Refs, a.resolver) {
		if !named[placed.Identity()] {
			others = append(others, placed)
		}
	}
	h.known = append(others, h.known...)
	return ctx.Err()
}
