package audit

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"hmem-import/curate/agentsmd"
)

// Place names a file for a person: from the project's top if it lies there.
func (r *Report) Place(file string) string {
	if relative, err := filepath.Rel(r.top, file); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return agentsmd.ShortPath(file)
}

// Where names a rule's file and line.
func (r *Report) Where(rule *Rule) string { return fmt.Sprintf("%s:%d", r.Place(rule.File), rule.Line) }

// Origin says when a rule was written, and how that is known.
func (r *Rule) Origin() string {
	switch r.DatedBy {
	case ByPromotion:
		return "promoted on " + Day(r.Written)
	case ByGit:
		return "written on " + Day(r.Written) + ", in commit " + r.Commit
	case ByEdit:
		return "not committed yet, and there since " + Day(r.Written)
	}
	return "there since " + Day(r.Written) + " or earlier"
}

// Day writes a date as the reports do.
func Day(t time.Time) string { return t.Local().Format("2 January 2006") }

func sessionCount(n int) string {
	if n == 1 {
		return "1 session"
	}
	return fmt.Sprintf("%d sessions", n)
}

// list joins names as a sentence does: "pi, copilot and opencode".
func list(names []string) string {
	if len(names) < 2 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:len(names)-1], ", ") + " and " + names[len(names)-1]
}

// doNot is the verb for a list of agents.
func doNot(agents []string) string {
	if len(agents) == 1 {
		return "does not"
	}
	return "do not"
}
