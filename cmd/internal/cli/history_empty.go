package cli

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"strings"

	"hmem-import/transcripts"
)

// explainEmpty says where we looked and what lies there, when nothing was found.
func (a *app) explainEmpty(ctx context.Context, h *history) {
	if len(h.sessions) > 0 || len(h.places) == 0 {
		return
	}
	scope := "any project"
	if current, _ := a.project(); !h.flags.AllProjects {
		scope = current.Root
	}
	a.hintf("No sessions found for %s. Looked in:", scope)
	writePlaces(inert{a.stderr}, h.places)
	a.pointElsewhere(ctx, h)
}

// pointElsewhere says how to reach the sessions that a search for this project passed over.
func (a *app) pointElsewhere(ctx context.Context, h *history) {
	current, err := a.project()
	settings, settingsErr := a.settings()
	if err != nil || settingsErr != nil || h.flags.AllProjects {
		return
	}
	everywhere := transcripts.Search{Wants: func(string) bool { return true }}
	sessions := map[string]int{}
	var namesakes []string
	for _, placed := range transcripts.Place(a.list(ctx, h.flags.agentFlag, nil, settings, everywhere).Refs, a.resolver) {
		own := placed.Project
		if sessions[own.Root]++; sessions[own.Root] == 1 && own.Guessed() && own.Name == current.Name && own.Root != current.Root {
			namesakes = append(namesakes, own.Root)
		}
	}
	for _, root := range namesakes[:min(len(namesakes), 3)] {
		a.hintf("%s ran in %s, which is not on this machine. If that was this project, add\n  --assign %s\nor keep it in the setting \"assign\".",
			count(sessions[root], "session"), root, shellWord(root+"="+current.Root))
	}
	others := 0
	for root, n := range sessions {
		if root != "" && root != current.Root {
			others += n
		}
	}
	switch {
	case len(namesakes) > 0:
	case sessions[current.Root] > 0:
		a.hintf("This project has %s, which `hmem-import sessions` lists.", count(sessions[current.Root], "session"))
	case current.Gone:
		a.hintf("%s does not exist: check -C.", current.Dir)
	case others > 0:
		a.hintf("Other projects have %s. --all-projects takes them in, and --assign OLD=DIR those of a checkout that has moved.", count(others, "session"))
	default:
		a.hintf("For histories kept elsewhere, list their folders in the setting \"history_paths\".")
	}
}

// shellWord quotes text if a shell would split or expand it.
func shellWord(text string) string {
	if !regexp.MustCompile(`[^\w/=.:@+-]`).MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func writePlaces(w io.Writer, places []transcripts.Location) {
	table(w, func(w io.Writer) {
		for _, place := range places {
			note := ""
			if !place.Exists {
				note = " (not there)"
			}
			fmt.Fprintf(w, "  %s\t%s%s\n", place.Agent, place.Path, note)
		}
	})
}
