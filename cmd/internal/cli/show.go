package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"hmem-import/cmd/internal/app"
	"hmem-import/transcripts"
	"hmem-import/transcripts/redact"
)

type showCmd struct {
	Session string `arg:"" help:"A path, an id, or a unique part of an id."`
	agentFlag
	SessionInFile string `name:"session" placeholder:"ID" help:"Which session, when the path holds several."`
	AllLeaves     bool   `help:"Print every branch, not only the current one."`
	Subagents     bool   `help:"Print subagents' threads too."`
}

func (*showCmd) Help() string {
	return `Prints the user's and the agent's prose, cleaned and redacted. To see the exact documents, tool calls included, use "project-sessions --dry-run --show-content".

Example:

  hmem-import show 41bc9e02 --all-leaves`
}

type showReport struct {
	Agent    transcripts.Agent     `json:"agent"`
	ID       string                `json:"id"`
	Cwd      string                `json:"cwd"`
	Title    redact.Text           `json:"title"`
	Problems []transcripts.Problem `json:"problems"`
	LeftOut  map[string]int        `json:"left_out"`
	Branches []shownBranch         `json:"branches"`
}

type shownBranch struct {
	Current  bool           `json:"current"`
	Subagent bool           `json:"subagent,omitzero"`
	Messages []shownMessage `json:"messages"`
}

type shownMessage struct {
	Role string      `json:"role"`
	Text redact.Text `json:"text"`
	Time time.Time   `json:"time"`
}

func (c *showCmd) Run(ctx context.Context, a *env) error {
	placed, err := c.find(ctx, a)
	if err != nil {
		return err
	}
	// The whole conversation, also where it moved to another project.
	loader := transcripts.Loader{Redactor: a.RedactorFor, Subagents: c.Subagents}
	session, err := loader.Load(ctx, placed)
	if err != nil {
		return err
	}
	a.WarnOfDamage(session.Problems)
	report := showReport{
		Agent: session.Agent, ID: session.ID, Cwd: session.StartDir, Title: session.Title,
		Problems: session.Problems, LeftOut: session.LeftOut, Branches: c.branches(session),
	}
	return a.report(report, report.write)
}

func (c *showCmd) find(ctx context.Context, a *env) (transcripts.Placed, error) {
	flags := app.Selection{Agents: c.Agents, AllProjects: true}
	var paths []string
	if c.namesPath(a) {
		paths = []string{c.Session}
		if c.SessionInFile != "" {
			flags.Sessions = []string{c.SessionInFile}
		}
	} else {
		flags.Sessions = []string{c.Session}
	}
	h, err := a.FindHistory(ctx, flags, paths)
	if errors.Is(err, app.ErrNoSuchSession) && len(h.Places) > 0 {
		a.hintf("Looked in:")
		a.hintf("%s", app.ListPlaces(h.Places))
	}
	if err != nil {
		return transcripts.Placed{}, err
	}
	found := slices.Concat(h.Sessions, h.Unplaced)
	if len(found) == 0 {
		return transcripts.Placed{}, fmt.Errorf("no session could be read from %s", c.Session)
	}
	// A free-form id may recur in other projects.
	if here, err := a.Project(); err == nil {
		at := max(0, slices.IndexFunc(found, func(p transcripts.Placed) bool { return p.Project.Root == here.Root }))
		found[0], found[at] = found[at], found[0]
	}
	if slices.ContainsFunc(found, func(p transcripts.Placed) bool { return p.ID != found[0].ID }) {
		return transcripts.Placed{}, app.UsageErrorf("%s holds %s: choose one with --session, such as --session %s", c.Session, count(len(found), "session"), found[0].ID)
	}
	return found[0], nil
}

func (c *showCmd) namesPath(a *env) bool {
	_, err := os.Stat(a.ResolvePaths([]string{c.Session})[0])
	return err == nil || c.Session == transcripts.StandardInput || strings.ContainsAny(c.Session, `/\`)
}

func (c *showCmd) branches(session *transcripts.Session) []shownBranch {
	var branches []shownBranch
	currentShown := false
	for _, leaf := range session.Leaves {
		branch := shownBranch{Current: leaf == session.Current && !currentShown}
		currentShown = currentShown || branch.Current
		for _, entry := range session.Branch(leaf) {
			branch.Subagent = entry.Subagent
			if entry.IsProse() {
				branch.Messages = append(branch.Messages, shownMessage{Role: entry.Role(), Text: entry.Text, Time: entry.Time.UTC()})
			}
		}
		if branch.Current || branch.Subagent || c.AllLeaves {
			branches = append(branches, branch)
		}
	}
	if len(branches) == 0 {
		return []shownBranch{{Current: true}}
	}
	return branches
}

func (r showReport) write(w io.Writer) {
	fmt.Fprintf(w, "%s session %s in %s\n", r.Agent, r.ID, cmp.Or(tilde(r.Cwd), "no known directory"))
	if !r.Title.IsEmpty() {
		fmt.Fprintln(w, r.Title)
	}
	if len(r.LeftOut) > 0 {
		fmt.Fprintf(w, "Left out: %s.\n", tally(r.LeftOut))
	}
	for i, branch := range r.Branches {
		if len(r.Branches) > 1 {
			fmt.Fprintf(w, "\n=== Branch %d of %d (%s) ===\n", i+1, len(r.Branches), branch.label())
		}
		for _, message := range branch.Messages {
			// Indented, so that a message cannot pose as the next speaker.
			text := strings.ReplaceAll(strings.ReplaceAll(message.Text.String(), "\r", ""), "\n", "\n  ")
			fmt.Fprintf(w, "\n%s, %s\n  %s\n", message.Role, message.Time.Local().Format("2006-01-02 15:04"), text)
		}
	}
}

func (b shownBranch) label() string {
	switch {
	case b.Current:
		return "current"
	case b.Subagent:
		return "subagent"
	}
	return "abandoned"
}
