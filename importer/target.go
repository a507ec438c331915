package importer

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"hmem-import/importer/bank"
	"hmem-import/importer/hindsight"
	"hmem-import/importer/internal/cut"
	"hmem-import/importer/internal/turns"
	"hmem-import/internal/safefile"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/redact"
)

// target is one bank, with all that the manifest and the server say of it.
type target struct {
	manifest.Target
	// route is that of the first session routed here; zero for a bank known only
	// from the manifest.
	route bank.Route
	// client is made on first use.
	client *hindsight.Client
	// origin is a session or note of the bank, by which its key and redaction are found.
	origin transcripts.Identity

	documents  []*manifest.Document
	index      *cut.Index
	exclusions map[exclusionKey]manifest.Exclusion
	remote     *remoteState

	// markers are by id, and lifted holds the names of the sessions that were ever lifted.
	markers map[string]manifest.StoredMarker
	lifted  map[string]bool
	// inherited and borrowed are what was forgotten in other banks. Neither is recorded here.
	inherited []*cut.Forgetting
	borrowed  map[exclusionKey]bool
	// erased gives, by its stamp, each turn that the server has lost, and where it was.
	erased map[uint64]*manifest.Document
	// committed are the documents whose content this plan has set.
	committed map[*manifest.Document]bool

	// notesOnly says that it is open for notes, and not for conversations. Each
	// has its own lock, so that a promotion does not wait for a long import.
	notesOnly bool
	// inUse says that the plan concerns it.
	inUse bool
	// batch is what Apply must record besides the plan's documents.
	batch manifest.ImportBatch
	// reread says that a turn may have lost its owner, have two or be forgotten, so that no checkpoint holds.
	reread bool
	// unsettled says that those of this run do not hold either.
	unsettled bool
	// probed says that its revision has been compared.
	probed bool
	// unreachable is why the server could not be asked, in a plan that goes on without it.
	unreachable error
	unlock      func()
}

type exclusionKey struct {
	session transcripts.Identity
	cause   manifest.Cause
}

func (t *target) address() Address { return addressOf(t.Target) }

func addressOf(t manifest.Target) Address { return Address{Server: t.Server, Bank: t.Bank} }

// isRouted tells a bank that sessions go to today from one known only from the manifest.
func (t *target) isRouted() bool { return t.route.Server != "" }

func (t *target) release() {
	if t.unlock != nil {
		t.unlock()
		t.unlock = nil
	}
}

func (t *target) add(document *manifest.Document) {
	if t.index.Document(document.ID) == nil {
		t.documents = append(t.documents, document)
	}
	t.index.Add(document)
}

// remove takes a document off the record, and frees its turns.
func (t *target) remove(document *manifest.Document) {
	isIt := func(d *manifest.Document) bool { return d.ID == document.ID }
	t.documents, t.batch.Documents = slices.DeleteFunc(t.documents, isIt), slices.DeleteFunc(t.batch.Documents, isIt)
	t.batch.Removed, t.reread = append(t.batch.Removed, document.ID), true
	t.index.Remove(document)
}

// save has Apply record a document as it stands now: planning may go on to change
// it in ways that a cap then leaves unsaved.
func (t *target) save(document *manifest.Document) {
	t.batch.Documents = append(t.batch.Documents, new(*document))
}

// commit makes a draft, which has passed the redactor, its document's content.
func (t *target) commit(draft *cut.Draft, redactor *redact.Redactor) *manifest.Document {
	t.reread = t.reread || (draft.Frozen() && len(draft.Turns) < len(draft.Known.Turns))
	changes := draft.Scrubbed || draft.Known == nil || draft.FirstChange() < len(draft.Turns)
	record := t.index.Commit(draft)
	t.committed[record] = t.committed[record] || changes
	record.Rules, record.Messages, record.Bytes = redactor.Version(), countMessages(draft.Turns), 0
	if len(draft.Turns) > 0 {
		record.Bytes = turns.Size(draft.Turns)
	}
	return record
}

// mustScrub reports whether a document of the session holds a message that is now barred.
func (t *target) mustScrub(session transcripts.Identity, optedOut map[transcripts.Key]bool) bool {
	return slices.ContainsFunc(t.index.DocumentsOf(session), func(d *manifest.Document) bool { return t.index.MustScrub(d, optedOut) })
}

func (i *Importer) writable() bool { return i.Manifest.Mode() == manifest.ReadWrite }

// open locks the targets and reads their records.
func (i *Importer) open(ctx context.Context, targets []*target) error {
	// In one order everywhere, so that two runs cannot wait for each other.
	for _, t := range slices.SortedFunc(slices.Values(targets), func(a, b *target) int {
		return strings.Compare(a.lockName(), b.lockName())
	}) {
		if err := i.lock(ctx, t); err != nil {
			return err
		}
	}
	return i.readTargets(ctx, targets...)
}

// openIfFree is open without the wait. It fails with [safefile.ErrLocked].
func (i *Importer) openIfFree(ctx context.Context, t *target) error {
	if err := i.tryLock(t); err != nil {
		return err
	}
	return i.readTargets(ctx, t)
}

func (i *Importer) readTargets(ctx context.Context, targets ...*target) error {
	known, err := i.Manifest.Targets(ctx)
	if err != nil {
		return err
	}
	for _, t := range targets {
		if at := slices.IndexFunc(known, func(k manifest.Target) bool { return k.Server == t.Server && k.Bank == t.Bank }); at >= 0 {
			t.Target = known[at]
		}
		if err := i.readRecords(ctx, t); err != nil {
			return err
		}
	}
	return nil
}

func (t *target) lockName() string {
	sum := sha256.Sum256(fmt.Append(nil, t.address(), t.notesOnly))
	return fmt.Sprintf("bank-%x.lock", sum[:8])
}

func (i *Importer) lockPath(t *target) string {
	return filepath.Join(filepath.Dir(i.Manifest.Path()), "locks", t.lockName())
}

func (i *Importer) tryLock(t *target) (err error) {
	if i.writable() {
		t.unlock, err = safefile.TryLock(i.lockPath(t))
	}
	return err
}

func (i *Importer) lock(ctx context.Context, t *target) error {
	err := i.tryLock(t)
	if errors.Is(err, safefile.ErrLocked) {
		i.Warn(fmt.Sprintf("waiting for another hmem-import that is sending to %s", t.address()))
		t.unlock, err = safefile.Lock(ctx, i.lockPath(t))
	}
	return err
}

func (i *Importer) readRecords(ctx context.Context, t *target) error {
	t.index, t.exclusions = cut.NewIndex(), map[exclusionKey]manifest.Exclusion{}
	t.markers, t.borrowed = map[string]manifest.StoredMarker{}, map[exclusionKey]bool{}
	t.erased, t.committed = map[uint64]*manifest.Document{}, map[*manifest.Document]bool{}
	if t.ID == 0 {
		return nil
	}
	documents, err := i.Manifest.Documents(ctx, t.ID)
	if err != nil {
		return err
	}
	for n := range documents {
		if documents[n].IsNote() == t.notesOnly {
			t.add(&documents[n])
		}
	}
	exclusions, err := i.Manifest.Exclusions(ctx, t.ID)
	for _, exclusion := range exclusions {
		t.exclusions[exclusionKey{exclusion.Session, exclusion.Cause}] = exclusion
		t.index.Exclude(exclusion)
	}
	if err != nil || t.notesOnly {
		return err
	}
	return i.readMarkers(ctx, t)
}

// connect returns the target's bank. No request is made yet.
func (i *Importer) connect(t *target) (hindsight.Bank, error) {
	if t.unreachable != nil {
		return hindsight.Bank{}, t.unreachable
	}
	if t.client == nil {
		redactor, err := i.Redactor(t.origin.Dir)
		if err != nil {
			return hindsight.Bank{}, err
		}
		key := t.route.Key
		if !t.isRouted() {
			if key, err = i.Key(t.Server, t.origin.Agent, t.origin.Dir); err != nil {
				return hindsight.Bank{}, err
			}
		}
		t.client = hindsight.NewClient(t.Server, key.Reveal(), redactor)
	}
	return t.client.Bank(t.Bank), nil
}

// originOf says whose settings give the key for a document's server.
func originOf(document *manifest.Document) transcripts.Identity {
	origin := document.Session
	if origin.Dir == "" {
		origin.Dir = document.Project
	}
	return origin
}

// addRecordedTargets adds to the plan, unopened, the targets that have a matching document.
func (p *planner) addRecordedTargets(ctx context.Context, matches func(manifest.Target, *manifest.Document) bool) error {
	known, err := p.Manifest.Targets(ctx)
	if err != nil {
		return err
	}
	for _, record := range known {
		documents, err := p.Manifest.Documents(ctx, record.ID)
		if err != nil {
			return err
		}
		isRouted := slices.ContainsFunc(p.plan.targets, func(t *target) bool { return t.address() == addressOf(record) })
		listed := map[bool]bool{false: isRouted} // by whether it is for notes
		for n := range documents {
			if d := &documents[n]; !listed[d.IsNote()] && matches(record, d) {
				listed[d.IsNote()] = true
				p.plan.targets = append(p.plan.targets, &target{Target: record, notesOnly: d.IsNote(), origin: originOf(d), inUse: true})
			}
		}
	}
	return nil
}

// addTargets adds to the plan, unopened, the targets with the ids, for their conversations.
func (p *planner) addTargets(ctx context.Context, ids []int64) error {
	known, err := p.Manifest.Targets(ctx)
	for _, record := range known {
		if !slices.Contains(ids, record.ID) || slices.ContainsFunc(p.plan.targets, func(t *target) bool { return t.address() == addressOf(record) && !t.notesOnly }) {
			continue
		}
		origin, err := p.Manifest.OriginOf(ctx, record)
		if err != nil {
			return err
		}
		p.plan.targets = append(p.plan.targets, &target{Target: record, origin: origin, inUse: true})
	}
	return err
}
