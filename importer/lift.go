package importer

import (
	"context"

	"hmem-import/manifest"
	"hmem-import/transcripts"
)

// Lifted is a session that may be imported into a bank again.
type Lifted struct {
	Agent   transcripts.Agent `json:"agent"`
	Session string            `json:"session"`
	Address
}

// Lift takes back the forgetting of the sessions that wanted chooses, so that the
// next import sends them. With a manifest that is not writable it only lists them.
func (i *Importer) Lift(ctx context.Context, wanted func(Address, transcripts.Identity) bool) ([]Lifted, error) {
	forgotten, err := i.Manifest.ForgottenSessions(ctx)
	if err != nil {
		return nil, err
	}
	var lifted []Lifted
	for _, f := range forgotten {
		t := &target{Target: manifest.Target{ID: f.TargetID, Server: f.Server, Bank: f.Bank}}
		if !wanted(t.address(), f.Session) {
			continue
		}
		if err := i.unforget(ctx, t, f.Session); err != nil {
			return nil, err
		}
		lifted = append(lifted, Lifted{Agent: f.Session.Agent, Session: f.Session.ID, Address: t.address()})
	}
	return lifted, nil
}

func (i *Importer) unforget(ctx context.Context, t *target, session transcripts.Identity) error {
	if err := i.lock(ctx, t); err != nil || !i.writable() {
		return err
	}
	defer t.release()
	return i.Manifest.Unforget(ctx, t.ID, session)
}
