package importer

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"hmem-import/importer/bank"
	"hmem-import/importer/hindsight"
	"hmem-import/importer/internal/turns"
	"hmem-import/manifest"
)

// remoteState is what the server says of a bank.
type remoteState struct {
	exists    bool
	config    hindsight.Config
	documents map[string]hindsight.Document
	// markers holds their ids.
	markers map[string]bool
	copies  bank.CopyIndex
	// unusable is why nothing may be imported into the bank.
	unusable error
}

// fetchRemoteState asks what the bank holds, and brings the records into line with it.
func (p *planner) fetchRemoteState(ctx context.Context, t *target) error {
	remote, err := p.connect(t)
	if err != nil {
		return err
	}
	s := &remoteState{}
	if s.exists, err = remote.Exists(ctx); err != nil {
		return err
	}
	// A server that hides its version may still work.
	if version, err := t.client.Version(ctx); err == nil {
		s.unusable = version.Check()
		for _, warning := range version.Warnings() {
			p.Warn(warning)
		}
	}
	if s.exists {
		if s.config, err = remote.Config(ctx); err != nil {
			return err
		}
	} else if err := hindsight.CheckNewBank(t.Bank); err != nil {
		s.unusable = err
	} else if t.route.Plugin != "" {
		p.Warn(fmt.Sprintf("%s does not exist yet, although %s is installed: check that the plugin has run in this project, from this path", t.address(), t.route.Plugin))
	}
	return p.fetchContents(ctx, t, remote, s)
}

// fetchContents reads in an order that holds against another machine's writes. The revision
// comes first, so that a later write changes it. The markers come last, since a forget
// publishes before it deletes, and a lift before anything is sent again.
func (p *planner) fetchContents(ctx context.Context, t *target, remote hindsight.Bank, s *remoteState) (err error) {
	var revision string
	if s.markers = map[string]bool{}; s.exists {
		if revision, err = remote.Revision(ctx, notePrefix); err != nil {
			return err
		}
		if s.documents, err = remote.Documents(ctx); err != nil {
			return err
		}
	}
	s.copies = bank.IndexCopies(maps.Keys(s.documents))
	if t.remote = s; s.exists {
		if err := p.fetchMarkers(ctx, t, remote); err != nil {
			t.remote = nil
			return err
		}
	}
	t.applyMarkers()
	if err := p.adopt(ctx, t, remote); err != nil {
		return err
	}
	// An open operation may have stored a document that has gone since, which shows only once it has ended.
	if revision != t.Revision && !slices.ContainsFunc(t.documents, func(d *manifest.Document) bool { return d.OperationOpen && !d.IsNote() }) {
		t.batch.Revision = revision
	}
	return nil
}

// hasChanged reports whether anyone has written to the bank since the manifest took it in.
func (p *planner) hasChanged(ctx context.Context, t *target) (bool, error) {
	if t.probed || len(t.documents)+len(t.markers) == 0 {
		return false, nil
	}
	t.probed = true
	remote, err := p.connect(t)
	if err != nil {
		return false, err
	}
	limited, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	revision, err := remote.Revision(limited, notePrefix)
	if err != nil && ctx.Err() == nil {
		// With nothing to send, a server that is down fails no run.
		p.Warn(fmt.Sprintf("nothing is new here, but %s was not checked for what other machines have changed: %v", t.address(), err))
		return false, nil
	}
	return revision != t.Revision, err
}

// lookAgain takes in the bank as a delivery has left it, so that the next run need only
// compare revisions. If another machine has come between, it leaves all to that run.
func (i *Importer) lookAgain(ctx context.Context, delivered *target, remote hindsight.Bank) error {
	t := &target{Target: delivered.Target, route: delivered.route, origin: delivered.origin, client: delivered.client}
	if err := i.readRecords(ctx, t); err != nil {
		return err
	}
	p := &planner{Importer: i}
	if p.fetchContents(ctx, t, remote, &remoteState{exists: true, config: delivered.remote.config}) != nil {
		return ctx.Err() // what was sent is stored, and the next run looks for itself
	}
	if t.reread {
		i.Warn(fmt.Sprintf("another machine changed the same sessions in %s meanwhile: import again, and whatever is missing, doubled or forgotten is set right", t.address()))
		return nil
	}
	return i.record(ctx, t, nil)
}

func (s *remoteState) has(id string) bool {
	_, found := s.documents[id]
	return found
}

// lacks reports whether the server has lost a document that it had taken.
func (s *remoteState) lacks(document *manifest.Document) bool {
	return !s.has(document.ID) && slices.Contains([]manifest.DocumentState{manifest.DocumentStored, manifest.DocumentEmpty}, document.State)
}

func countMessages(list []turns.Turn) int {
	return count(list, func(turn turns.Turn) bool { return turn.Message })
}
