package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"hmem-import/transcripts"
	"hmem-import/transcripts/redact"
)

// ShowOptions name one session, and what to show of it.
type ShowOptions struct {
	// Session is a path, an id, or a unique part of an id.
	Session string
	// SessionInFile chooses among the sessions at a path.
	SessionInFile        string
	Agents               AgentFilter
	AllLeaves, Subagents bool
}

// ShowReport is one conversation, cleaned and redacted.
type ShowReport struct {
	Agent    transcripts.Agent     `json:"agent"`
	ID       string                `json:"id"`
	Cwd      string                `json:"cwd"`
	Title    redact.Text           `json:"title"`
	Problems []transcripts.Problem `json:"problems"`
	LeftOut  map[string]int        `json:"left_out"`
	Branches []ShownBranch         `json:"branches"`
}

// ShownBranch is one path through a conversation.
type ShownBranch struct {
	Current  bool           `json:"current"`
	Subagent bool           `json:"subagent,omitzero"`
	Messages []ShownMessage `json:"messages"`
}

// ShownMessage is the prose of one message.
type ShownMessage struct {
	Role string      `json:"role"`
	Text redact.Text `json:"text"`
	Time time.Time   `json:"time"`
}

// Show reads one conversation.
func (a *App) Show(ctx context.Context, o ShowOptions) (*ShowReport, error) {
	placed, err := a.findShown(ctx, o)
	if err != nil {
		return nil, err
	}
	// The whole conversation, also where it moved to another project.
	loader := transcripts.Loader{Redactor: a.redactorFor, Subagents: o.Subagents}
	session, err := loader.Load(ctx, placed)
	if err != nil {
		return nil, err
	}
	a.warnOfDamage(session.Problems)
	return &ShowReport{
		Agent: session.Agent, ID: session.ID, Cwd: session.StartDir, Title: session.Title,
		Problems: session.Problems, LeftOut: session.LeftOut, Branches: o.branches(session),
	}, nil
}

func (a *App) findShown(ctx context.Context, o ShowOptions) (transcripts.Placed, error) {
	selection := Selection{Agents: o.Agents, AllProjects: true, prompts: true}
	var paths []string
	if _, err := os.Stat(a.resolvePaths([]string{o.Session})[0]); err == nil || o.Session == transcripts.StandardInput || strings.ContainsAny(o.Session, `/\`) {
		paths = []string{o.Session}
		if o.SessionInFile != "" {
			selection.Sessions = []string{o.SessionInFile}
		}
	} else {
		selection.Sessions = []string{o.Session}
	}
	h, err := a.findHistory(ctx, selection, paths)
	if errors.Is(err, errNoSuchSession) && paths == nil {
		if placed, found := a.distilledShared(ctx, o.Session); found {
			return placed, nil
		}
	}
	if errors.Is(err, errNoSuchSession) && len(h.Places) > 0 {
		a.hintf("Looked in:\n%s", ListPlaces(h.Places))
	}
	if err != nil {
		return transcripts.Placed{}, err
	}
	found := slices.Concat(h.Sessions, h.Unplaced)
	if len(found) == 0 {
		return transcripts.Placed{}, fmt.Errorf("no session could be read from %s", o.Session)
	}
	// A free-form id may recur in other projects.
	chosen := found[max(0, slices.IndexFunc(found, func(p transcripts.Placed) bool { return p.Project.Root == h.project.Root }))]
	if slices.ContainsFunc(found, func(p transcripts.Placed) bool { return p.ID != chosen.ID }) {
		return transcripts.Placed{}, UsageErrorf("%s holds %s: choose one with --session, such as --session %s", o.Session, Count(len(found), "session"), chosen.ID)
	}
	return chosen, nil
}

func (o ShowOptions) branches(session *transcripts.Session) []ShownBranch {
	var branches []ShownBranch
	currentShown := false
	for _, leaf := range session.Leaves {
		branch := ShownBranch{Current: leaf == session.Current && !currentShown}
		currentShown = currentShown || branch.Current
		for _, entry := range session.Branch(leaf) {
			branch.Subagent = entry.Subagent
			if entry.IsProse() {
				branch.Messages = append(branch.Messages, ShownMessage{Role: entry.Role(), Text: entry.Text, Time: entry.Time.UTC()})
			}
		}
		if branch.Current || branch.Subagent || o.AllLeaves {
			branches = append(branches, branch)
		}
	}
	if len(branches) == 0 {
		return []ShownBranch{{Current: true}}
	}
	return branches
}
