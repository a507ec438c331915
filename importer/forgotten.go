package importer

import (
	"context"
	"slices"

	"hmem-import/manifest"
	"hmem-import/transcripts"
)

// barForgottenElsewhere keeps what was forgotten in one bank out of the others,
// among them the same bank under an alias. A session that another bank already
// holds has been moved there, and stays.
func (p *planner) barForgottenElsewhere(ctx context.Context) error {
	forgotten, err := p.Manifest.ForgottenSessions(ctx)
	if err != nil {
		return err
	}
	banks := map[int64]*target{}
	for _, f := range forgotten {
		for _, t := range p.plan.targets {
			if t.ID == f.TargetID || slices.ContainsFunc(t.ledger.DocumentsOf(f.Session), isImported) {
				continue
			}
			if banks[f.TargetID] == nil {
				banks[f.TargetID] = &target{Target: manifest.Target{ID: f.TargetID}}
				if err := p.readRecords(ctx, banks[f.TargetID]); err != nil {
					return err
				}
			}
			t.barForgotten(f.Session, banks[f.TargetID])
		}
	}
	return nil
}

// isImported is false of a document that was merely found on the server.
func isImported(d *manifest.Document) bool { return d.Session.Dir != "" && !d.Forgotten }

func (t *target) barForgotten(session transcripts.Identity, from *target) {
	key := exclusionKey{session, manifest.Forgotten}
	if exclusion, whole := from.exclusions[key]; whole {
		t.ledger.Exclude(exclusion)
		if _, known := t.exclusions[key]; !known {
			t.exclusions[key] = exclusion
		}
		return
	}
	exclusion := manifest.Exclusion{Session: session, Cause: manifest.Forgotten}
	for _, d := range from.ledger.DocumentsOf(session) {
		for _, turn := range d.Turns {
			if d.Forgotten && turn.Key != (transcripts.Key{}) {
				exclusion.Keys = append(exclusion.Keys, turn.Key)
			}
		}
	}
	t.ledger.Exclude(exclusion)
}
