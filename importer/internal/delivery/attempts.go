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

// LastAttempt returns the last operation that stored this content or is storing it, and an id for the next.
// That is its own id while it has not ended. Its status is [hindsight.Unknown] if the server knows none.
func LastAttempt(ctx context.Context, bank hindsight.Bank, documentID, contentHash string) (last hindsight.Operation, next string, err error) {
	const mostAttempts = 16
	last.Status, next = hindsight.Unknown, firstAttempt(bank, documentID, contentHash)
	for range mostAttempts {
		operation, err := bank.Operation(ctx, next)
		if err != nil || operation.Status == hindsight.Unknown {
			return last, next, err
		}
		if !operation.Ended() {
			return operation, next, nil
		}
		if next = idFrom(next); operation.Status == hindsight.Completed {
			last = operation
		}
	}
	return hindsight.Operation{Status: hindsight.Unknown}, uuid.NewString(), nil
}

// StoredPart reports whether an operation has left its document without the facts of some chunks.
func StoredPart(operation hindsight.Operation) bool {
	return operation.Status == hindsight.Completed && operation.Result.ExtractionErrors > 0
}

// nextAttempt returns the id to send under. The server answers a known one without doing anything,
// which suits only an operation that is under way, and whose work has not been deleted.
func (u *upload) nextAttempt(ctx context.Context, deleted bool) (id string, err error) {
	d := u.document
	var last hindsight.Operation
	err = retryWhileBusy(ctx, func() (err error) {
		last, id, err = LastAttempt(ctx, u.Bank, d.ID, d.ContentHash)
		return err
	})
	if id == d.OperationID || deleted && !last.Ended() {
		id = uuid.NewString()
	}
	return id, err
}
