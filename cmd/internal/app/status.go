package app

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"hmem-import/cmd/internal/hooks"
	"hmem-import/curate"
	"hmem-import/curate/audit"
	"hmem-import/curate/logsync"
	"hmem-import/importer"
	"hmem-import/manifest"
	"hmem-import/transcripts"
)

// StatusReport says what is new, what waits and what is stuck.
type StatusReport struct {
	Project  string        `json:"project"`
	Sessions SessionCounts `json:"sessions"`
	Expiring []Expiry      `json:"expiring"`
	Inbox    InboxCounts   `json:"inbox"`
	// RulesNotWorking are those that the user has had to repeat since they were written.
	RulesNotWorking []*audit.Rule `json:"rules_not_working"`
	RulesStale      []*audit.Rule `json:"rules_stale"`
	RulesInConflict []*audit.Rule `json:"rules_in_conflict"`
	// RulesMissing were promoted, and are no longer in their files.
	RulesMissing []ReceiptJSON   `json:"rules_missing"`
	RulesToAdd   []RuleToAdd     `json:"global_rules_to_add,omitempty"`
	Banks        []*BankCounts   `json:"banks"`
	Backlog      []BacklogEntry  `json:"backlog"`
	Hook         hooks.Health    `json:"hook"`
	Manifest     string          `json:"manifest"`
	Decisions    logsync.Summary `json:"decisions"`
	// Next is the command to run next, or empty.
	Next string `json:"next"`

	// ImportsHere says that the user imports this project at all.
	ImportsHere bool          `json:"-"`
	Audited     *audit.Report `json:"-"`
	// SessionsByAgent divides Sessions.Total.
	SessionsByAgent map[string]int `json:"-"`
	// Unlisted counts the candidates that a limit has kept out of the inbox.
	Unlisted int `json:"-"`
	// Hint says why there are no sessions.
	Hint string `json:"-"`
	// elsewhere marks the targets to which only other projects have been imported.
	elsewhere map[int64]bool
}

// SessionCounts take a session that has grown for a new one.
type SessionCounts struct {
	Total       int `json:"total"`
	New         int `json:"new"`
	NotImported int `json:"not_imported"`
}

// InboxCounts divide the open entries.
type InboxCounts struct {
	Waiting int `json:"waiting"`
	Ticked  int `json:"ticked"`
}

// BankCounts are a bank's documents by state.
type BankCounts struct {
	importer.Address
	Documents map[manifest.DocumentState]int `json:"documents"`
	// ConsolidationHeld is left set by an import with --defer-consolidation that was killed.
	ConsolidationHeld bool `json:"consolidation_held"`

	// Elsewhere marks a bank that only other projects were imported to.
	Elsewhere bool `json:"-"`
}

// BacklogEntry is a document that is pending or has failed.
type BacklogEntry struct {
	ID string `json:"id"`
	importer.Address
	Status   manifest.DocumentState `json:"status"`
	Note     bool                   `json:"note"`
	Failures int                    `json:"failures"`
	Since    time.Time              `json:"since"`
	Detail   string                 `json:"detail"`
}

// Status sums up the project. It reads no conversation, writes nothing and asks no server.
func (a *App) Status(ctx context.Context, selection Selection) (*StatusReport, error) {
	m, err := a.manifest(ctx, manifest.ReadOnly)
	if err != nil {
		return nil, err
	}
	h, err := a.findHistory(ctx, selection, nil)
	if err != nil {
		return nil, err
	}
	report := &StatusReport{Project: h.project.Root, Manifest: m.Path(), Hint: a.emptyHint(ctx, h), elsewhere: map[int64]bool{}, SessionsByAgent: map[string]int{}}
	// One part that cannot be read must not hide the others.
	var logErr error
	report.Hook, err = a.hookHealth()
	report.Decisions, logErr = a.summarizeDecisions(ctx, m)
	err = errors.Join(logErr, report.checkRules(ctx, a, m, h), err, report.countSessions(ctx, a, m, h), report.countInbox(ctx, a, m), report.countDocuments(ctx, m), report.findMissing(ctx, a))
	report.Next = report.nextStep(selection)
	if err != nil {
		return report, PartialError{err}
	}
	return report, h.outcome()
}

// checkRules audits this project against the sessions that m has recorded. It reads no session.
func (r *StatusReport) checkRules(ctx context.Context, a *App, m *manifest.Manifest, h *history) error {
	if h.project.Gone {
		return nil
	}
	auditor, err := a.auditor(h.Selection.Agents, h.Selection.AllProjects)
	if err != nil {
		return err
	}
	auditor.Manifest = m
	if r.Audited, err = auditor.Audit(ctx); err != nil {
		return err
	}
	r.RulesNotWorking, r.RulesStale, r.RulesInConflict = r.Audited.With(audit.Repeated), r.Audited.With(audit.Stale), r.Audited.With(audit.Conflict)
	if len(r.Audited.Problems) > 0 {
		return errors.New(strings.Join(r.Audited.Problems, "\n"))
	}
	return nil
}

func (r *StatusReport) findMissing(ctx context.Context, a *App) error {
	receipts, err := a.Promotions(ctx, false, 0)
	r.RulesMissing = slices.DeleteFunc(receipts, func(receipt ReceiptJSON) bool { return receipt.Status != StatusMissing })
	if err == nil {
		r.RulesToAdd, err = a.globalRulesToAdd(ctx, manifest.ReadOnly)
	}
	return err
}

func (r *StatusReport) countSessions(ctx context.Context, a *App, m *manifest.Manifest, h *history) error {
	router, err := a.router(Routing{})
	if err != nil {
		return err
	}
	unread, err := a.unreadSessions(ctx, m, h)
	if err != nil {
		return err
	}
	r.Sessions.New, r.Expiring = len(unread), expiries(Agents, unread, time.Now())
	imports, err := m.Imports(ctx)
	if err != nil {
		return err
	}
	type reading struct {
		session     transcripts.Identity
		fingerprint string
	}
	imported := map[reading]bool{}
	for _, checkpoint := range imports {
		imported[reading{checkpoint.Session, checkpoint.Fingerprint}] = true
		here := checkpoint.Project == r.Project
		r.ImportsHere = r.ImportsHere || here
		if _, met := r.elsewhere[checkpoint.TargetID]; here || !met {
			r.elsewhere[checkpoint.TargetID] = !here && !h.Selection.AllProjects
		}
	}
	for _, placed := range h.Sessions {
		if placed.SubagentOf != "" || router.OptOut(placed) != "" {
			continue
		}
		r.Sessions.Total++
		r.SessionsByAgent[string(placed.Agent)]++
		if !imported[reading{placed.Identity(), placed.Fingerprint}] {
			r.Sessions.NotImported++
		}
	}
	return nil
}

func (r *StatusReport) countInbox(ctx context.Context, a *App, m *manifest.Manifest) error {
	waiting, waitingErr := m.Candidates(ctx, manifest.CandidateWaiting)
	r.Unlisted = len(slices.DeleteFunc(waiting, func(c manifest.Candidate) bool { return c.Project != r.Project }))
	entries, err := a.openEntries(ctx)
	for _, entry := range entries {
		if len(entry.Ticks) > 0 {
			r.Inbox.Ticked++
		} else {
			r.Inbox.Waiting++
		}
	}
	return cmp.Or(err, waitingErr)
}

func (r *StatusReport) countDocuments(ctx context.Context, m *manifest.Manifest) error {
	targets, targetsErr := m.Targets(ctx)
	counts, countsErr := m.CountDocuments(ctx)
	backlog, backlogErr := m.Backlog(ctx)
	if err := cmp.Or(targetsErr, countsErr, backlogErr); err != nil {
		return err
	}
	banks := map[int64]*BankCounts{}
	for _, t := range targets {
		banks[t.ID] = &BankCounts{
			Address: importer.Address{Server: t.Server, Bank: t.Bank}, ConsolidationHeld: t.Deferred != "", Elsewhere: r.elsewhere[t.ID],
			Documents: map[manifest.DocumentState]int{manifest.DocumentStored: 0, manifest.DocumentEmpty: 0, manifest.DocumentPending: 0, manifest.DocumentFailed: 0},
		}
		r.Banks = append(r.Banks, banks[t.ID])
	}
	// An import that runs meanwhile may have added a target.
	for _, c := range counts {
		if bank := banks[c.TargetID]; bank != nil {
			bank.Documents[c.State] = c.Count
		}
	}
	for _, d := range backlog {
		if bank := banks[d.TargetID]; bank != nil {
			r.Backlog = append(r.Backlog, BacklogEntry{
				ID: d.ID, Address: bank.Address, Status: d.State, Note: d.IsNote(), Failures: d.Failures, Since: d.ChangedAt, Detail: d.Error,
			})
		}
	}
	return nil
}

// nextStep names the most pressing command: first what would be lost or is stuck, then what waits.
// Entries that were left for later come after what would add to them.
func (r *StatusReport) nextStep(selection Selection) string {
	scope := ""
	for _, agent := range selection.Agents {
		scope += " --agent " + string(agent)
	}
	if selection.AllProjects {
		scope += " --all-projects"
	}
	switch {
	case len(r.Expiring) > 0:
		return "hmem-import distill" + scope
	case len(r.Backlog) > 0 || slices.ContainsFunc(r.Banks, func(b *BankCounts) bool { return b.ConsolidationHeld }):
		return "hmem-import retry"
	case len(r.Hook.Problems) > 0:
		return "hmem-import doctor"
	case r.Inbox.Ticked > 0:
		return "hmem-import promote"
	case len(r.RulesMissing) > 0:
		return curate.PutBack(r.RulesMissing[0].Candidate, r.RulesMissing[0].Step.Destination)
	case r.Sessions.New > 0:
		return "hmem-import distill" + scope
	case r.Inbox.Waiting > 0:
		return "hmem-import review"
	case len(r.RulesNotWorking)+len(r.RulesStale)+len(r.RulesInConflict) > 0:
		return "hmem-import audit --propose" + scope
	case r.ImportsHere && r.Sessions.NotImported > 0:
		return "hmem-import project-sessions" + scope
	case len(r.RulesToAdd) > 0: // last, since this machine may do without it for good
		return r.RulesToAdd[0].Command
	}
	return ""
}
