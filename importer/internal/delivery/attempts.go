package delivery

import (
	"context"

	"github.com/google/uuid"

	"hmem-import/importer/hindsight"
)

// The id of each attempt to store some content follows from the one before. So machines that send
// the same content have the work done once, and any machine can find out how the last attempt ended.

func idFrom(text string) string { return uuid.NewSHA1(uuid.NameSpaceURL, []byte(text)).String() }

func firstAttempt(bank hindsight.Bank, documentID, contentHash string) string {
	return idFrom(bank.ID() + "\x00" + documentID + "\x00" + contentHash)
}

// LastAttempt returns the last operation that carried this content, and an id for the next.
// Its status is [hindsight.Unknown] if the server knows none.
func LastAttempt(ctx context.Context, bank hindsight.Bank, documentID, contentHash string) (last hindsight.Operation, next string, err error) {
	const mostAttempts = 16
	last.Status, next = hindsight.Unknown, firstAttempt(bank, documentID, contentHash)
	for range mostAttempts {
		operation, err := bank.Operation(ctx, next)
		if err != nil || operation.Status == hindsight.Unknown {
			return last, next, err
		}
		last, next = operation, idFrom(next)
	}
	return hindsight.Operation{Status: hindsight.Unknown}, uuid.NewString(), nil
}

// StoredPart reports whether an operation has left its document without the facts of some chunks.
func StoredPart(operation hindsight.Operation) bool {
	return operation.Status == hindsight.Completed && operation.Result.ExtractionErrors > 0
}

// nextAttempt returns an id that the server has not seen, since it answers a known one without doing anything.
func (u *upload) nextAttempt(ctx context.Context) (id string, err error) {
	d := u.document
	err = retryWhileBusy(ctx, func() (err error) {
		_, id, err = LastAttempt(ctx, u.Bank, d.ID, d.ContentHash)
		return err
	})
	if id == d.OperationID {
		id = uuid.NewString() // the server has forgotten it, or says so
	}
	return id, err
}
