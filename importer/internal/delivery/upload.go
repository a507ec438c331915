package delivery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"hmem-import/importer/hindsight"
	"hmem-import/manifest"
)

const busyPause = time.Second

// upload sends one document, and waits for the server to store it.
type upload struct {
	Sender
	document *manifest.Document
	polls    *pollTimer
	// refused says that the server will never take the document as it is.
	refused bool
}

// run delivers the document and records the outcome. It returns an error only
// when the whole run must end.
func (u *upload) run(ctx context.Context) error {
	limited, cancel := context.WithTimeout(ctx, u.Wait)
	defer cancel()
	err := u.deliver(limited)
	d := u.document
	switch {
	case err == nil:
		d.Failures, d.Error = 0, ""
	case ctx.Err() != nil:
		return ctx.Err()
	case limited.Err() != nil:
		d.State, d.Error = manifest.DocumentPending, fmt.Sprintf("the server had not finished after %s", u.Wait)
	case endsRun(err):
		return err
	default:
		d.State, d.Error = manifest.DocumentFailed, err.Error()
		d.Failures++
		u.refused = errors.Is(err, hindsight.ErrRefused) || errors.Is(err, errChangedMeanwhile)
	}
	return u.save(ctx)
}

func (u *upload) deliver(ctx context.Context) error {
	d := u.document
	if done, err := u.lookBeforeDeleting(ctx); done || err != nil {
		return err
	}
	if d.OperationOpen {
		if done, err := u.resume(ctx); done || err != nil {
			return err
		}
	}
	deleted := d.DeleteFirst
	if d.DeleteFirst {
		if err := retryWhileBusy(ctx, func() error { return u.Bank.DeleteDocument(ctx, d.ID) }); err != nil {
			return err
		}
		if err := u.Requests.Delete(ctx, d.ID); err != nil {
			return err
		}
		d.DeleteFirst, d.Facts, d.ServerHash = false, 0, ""
	}
	if d.ContentHash == "" {
		d.State = manifest.DocumentDeleted
		return nil
	}
	if done, err := u.start(ctx, deleted); done || err != nil {
		return err
	}
	operation, err := u.await(ctx)
	if err != nil {
		return err
	}
	if operation.Status == hindsight.Unknown {
		// Accepted and then forgotten: worth one more try, under an id that cannot have been spent.
		if err := u.send(ctx, uuid.NewString()); err != nil {
			return err
		}
		if operation, err = u.await(ctx); err != nil {
			return err
		}
	}
	return u.recordOutcome(ctx, operation)
}

// resume sees an earlier run's operation to its end. done says that it stored
// the present content.
func (u *upload) resume(ctx context.Context) (done bool, err error) {
	d := u.document
	if u.ReplaceStuck && d.OperationCurrent && time.Since(d.ChangedAt) > u.Wait {
		// Should it finish after all, it carries the same content as its successor.
		if operation, err := u.Bank.Operation(ctx, d.OperationID); err == nil && !operation.Ended() && u.Bank.CancelOperation(ctx, d.OperationID) == nil {
			d.OperationOpen = false
			return false, nil
		}
	}
	operation, err := u.await(ctx)
	if err != nil {
		return false, err
	}
	if operation.Status == hindsight.Unknown && d.OperationCurrent {
		// The request may still be on its way, so it is repeated under the same id.
		return false, nil
	}
	if d.OperationCurrent && succeeded(operation) {
		return true, u.recordOutcome(ctx, operation)
	}
	d.OperationOpen = false
	return false, nil
}

// start sees to it that an operation carries the document, unless done says that none is needed.
func (u *upload) start(ctx context.Context, deleted bool) (done bool, err error) {
	d := u.document
	if d.OperationOpen {
		return false, u.send(ctx, d.OperationID)
	}
	if deleted || d.IsNote() {
		id, err := u.nextAttempt(ctx, deleted)
		if err != nil {
			return false, err
		}
		return false, u.send(ctx, id)
	}
	id, underWay, done, err := u.lookBeforeSending(ctx)
	if done || err != nil {
		return done, err
	}
	if underWay {
		return false, u.recordIntent(ctx, id)
	}
	return false, u.send(ctx, id)
}

func (u *upload) recordIntent(ctx context.Context, operationID string) error {
	d := u.document
	d.State, d.OperationID, d.OperationOpen, d.OperationCurrent, d.ChangedAt = manifest.DocumentPending, operationID, true, true, time.Now()
	return u.save(ctx)
}

// send records the intent, then makes the request.
func (u *upload) send(ctx context.Context, operationID string) error {
	d := u.document
	request, err := u.Manifest.Request(ctx, d)
	if err != nil {
		return manifestError{err}
	}
	if request == nil {
		return errors.New("its content is no longer at hand: run `hmem-import verify --fix` in its project")
	}
	var envelope hindsight.Envelope
	if err := json.Unmarshal([]byte(request.Envelope), &envelope); err != nil {
		return fmt.Errorf("read its queued request: %w", err)
	}
	if err := u.recordIntent(ctx, operationID); err != nil {
		return err
	}
	var accepted string
	err = retryWhileBusy(ctx, func() (err error) {
		accepted, err = u.Bank.Retain(ctx, d.OperationID, d.ID, request.Content, envelope)
		return err
	})
	if errors.Is(err, hindsight.ErrRefused) {
		d.OperationOpen = false
	}
	if err != nil || accepted == d.OperationID {
		return err
	}
	d.OperationID = accepted
	return u.save(ctx)
}

func (u *upload) await(ctx context.Context) (hindsight.Operation, error) {
	u.polls.awaited.Add(1)
	defer u.polls.awaited.Add(-1)
	started := time.Now()
	for delay := u.polls.beforeFirstPoll(); ; delay = u.polls.betweenPolls(time.Since(started)) {
		var operation hindsight.Operation
		if err := sleep(ctx, delay); err != nil {
			return operation, err
		}
		err := retryWhileBusy(ctx, func() (err error) {
			operation, err = u.Bank.Operation(ctx, u.document.OperationID)
			return err
		})
		if err != nil {
			return operation, err
		}
		if operation.Ended() {
			u.polls.record(time.Since(started))
			return operation, nil
		}
	}
}

func succeeded(operation hindsight.Operation) bool {
	return operation.Status == hindsight.Completed && operation.Result.ExtractionErrors == 0
}

// recordOutcome takes the outcome from an operation that has ended.
func (u *upload) recordOutcome(ctx context.Context, operation hindsight.Operation) error {
	d := u.document
	if !succeeded(operation) {
		d.OperationOpen = false
		if operation.Status == hindsight.Completed {
			return fmt.Errorf("the server's model failed on %d of its chunks", operation.Result.ExtractionErrors)
		}
		return fmt.Errorf("the server's operation ended as %s: %s", operation.Status, cmp.Or(operation.Error, "it gave no reason"))
	}
	// The operation counts only new facts, so the document itself says whether it is empty.
	stored, found, err := u.fetchStored(ctx)
	if err != nil {
		return err
	}
	d.OperationOpen, d.ChangedAt = false, time.Now()
	d.State, d.Facts, d.ServerHash = manifest.DocumentStored, stored.Facts, cmp.Or(stored.Hash, d.ContentHash)
	if !found {
		d.Facts = operation.Result.NewFacts
	}
	if d.Facts == 0 {
		d.State = manifest.DocumentEmpty
	}
	return nil
}

// fetchStored returns the server's copy of the document.
func (u *upload) fetchStored(ctx context.Context) (stored hindsight.Document, found bool, err error) {
	err = retryWhileBusy(ctx, func() (err error) {
		stored, found, err = u.Bank.Document(ctx, u.document.ID)
		return err
	})
	return stored, found, err
}

// save outlives an interrupt: what has happened must be recorded.
func (u *upload) save(ctx context.Context) error {
	if err := u.Manifest.SaveDelivery(context.WithoutCancel(ctx), u.document); err != nil {
		return manifestError{err}
	}
	return nil
}

// retryWhileBusy repeats call while it returns [hindsight.ErrBusy], until ctx ends.
func retryWhileBusy(ctx context.Context, call func() error) error {
	for {
		if err := call(); !errors.Is(err, hindsight.ErrBusy) {
			return err
		}
		if err := sleep(ctx, busyPause); err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, span time.Duration) error {
	select {
	case <-time.After(span):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

const (
	quickestPoll = 40 * time.Millisecond
	slowestPoll  = 3 * time.Second
)

// pollTimer times one run's polls. Each takes some of the server's time, and each late one leaves it idle.
type pollTimer struct {
	// awaited counts the operations that are being polled.
	awaited atomic.Int64
	// usual is a running mean of how long they take.
	usual atomic.Int64
}

// beforeFirstPoll is less than the usual time, so that the mean can fall again.
func (p *pollTimer) beforeFirstPoll() time.Duration {
	return min(time.Duration(p.usual.Load())*2/3, slowestPoll)
}

// betweenPolls grows with the time so far, and with the others that keep the server busy meanwhile.
func (p *pollTimer) betweenPolls(elapsed time.Duration) time.Duration {
	return min(quickestPoll*time.Duration(p.awaited.Load())+elapsed/10, slowestPoll)
}

func (p *pollTimer) record(took time.Duration) {
	p.usual.Store((p.usual.Load() + int64(took)) / 2) // An update that loses a race does no harm.
}
