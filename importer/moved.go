package importer

import (
	"context"
	"fmt"
	"slices"

	"hmem-import/importer/bank"
	"hmem-import/transcripts"
)

// earlierBanks are the banks that each session has gone to.
type earlierBanks map[transcripts.Identity][]Address

// hasMoved reports whether a session's bank is named after another folder than the one that it ran in.
func hasMoved(placed *transcripts.Placed) bool {
	own := placed.Project
	return own.Was != "" || own.Gone && !own.Guessed() && own.Checkout == ""
}

// earlierBanks reads nothing unless a session has moved.
func (p *planner) earlierBanks(ctx context.Context) (earlierBanks, error) {
	if !slices.ContainsFunc(p.Sessions, func(placed transcripts.Placed) bool { return hasMoved(&placed) }) {
		return nil, nil
	}
	targets, err := p.Manifest.Targets(ctx)
	if err != nil {
		return nil, err
	}
	addresses := map[int64]Address{}
	for _, t := range targets {
		addresses[t.ID] = addressOf(t)
	}
	imports, err := p.Manifest.Imports(ctx)
	earlier := earlierBanks{}
	for _, checkpoint := range imports {
		earlier[checkpoint.Session] = append(earlier[checkpoint.Session], addresses[checkpoint.TargetID])
	}
	return earlier, err
}

// keep leaves a session in its bank when only a move would send it to another, to be paid for again.
func (e earlierBanks) keep(placed *transcripts.Placed, route bank.Route) bank.Route {
	banks := e[placed.Identity()]
	at := slices.IndexFunc(banks, func(a Address) bool { return a.Server == route.Server })
	if at < 0 || !route.ByFolder || !hasMoved(placed) || slices.Contains(banks, Address{Server: route.Server, Bank: route.Bank}) {
		return route
	}
	route.Warnings = append(slices.Clip(route.Warnings), fmt.Sprintf(
		"the sessions that were imported before the move to %s stay in the bank %q, and others go to %q: --bank %[3]q --yes sends them there too",
		placed.Project.Clone().Root, banks[at].Bank, route.Bank))
	// The guard against namesakes has passed it for that bank.
	route.Bank, route.Reason, route.NamedAfterProject = banks[at].Bank, "where it went before its checkout moved", false
	return route
}
