package app

import (
	"context"
	"fmt"
	"slices"

	"hmem-import/cmd/internal/config"
	"hmem-import/curate"
	"hmem-import/curate/agentsmd"
	"hmem-import/curate/logsync"
	"hmem-import/importer/bank"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/project"
)

// decisionLog returns the logs that go with a manifest.
func (a *App) decisionLog(m *manifest.Manifest) (*logsync.Log, error) {
	here, err := a.project()
	if err != nil {
		return nil, err
	}
	settings, err := a.settingsFor(project.Project{})
	if err != nil {
		return nil, err
	}
	if own, err := a.settingsFor(here); err == nil {
		settings = own // it only adds exclusions
	}
	router, err := a.router(Routing{})
	if err != nil {
		return nil, err
	}
	return &logsync.Log{
		Manifest: m, SyncDir: string(settings.Sync.Dir), Here: here, Others: a.met, Projects: a.resolver, Redactor: a.redactorFor,
		ExcludedSessions: config.Strings(settings.Exclude.Sessions), ExcludedPaths: config.Strings(settings.Exclude.Paths),
		OptedOut:        func(p project.Project) bool { return a.isWhollyOptedOut(router, p) },
		SessionOptedOut: router.IsOptedOut,
		Warn: func(err error) {
			if !slices.Contains(a.logWarnings, err.Error()) {
				a.logWarnings = append(a.logWarnings, err.Error())
				a.warnf("%v", err)
			}
		},
	}, nil
}

// isWhollyOptedOut reports whether a project is opted out for every agent, at the top of each of its clones.
func (a *App) isWhollyOptedOut(router *bank.Router, p project.Project) bool {
	return !slices.ContainsFunc(a.resolver.Clones(p), func(clone project.Project) bool {
		return slices.ContainsFunc(Agents, func(each agent.Agent) bool {
			return !router.IsOptedOut(transcripts.Placed{Ref: transcripts.Ref{Agent: each.Agent(), Dir: clone.Dir}, Project: clone})
		})
	})
}

// syncDecisions brings a manifest and the logs into step. Only the end of a command shares new records.
func (a *App) syncDecisions(ctx context.Context, m *manifest.Manifest, share bool) error {
	log, err := a.decisionLog(m)
	if err != nil {
		return nil //nolint:nilerr // The command reports faulty settings in its own way.
	}
	return log.Sync(ctx, share)
}

// meet takes in the decisions that were waiting for the projects of a history.
func (a *App) meet(ctx context.Context, m *manifest.Manifest, h *history) error {
	known := map[string]bool{}
	for _, p := range a.met {
		known[p.Root] = true
	}
	for i := range h.Sessions {
		if p := &h.Sessions[i].Project; !known[p.Root] {
			known[p.Root], a.met = true, append(a.met, *p)
		}
	}
	return a.syncDecisions(ctx, m, false)
}

// summarizeDecisions is for status and doctor, which give any trouble in their own words.
func (a *App) summarizeDecisions(ctx context.Context, m *manifest.Manifest) (logsync.Summary, error) {
	log, err := a.decisionLog(m)
	if err != nil {
		return logsync.Summary{}, err
	}
	return log.Summarize(ctx)
}

// DescribeDecisions says in a line what is logged, and where.
func DescribeDecisions(s logsync.Summary) string {
	text := Count(s.Decisions, "decision") + " made on this machine"
	if s.Unshared > 0 {
		text += fmt.Sprintf(", %d yet to be shared", s.Unshared)
	}
	if len(s.Unread) > 0 {
		text += fmt.Sprintf("; passed over %s (damaged, or from a later release), first %s", Count(len(s.Unread), "line"), agentsmd.ShortPath(s.Unread[0]))
	}
	if s.SyncDir == "" {
		return text + "; sync.dir would share them with others"
	}
	if s.Problem != "" && s.Logs == 0 {
		return fmt.Sprintf("%s; %s cannot be used", text, agentsmd.ShortPath(s.SyncDir))
	}
	return fmt.Sprintf("%s; %s has %s", text, agentsmd.ShortPath(s.SyncDir), Count(s.Logs, "log"))
}

func checkDecisions(ctx context.Context, a *App, m *manifest.Manifest, report *DoctorReport) {
	summary, err := a.summarizeDecisions(ctx, m)
	switch {
	case err != nil:
		report.add("decisions", CheckWarn, "%v", err)
	case summary.Problem != "":
		report.add("decisions", CheckWarn, "sync.dir: %s", summary.Problem)
	default:
		report.add("decisions", CheckOK, "%s", DescribeDecisions(summary))
	}
}

// requeueNotes takes up the Hindsight notes that only the decision log shows to be unfinished.
func (a *App) requeueNotes(ctx context.Context, m *manifest.Manifest, o PlanOptions) error {
	journal, err := m.Promotions(ctx)
	if err != nil || len(o.Selection.Sessions)+len(o.Selection.Agents) > 0 || !slices.ContainsFunc(journal, func(p manifest.Promotion) bool { return curate.WasQueued(&p) }) {
		return err
	}
	box, err := a.RoutedInbox(ctx, writeMode(o.DryRun), o.Routing)
	if err != nil {
		return err
	}
	plan, err := box.FinishNotes(ctx)
	if err != nil {
		return err
	}
	for _, entry := range plan.Entries {
		switch {
		case entry.Error != "":
			a.warnf("the note of %s is still unfinished: %s", entry.ID, entry.Error)
		case o.DryRun:
			a.hintf("Would take up the unfinished note of %s.", entry.ID)
		default:
			a.hintf("Took up the unfinished note of %s.", entry.ID)
		}
	}
	return nil
}
