package importer

import (
	"context"
	"fmt"
	"slices"

	"hmem-import/importer/hindsight"
	"hmem-import/manifest"
)

// guard drops the sessions that would go to a bank the user may not mean.
func (p *planner) guard(ctx context.Context) error {
	p.guardNamesakes()
	for _, t := range p.plan.targets {
		if err := hindsight.CheckNewBank(t.Bank); err != nil && t.ID == 0 && p.Contact == Never {
			p.Warn(fmt.Sprintf("unless the bank exists, the import will stop: %v", err))
		}
	}
	if p.AcceptMove == nil {
		return nil
	}
	known, err := p.Manifest.Targets(ctx)
	if err != nil {
		return err
	}
	if err := p.guardMoves(known); err != nil {
		return err
	}
	return p.barForgottenElsewhere(ctx)
}

// share is a project's part in one target.
type share struct {
	target *target
	root   string
}

func (j *job) share() share { return share{target: j.target, root: j.placed.Project.Root} }

// dropShares drops every job of the shares for which check gives an error. It
// asks once for each share.
func (p *planner) dropShares(check func(*job) error) {
	verdicts := map[share]error{}
	for _, j := range p.active() {
		err, asked := verdicts[j.share()]
		if !asked {
			err = check(j)
			verdicts[j.share()] = err
		}
		if err != nil {
			p.drop(j, err)
		}
	}
}

// guardOnServer drops the sessions that the survey shows the bank to be unfit for.
func (p *planner) guardOnServer(t *target) {
	p.dropShares(func(j *job) error {
		if j.target != t {
			return nil
		}
		return t.survey.unfit
	})
	p.guardNamesakesOnServer(t)
}

// guardMoves stops a project whose sessions went to one bank and now resolve to
// another, since all of them would be sent and paid for again.
func (p *planner) guardMoves(known []manifest.Target) error {
	moves := map[share]Move{}
	for _, j := range p.active() {
		earlier := p.imports[j.placed.Identity()]
		if _, here := p.recorded(j); here || len(earlier) == 0 {
			continue
		}
		from := known[slices.IndexFunc(known, func(t manifest.Target) bool { return t.ID == earlier[0].TargetID })]
		moves[j.share()] = Move{Project: j.placed.Project.Root, From: addressOf(from), To: j.target.address()}
	}
	var failure error
	p.dropShares(func(j *job) error {
		move, moved := moves[j.share()]
		if !moved || failure != nil {
			return nil
		}
		var accepted bool
		if accepted, failure = p.AcceptMove(move); accepted {
			return nil
		}
		return fmt.Errorf("the sessions of %s went to %s, and would now go to %s: add --yes to import them there too, or keep the old place with --server %s --bank %q",
			move.Project, move.From, move.To, move.From.Server, move.From.Bank)
	})
	return failure
}
