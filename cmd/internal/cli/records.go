package cli

import (
	"context"
	"slices"

	"hmem-import/importer"
	"hmem-import/importer/bank"
	"hmem-import/manifest"
	"hmem-import/transcripts"
)

// recordFilter chooses documents on record by the flags that choose sessions.
type recordFilter struct {
	agents agentFlag
	place  routeFlags
	// root is the project; empty for all.
	root string
	// sessions are whole ids; empty for all.
	sessions []string
}

func (f recordFilter) admits(in importer.Address, d *manifest.Document) bool {
	// The router has already refused a flag that cannot be normalised.
	server, _ := bank.NormalizeServer(f.place.Server)
	return f.agents.admits(d.Session.Agent) &&
		(f.place.Server == "" || server == in.Server) &&
		(f.place.Bank == "" || f.place.Bank == in.Bank) &&
		(f.root == "" || f.root == d.Project) &&
		(len(f.sessions) == 0 || slices.Contains(f.sessions, d.Session.ID))
}

// historyOnRecord is findHistory for commands that also concern sessions whose
// file has gone. The filter chooses the same sessions' documents.
func (a *app) historyOnRecord(ctx context.Context, m *manifest.Manifest, flags selectionFlags, place routeFlags) (*history, recordFilter, error) {
	named := flags.Sessions
	flags.Sessions = nil
	flags.AllProjects = flags.AllProjects || (len(named) > 0 && !flags.ExactCwd)
	h, err := a.findHistory(ctx, flags, nil)
	if err != nil {
		return nil, recordFilter{}, err
	}
	filter := recordFilter{agents: flags.agentFlag, place: place}
	if filter.sessions, err = wholeIDs(ctx, m, h.sessions, named); err != nil {
		return nil, recordFilter{}, err
	}
	h.unplaced = nil
	if len(named) > 0 {
		h.sessions = slices.DeleteFunc(h.sessions, func(p transcripts.Placed) bool { return !slices.Contains(filter.sessions, p.ID) })
	}
	if !flags.AllProjects {
		current, err := a.project()
		if err != nil {
			return nil, recordFilter{}, err
		}
		filter.root = current.Root
	}
	return h, filter, nil
}
