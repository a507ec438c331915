package hindsight

import (
	"context"
	"errors"
	"fmt"
	"net/http"
)

// The server keeps the text of each retain in the record of its operation, by default
// for ever, and deleting the document leaves that record.

// ErrRequestsStay means that the server does not let this key list or delete those records.
var ErrRequestsStay = errors.New("the server does not let this key delete its records of operations")

// StoredRequests lists, by document, the ids of the operations that hold its text and no other's.
func (b Bank) StoredRequests(ctx context.Context) (map[string][]string, error) {
	byDocument := map[string][]string{}
	for offset := 0; ; {
		var page struct {
			Operations []struct {
				ID       string `json:"id"`
				Items    int    `json:"items_count"`
				Document string `json:"document_id"`
			} `json:"operations"`
			Total int `json:"total"`
		}
		// Their parents, whose ids we chose, hold no text. They stay, since another machine may be waiting for one.
		query := fmt.Sprintf("?type=retain&limit=%d&offset=%d", pageSize, offset)
		err := b.client.call(ctx, http.MethodGet, b.path("operations")+query, nil, &page)
		if isNotOffered(err) && !errors.Is(err, ErrNotFound) {
			return nil, ErrRequestsStay
		} else if err != nil {
			return byDocument, ignoreMissing(err)
		}
		for _, operation := range page.Operations {
			if operation.Items != 1 {
				continue
			}
			if operation.Document == "" {
				if operation.Document, err = b.documentOfRequest(ctx, operation.ID); err != nil {
					return nil, err
				}
			}
			byDocument[operation.Document] = append(byDocument[operation.Document], operation.ID)
		}
		if offset += len(page.Operations); len(page.Operations) == 0 || offset >= page.Total {
			return byDocument, nil
		}
	}
}

// documentOfRequest is for older servers, whose list does not say it.
func (b Bank) documentOfRequest(ctx context.Context, operationID string) (string, error) {
	var operation struct {
		Payload struct {
			Contents []struct {
				Document string `json:"document_id"`
			} `json:"contents"`
		} `json:"task_payload"`
	}
	err := b.client.call(ctx, http.MethodGet, b.path("operations", operationID)+"?include_payload=true", nil, &operation)
	if err != nil || len(operation.Payload.Contents) != 1 {
		return "", ignoreMissing(err)
	}
	return operation.Payload.Contents[0].Document, nil
}

// DeleteStoredRequest deletes the record of an operation. One that is still running stays:
// it stores its document again, and goes when that does.
func (b Bank) DeleteStoredRequest(ctx context.Context, operationID string) error {
	switch err := b.client.call(ctx, http.MethodDelete, b.path("operations", operationID, "delete"), nil, nil); {
	case errors.Is(err, ErrNotFound) || hasStatus(err, http.StatusConflict):
		return nil
	case isNotOffered(err):
		return ErrRequestsStay
	default:
		return err
	}
}
