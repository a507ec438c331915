package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"hmem-import/cmd/internal/app"
	"hmem-import/cmd/internal/hooks"
	"hmem-import/curate/audit"
	"hmem-import/importer"
	"hmem-import/manifest"
	"hmem-import/transcripts"
)

type statusCmd struct {
	agentFlag
	AllProjects bool `help:"Count the sessions of every project."`
}

func (*statusCmd) Help() string {
	return `The weekly glance. Sessions, candidates, rules and banks are this project's; stuck documents and hook failures are those of every project. It reads no conversation, writes nothing and asks no server.

Example:

  hmem-import status`
}

type statusReport struct {
	Project  string        `json:"project"`
	Sessions sessionCounts `json:"sessions"`
	Inbox    inboxCounts   `json:"inbox"`
	// RulesNotWorking are those that the user has had to repeat since they were written.
	RulesNotWorking []*audit.Rule  `json:"rules_not_working"`
	RulesStale      []*audit.Rule  `json:"rules_stale"`
	RulesInConflict []*audit.Rule  `json:"rules_in_conflict"`
	Banks           []*bankCounts  `json:"banks"`
	Backlog         []backlogEntry `json:"backlog"`
	Hook            hooks.Health   `json:"hook"`
	Manifest        string         `json:"manifest"`
	// Next is the command to run next, or empty.
	Next string `json:"next"`

	// importsHere says that the user imports this project at all.
	importsHere bool
	// elsewhere marks the targets to which only other projects have been imported.
	elsewhere map[int64]bool
	audited   *audit.Report
}

// sessionCounts take a session that has grown for a new one.
type sessionCounts struct {
	Total       int `json:"total"`
	New         int `json:"new"`
	NotImported int `json:"not_imported"`
}

type inboxCounts struct {
	Waiting int `json:"waiting"`
	Ticked  int `json:"ticked"`
}

type bankCounts struct {
	importer.Address
	Documents map[manifest.DocumentState]int `json:"documents"`
	// ConsolidationHeld is left set by an import with --defer-consolidation that was killed.
	ConsolidationHeld bool `json:"consolidation_held"`

	elsewhere bool
}

type backlogEntry struct {
	ID string `json:"id"`
	importer.Address
	Status   manifest.DocumentState `json:"status"`
	Note     bool                   `json:"note"`
	Failures int                    `json:"failures"`
	Since    time.Time              `json:"since"`
	Detail   string                 `json:"detail"`
}

func (c *statusCmd) Run(ctx context.Context, a *env) error {
	m, err := a.Manifest(ctx, manifest.ReadOnly)
	if err != nil {
		return err
	}
	h, err := a.FindHistory(ctx, app.Selection{Agents: c.Agents, AllProjects: c.AllProjects}, nil)
	if err != nil {
		return err
	}
	current, err := a.Project()
	if err != nil {
		return err
	}
	report := &statusReport{Project: current.Root, Manifest: m.Path(), elsewhere: map[int64]bool{}}
	// One part that cannot be read must not hide the others.
	var hookErr error
	report.Hook, hookErr = a.hookHealth()
	unread := errors.Join(report.checkRules(ctx, a, m, c), hookErr, report.countSessions(ctx, a, m, h), report.countInbox(ctx, a), report.countDocuments(ctx, m))
	report.Next = report.nextStep(c.scope())
	if err := a.report(report, report.write); err != nil {
		return err
	}
	a.ExplainEmpty(ctx, h)
	if unread != nil {
		return app.PartialErrorf("%w", unread)
	}
	return h.Outcome()
}

// scope is the flags that make another command look at the same sessions.
func (c *statusCmd) scope() string {
	flags := ""
	for _, agent := range c.Agents {
		flags += " --agent " + string(agent)
	}
	if c.AllProjects {
		flags += " --all-projects"
	}
	return flags
}

// checkRules audits this project against the sessions that m has recorded. It reads no session.
func (r *statusReport) checkRules(ctx context.Context, a *env, m *manifest.Manifest, c *statusCmd) error {
	if current, err := a.Project(); err != nil || current.Gone {
		return err
	}
	auditor, err := a.Auditor(c.Agents, c.AllProjects)
	if err != nil {
		return err
	}
	auditor.Manifest = m
	if r.audited, err = auditor.Audit(ctx); err != nil {
		return err
	}
	r.RulesNotWorking, r.RulesStale, r.RulesInConflict = r.audited.With(audit.Repeated), r.audited.With(audit.Stale), r.audited.With(audit.Conflict)
	if len(r.audited.Problems) > 0 {
		return errors.New(strings.Join(r.audited.Problems, "\n"))
	}
	return nil
}

func (r *statusReport) countSessions(ctx context.Context, a *env, m *manifest.Manifest, h *app.History) error {
	router, err := a.Router(app.Routing{})
	if err != nil {
		return err
	}
	distilled, err := m.DistilledSessions(ctx)
	if err != nil {
		return err
	}
	imports, err := m.Imports(ctx)
	if err != nil {
		return err
	}
	type reading struct {
		session     transcripts.Identity
		fingerprint string
	}
	fingerprints, imported := map[transcripts.Identity]string{}, map[reading]bool{}
	for i := range distilled {
		fingerprints[distilled[i].Identity] = distilled[i].Fingerprint
	}
	for _, checkpoint := range imports {
		imported[reading{checkpoint.Session, checkpoint.Fingerprint}] = true
		here := checkpoint.Project == r.Project
		r.importsHere = r.importsHere || here
		if _, met := r.elsewhere[checkpoint.TargetID]; here || !met {
			r.elsewhere[checkpoint.TargetID] = !here && !h.Selection.AllProjects
		}
	}
	for _, placed := range h.Sessions {
		if placed.SubagentOf != "" || router.OptOut(placed) != "" {
			continue
		}
		r.Sessions.Total++
		if last, known := fingerprints[placed.Identity()]; !known || last != placed.Fingerprint {
			r.Sessions.New++
		}
		if !imported[reading{placed.Identity(), placed.Fingerprint}] {
			r.Sessions.NotImported++
		}
	}
	return nil
}

func (r *statusReport) countInbox(ctx context.Context, a *env) error {
	entries, err := a.OpenEntries(ctx)
	for _, entry := range entries {
		if len(entry.Ticks) > 0 {
			r.Inbox.Ticked++
		} else {
			r.Inbox.Waiting++
		}
	}
	return err
}

func (r *statusReport) countDocuments(ctx context.Context, m *manifest.Manifest) error {
	targets, targetsErr := m.Targets(ctx)
	counts, countsErr := m.CountDocuments(ctx)
	backlog, backlogErr := m.Backlog(ctx)
	if err := cmp.Or(targetsErr, countsErr, backlogErr); err != nil {
		return err
	}
	banks := map[int64]*bankCounts{}
	for _, t := range targets {
		banks[t.ID] = &bankCounts{
			Address: importer.Address{Server: t.Server, Bank: t.Bank}, ConsolidationHeld: t.Deferred != "", elsewhere: r.elsewhere[t.ID],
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
			r.Backlog = append(r.Backlog, backlogEntry{
				ID: d.ID, Address: bank.Address, Status: d.State, Note: d.IsNote(), Failures: d.Failures, Since: d.ChangedAt, Detail: d.Error,
			})
		}
	}
	return nil
}

// nextStep names the most pressing command: first what is stuck, then what waits.
// Entries that were left for later come after what would add to them.
func (r *statusReport) nextStep(scope string) string {
	switch {
	case len(r.Backlog) > 0 || slices.ContainsFunc(r.Banks, func(b *bankCounts) bool { return b.ConsolidationHeld }):
		return "hmem-import retry"
	case len(r.Hook.Problems) > 0:
		return "hmem-import doctor"
	case r.Inbox.Ticked > 0:
		return "hmem-import promote"
	case r.Sessions.New > 0:
		return "hmem-import distill" + scope
	case r.Inbox.Waiting > 0:
		return "hmem-import review"
	case len(r.RulesNotWorking)+len(r.RulesStale)+len(r.RulesInConflict) > 0:
		return "hmem-import audit --propose" + scope
	case r.importsHere && r.Sessions.NotImported > 0:
		return "hmem-import project-sessions" + scope
	}
	return ""
}
