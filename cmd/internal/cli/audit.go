package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"hmem-import/cmd/internal/app"
	"hmem-import/curate/audit"
	"hmem-import/internal/safefile"
	"hmem-import/manifest"
	"hmem-import/transcripts/project"
)

type auditCmd struct {
	auditScopeFlags
	Check   bool   `xor:"mode" help:"Read no history, and exit with 1 if a rule is certainly stale or in conflict. For CI."`
	Propose bool   `xor:"mode" help:"Add inbox entries that reword, copy, merge or retire the rules with findings."`
	Limit   uint   `default:"10" placeholder:"N" help:"Propose at most N changes (default 10); 0 is no limit."`
	HTML    string `placeholder:"FILE" help:"Also write the report to FILE as one page, with a timeline for each rule."`
	All     bool   `help:"List every rule with a finding or a verdict, and not the first few of each kind."`
	dryRunFlag
}

// auditScopeFlags choose the sessions that count. An audit compares whole
// periods, so it has no --since or --session.
type auditScopeFlags struct {
	agentFlag
	AllProjects bool `help:"Count every project's sessions for the global rules."`
}

func (*auditCmd) Help() string {
	return `Holds every rule in this project's and your global instruction files against the repository, the other rules, and what you have typed since it was written. It calls no model and changes no instruction file. It knows rewordings only from an earlier distill with a model. A rule that ends with ` + audit.IgnoreMark + ` has no findings.

` + audit.Method + `

Examples:

  hmem-import audit
  hmem-import audit --propose
  hmem-import audit --html ~/rules.html
  hmem-import audit --check`
}

type auditJSON struct {
	*audit.Report
	// Proposed is what --propose added to the inbox.
	Proposed []proposalRow `json:"proposed,omitzero"`
	HTML     string        `json:"html,omitempty"`
}

func (c *auditCmd) Run(ctx context.Context, a *env) error {
	auditor, err := a.auditor(c.auditScopeFlags)
	if err != nil {
		return err
	}
	h := &app.History{}
	if !c.Check {
		if h, err = a.attachHistory(ctx, auditor, c.auditScopeFlags, c.manifestMode()); err != nil {
			return err
		}
	}
	result := auditJSON{}
	if result.Report, err = auditor.Audit(ctx); err != nil {
		return err
	}
	if c.HTML != "" {
		if result.HTML, err = c.writePage(a, result.Report); err != nil {
			return err
		}
	}
	if c.Propose {
		if result.Proposed, err = c.propose(ctx, a, result.Report); err != nil {
			return err
		}
	}
	if err := a.report(result, func(w io.Writer) { c.write(w, result) }); err != nil {
		return err
	}
	c.suggestNext(a, result)
	return errors.Join(c.outcome(a, result.Report), h.Outcome())
}

// auditor returns one for the working directory, with no history yet.
func (a *env) auditor(flags auditScopeFlags) (*audit.Auditor, error) {
	current, err := a.Project()
	if err != nil {
		return nil, err
	}
	if current.Gone {
		return nil, app.UsageErrorf("%s does not exist, so it has no rules to audit", current.Dir)
	}
	settings, err := a.SettingsFor(current)
	if err != nil {
		return nil, err
	}
	auditor := &audit.Auditor{Project: current, Budget: settings.Promote.Budget, AllProjects: flags.AllProjects}
	if file := string(settings.Promote.File); file != "" {
		auditor.ChosenFile = filepath.Join(cmp.Or(current.Checkout, current.Root), file)
	}
	for _, agent := range flags.Agents {
		auditor.Agents = append(auditor.Agents, string(agent))
	}
	auditor.Redactor, err = a.RedactorFor(current)
	return auditor, err
}

// attachHistory reads the sessions that have changed, and gives the auditor the record.
func (a *env) attachHistory(ctx context.Context, auditor *audit.Auditor, flags auditScopeFlags, mode manifest.Mode) (*app.History, error) {
	h, err := a.FindHistory(ctx, app.Selection{Agents: flags.Agents, AllProjects: flags.AllProjects}, nil)
	if err != nil {
		return nil, err
	}
	if _, err := a.recordHistory(ctx, h, mode); err != nil {
		return nil, err
	}
	auditor.Manifest, err = a.Manifest(ctx, mode)
	return h, err
}

// writePage returns the path of the page. It holds the user's words, so it is private to them.
func (c *auditCmd) writePage(a *env, report *audit.Report) (string, error) {
	path, err := filepath.Abs(a.ResolvePaths([]string{c.HTML})[0])
	if err != nil {
		return "", err
	}
	path = project.RealPath(path)
	// A slip such as "--html AGENTS.md" must not cost the user a file.
	if old, err := os.ReadFile(path); err == nil && len(old) > 0 && !bytes.Contains(bytes.ToLower(old[:min(len(old), 512)]), []byte("<html")) {
		return "", app.UsageErrorf("--html %s would overwrite a file that is no web page: choose another name", c.HTML)
	}
	var page bytes.Buffer
	if err := report.WriteHTML(&page, time.Now()); err != nil || c.DryRun {
		return path, err
	}
	if err := safefile.Replace(path, page.Bytes(), safefile.PrivateFile); err != nil {
		return "", fmt.Errorf("write the page: %w", err)
	}
	return path, nil
}

func (c *auditCmd) outcome(a *env, report *audit.Report) error {
	for _, problem := range report.Problems {
		a.hintf("error: %s", problem)
	}
	if failed := len(report.Failing()); c.Check && failed > 0 {
		return fmt.Errorf("the check failed: %s stale or in conflict. If one is right as it stands, put %s after it or on the line above", count(failed, "rule"), audit.IgnoreMark)
	}
	if len(report.Problems) > 0 {
		return app.PartialErrorf("%s could not be read: see above", count(len(report.Problems), "instruction file"))
	}
	return nil
}
