package importer

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"hmem-import/manifest"
	"hmem-import/transcripts"
)

// Lifted is a session that may be imported into a bank again.
type Lifted struct {
	Agent   transcripts.Agent `json:"agent"`
	Session string            `json:"session"`
	Address
}

// Lift takes back, for every machine, the forgetting of the sessions that wanted chooses,
// so that the next import sends them. With a manifest that is not writable it only lists
// them. If a server is down, the lift is recorded and the error says so.
func (i *Importer) Lift(ctx context.Context, selection Selection, wanted func(Address, transcripts.Identity) bool) ([]Lifted, error) {
	p := i.newPlanner(selection, Options{})
	defer p.plan.Close()
	p.plan.marks = true
	if err := p.route(ctx); err != nil {
		return nil, err
	}
	ids, err := i.Manifest.TargetsWithForgotten(ctx)
	if err != nil {
		return nil, err
	}
	if err := p.addTargets(ctx, ids); err != nil {
		return nil, err
	}
	if err := p.openTargets(ctx); err != nil {
		return nil, err
	}
	var all []Lifted
	var failures []error
	for _, t := range p.plan.targets {
		chosen := func(session transcripts.Identity) bool { return wanted(t.address(), t.withDir(session)) }
		if !slices.ContainsFunc(p.sessionsFor(t), chosen) {
			continue
		}
		// A decision log may name any server. One that this machine has not used gets no request, and so no key.
		unused := !t.isRouted() && len(t.documents) == 0 && len(t.unpublished()) == 0
		if p.Contact != Never && !unused && (t.isRouted() || len(t.lift(p.sessionsFor(t), chosen, false)) > 0) {
			t.unreachable = p.fetchRemoteState(ctx, t)
		}
		lifted := t.lift(p.sessionsFor(t), chosen, true)
		if all = append(all, lifted...); len(lifted) == 0 || !i.writable() {
			failures = appendNewError(failures, t.unreachable)
			continue
		}
		if t.inUse = true; t.remote != nil {
			t.removeSuperseded(nil)
		}
		if unused {
			for _, s := range t.unpublished() {
				t.addMarker(s.Marker, true) // whoever imports into that bank stores what it lacks
			}
		}
		if err := i.record(ctx, t, nil); err != nil {
			return nil, err
		}
		if !unused {
			failures = appendNewError(failures, i.deliver(ctx, p.plan, t, nil, ApplyOptions{}))
		}
	}
	return all, errors.Join(failures...)
}

// withDir gives a session that only the server had the root of the project that forgot it.
func (t *target) withDir(session transcripts.Identity) transcripts.Identity {
	if session.Dir != "" {
		return session
	}
	if at := slices.IndexFunc(t.documents, func(d *manifest.Document) bool { return d.Session == session }); at >= 0 {
		return originOf(t.documents[at])
	}
	return session
}

// sessionsFor lists the selected sessions, and those that are on record in the target.
func (p *planner) sessionsFor(t *target) []transcripts.Identity {
	var sessions []transcripts.Identity
	for n := range p.Sessions {
		sessions = append(sessions, p.Sessions[n].Identity())
	}
	for key := range t.exclusions {
		sessions = append(sessions, key.session)
	}
	for _, record := range t.documents {
		sessions = append(sessions, record.Session)
	}
	return sessions
}

// lift lists those of the chosen sessions that are forgotten and, if act is set, lifts them.
func (t *target) lift(sessions []transcripts.Identity, chosen func(transcripts.Identity) bool, act bool) []Lifted {
	var lifted []Lifted
	for _, session := range sessions {
		marker := manifest.NewMarker(manifest.MarksLift, session)
		for _, f := range t.index.ForgettingsOf(session) {
			if f.Kind != manifest.MarksRemoval && f.Session == marker.Session {
				marker.Lifts = append(marker.Lifts, f.ID)
			}
		}
		_, barred := t.exclusions[exclusionKey{session, manifest.Forgotten}]
		if (!barred && len(marker.Lifts) == 0) || !chosen(session) {
			continue
		}
		if lifted = append(lifted, Lifted{Agent: session.Agent, Session: session.ID, Address: t.address()}); act && len(marker.Lifts) > 0 {
			t.addMarker(marker, false)
		}
	}
	if act && len(lifted) > 0 {
		t.applyMarkers()
		t.unforget(chosen) // an exclusion that format 1 copied from another bank has no marker
	}
	slices.SortFunc(lifted, func(a, b Lifted) int {
		return cmp.Or(cmp.Compare(a.Agent, b.Agent), strings.Compare(a.Session, b.Session))
	})
	return slices.Compact(lifted)
}
