package app

import (
	"context"
	"slices"

	"hmem-import/importer"
	"hmem-import/importer/bank"
	"hmem-import/manifest"
	"hmem-import/transcripts"
)

// RecordFilter chooses documents on record by the flags that choose sessions.
type RecordFilter struct {
	agents AgentFilter
	place  Routing
	// Root is the project; empty for all.
	Root string
	// Sessions are whole ids; empty for all.
	Sessions []string
}

func (f RecordFilter) Admits(in importer.Address, d *manifest.Document) bool {
	// The router has already refused a flag that cannot be normalised.
	server, _ := bank.NormalizeServer(f.place.Server)
	return f.agents.Admits(d.Session.Agent) &&
		(f.place.Server == "" || server == in.Server) &&
		(f.place.Bank == "" || f.place.Bank == in.Bank) &&
		(f.Root == "" || f.Root == d.Project) &&
		(len(f.Sessions) == 0 || slices.Contains(f.Sessions, d.Session.ID))
}

// HistoryOnRecord is findHistory for commands that also concern sessions whose
// file has gone. The filter chooses the same sessions' documents.
func (a *App) HistoryOnRecord(ctx context.Context, m *manifest.Manifest, selection Selection, place Routing) (*History, RecordFilter, error) {
	named := selection.Sessions
	selection.Sessions = nil
	selection.AllProjects = selection.AllProjects || (len(named) > 0 && !selection.ExactCwd)
	h, err := a.FindHistory(ctx, selection, nil)
	if err != nil {
		return nil, RecordFilter{}, err
	}
	filter := RecordFilter{agents: selection.Agents, place: place}
	if filter.Sessions, err = WholeIDs(ctx, m, h.Sessions, named); err != nil {
		return nil, RecordFilter{}, err
	}
	h.Unplaced = nil
	if len(named) > 0 {
		h.Sessions = slices.DeleteFunc(h.Sessions, func(p transcripts.Placed) bool { return !slices.Contains(filter.Sessions, p.ID) })
	}
	if !selection.AllProjects {
		current, err := a.Project()
		if err != nil {
			return nil, RecordFilter{}, err
		}
		filter.Root = current.Root
	}
	return h, filter, nil
}
