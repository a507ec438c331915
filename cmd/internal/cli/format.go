package cli

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"hmem-import/cmd/internal/app"
	"hmem-import/curate/agentsmd"
)

// tally writes counts by reason: "injected text (2), memory tools (1)".
func tally(counts map[string]int) string {
	var parts []string
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%s (%s)", reason, thousands(counts[reason])))
	}
	return strings.Join(parts, ", ")
}

// tilde shortens a path under the home directory, for people rather than scripts.
func tilde(path string) string { return agentsmd.ShortPath(path) }

// table aligns the tab-separated columns that rows writes.
func table(w io.Writer, rows func(w io.Writer)) {
	aligned := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	rows(aligned)
	// A failed write shows again when report flushes.
	_ = aligned.Flush()
}

var count, thousands, byteSize = app.Count, app.Thousands, app.ByteSize
