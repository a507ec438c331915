package app

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"text/tabwriter"

	"hmem-import/transcripts"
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
	var sameName []string
	for _, placed := range transcripts.Place(a.list(ctx, h.Selection, settings, everywhere).Refs, a.resolver) {
		own := placed.Project
		if sessions[own.Root]++; sessions[own.Root] == 1 && own.Guessed() && own.Name == current.Name && own.Root != current.Root {
			sameName = append(sameName, own.Root)
		}
	}
	var hints []string
	for _, root := range sameName[:min(len(sameName), 3)] {
		hints = append(hints, fmt.Sprintf("%s ran in %s, which is not on this machine. If that was this project, add\n  --assign %s\nor keep it in the setting \"assign\".",
			Count(sessions[root], "session"), root, shellWord(root+"="+current.Root)))
	}
	others := 0
	for root, n := range sessions {
		if root != "" && root != current.Root {
			others += n
		}
	}
	switch {
	case len(hints) > 0:
		return strings.Join(hints, "\n")
	case sessions[current.Root] > 0:
		return fmt.Sprintf("This project has %s, which `hmem-import sessions` lists.", Count(sessions[current.Root], "session"))
	case current.Gone:
		return fmt.Sprintf("%s does not exist: check -C.", current.Dir)
	case others > 0:
		return fmt.Sprintf("Other projects have %s. --all-projects takes them in, and --assign OLD=DIR those of a checkout that has moved.", Count(others, "session"))
	}
	return "For histories kept elsewhere, list their folders in the setting \"history_paths\"."
}

// shellWord quotes text if a shell would split or expand it.
func shellWord(text string) string {
	if !regexp.MustCompile(`[^\w/=.:@+-]`).MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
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
