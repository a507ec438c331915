// Package delivery sends documents from the manifest's outbox to a bank.
//
// A document goes alone in its request, under an unused operation id that is
// recorded first. It has one operation at a time, so an old version cannot land
// last, and it counts as stored only when that operation has completed.
package delivery

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"hmem-import/importer/hindsight"
	"hmem-import/manifest"
)

// maxFailuresInARow stops a run against a server whose model has stopped working.
const maxFailuresInARow = 10

// Sender delivers to one bank. The caller holds that target's lock.
type Sender struct {
	Manifest *manifest.Manifest
	Bank     hindsight.Bank
	Requests *StoredRequests
	// Listed is what the bank held when the documents were planned, or nil if that is not known.
	Listed map[string]hindsight.Document
	// InFlight bounds both the unfinished operations and the concurrent requests.
	InFlight int
	// Wait is how long one document may take before it is left pending.
	Wait time.Duration
	// ReplaceStuck gives up on operations that were already older than Wait, and sends again.
	ReplaceStuck bool
	// Done, if set, is told of each document that has had its turn, one at a time.
	Done func(*manifest.Document)
}

// Deliver takes each document as far as it can, recording the outcome in it and
// in the manifest. An error means that the run could not go on.
func (s Sender) Deliver(ctx context.Context, documents []*manifest.Document) error {
	// Operations left open by an earlier run count against the bound, so they go first.
	queue := queue{done: s.Done, waiting: slices.Concat(
		slices.DeleteFunc(slices.Clone(documents), func(d *manifest.Document) bool { return !d.OperationOpen }),
		slices.DeleteFunc(slices.Clone(documents), func(d *manifest.Document) bool { return d.OperationOpen }),
	)}
	workers, ctx := errgroup.WithContext(ctx)
	for range min(s.InFlight, len(documents)) {
		workers.Go(func() error { return s.work(ctx, &queue) })
	}
	if err := workers.Wait(); err != nil {
		return err
	}
	if queue.failures >= maxFailuresInARow && len(queue.waiting) > 0 {
		// What was not tried stays pending.
		return fmt.Errorf("stopped after %d failures in a row: check the server's log and its model's quota", maxFailuresInARow)
	}
	return nil
}

func (s Sender) work(ctx context.Context, queue *queue) error {
	for document := queue.next(); document != nil; document = queue.next() {
		u := upload{Sender: s, document: document, polls: &queue.polls}
		if err := u.run(ctx); err != nil {
			return err
		}
		queue.finish(document, u.refused)
		if document.State == manifest.DocumentPending {
			// Its operation is unfinished, and still takes this worker's place in the bound.
			return nil
		}
	}
	return nil
}

// queue hands documents to the workers.
type queue struct {
	mutex    sync.Mutex
	waiting  []*manifest.Document
	failures int
	done     func(*manifest.Document)
	polls    pollTimer
}

func (q *queue) next() *manifest.Document {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if len(q.waiting) == 0 || q.failures >= maxFailuresInARow {
		return nil
	}
	document := q.waiting[0]
	q.waiting = q.waiting[1:]
	return document
}

func (q *queue) finish(document *manifest.Document, refused bool) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	switch {
	case document.State != manifest.DocumentFailed:
		q.failures = 0
	// A document that is refused, or that failed before, says nothing of the next.
	case !refused && document.Failures == 1:
		q.failures++
	}
	if q.done != nil {
		q.done(document)
	}
}

// manifestError marks a failure to record, after which nothing may be sent.
type manifestError struct{ error }

func (e manifestError) Unwrap() error { return e.error }

func endsRun(err error) bool {
	_, unrecorded := errors.AsType[manifestError](err)
	return unrecorded || errors.Is(err, hindsight.ErrUnusable)
}
