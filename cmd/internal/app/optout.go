package app

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"hmem-import/importer/bank"
	"hmem-import/manifest"
	"hmem-import/transcripts"
)

// admission is the part of a history that may be imported or distilled.
type admission struct {
	sessions []transcripts.Placed
	skipped  []transcripts.Skipped
	// loader leaves out what forks copied from sessions that are opted out.
	loader transcripts.Loader
	// optedOut is the record of earlier runs, brought up to date.
	optedOut map[transcripts.Identity]manifest.Exclusion
}

// lasting says why an opt-out still holds although nothing states it any more, or "".
// The file that did may have been deleted with the checkout.
func (a *admission) lasting(session transcripts.Placed) string {
	if _, recorded := a.optedOut[session.Identity()]; recorded && session.Project.Gone {
		return "it was opted out, and its directory has gone (--assign OLD=DIR applies the settings of another)"
	}
	return ""
}

// admit sets aside the sessions that are opted out, have no directory, or are
// subagents' when those are not wanted. A broken settings file is a failure of h.
func (a *App) admit(ctx context.Context, h *history, m *manifest.Manifest, router *bank.Router, subagents bool) (*admission, error) {
	if err := a.rememberCheckouts(ctx, m, h.Sessions); err != nil {
		return nil, err
	}
	recorded, err := m.Exclusions(ctx, manifest.EveryTarget)
	if err != nil {
		return nil, err
	}
	result := &admission{loader: a.loader(), optedOut: map[transcripts.Identity]manifest.Exclusion{}}
	for _, exclusion := range recorded {
		if exclusion.Cause == manifest.OptedOut {
			result.optedOut[exclusion.Session] = exclusion
		}
	}
	result.loader.Subagents, result.skipped = subagents, slices.Clone(h.shared.skipped)
	if m.Mode() == manifest.ReadWrite {
		if err := h.shared.index.Save(); err != nil {
			a.warnf("the next run will be slower: %v", err)
		}
	}
	skip := func(p transcripts.Placed, reason string) {
		result.skipped = append(result.skipped, transcripts.Skipped{Agent: p.Agent, Session: p.ID, Reason: reason})
	}
	for _, placed := range h.Unplaced {
		skip(placed, "it recorded no directory, so its project is unknown (--assign ID=DIR gives it one)")
	}
	var optedOut []transcripts.Placed
	var withdrawn []transcripts.Identity
	var lifted []manifest.Exclusion
	unreadable := map[string]bool{}
	reasons := map[transcripts.Identity]string{}
	expired := h.expiredOptOuts(result.optedOut)
	for _, placed := range h.relatives() {
		if placed.Shared && expired[strings.TrimSuffix(placed.ID, transcripts.RestSuffix)] {
			reasons[placed.Identity()] = "shared, and you opted out your own copy of it"
			continue
		}
		reason, err := h.checkOptOut(router, placed)
		if err != nil {
			a.failOnce(h, err)
		}
		if reason = cmp.Or(reason, result.lasting(placed)); bank.IsUncertain(reason) {
			reasons[placed.Identity()], unreadable[placed.Path] = reason, true
		} else if reason != "" {
			optedOut, withdrawn, reasons[placed.Identity()] = append(optedOut, placed), append(withdrawn, placed.Identity()), reason
		} else if exclusion, recorded := result.optedOut[placed.Identity()]; recorded {
			lifted = append(lifted, exclusion)
			delete(result.optedOut, placed.Identity())
		}
	}
	changed := a.extendOptOuts(ctx, optedOut, result.optedOut, unreadable)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	result.loader.Barred = barredKeys(result.optedOut)
	if m.Mode() != manifest.ReadOnly && len(result.optedOut)+len(lifted)+len(withdrawn) > 0 {
		if err := cmp.Or(m.SaveOptOuts(ctx, changed, lifted), m.WithdrawSessions(ctx, withdrawn)); err != nil {
			return nil, err
		}
	}
	if err := a.meet(ctx, m, h); err != nil {
		return nil, err
	}
	if m.Mode() != manifest.ReadOnly {
		a.withdrawFromInbox(ctx, m)
	}
	forksOfUnreadable := transcripts.DescendantsOf(h.Known, unreadable)
	admitted := make([]bool, len(h.Sessions))
	for i, placed := range h.Sessions {
		switch reason := reasons[placed.Identity()]; {
		case reason != "":
			skip(placed, reason)
		case forksOfUnreadable[placed.Path]:
			skip(placed, "a fork of an opted-out session that cannot be read in full, so what it copied is unknown: repair "+placed.ForkedFrom)
		case placed.SubagentOf != "" && !subagents:
			skip(placed, "a subagent's session")
		default:
			admitted[i] = true
		}
	}
	result.sessions = marked(h.Sessions, admitted)
	return result, nil
}

// extendOptOuts brings the record of opted-out messages up to date, and returns what has changed.
// It adds the paths of the sessions that it could not read in full to unreadable.
func (a *App) extendOptOuts(ctx context.Context, optedOut []transcripts.Placed, exclusions map[transcripts.Identity]manifest.Exclusion, unreadable map[string]bool) (changed []manifest.Exclusion) {
	unread := slices.DeleteFunc(optedOut, func(p transcripts.Placed) bool {
		return p.Fingerprint != "" && exclusions[p.Identity()].Fingerprint == p.Fingerprint
	})
	loader := transcripts.Loader{Redactor: a.redactorFor, Projects: a.resolver, Subagents: true, ToolOutput: true}
	for loaded := range loader.Each(ctx, unread) {
		if loaded.Err != nil {
			a.warnf("%v", loaded.Err)
			unreadable[loaded.Placed.Path] = true
			continue
		}
		exclusion := exclusions[loaded.Placed.Identity()]
		exclusion.Cause = manifest.OptedOut
		exclusion.Extend(loaded.Placed, loaded.Session.OwnKeys())
		if len(loaded.Session.Problems) > 0 {
			exclusion.Fingerprint, unreadable[loaded.Placed.Path] = "", true
		}
		exclusions[exclusion.Session], changed = exclusion, append(changed, exclusion)
	}
	return changed
}

func barredKeys(exclusions map[transcripts.Identity]manifest.Exclusion) map[transcripts.Key]bool {
	barred := map[transcripts.Key]bool{}
	for _, exclusion := range exclusions {
		for _, key := range exclusion.Keys {
			barred[key] = true
		}
	}
	return barred
}
