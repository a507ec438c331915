package importer

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"hmem-import/importer/bank"
	"hmem-import/importer/hindsight"
	"hmem-import/importer/internal/cut"
	"hmem-import/importer/internal/turns"
	"hmem-import/manifest"
	"hmem-import/transcripts"
)

// remoteState is what the server says of a bank.
type remoteState struct {
	exists    bool
	config    hindsight.Config
	documents map[string]hindsight.Document
	copies    bank.CopyIndex
	// unusable is why nothing may be imported into the bank.
	unusable error
}

// fetchRemoteState asks what the bank holds, and takes over the documents of ours that
// the manifest does not know: after a lost manifest, or from another machine.
func (i *Importer) fetchRemoteState(ctx context.Context, t *target) error {
	remote, err := i.connect(t)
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
			i.Warn(warning)
		}
	}
	if s.exists {
		if s.config, err = remote.Config(ctx); err != nil {
			return err
		}
		if s.documents, err = remote.Documents(ctx); err != nil {
			return err
		}
	} else if err := hindsight.CheckNewBank(t.Bank); err != nil {
		s.unusable = err
	} else if t.route.Plugin != "" {
		i.Warn(fmt.Sprintf("%s does not exist yet, although %s is installed: check that the plugin has run in this project, from this path", t.address(), t.route.Plugin))
	}
	s.copies = bank.IndexCopies(maps.Keys(s.documents))
	t.remote = s
	return i.adopt(ctx, t, remote)
}

func (i *Importer) adopt(ctx context.Context, t *target, remote hindsight.Bank) error {
	var unknown []hindsight.Document
	for _, id := range slices.Sorted(maps.Keys(t.remote.documents)) {
		listed, known := t.remote.documents[id], t.index.Document(id)
		if !strings.HasPrefix(id, cut.IDPrefix) || strings.HasPrefix(id, notePrefix) || strings.Count(id, ":") != 3 {
			continue
		}
		if known == nil || isReplaced(known, listed) {
			unknown = append(unknown, listed)
		}
	}
	adopted := make([]*manifest.Document, len(unknown))
	var partial atomic.Int64
	fetches, fetchCtx := errgroup.WithContext(ctx)
	fetches.SetLimit(i.InFlight)
	for n, listed := range unknown {
		fetches.Go(func() (err error) {
			adopted[n], err = i.recordOf(fetchCtx, t, remote, listed)
			if err == nil && seemsPartial(fetchCtx, remote, adopted[n]) {
				partial.Add(1)
			}
			return err
		})
	}
	if err := fetches.Wait(); err != nil {
		return err
	}
	// They are not sent again unasked, since another machine may still be waiting for them.
	if n := partial.Load(); n > 0 {
		i.Warn(fmt.Sprintf("%d of the documents found in %s seem to be only partly extracted: `hmem-import verify --fix` sends them again", n, t.address()))
	}
	for _, document := range adopted {
		if known := t.index.Document(document.ID); known != nil {
			if known.Unfinished() && !continues(document, known) {
				continue
			}
			document.Session, document.Project = known.Session, known.Project
			*known = *document
			document, t.reread = known, true
		}
		t.add(document)
		t.save(document)
	}
	return nil
}

func seemsPartial(ctx context.Context, remote hindsight.Bank, record *manifest.Document) bool {
	if record.Chunks < 2 || record.State == manifest.DocumentEmpty {
		return false
	}
	chunks, err := remote.ChunkCount(ctx, record.ID)
	return err == nil && chunks < record.Chunks
}

// isReplaced reports whether the server's copy is none that this manifest sent.
func isReplaced(known *manifest.Document, listed hindsight.Document) bool {
	return !known.Forgotten && !known.DeleteFirst && listed.Hash != "" && listed.Hash != known.ServerHash &&
		(!known.Unfinished() || listed.Hash != known.ContentHash)
}

// continues reports whether a document has all the turns of another, and more.
func continues(longer, shorter *manifest.Document) bool {
	return len(longer.Turns) > len(shorter.Turns) && !slices.ContainsFunc(shorter.Turns, func(turn manifest.Turn) bool {
		return !slices.ContainsFunc(longer.Turns, func(other manifest.Turn) bool { return other.Stamp == turn.Stamp || other.Digest == turn.Digest })
	})
}

// lacks reports whether the server has lost a document that it had stored.
func (s *remoteState) lacks(document *manifest.Document) bool {
	_, found := s.documents[document.ID]
	return !found && document.State == manifest.DocumentStored
}

// recordOf rebuilds a document's record from the server's copy.
func (i *Importer) recordOf(ctx context.Context, t *target, remote hindsight.Bank, listed hindsight.Document) (*manifest.Document, error) {
	fetched, _, err := remote.Document(ctx, listed.ID)
	if err != nil {
		return nil, err
	}
	redactor, err := i.Redactor(t.origin.Dir)
	if err != nil {
		return nil, err
	}
	parts := strings.Split(listed.ID, ":")
	record := &manifest.Document{
		ID: listed.ID, Session: transcripts.Identity{Agent: transcripts.Agent(parts[1]), ID: parts[2]},
		Tags: listed.Tags, ContentHash: listed.Hash, Bytes: len(fetched.Text),
		Delivery: manifest.Delivery{State: manifest.DocumentStored, Facts: listed.Facts, ServerHash: listed.Hash, ChangedAt: time.Now()},
	}
	if session, ok := listed.Metadata[sessionField].(string); ok {
		record.Session.ID = session
	}
	if listed.Facts == 0 {
		record.State = manifest.DocumentEmpty
	}
	// Where the server keeps no text, the document is recognised by its id alone.
	given, list, _ := turns.Parse(fetched.Text, redactor, nil)
	record.Turns, record.Messages = given, countMessages(list)
	_, record.Chunks = t.pricing("").forTurns(list, 0)
	return record, nil
}

func countMessages(list []turns.Turn) int {
	return count(list, func(turn turns.Turn) bool { return turn.Message })
}
