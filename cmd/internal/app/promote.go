package app

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"hmem-import/curate"
	"hmem-import/curate/agentsmd"
	"hmem-import/inbox"
	"hmem-import/manifest"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/redact"
)

// PromoteOptions say which ticks to carry out.
type PromoteOptions struct {
	curate.PromoteRequest
	Routing Routing
	// File takes this project's rules in place of the file that its agents load.
	File   string
	DryRun bool
	// Confirm is asked before anything is written.
	Confirm func(*curate.Plan) (bool, error)
}

// PromoteReport is what a promotion or an undo has done or, in a dry run, would do.
type PromoteReport struct {
	*curate.Plan `json:",embed"`
	DryRun       bool `json:"dry_run"`
	// Declined says that Confirm said no, which makes it a dry run.
	Declined bool `json:"-"`
}

// Promote plans the ticked entries, asks, and writes them to their destinations.
func (a *App) Promote(ctx context.Context, options PromoteOptions) (*PromoteReport, error) {
	box, err := a.RoutedInbox(ctx, writeMode(options.DryRun), options.Routing)
	if err != nil {
		return nil, err
	}
	if err := redirect(box, options.File); err != nil {
		return nil, err
	}
	plan, err := box.Plan(ctx, options.PromoteRequest)
	if err != nil {
		return nil, err
	}
	a.WarnOfInbox(box.Path, plan.Problems, plan.Notices)
	if options.DryRun || plan.Failed() == len(plan.Entries) {
		return &PromoteReport{Plan: plan, DryRun: options.DryRun}, promoteOutcome(plan)
	}
	if yes, err := options.Confirm(plan); err != nil {
		return nil, err
	} else if !yes {
		return &PromoteReport{Plan: plan, DryRun: true, Declined: true}, nil
	}
	if plan, err = box.Promote(ctx, plan); err != nil {
		return nil, err
	}
	return &PromoteReport{Plan: plan}, promoteOutcome(plan)
}

// Retirable returns the rules that an audit would take out, the longest first. It reads no session.
func (a *App) Retirable(ctx context.Context) ([]manifest.OldRule, error) {
	auditor, err := a.auditor(nil, false)
	if err != nil {
		return nil, err
	}
	if auditor.Manifest, err = a.manifest(ctx, manifest.ReadOnly); err != nil {
		return nil, err
	}
	report, err := auditor.Audit(ctx)
	if err != nil {
		return nil, err
	}
	var rules []manifest.OldRule
	for _, p := range report.Proposals() {
		if p.Kind == manifest.ProposeRetire || p.Kind == manifest.ProposeMerge {
			rules = append(rules, p.Remove[len(p.Remove)-1])
		}
	}
	slices.SortStableFunc(rules, func(a, b manifest.OldRule) int { return len(b.Text) - len(a.Text) })
	return rules, nil
}

// redirect sends the rules of the working directory's project to another file.
func redirect(box *curate.Inbox, file string) error {
	if file == "" {
		return nil
	}
	path := project.ExpandHome(file)
	if !filepath.IsAbs(path) {
		path = filepath.Join(project.RealPath(box.Here.Dir), path)
	}
	if !strings.EqualFold(filepath.Ext(path), ".md") {
		return UsageErrorf("--file %s is not a .md file", file)
	}
	configured := box.Settings
	box.Settings = func(p project.Project) (curate.PromoteSettings, error) {
		settings, err := configured(p)
		if p.Root == box.Here.Root {
			settings.File, settings.OnlyFile = path, true
		}
		return settings, err
	}
	return nil
}

// promoteOutcome is the error with which a promotion ends after it has done what it could.
func promoteOutcome(r *curate.Plan) error {
	var err error
	switch failed := r.Failed(); {
	case failed > 0:
		err = fmt.Errorf("%s could not be promoted; what is not done stays ticked in the inbox", Count(failed+r.Blocked, "entry"))
	case r.Blocked > 0:
		err = errors.New("the inbox has lines that only you can fix: see above")
	}
	if err != nil && slices.ContainsFunc(r.Entries, didSomething) {
		return PartialErrorf("%w", err)
	}
	return err
}

func didSomething(e curate.PlannedEntry) bool {
	return e.Status != curate.StatusFailed || len(e.Steps) > 0
}

// Undo takes back candidates or receipts, from one destination or, if from is empty, from all.
func (a *App) Undo(ctx context.Context, ids []string, from inbox.Choice, routing Routing, dryRun bool) (*PromoteReport, error) {
	box, err := a.RoutedInbox(ctx, writeMode(dryRun), routing)
	if err != nil {
		return nil, err
	}
	plan, err := box.Undo(ctx, from, ids...)
	if err != nil {
		return nil, err
	}
	a.WarnOfInbox(box.Path, plan.Problems, plan.Notices)
	switch {
	case plan.Failed() == 0:
	case !slices.ContainsFunc(plan.Entries, didSomething):
		err = errors.New("nothing was taken back")
	default:
		err = PartialErrorf("not all of it was taken back: see above")
	}
	return &PromoteReport{Plan: plan, DryRun: dryRun}, err
}

// ReceiptJSON is one line or note that was written or removed.
type ReceiptJSON struct {
	Step      curate.Step `json:",embed"`
	Candidate string      `json:"candidate"`
	Text      redact.Text `json:"text"`
	Project   string      `json:"project"`
	// Status is done, replaced, missing, elsewhere, undone or unfinished; for a note also queued, given up or unrecalled.
	Status   string    `json:"status"`
	Promoted time.Time `json:"promoted"`
	Undone   time.Time `json:"undone,omitzero"`
}

// StatusMissing is the status of a receipt whose rule has left its file.
const StatusMissing = "missing"

// StatusElsewhere is the status of a receipt from another machine, whose change the file here does not have yet.
const StatusElsewhere = "elsewhere"

// Promotions returns the receipts of this project and the global ones, the latest first. A limit of 0 is none.
func (a *App) Promotions(ctx context.Context, allProjects bool, limit int) ([]ReceiptJSON, error) {
	here, err := a.project()
	if err != nil {
		return nil, err
	}
	m, err := a.manifest(ctx, manifest.ReadOnly)
	if err != nil {
		return nil, err
	}
	journal, err := m.Promotions(ctx)
	if err != nil {
		return nil, err
	}
	var receipts []ReceiptJSON
	servers, _ := a.destinations(m, Routing{})       // they only word the list
	inForce, _ := agentsmd.InForce(Agents, here.Dir) // audit reports a file that cannot be read
	for _, p := range slices.Backward(journal) {
		if (allProjects || p.Global || p.Project == here.Root) && (limit == 0 || len(receipts) < limit) {
			receipt, err := receiptOf(ctx, m, &p)
			if err != nil {
				return nil, err
			}
			if server := servers[inbox.Choice(p.Destination)]; server != nil {
				receipt.Step.PlaceNoun, _, _ = server.Describe(here, p.Global)
			}
			if receipt.Status == string(manifest.PromotionDone) && a.isUnrecalled(&p) {
				receipt.Status = "unrecalled"
			}
			if p.InForce() && slices.ContainsFunc(journal, func(later manifest.Promotion) bool { return curate.Replaces(&later, &p) }) {
				receipt.Status = "replaced"
			}
			if curate.IsMissing(&p, journal, inForce) {
				receipt.Status = StatusMissing
			}
			if p.Arrival == manifest.Awaited && receipt.Status == string(manifest.PromotionDone) {
				receipt.Status = StatusElsewhere
			}
			receipts = append(receipts, receipt)
		}
	}
	return receipts, nil
}

// RuleToAdd is a global rule that another machine has promoted, and that this one lacks.
type RuleToAdd struct {
	Candidate string      `json:"candidate"`
	Text      redact.Text `json:"text"`
	// Command ticks it, for promote to write.
	Command string `json:"command"`
}

func (a *App) globalRulesToAdd(ctx context.Context, mode manifest.Mode) (rules []RuleToAdd, err error) {
	m, err := a.manifest(ctx, mode)
	if err != nil {
		return nil, err
	}
	journal, err := m.Promotions(ctx)
	for _, row := range curate.GlobalRulesToAdd(journal, Agents) {
		rules = append(rules, RuleToAdd{row.Candidate, row.Text, curate.PutBack(row.Candidate, row.Destination)})
	}
	return rules, err
}

func receiptOf(ctx context.Context, m *manifest.Manifest, p *manifest.Promotion) (ReceiptJSON, error) {
	receipt := ReceiptJSON{
		Step: curate.StepOf(p), Candidate: p.Candidate, Text: p.Text, Project: p.Project,
		Status: string(p.State), Promoted: p.Created, Undone: p.Undone,
	}
	if p.State == manifest.Promoting || p.State == manifest.Undoing {
		receipt.Status = "unfinished"
	}
	if p.Action != manifest.StoreNote || p.Destination != string(inbox.Hindsight) {
		return receipt, nil
	}
	copies, err := copiesOfNote(ctx, m, p.Candidate)
	for _, document := range copies {
		if document.State == manifest.DocumentEmpty && p.InForce() {
			receipt.Status = "unrecalled"
		}
		isDeletion := document.ContentHash == ""
		if !document.Unfinished() || isDeletion != (p.State == manifest.PromotionUndone) {
			continue
		}
		if receipt.Step.Queued = true; document.State == manifest.DocumentFailed {
			receipt.Status = "given up"
		} else if !isDeletion {
			receipt.Status = "queued"
		}
	}
	return receipt, err
}
