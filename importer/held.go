package importer

import (
	"context"
	"fmt"

	"hmem-import/importer/bank"
	"hmem-import/manifest"
	"hmem-import/transcripts"
)

const forgottenReason = "forgotten with `hmem-import forget`"

// holdOf says why nothing may be added to the target from a session, if so.
func (t *target) holdOf(session transcripts.Identity, route bank.Route) (reason string, cause manifest.Cause) {
	const caveat = "; the plugin's copy may be partial"
	if _, forgotten := t.exclusions[exclusionKey{session, manifest.Forgotten}]; forgotten {
		return forgottenReason, manifest.Forgotten
	}
	if route.Held != "" {
		return route.Held, manifest.HeldByPlugin
	}
	if t.survey != nil {
		if id := t.survey.copies.Find(route.Copies); id != "" {
			return fmt.Sprintf("a live plugin has stored it as %q%s", id, caveat), manifest.HeldByPlugin
		}
	}
	// This outlasts the plugin's document: the user may have deleted it on purpose.
	if _, held := t.exclusions[exclusionKey{session, manifest.HeldByPlugin}]; held {
		return "a live plugin had stored it" + caveat, manifest.HeldByPlugin
	}
	return "", ""
}

// holdBack finds the sessions that a plugin holds or the user had forgotten, and
// bars their messages before any fork is cut.
func (p *planner) holdBack(ctx context.Context) error {
	reading := map[Address]*target{}
	jobs := map[transcripts.Identity]*job{}
	for _, j := range p.active() {
		jobs[j.placed.Identity()] = j
		if j.read {
			reading[j.target.address()] = j.target
		}
	}
	if len(reading) == 0 {
		return nil
	}
	var outdated []*job
	for _, placed := range p.Relatives {
		j := jobs[placed.Identity()]
		if j == nil {
			route, err := p.Route(placed)
			if err != nil {
				continue
			}
			j = &job{placed: &placed, route: route, target: reading[Address{Server: route.Server, Bank: route.Bank}]}
		}
		if j.target == nil {
			continue
		}
		j.held, j.cause = j.target.holdOf(placed.Identity(), j.route)
		known := j.target.exclusions[exclusionKey{placed.Identity(), j.cause}]
		if j.held != "" && (known.Fingerprint == "" || known.Fingerprint != placed.Fingerprint) {
			outdated = append(outdated, j)
		}
	}
	return p.barMessagesOf(ctx, outdated)
}

func (p *planner) barMessagesOf(ctx context.Context, jobs []*job) error {
	for j, loaded := range p.load(ctx, jobs) {
		if loaded.Err == nil {
			j.target.extendExclusion(*j.placed, j.cause, loaded.Session.OwnKeys())
			continue
		}
		p.Warn(loaded.Err.Error())
		forks := transcripts.DescendantsOf(p.Relatives, map[string]bool{j.placed.Path: true})
		for _, fork := range p.active() {
			if forks[fork.placed.Path] {
				p.drop(fork, fmt.Errorf("forks of session %s wait until it can be read, since its messages must stay out: %w", j.placed.ID, loaded.Err))
			}
		}
	}
	return ctx.Err()
}

// extendExclusion adds to what is barred for a session, and has Apply record it.
func (t *target) extendExclusion(placed transcripts.Placed, cause manifest.Cause, keys []transcripts.Key) {
	key := exclusionKey{placed.Identity(), cause}
	exclusion := t.exclusions[key]
	exclusion.Cause = cause
	exclusion.Extend(placed, keys)
	t.exclusions[key] = exclusion
	t.ledger.Exclude(exclusion)
	t.batch.Exclusions = append(t.batch.Exclusions, exclusion)
}
