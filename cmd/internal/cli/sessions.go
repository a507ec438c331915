package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"hmem-import/cmd/internal/app"
	"hmem-import/transcripts"
	"hmem-import/transcripts/redact"
)

type sessionsCmd struct {
	selectionFlags
	Limit uint `placeholder:"N" help:"List at most N sessions; 0 is no limit."`
}

func (*sessionsCmd) Help() string {
	return `The most recently active session comes first. Subdirectories and linked worktrees belong to their repository.

Example:

  hmem-import sessions --since 30d --agent pi`
}

type sessionRow struct {
	Agent      transcripts.Agent `json:"agent"`
	ID         string            `json:"id"`
	Cwd        string            `json:"cwd"`
	Title      redact.Text       `json:"title"`
	Project    string            `json:"project"`
	Path       string            `json:"path"`
	Started    time.Time         `json:"started"`
	Updated    time.Time         `json:"updated"`
	Messages   int               `json:"messages"`
	Branches   int               `json:"branches"`
	SubagentOf string            `json:"subagent_of,omitempty"`
}

type sessionsReport struct {
	Sessions []sessionRow `json:"sessions"`
	// Unplaced counts the sessions with no directory that are not listed.
	Unplaced int                    `json:"unplaced"`
	Searched []transcripts.Location `json:"searched"`
}

func (c *sessionsCmd) Run(ctx context.Context, a *env) error {
	h, err := a.FindHistory(ctx, c.selection(), nil)
	if err != nil {
		return err
	}
	report := sessionsReport{Searched: h.Places, Unplaced: len(h.Unplaced)}
	listed := h.Sessions
	if c.AllProjects {
		listed, report.Unplaced = slices.Concat(listed, h.Unplaced), 0
	}
	for loaded := range a.Loader().Each(ctx, listed) {
		if loaded.Err != nil {
			a.Fail(h, loaded.Err)
		} else if h.Selection.Window.Admits(loaded.Session) {
			a.WarnOfDamage(loaded.Session.Problems)
			report.Sessions = append(report.Sessions, rowOf(loaded.Session))
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	slices.SortStableFunc(report.Sessions, func(x, y sessionRow) int { return y.Updated.Compare(x.Updated) })
	if c.Limit > 0 {
		report.Sessions = report.Sessions[:min(uint(len(report.Sessions)), c.Limit)]
	}
	if err := a.report(report, func(w io.Writer) { report.write(w, c.AllProjects) }); err != nil {
		return err
	}
	if len(listed) == 0 {
		a.PointElsewhere(ctx, h)
	} else if len(report.Sessions) == 0 && len(h.Failures) == 0 {
		a.hintf("--since and --until leave out %s.", count(len(listed), "session"))
	}
	return h.Outcome()
}

func rowOf(session *transcripts.Session) sessionRow {
	_, last := session.Period()
	row := sessionRow{
		Agent: session.Agent, ID: session.ID, Cwd: session.Dir, Title: session.Title, Project: session.Project.Root,
		Path: session.Path, Started: session.Started.UTC(), Updated: last.UTC(), Branches: len(session.Leaves),
		SubagentOf: session.SubagentOf,
	}
	for i := range session.Entries {
		entry := &session.Entries[i]
		if !entry.IsProse() {
			continue
		}
		row.Messages++
		if row.Title.IsEmpty() {
			row.Title = entry.Text.OneLine().Truncate(120)
		}
	}
	return row
}

func (r sessionsReport) write(w io.Writer, withDirectory bool) {
	if len(r.Sessions) > 0 {
		table(w, func(w io.Writer) {
			fmt.Fprintln(w, "AGENT\tSESSION\tLAST ACTIVE\tMESSAGES\tTITLE")
			for _, row := range r.Sessions {
				fmt.Fprintf(w, "%s\t%s\t%s\t%d\t%s%s\n", row.Agent, row.ID, row.Updated.Local().Format("2006-01-02 15:04"),
					row.Messages, row.Title.Truncate(48), row.notes(withDirectory))
			}
		})
		fmt.Fprintln(w)
	}
	fmt.Fprintf(w, "%s. Looked in:\n", count(len(r.Sessions), "session"))
	fmt.Fprintln(w, app.ListPlaces(r.Searched))
	if r.Unplaced > 0 {
		fmt.Fprintf(w, "%s recorded no directory; --all-projects lists them.\n", count(r.Unplaced, "more session"))
	}
}

func (row sessionRow) notes(withDirectory bool) string {
	notes := ""
	if row.Branches > 1 {
		notes += fmt.Sprintf(" [%d branches]", row.Branches)
	}
	if row.SubagentOf != "" {
		notes += " [subagent]"
	}
	switch {
	case row.Cwd == "":
		notes += "\t(no directory)"
	case withDirectory:
		notes += "\t" + tilde(row.Cwd)
	}
	return notes
}
