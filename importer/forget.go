package importer

import (
	"context"
	"slices"

	"hmem-import/manifest"
	"hmem-import/transcripts"
)

// ForgetOptions say what to forget.
type ForgetOptions struct {
	// Wanted chooses documents, also of sessions that have left the history.
	Wanted Filter
	// WholeSessions also keeps out whatever those sessions, and the selected ones,
	// go on to say, and takes their messages out of forks.
	WholeSessions bool
}

// Forget plans to delete documents for good: their records stay, and go on
// owning their messages, so that no import sends them again.
func (i *Importer) Forget(ctx context.Context, selection Selection, options ForgetOptions) (*Plan, error) {
	p := i.newPlanner(selection, Options{})
	if err := p.planForgetting(ctx, options); err != nil {
		p.plan.Close()
		return nil, err
	}
	p.plan.describeBanks()
	return p.plan, nil
}

func (p *planner) planForgetting(ctx context.Context, options ForgetOptions) error {
	if err := p.route(ctx); err != nil {
		return err
	}
	recorded, err := p.recordedTargets(ctx, func(t manifest.Target, d *manifest.Document) bool {
		return !d.IsNote() && d.State != manifest.DocumentDeleted && options.Wanted(Address{Server: t.Server, Bank: t.Bank}, d)
	})
	if err != nil {
		return err
	}
	for _, t := range recorded {
		if !slices.ContainsFunc(p.plan.targets, func(routed *target) bool { return routed.address() == t.address() }) {
			p.plan.targets = append(p.plan.targets, t)
		}
	}
	if err := p.open(ctx, p.plan.targets); err != nil {
		return err
	}
	for _, t := range p.plan.targets {
		// The server may hold documents that this manifest has never seen.
		if t.inUse = true; p.Contact != Never && t.route.Server != "" {
			if err := p.surveyBank(ctx, t); err != nil {
				return err
			}
		}
	}
	p.claimAdopted()
	for _, t := range p.plan.targets {
		p.forgetDocuments(t, options)
	}
	if !options.WholeSessions {
		return nil
	}
	for _, j := range p.jobs {
		j.cause = manifest.Forgotten
	}
	return p.barMessagesOf(ctx, p.jobs)
}

// claimAdopted ties documents found on the server to the selected sessions.
func (p *planner) claimAdopted() {
	for _, j := range p.jobs {
		for _, record := range j.target.ledger.DocumentsOf(j.placed.Identity()) {
			record.Session, record.Project = j.placed.Identity(), j.placed.Project.Root
		}
	}
}

func (p *planner) forgetDocuments(t *target, options ForgetOptions) {
	for _, record := range t.documents {
		if record.State == manifest.DocumentDeleted || !options.Wanted(t.address(), record) {
			continue
		}
		d := describe(t, record)
		record.Forgotten = true
		d.queue(true)
		d.Status, d.Detail, d.cost = Status(manifest.DocumentPending), "", Estimate{}
		p.plan.add(d)
		if options.WholeSessions {
			t.extendExclusion(transcripts.Placed{Ref: transcripts.Ref{Agent: record.Session.Agent, ID: record.Session.ID, Dir: record.Session.Dir}}, manifest.Forgotten, nil)
		}
	}
}
