package delivery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"hmem-import/importer/hindsight"
	"hmem-import/manifest"
)

const busyPause = time.Second

// trip is one document's way to the server in one run.
type trip struct {
	Courier
	document *manifest.Document
	pace     *pace
	// refused says that the server will never take the document as it is.
	refused bool
}

// run delivers the document and records the outcome. It returns an error only
// when the whole run must end.
func (t *trip) run(ctx context.Context) error {
	limited, cancel := context.WithTimeout(ctx, t.Wait)
	defer cancel()
	err := t.deliver(limited)
	d := t.document
	switch {
	case err == nil:
		d.Failures, d.Error = 0, ""
	case ctx.Err() != nil:
		return ctx.Err()
	case limited.Err() != nil:
		d.State, d.Error = manifest.DocumentPending, fmt.Sprintf("the server had not finished after %s", t.Wait)
	case endsRun(err):
		return err
	default:
		d.State, d.Error = manifest.DocumentFailed, err.Error()
		d.Failures++
		t.refused = errors.Is(err, hindsight.ErrRefused)
	}
	return t.save(ctx)
}

func (t *trip) deliver(ctx context.Context) error {
	d := t.document
	if d.OperationOpen {
		if done, err := t.resume(ctx); done || err != nil {
			return err
		}
	}
	if d.DeleteFirst {
		if err := patiently(ctx, func() error { return t.Bank.DeleteDocument(ctx, d.ID) }); err != nil {
			return err
		}
		d.DeleteFirst, d.Facts, d.ServerHash = false, 0, ""
	}
	if d.ContentHash == "" {
		d.State = manifest.DocumentDeleted
		return nil
	}
	if err := t.send(ctx); err != nil {
		return err
	}
	operation, err := t.await(ctx)
	if err != nil {
		return err
	}
	if operation.Status == hindsight.Unknown {
		// Accepted and then forgotten: worth one more try.
		if err := t.send(ctx); err != nil {
			return err
		}
		if operation, err = t.await(ctx); err != nil {
			return err
		}
	}
	return t.conclude(ctx, operation)
}

// resume sees an earlier run's operation to its end. done says that it stored
// the present content.
func (t *trip) resume(ctx context.Context) (done bool, err error) {
	d := t.document
	if t.ReplaceStuck && d.OperationCurrent && time.Since(d.ChangedAt) > t.Wait {
		// Should it finish after all, it carries the same content as its successor.
		if operation, err := t.Bank.Operation(ctx, d.OperationID); err == nil && !operation.Ended() && t.Bank.CancelOperation(ctx, d.OperationID) == nil {
			d.OperationOpen = false
			return false, nil
		}
	}
	operation, err := t.await(ctx)
	if err != nil {
		return false, err
	}
	if operation.Status == hindsight.Unknown && d.OperationCurrent {
		// The request may still be on its way, so it is repeated under the same id.
		return false, nil
	}
	if d.OperationCurrent && succeeded(operation) {
		return true, t.conclude(ctx, operation)
	}
	d.OperationOpen = false
	return false, nil
}

// send records the intent, then makes the request.
func (t *trip) send(ctx context.Context) error {
	d := t.document
	request, err := t.Manifest.Request(ctx, d)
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
	if !d.OperationOpen {
		d.OperationID = uuid.NewString()
	}
	d.State, d.OperationOpen, d.OperationCurrent, d.ChangedAt = manifest.DocumentPending, true, true, time.Now()
	if err := t.save(ctx); err != nil {
		return err
	}
	var accepted string
	err = patiently(ctx, func() (err error) {
		accepted, err = t.Bank.Retain(ctx, d.OperationID, d.ID, request.Content, envelope)
		return err
	})
	if errors.Is(err, hindsight.ErrRefused) {
		d.OperationOpen = false
	}
	if err != nil || accepted == d.OperationID {
		return err
	}
	d.OperationID = accepted
	return t.save(ctx)
}

func (t *trip) await(ctx context.Context) (hindsight.Operation, error) {
	t.pace.awaited.Add(1)
	defer t.pace.awaited.Add(-1)
	started := time.Now()
	for delay := t.pace.beforeFirstPoll(); ; delay = t.pace.betweenPolls(time.Since(started)) {
		var operation hindsight.Operation
		if err := pause(ctx, delay); err != nil {
			return operation, err
		}
		err := patiently(ctx, func() (err error) {
			operation, err = t.Bank.Operation(ctx, t.document.OperationID)
			return err
		})
		if err != nil {
			return operation, err
		}
		if operation.Ended() {
			t.pace.learn(time.Since(started))
			return operation, nil
		}
	}
}

func succeeded(operation hindsight.Operation) bool {
	return operation.Status == hindsight.Completed && operation.Result.ExtractionErrors == 0
}

// conclude takes the outcome from an operation that has ended.
func (t *trip) conclude(ctx context.Context, operation hindsight.Operation) error {
	d := t.document
	if !succeeded(operation) {
		d.OperationOpen = false
		if operation.Status == hindsight.Completed {
			return fmt.Errorf("the server's model failed on %d of its chunks", operation.Result.ExtractionErrors)
		}
		return fmt.Errorf("the server's operation ended as %s: %s", operation.Status, cmp.Or(operation.Error, "it gave no reason"))
	}
	// The operation counts only new facts, so the document itself says whether it is empty.
	var stored hindsight.Document
	var found bool
	err := patiently(ctx, func() (err error) {
		stored, found, err = t.Bank.Document(ctx, d.ID)
		return err
	})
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

// save outlives an interrupt: what has happened must be recorded.
func (t *trip) save(ctx context.Context) error {
	if err := t.Manifest.SaveDelivery(context.WithoutCancel(ctx), t.document); err != nil {
		return manifestError{err}
	}
	return nil
}

// patiently repeats a call for as long as the server is merely busy.
func patiently(ctx context.Context, call func() error) error {
	for {
		if err := call(); !errors.Is(err, hindsight.ErrBusy) {
			return err
		}
		if err := pause(ctx, busyPause); err != nil {
			return err
		}
	}
}

func pause(ctx context.Context, span time.Duration) error {
	select {
	case <-time.After(span):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
