package app

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"hmem-import/curate/agentsmd"
	"hmem-import/curate/audit"
	"hmem-import/internal/safefile"
	"hmem-import/manifest"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/redact"
)

// AuditOptions say what an audit counts, and what it writes.
type AuditOptions struct {
	Agents      AgentFilter
	AllProjects bool
	// Team also counts the sessions that the repository shares.
	Team bool
	// Check reads no history, and fails if a rule is stale or in conflict.
	Check bool
	// Propose adds up to Limit changes to the inbox; 0 is no limit.
	Propose bool
	Limit   int
	// HTML is a file for the report as one page.
	HTML   string
	DryRun bool
}

// AuditReport is an audit's findings, and what was written.
type AuditReport struct {
	*audit.Report `json:",embed"`
	Proposed      []ProposalJSON `json:"proposed,omitzero"`
	HTML          string         `json:"html,omitempty"`
}

// ProposalJSON is a proposal that was added to the inbox.
type ProposalJSON struct {
	ID     string                `json:"id"`
	Action manifest.ProposalKind `json:"action"`
	// Text is the new wording, and is empty if the rule is retired.
	Text string      `json:"text"`
	File string      `json:"file"`
	Line int         `json:"line"`
	Old  redact.Text `json:"-"`
}

// Audit holds the rules in force against the repository, each other and the history.
func (a *App) Audit(ctx context.Context, options AuditOptions) (*AuditReport, error) {
	auditor, h, err := a.auditorWithHistory(ctx, options)
	if err != nil {
		return nil, err
	}
	result := &AuditReport{}
	if result.Report, err = auditor.Audit(ctx); err != nil {
		return nil, err
	}
	if options.HTML != "" {
		if result.HTML, err = a.writePage(result.Report, options); err != nil {
			return nil, err
		}
	}
	if options.Propose {
		if result.Proposed, err = a.propose(ctx, result.Report, auditor.Redactor, options); err != nil {
			return nil, err
		}
	}
	if failed := len(result.Failing()); options.Check && failed > 0 {
		err = fmt.Errorf("the check failed: %s stale or in conflict. If one is right as it stands, put %s after it or on the line above", Count(failed, "rule"), audit.IgnoreMark)
	} else if len(result.Problems) > 0 {
		err = PartialErrorf("%s could not be read: see above", Count(len(result.Problems), "instruction file"))
	}
	return result, errors.Join(err, h.outcome())
}

// Why tells where the rules and candidates that match a query came from.
func (a *App) Why(ctx context.Context, query string, agents AgentFilter, allProjects bool) (*audit.Story, error) {
	auditor, h, err := a.auditorWithHistory(ctx, AuditOptions{Agents: agents, AllProjects: allProjects})
	if err != nil {
		return nil, err
	}
	story, err := auditor.Why(ctx, query)
	if err != nil {
		return nil, err
	}
	for _, problem := range story.Report().Problems {
		a.warnf("%s", problem)
	}
	if len(story.Rules)+len(story.Candidates) == 0 {
		return story, fmt.Errorf("no rule or candidate of %s matches %q: try fewer words, or `hmem-import audit --json` to list the rules; `hmem-import show` prints a session", agentsmd.ShortPath(story.Report().Project), query)
	}
	return story, h.outcome()
}

// Describe returns a commit message for the promoted rules that are new since base. It writes nothing.
func (a *App) Describe(ctx context.Context, base string) (*audit.Description, error) {
	// Reading the history again keeps out the quotes that have since been opted out, edited or redacted.
	auditor, h, err := a.auditorWithHistory(ctx, AuditOptions{DryRun: true})
	if err != nil {
		return nil, err
	}
	description, err := auditor.Describe(ctx, base)
	return description, cmp.Or(err, h.outcome())
}

// auditor returns one for the working directory, with no history yet.
func (a *App) auditor(agents AgentFilter, allProjects bool) (*audit.Auditor, error) {
	current, settings, err := a.here()
	if err != nil {
		return nil, err
	}
	if current.Gone {
		return nil, UsageErrorf("%s does not exist, so it has no rules to audit", current.Dir)
	}
	auditor := &audit.Auditor{Agents: Agents, Project: current, Budget: settings.Promote.Budget, AllProjects: allProjects}
	if file := string(settings.Promote.File); file != "" {
		auditor.ChosenFile = filepath.Join(cmp.Or(current.Checkout, current.Root), file)
	}
	for _, agent := range agents {
		auditor.Only = append(auditor.Only, string(agent))
	}
	auditor.Redactor, err = a.redactorFor(current)
	return auditor, err
}

// auditorWithHistory first reads the sessions that have changed into the manifest, unless it is for a check.
func (a *App) auditorWithHistory(ctx context.Context, options AuditOptions) (*audit.Auditor, *history, error) {
	auditor, err := a.auditor(options.Agents, options.AllProjects)
	if err != nil || options.Check {
		return auditor, &history{}, err
	}
	auditor.Team = options.Team
	h, err := a.findHistory(ctx, Selection{Agents: options.Agents, AllProjects: options.AllProjects, Team: options.Team, prompts: true}, nil)
	if err == nil {
		auditor.Manifest, err = a.recordHistory(ctx, h, writeMode(options.DryRun))
	}
	return auditor, h, err
}

// writePage returns the path of the page. It holds the user's words, so it is private to them.
func (a *App) writePage(report *audit.Report, options AuditOptions) (string, error) {
	path, err := filepath.Abs(a.resolvePaths([]string{options.HTML})[0])
	if err != nil {
		return "", err
	}
	path = project.RealPath(path)
	// A slip such as "--html AGENTS.md" must not cost the user a file.
	if old, err := os.ReadFile(path); err == nil && len(old) > 0 && !bytes.Contains(bytes.ToLower(old[:min(len(old), 512)]), []byte("<html")) {
		return "", UsageErrorf("--html %s would overwrite a file that is no web page: choose another name", options.HTML)
	}
	var page bytes.Buffer
	if err := report.WriteHTML(&page, time.Now()); err != nil || options.DryRun {
		return path, err
	}
	if err := safefile.Replace(path, page.Bytes(), safefile.PrivateFile); err != nil {
		return "", fmt.Errorf("write the page: %w", err)
	}
	return path, nil
}

// propose adds the report's proposals to the inbox. They are offered one by one, so that
// those which the user has already seen take none of the limit.
func (a *App) propose(ctx context.Context, report *audit.Report, redactor *redact.Redactor, options AuditOptions) ([]ProposalJSON, error) {
	box, err := a.inbox(ctx, writeMode(options.DryRun))
	if err != nil {
		return nil, err
	}
	rows := []ProposalJSON{}
	for _, p := range report.Proposals() {
		if options.Limit > 0 && len(rows) == options.Limit {
			a.hintf("Stopped at %s. The same command adds the next.", Count(len(rows), "proposal"))
			break
		}
		added, err := box.Propose(ctx, p)
		if err != nil {
			return nil, err
		}
		for _, id := range added {
			rule := p.Remove[len(p.Remove)-1]
			rows = append(rows, ProposalJSON{ID: id, Action: p.Kind, Text: p.Text, File: rule.File, Line: rule.Line, Old: redactor.Redact(rule.Text)})
		}
	}
	return rows, nil
}
