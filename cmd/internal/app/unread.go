package app

import (
	"context"
	"os"
	"slices"
	"time"

	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
)

// An unreadSession holds something that distill has yet to read.
type unreadSession struct {
	transcripts.Placed
	// hasGrown says that an earlier part has been read.
	hasGrown bool
}

// unreadSessions leaves out subagents and opt-outs. It reads no conversation.
func (a *App) unreadSessions(ctx context.Context, m *manifest.Manifest, h *history) ([]unreadSession, error) {
	router, err := a.router(Routing{})
	if err != nil {
		return nil, err
	}
	ids := make([]string, len(h.Sessions))
	for i := range h.Sessions {
		ids[i] = h.Sessions[i].ID
	}
	fingerprints, err := m.DistilledFingerprints(ctx, ids)
	if err != nil {
		return nil, err
	}
	var unread []unreadSession
	for _, placed := range h.Sessions {
		if last, known := fingerprints[placed.Identity()]; (!known || last != placed.Fingerprint) && placed.SubagentOf == "" && router.OptOut(placed) == "" {
			unread = append(unread, unreadSession{placed, known})
		}
	}
	return unread, nil
}

// lastActive is when the session's own file was written or, in a store of many, when it began.
func (s unreadSession) lastActive() time.Time {
	if info, err := os.Stat(s.Path); err == nil && agentInfo(s.Agent).Store == "" {
		return info.ModTime()
	}
	return s.Started
}

// expiryNotice is how long before their deletion status names unread sessions. It is read weekly.
const expiryNotice = 10 * 24 * time.Hour

// Expiry is the unread sessions that one agent is about to delete.
type Expiry struct {
	Agent    transcripts.Agent `json:"agent"`
	Sessions int               `json:"sessions"`
	// From is when the first may go, and can lie in the past.
	From time.Time `json:"from"`
	// Setting is the agent's own, which keeps them longer.
	Setting string `json:"setting"`
	Title   string `json:"-"`
}

func expiries(agents agent.List, unread []unreadSession, now time.Time) (all []Expiry) {
	for _, each := range agents {
		expirer, ok := each.(agent.Expirer)
		if !ok {
			continue
		}
		keep, setting := expirer.Retention()
		var due []time.Time
		for _, s := range unread {
			if s.Agent == each.Agent() && keep > 0 && s.lastActive().Add(keep).Sub(now) < expiryNotice {
				due = append(due, s.lastActive().Add(keep))
			}
		}
		if len(due) > 0 {
			all = append(all, Expiry{each.Agent(), len(due), slices.MinFunc(due, time.Time.Compare), setting, each.Info().Title})
		}
	}
	return all
}
