package delivery

import (
	"cmp"
	"context"
	"errors"
	"time"

	"hmem-import/importer/hindsight"
	"hmem-import/importer/internal/turns"
	"hmem-import/manifest"
)

// The server has no conditional write, so a look just before each request can only make
// a race rare. The next import repairs the rest.

var errChangedMeanwhile = errors.New("another machine has stored other turns in it meanwhile: the next import adds these beside them")

// lookBeforeSending reports done if another machine has already stored all of the document.
// Otherwise it chooses the operation's id, and says whether that operation is under way.
func (u *upload) lookBeforeSending(ctx context.Context) (id string, underWay, done bool, err error) {
	d := u.document
	shared := firstAttempt(u.Bank, d.ID, d.ContentHash)
	var operation hindsight.Operation
	var stored hindsight.Document
	var found bool
	err = retryWhileBusy(ctx, func() (err error) {
		if operation, err = u.Bank.Operation(ctx, shared); err == nil {
			stored, found, err = u.Bank.Document(ctx, d.ID)
		}
		return err
	})
	if err != nil {
		return "", false, false, err
	}
	if found && stored.Hash != d.ServerHash && stored.Hash != d.ContentHash {
		if done, err = u.yieldTo(ctx, stored); done || err != nil {
			return "", false, done, err
		}
	}
	switch {
	case d.ServerHash == d.ContentHash || d.OperationID == shared:
		// Only its tags are new, or that operation has been tried.
	case operation.Status == hindsight.Unknown:
		return shared, false, false, nil
	case !operation.Ended() || (succeeded(operation) && stored.Hash == d.ContentHash):
		return shared, true, false, nil
	}
	id, err = u.nextAttempt(ctx, false)
	return id, false, false, err
}

// lookBeforeDeleting reports done if another machine has written a document that must shrink
// since it was planned. Its copy may have turns that no history has, so it stays as if it had
// landed after ours, and the next import takes out what must go.
func (u *upload) lookBeforeDeleting(ctx context.Context) (done bool, err error) {
	d := u.document
	if !d.DeleteFirst || d.Forgotten || d.IsNote() || d.OperationOpen || u.Listed == nil {
		return false, nil
	}
	stored, _, err := u.fetchStored(ctx)
	listed, wasFound := u.Listed[d.ID]
	if err != nil || stored.Hash == "" || (wasFound && (listed.Hash == "" || listed.Hash == stored.Hash)) {
		return false, err
	}
	d.DeleteFirst, d.State, d.Facts, d.ServerHash, d.ChangedAt = false, manifest.DocumentStored, stored.Facts, stored.Hash, time.Now()
	return true, nil
}

// yieldTo keeps the document from replacing a copy that has turns which it lacks.
func (u *upload) yieldTo(ctx context.Context, stored hindsight.Document) (done bool, err error) {
	d := u.document
	request, err := u.Manifest.Request(ctx, d)
	if err != nil {
		return false, manifestError{err}
	}
	switch {
	case request == nil || turns.Covers(request.Content.String(), stored.Text):
		return false, nil
	case !turns.Covers(stored.Text, request.Content.String()):
		return false, errChangedMeanwhile
	}
	d.State, d.Facts, d.ServerHash, d.ChangedAt = manifest.DocumentStored, stored.Facts, cmp.Or(stored.Hash, d.ContentHash), time.Now()
	return true, nil
}
