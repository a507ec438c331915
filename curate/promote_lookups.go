package curate

import (
	"context"

	"hmem-import/curate/agentsmd"
	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
)

// lookups holds what a run finds out once, and not again for each entry.
type lookups struct {
	origins map[string]fileOrigin
	runs    map[agentInProject]bool
	rules   map[fileInProject]*ruleSet
}

type fileOrigin struct{ source, why string }

type agentInProject struct {
	agent transcripts.Agent
	proj  *projectInfo
}

type fileInProject struct {
	file string
	proj *projectInfo
}

func newLookups() lookups {
	return lookups{origins: map[string]fileOrigin{}, runs: map[agentInProject]bool{}, rules: map[fileInProject]*ruleSet{}}
}

// madeFrom is [agentsmd.MadeFrom] of the file as the run found it.
func (r *promoter) madeFrom(path string) (source, why string) {
	origin, known := r.known.origins[path]
	if !known {
		origin.source, origin.why = agentsmd.MadeFrom(path)
		r.known.origins[path] = origin
	}
	return origin.source, origin.why
}

// runs is [InboxOptions.Runs], which lists the agent's history.
func (r *promoter) runs(ctx context.Context, a agent.Agent, proj *projectInfo) bool {
	key := agentInProject{a.Agent(), proj}
	if _, known := r.known.runs[key]; !known {
		r.known.runs[key] = r.Runs == nil || r.Runs(ctx, a, proj.project)
	}
	return r.known.runs[key]
}

// rulesIn returns the rules of a draft. They hold until it is asked about the same file again.
func (r *promoter) rulesIn(draft *agentsmd.Draft, proj *projectInfo) *ruleSet {
	key := fileInProject{draft.Real, proj}
	if set := r.known.rules[key]; set == nil || !set.extend(draft.Rules()) {
		r.known.rules[key] = newRuleSet(draft.Rules(), r.verdicts, proj.settings.Redactor)
	}
	return r.known.rules[key]
}
