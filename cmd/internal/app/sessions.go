package app

import (
	"context"
	"fmt"
	"slices"
	"time"

	"hmem-import/transcripts"
	"hmem-import/transcripts/redact"
)

// SessionRow describes one session.
type SessionRow struct {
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

// SessionsReport lists sessions, the most recently active first.
type SessionsReport struct {
	Sessions []SessionRow `json:"sessions"`
	// Unplaced counts the sessions with no directory that are not listed.
	Unplaced int                    `json:"unplaced"`
	Searched []transcripts.Location `json:"searched"`
	// Hint says why the list is empty.
	Hint string `json:"-"`
}

// Sessions lists at most limit sessions; 0 is no limit.
func (a *App) Sessions(ctx context.Context, selection Selection, limit int) (*SessionsReport, error) {
	h, err := a.findHistory(ctx, selection, nil)
	if err != nil {
		return nil, err
	}
	report := &SessionsReport{Searched: h.Places, Unplaced: len(h.Unplaced)}
	listed := h.Sessions
	if selection.AllProjects {
		listed, report.Unplaced = slices.Concat(listed, h.Unplaced), 0
	}
	for loaded := range a.loader().Each(ctx, listed) {
		if loaded.Err != nil {
			a.fail(h, loaded.Err)
		} else if selection.Window.Admits(loaded.Session) {
			a.warnOfDamage(loaded.Session.Problems)
			report.Sessions = append(report.Sessions, rowOf(loaded.Session))
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	slices.SortStableFunc(report.Sessions, func(x, y SessionRow) int { return y.Updated.Compare(x.Updated) })
	if limit > 0 {
		report.Sessions = report.Sessions[:min(len(report.Sessions), limit)]
	}
	if len(listed) == 0 {
		report.Hint = a.elsewhereHint(ctx, h)
	} else if len(report.Sessions) == 0 && len(h.Failures) == 0 {
		report.Hint = fmt.Sprintf("--since and --until leave out %s.", Count(len(listed), "session"))
	}
	return report, h.outcome()
}

func rowOf(session *transcripts.Session) SessionRow {
	_, last := session.Period()
	row := SessionRow{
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
