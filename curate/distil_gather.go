package curate

import (
	"cmp"
	"context"
	"time"

	"hmem-import/curate/agentsmd"
	"hmem-import/curate/internal/gather"
	"hmem-import/manifest"
	"hmem-import/transcripts/project"
)

// gatherLock makes reading, matching and storing candidates one step.
const gatherLock = "distill.lock"

// projectRules are the rules in force in a project, redacted: people keep
// secrets in instruction files too.
type projectRules struct {
	gather.Rules
	texts []string
}

func (r *distilRun) rulesOf(p project.Project) (*projectRules, error) {
	if rules := r.inForce[p.Root]; rules != nil {
		return rules, nil
	}
	redactor, err := r.Loader.Redactor(p)
	if err != nil {
		return nil, err
	}
	found, err := agentsmd.InForce(cmp.Or(p.Checkout, p.Root))
	if err != nil {
		r.report.Warnings = append(r.report.Warnings, err)
	}
	rules := &projectRules{}
	for _, rule := range found {
		text := redactor.Redact(rule.Text)
		rule.Text = text.String()
		rules.Add(manifest.Related{Text: text, File: rule.File, Line: rule.Line}, rule.Sentences())
		rules.texts = append(rules.texts, rule.Text)
	}
	r.inForce[p.Root] = rules
	return rules, nil
}

// board loads all candidates. It also returns the sightings that are new to it.
func (r *distilRun) board(ctx context.Context) (*gather.Board, []Evidence, error) {
	options := gather.Options{InForce: map[string]*gather.Rules{}, PromotedWidely: map[string]bool{}, Now: time.Now()}
	for root, p := range r.projects {
		rules, err := r.rulesOf(p)
		if err != nil {
			return nil, nil, err
		}
		options.InForce[root] = &rules.Rules
	}
	if r.pass != nil {
		options.Vouches = r.pass.vouches
	}
	candidates, err := r.Manifest.BareCandidates(ctx)
	if err != nil {
		return nil, nil, err
	}
	evidence, err := r.Manifest.EvidenceInPlay(ctx)
	if err != nil {
		return nil, nil, err
	}
	if options.Settled, err = r.Manifest.SettledPairs(ctx); err != nil {
		return nil, nil, err
	}
	promotions, err := r.Manifest.Promotions(ctx)
	if err != nil {
		return nil, nil, err
	}
	for i := range promotions {
		if p := &promotions[i]; p.InForce() && p.Global {
			options.PromotedWidely[p.Candidate] = true
		}
	}
	fresh := make([]Evidence, 0, len(evidence))
	for i := range evidence {
		if evidence[i].Candidate == "" {
			fresh = append(fresh, evidence[i].Evidence)
		}
	}
	return gather.New(candidates, evidence, options), fresh, nil
}

// gather matches the new sightings, judges the run's projects and stores the result.
func (r *distilRun) gather(ctx context.Context) ([]*gather.Idea, []gather.Pair, error) {
	unlock, err := r.lock(ctx, gatherLock)
	if err != nil {
		return nil, nil, err
	}
	defer unlock()
	board, fresh, err := r.board(ctx)
	if err != nil {
		return nil, nil, err
	}
	if grown := board.Attach(fresh); len(grown) > 0 {
		leftovers, err := r.Manifest.LeftoverEvidence(ctx, grown)
		if err != nil {
			return nil, nil, err
		}
		board.AttachLeftovers(leftovers)
	}
	ideas := board.Judge()
	return ideas, board.Doubts(), r.Manifest.SaveGathering(ctx, board.Changes())
}
