package app

import (
	"context"
	"fmt"
	"strings"
	"text/tabwriter"

	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
)

// emptyHint says where we looked and what lies there, when nothing was found.
func (a *App) emptyHint(ctx context.Context, h *history) string {
	if len(h.Sessions) > 0 || len(h.Places) == 0 {
		return ""
	}
	scope := h.project.Root
	if h.Selection.AllProjects {
		scope = "any project"
	}
	return strings.TrimSpace(fmt.Sprintf("No sessions found for %s. Looked in:\n%s\n%s", scope, ListPlaces(h.Places), a.elsewhereHint(ctx, h)))
}

// elsewhereHint says how to reach the sessions that a search for this project passed over.
func (a *App) elsewhereHint(ctx context.Context, h *history) string {
	current := h.project
	settings, err := a.settingsFor(current)
	if err != nil || h.Selection.AllProjects {
		return ""
	}
	everywhere := transcripts.Search{Wants: func(string) bool { return true }}
	sessions := map[string]int{}
	all := transcripts.Place(a.list(ctx, h.Selection, settings, everywhere).Refs, a.resolver)
	for i := range all {
		sessions[all[i].Project.Root]++
	}
	sameName := countBy(all, func(p *project.Project) string { return goneNamesake(p, current) })
	others := 0
	for root, n := range sessions {
		if root != "" && root != current.Root {
			others += n
		}
	}
	switch {
	case len(sameName) > 0:
		return suggestAssigning(sameName, current.Clone().Root)
	case sessions[current.Root] > 0:
		return fmt.Sprintf("This project has %s, which `hmem-import sessions` lists.", Count(sessions[current.Root], "session"))
	case current.Gone:
		return fmt.Sprintf("%s does not exist: check -C.", current.Dir)
	case others > 0:
		return strings.TrimSpace(fmt.Sprintf("Other projects have %s. --all-projects takes them in, and --assign OLD=DIR those of a checkout that has moved.\n%s",
			Count(others, "session"), suggestAssigning(goneFolders(all, current), current.Clone().Root)))
	}
	return "For histories kept elsewhere, list their folders in the setting \"history_paths\"."
}

// ListPlaces returns a table of the places searched, with no final newline.
func ListPlaces(places []transcripts.Location) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, place := range places {
		note := ""
		if !place.Exists {
			note = " (not there)"
		}
		fmt.Fprintf(table, "  %s\t%s%s\n", place.Agent, place.Path, note)
	}
	_ = table.Flush() // a Builder does not fail
	return strings.TrimSuffix(text.String(), "\n")
}
