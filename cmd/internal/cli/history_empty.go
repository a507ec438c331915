package cli

import (
	"fmt"
	"io"

	"hmem-import/transcripts"
)

// explainEmpty says where we looked, when nothing was found.
func (a *app) explainEmpty(h *history) {
	if len(h.sessions) > 0 || len(h.places) == 0 {
		return
	}
	current, _ := a.project()
	a.hintf("No sessions found for %s. Looked in:", current.Root)
	writePlaces(inert{a.stderr}, h.places)
	a.hintf("--all-projects takes every project's sessions, and --assign OLD=DIR those of a checkout that has moved.")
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
