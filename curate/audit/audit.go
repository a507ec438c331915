// Package audit shows whether the rules in a project's instruction files work.
//
// [Auditor.Audit] reads every rule that an agent would load and holds it against
// the repository, the other rules, and what the user has said in their sessions,
// as the manifest records it. It calls no model and changes no file of the user's.
// [Report.Proposals] turns the findings into changes for a person to review,
// [Report.WriteHTML] draws them, and [Auditor.Why] tells one rule's story.
//
// A finding rests on the same words, on a verdict that a model gave in an earlier
// distill, or on what git shows. Where none of them tells, the audit says nothing.
package audit

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"sync"

	"hmem-import/curate/agentsmd"
	"hmem-import/curate/internal/compare"
	"hmem-import/manifest"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/redact"
)

// Auditor audits the rules in force in one directory.
type Auditor struct {
	Project  project.Project
	Redactor *redact.Redactor
	// Manifest holds the user's history. With none, only the files are audited.
	Manifest *manifest.Manifest
	// Budget is the most bytes that one agent's chain of files should hold; 0 is no limit.
	Budget int
	// ChosenFile, if set, takes the project's promoted rules. The user is trusted to have agents load it.
	ChosenFile string
	Agents     agent.List
	// Only, if any, narrows the sessions and the chains to the agents of these names.
	Only []string
	// AllProjects counts every project's sessions for the global rules.
	AllProjects bool
	// Team also counts the sessions that the repository shares, as far as the manifest has them.
	Team bool
}

// Audit reports on every rule.
func (a *Auditor) Audit(ctx context.Context) (*Report, error) {
	run, err := a.audit(ctx)
	if err != nil {
		return nil, err
	}
	return run.report, nil
}

func (a *Auditor) audit(ctx context.Context) (*run, error) {
	run, err := a.start(ctx)
	if err != nil {
		return nil, err
	}
	run.findUnseen()
	run.findStale(ctx)
	if err := run.date(ctx); err != nil {
		return nil, err
	}
	run.findRepeats()
	run.findPairs()
	run.findReversals()
	for _, rule := range run.report.Rules {
		if rule.Ignored {
			rule.Findings = nil
		}
	}
	if run.report.Team {
		run.rankByPeople()
	}
	return run, ctx.Err()
}

// run is one audit in progress.
type run struct {
	*Auditor
	report *Report
	// files are the instruction files that bear on the directory.
	files    []agentsmd.File
	layouts  map[string]layout
	verdicts *compare.Verdicts
	// index holds the statements of all rules, and statements gives each by its id.
	index      *compare.Index
	statements []statement
	byAgent    map[string]*compare.Index
	journal    []manifest.Promotion
	// candidates are this project's and the global ones.
	candidates []manifest.Candidate
	// sessions are this project's, and everywhere those that count for global rules.
	sessions, everywhere []manifest.Activity
}

// start reads the rules and gives each what the user has said about it.
func (a *Auditor) start(ctx context.Context) (*run, error) {
	r := &run{Auditor: a, layouts: map[string]layout{}, report: &Report{Project: a.Project.Root, top: cmp.Or(a.Project.Checkout, a.Project.Dir)}}
	if a.Manifest == nil {
		r.readRules()
		return r, nil
	}
	var err error
	if r.verdicts, err = compare.Load(ctx, a.Manifest); err != nil {
		return nil, err
	}
	r.readRules()
	if err := r.readCandidates(ctx); err != nil {
		return nil, err
	}
	if err := r.readSessions(ctx); err != nil {
		return nil, err
	}
	if r.report.Team = a.Team; a.Team {
		r.markPersonalRules(ctx)
	}
	if err := r.readPromotions(ctx); err != nil {
		return nil, err
	}
	return r, r.readQuotes(ctx)
}

func (a *Auditor) covers(agent string) bool {
	return len(a.Only) == 0 || slices.Contains(a.Only, agent)
}

// scope is the project whose records are read, or "" for all.
func (a *Auditor) scope() string {
	if a.AllProjects {
		return ""
	}
	return a.Project.Root
}

func (r *run) readSessions(ctx context.Context) error {
	all, err := r.Manifest.Activities(ctx, r.scope())
	for _, session := range all {
		if !r.covers(string(session.Agent)) || session.Shared && !r.Team {
			continue
		}
		r.everywhere = append(r.everywhere, session)
		if session.Project == r.Project.Root {
			r.sessions = append(r.sessions, session)
			if !session.ModelRead {
				r.report.Unread++
			}
		}
	}
	r.report.Sessions, r.report.activity = len(r.sessions), r.everywhere
	return err
}

func (r *run) readCandidates(ctx context.Context) error {
	all, err := r.Manifest.Candidates(ctx, candidateStates...)
	r.candidates = slices.DeleteFunc(all, func(c manifest.Candidate) bool { return c.Project != r.Project.Root && c.Scope != manifest.ScopeGlobal })
	return err
}

// sessionsFor returns the sessions that a rule answers for.
func (r *run) sessionsFor(rule *Rule) []manifest.Activity {
	sessions := r.sessions
	if rule.Global {
		sessions = r.everywhere
	}
	if len(rule.copiedFor) == 0 && !rule.personal {
		return sessions
	}
	return slices.DeleteFunc(slices.Clone(sessions), func(s manifest.Activity) bool {
		return slices.Contains(rule.copiedFor, string(s.Agent)) || rule.personal && s.Teammate
	})
}

// lazyRegexp compiles a pattern on first use, so that other commands do not pay for it.
func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// candidateStates are all but that of a withdrawn candidate.
var candidateStates = []manifest.CandidateState{
	manifest.CandidateWeak, manifest.CandidateWaiting, manifest.CandidateListed,
	manifest.CandidateDismissed, manifest.CandidateRejected, manifest.CandidatePromoted, manifest.CandidateUndone,
}
