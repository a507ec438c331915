package delivery

import (
	"context"
	"errors"
	"sync"

	"hmem-import/importer/hindsight"
)

// StoredRequests deletes the copies of documents that a bank keeps with its operations.
// It lists them on first use, so it serves one run.
type StoredRequests struct {
	Bank hindsight.Bank
	// Refused says that the server would not delete some.
	Refused bool

	mutex      sync.Mutex
	byDocument map[string][]string
}

// Delete deletes those of a document.
func (s *StoredRequests) Delete(ctx context.Context, documentID string) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.Refused {
		return nil
	}
	err := retryWhileBusy(ctx, func() error { return s.delete(ctx, documentID) })
	if s.Refused = errors.Is(err, hindsight.ErrRequestsStay); s.Refused {
		return nil
	}
	return err
}

func (s *StoredRequests) delete(ctx context.Context, documentID string) error {
	if s.byDocument == nil {
		listed, err := s.Bank.StoredRequests(ctx)
		if err != nil {
			return err
		}
		s.byDocument = listed
	}
	for _, id := range s.byDocument[documentID] {
		if err := s.Bank.DeleteStoredRequest(ctx, id); err != nil {
			return err
		}
	}
	return nil
}
