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

	"hmem-import/importer/hindsight"
	"hmem-import/importer/internal/cut"
	"hmem-import/importer/internal/delivery"
	"hmem-import/importer/internal/turns"
	"hmem-import/manifest"
	"hmem-import/transcripts"
)

// adopt makes the records say what the server holds: after a lost manifest, or after
// another machine has written. Reading the sessions again then repairs what a race left.
func (p *planner) adopt(ctx context.Context, t *target, remote hindsight.Bank) error {
	var differing []hindsight.Document
	for _, id := range slices.Sorted(maps.Keys(t.remote.documents)) {
		listed, known := t.remote.documents[id], t.index.Document(id)
		switch {
		case !strings.HasPrefix(id, cut.IDPrefix) || strings.HasPrefix(id, notePrefix) || strings.Count(id, ":") != 3:
		case known != nil && known.Forgotten && !known.Unfinished():
			// An import that raced with the forget has brought it back, perhaps with later turns.
			markPending(known, true)
			t.save(known)
			t.reread = true
		case known == nil || mayBeReplaced(known, listed):
			differing = append(differing, listed)
		}
	}
	found, err := p.fetchRecords(ctx, t, remote, differing)
	if err != nil {
		return err
	}
	var adopted []*manifest.Document
	for _, document := range found {
		if document == nil {
			continue
		}
		if known := t.index.Document(document.ID); known != nil {
			if !p.replace(t, known, document) {
				continue
			}
			document = known
		}
		t.add(document)
		t.save(document)
		adopted = append(adopted, document)
	}
	t.reread = t.reread || t.overlaps(adopted)
	t.removeSuperseded(adopted)
	t.index.DropForgotten(t.documents)
	return nil
}

// mayBeReplaced reports whether the server's copy is none that this manifest sent.
func mayBeReplaced(known *manifest.Document, listed hindsight.Document) bool {
	return !known.Forgotten && !known.DeleteFirst && listed.Hash != "" && listed.Hash != known.ContentHash &&
		(!known.Unfinished() || listed.Hash != known.ServerHash)
}

// fetchRecords rebuilds records from the server's copies. It gives nil for a copy that
// has gone meanwhile, or is ours as the bank's own redaction left it.
func (p *planner) fetchRecords(ctx context.Context, t *target, remote hindsight.Bank, listed []hindsight.Document) ([]*manifest.Document, error) {
	if len(listed) == 0 {
		return nil, nil
	}
	redactor, err := p.Redactor(t.origin.Dir)
	if err != nil {
		return nil, err
	}
	records := make([]*manifest.Document, len(listed))
	var partial atomic.Int64
	fetches, ctx := errgroup.WithContext(ctx)
	fetches.SetLimit(p.InFlight)
	for n := range listed {
		fetches.Go(func() error {
			fetched, found, err := remote.Document(ctx, listed[n].ID)
			if !found {
				return err
			}
			// Where the server keeps no text, the document is recognised by its id alone.
			given, list, _ := turns.Parse(fetched.Text, redactor, nil)
			if known := t.index.Document(fetched.ID); known != nil && isRedactedByBank(known, fetched, given) {
				return nil
			}
			record := recordOf(fetched)
			record.Turns, record.Messages = given, countMessages(list)
			_, record.Chunks = t.pricing("").forTurns(list, 0)
			records[n] = record
			last, _, err := delivery.LastAttempt(ctx, remote, record.ID, record.ServerHash)
			if delivery.StoredPart(last) {
				record.Error = partlyExtracted
			} else if last.Status == hindsight.Unknown && seemsPartial(ctx, remote, record) {
				partial.Add(1)
			}
			return err
		})
	}
	if err := fetches.Wait(); err != nil {
		return nil, err
	}
	// They are not sent again unasked, since another machine may still be waiting for them.
	if n := partial.Load(); n > 0 {
		p.Warn(fmt.Sprintf("%d of the documents found in %s seem to be only partly extracted: `hmem-import verify --fix` sends them again", n, t.address()))
	}
	return records, nil
}

func recordOf(fetched hindsight.Document) *manifest.Document {
	parts := strings.Split(fetched.ID, ":")
	record := &manifest.Document{
		ID: fetched.ID, Session: transcripts.Identity{Agent: transcripts.Agent(parts[1]), ID: parts[2]},
		Tags: fetched.Tags, ContentHash: fetched.Hash, Bytes: len(fetched.Text),
		Delivery: manifest.Delivery{State: manifest.DocumentStored, Facts: fetched.Facts, ServerHash: fetched.Hash, ChangedAt: time.Now()},
	}
	if session, ok := fetched.Metadata[sessionField].(string); ok {
		record.Session.ID = session
	}
	if fetched.Facts == 0 {
		record.State = manifest.DocumentEmpty
	}
	return record
}

// isRedactedByBank tells why the copy that followed our own request differs from it:
// the bank has masked more, or another machine's request landed after ours.
func isRedactedByBank(known *manifest.Document, fetched hindsight.Document, given []manifest.Turn) bool {
	masks := 0
	for _, turn := range known.Turns {
		masks += int(turn.Masks)
	}
	return fetched.Hash == known.ServerHash && strings.Count(fetched.Text, "[REDACTED") > masks &&
		slices.EqualFunc(known.Turns, given, func(ours, theirs manifest.Turn) bool { return !theirs.HasTime() || ours.Stamp == theirs.Stamp })
}

// replace puts the server's copy in the place of the record, unless what waits to be sent should prevail.
func (p *planner) replace(t *target, known, found *manifest.Document) bool {
	lost := lacking(found, known)
	if known.Unfinished() {
		// Only its session can give again what the server's copy lacks.
		if _, atHand := p.sessionOf(known); len(lacking(known, found)) == 0 || (len(lost) > 0 && !atHand) {
			known.ServerHash = found.ServerHash
			t.save(known)
			return false
		}
	} else if len(found.Turns) > 0 {
		t.noteErased(known, lost)
	}
	ours := map[uint64][]manifest.Turn{}
	for _, turn := range known.Turns {
		ours[turn.Digest] = append(ours[turn.Digest], turn)
	}
	for i, turn := range found.Turns {
		if same := ours[turn.Digest]; len(same) > 0 {
			found.Turns[i], ours[turn.Digest] = same[0], same[1:]
		}
	}
	found.Session, found.Project = known.Session, known.Project
	*known = *found
	t.index.Reset(known)
	t.reread = true
	return true
}

// lacking returns the turns of other that the document does not have in any wording.
func lacking(document, other *manifest.Document) []manifest.Turn {
	left := slices.Clone(document.Turns)
	isCoarse := manifest.HaveCoarseTimes(left)
	return slices.DeleteFunc(slices.Clone(other.Turns), func(turn manifest.Turn) bool {
		at := slices.IndexFunc(left, func(own manifest.Turn) bool {
			return own.Digest == turn.Digest || (own.HasTime() && own.Stamp == turn.Stamp && (!isCoarse || own.Masks > 0 || turn.Masks > 0))
		})
		if at >= 0 {
			left = slices.Delete(left, at, at+1)
		}
		return at >= 0
	})
}

func (t *target) noteErased(record *manifest.Document, lost []manifest.Turn) {
	for _, turn := range lost {
		t.erased[turn.Stamp] = record
	}
}

// overlaps reports whether one of the documents may share a turn with any other.
func (t *target) overlaps(adopted []*manifest.Document) bool {
	if len(adopted) == 0 {
		return false
	}
	holders, sessions, timeless := map[uint64]*manifest.Document{}, map[string]bool{}, false
	for _, document := range adopted {
		sessions[document.Session.ID] = true
		for _, turn := range document.Turns {
			holders[turn.Stamp], timeless = document, timeless || !turn.HasTime()
		}
	}
	// Without times, or where copies get new ones, only the sessions can tell.
	return timeless || slices.ContainsFunc(t.documents, func(other *manifest.Document) bool {
		return (other.Session.Dir != "" && sessions[other.Session.ID]) ||
			slices.ContainsFunc(other.Turns, func(turn manifest.Turn) bool { return holders[turn.Stamp] != nil && holders[turn.Stamp] != other })
	})
}

// removeSuperseded takes off the record the documents that another machine has deleted
// as doubles, or forgotten and lifted, so that what nobody holds is sent again. One that
// has gone for no such reason stays on record: the user may have deleted it on purpose.
func (t *target) removeSuperseded(adopted []*manifest.Document) {
	missing := slices.DeleteFunc(slices.Clone(t.documents), func(d *manifest.Document) bool { return !t.remote.lacks(d) || d.Forgotten })
	if len(missing) == 0 {
		return
	}
	present, written := map[[2]uint64]bool{}, map[string]bool{}
	for _, document := range t.documents {
		if t.remote.has(document.ID) {
			for _, turn := range document.Turns {
				present[[2]uint64{turn.Stamp, turn.Digest}] = true
			}
		}
	}
	for _, document := range adopted {
		written[document.Session.ID] = true
	}
	freed := t.freedTurns()
	for _, record := range missing {
		superseded := t.wasLifted(record.Session) || written[record.Session.ID] ||
			slices.ContainsFunc(record.Turns, func(turn manifest.Turn) bool { return freed[turn.Stamp] || present[[2]uint64{turn.Stamp, turn.Digest}] })
		if superseded && t.forgettingOf(record) == nil {
			t.noteErased(record, record.Turns)
			t.remove(record)
		}
	}
}

// freedTurns returns the stamps that markers name and do not bar: those of lifted sessions, and what a
// forgotten fork had copied. Its document may have kept those in place of one that was deleted as a double.
func (t *target) freedTurns() map[uint64]bool {
	started := map[string]int64{}
	for _, s := range t.markers {
		started[s.Session] = max(started[s.Session], s.Started)
	}
	stamps := map[uint64]bool{}
	for _, s := range t.markers {
		for _, stamp := range s.Turns {
			if t.lifted[s.Session] || s.Kind == manifest.MarksSession && int64(stamp)>>16 < started[s.Session] {
				stamps[stamp] = true
			}
		}
	}
	return stamps
}
