package importer

import (
	"context"
	"fmt"
	"slices"

	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
)

// guard drops the sessions that would go to a bank the user may not mean.
func (p *planner) guard(ctx context.Context) error {
	p.guardNamesakes()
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
	return p.warnOfForgotten(ctx)
}

// warnOfForgotten notes sessions that were forgotten in one bank and are new to
// another. They are sent, since that is also how a project is moved.
func (p *planner) warnOfForgotten(ctx context.Context) error {
	forgotten, err := p.Manifest.ForgottenSessions(ctx)
	places := map[transcripts.Identity]Address{}
	for _, f := range forgotten {
		places[f.Session] = Address{Server: f.Server, Bank: f.Bank}
	}
	for _, j := range p.active() {
		_, imported := p.recorded(j)
		_, forgottenHere := j.target.exclusions[exclusionKey{j.placed.Identity(), manifest.Forgotten}]
		if place, found := places[j.placed.Identity()]; found && place != j.target.address() && !imported && !forgottenHere {
			p.Warn(fmt.Sprintf("some of these sessions were forgotten in %s, which does not keep them out of %s: exclude.sessions does", place, j.target.address()))
		}
	}
	return err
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

// guardNamesakes keeps two repositories that merely share a name out of one bank.
func (p *planner) guardNamesakes() {
	p.dropShares(func(j *job) error {
		t, own := j.target, j.placed.Project
		switch {
		case t.Project == "" || !own.Gone && (t.Project == own.Root || p.projectAt(t.Project).Root == own.Root):
			t.Project, t.ProjectIdentity = own.Root, own.Identity()
		case j.route.NamedAfterProject && t.Project != own.Root && !own.Matches(t.ProjectIdentity):
			return namesakeError(t, own, t.Project)
		}
		return nil
	})
}

// guardOnServer is guardNamesakes for what another machine has sent.
func (p *planner) guardOnServer(t *target) {
	users := t.survey.repositories()
	p.dropShares(func(j *job) error {
		own := j.placed.Project
		if j.target != t || !j.route.NamedAfterProject || own.Remote == "" || len(users) == 0 || slices.ContainsFunc(users, own.Matches) {
			return nil
		}
		if p.hasImported(j.share()) {
			return nil
		}
		t.Project = ""
		return namesakeError(t, own, users[0])
	})
}

func (p *planner) hasImported(s share) bool {
	for _, checkpoints := range p.imports {
		for _, checkpoint := range checkpoints {
			if checkpoint.TargetID == s.target.ID && checkpoint.Project == s.root {
				return true
			}
		}
	}
	return false
}

func namesakeError(t *target, own project.Project, other string) error {
	return fmt.Errorf("%s is already used by %s, which is not the same repository as %s: choose a bank for this one with --bank NAME, or give --bank %q to share it",
		t.address(), other, own.Root, t.Bank)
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
