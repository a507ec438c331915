package hindsight

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"hmem-import/transcripts/redact"
)

const pageSize = 100

// Document is a document as the server holds it.
type Document struct {
	ID string `json:"id"`
	// Hash is the SHA-256 of the content, in hex. It shows as soon as the first
	// chunk is stored, so it does not prove that all are.
	Hash     string         `json:"content_hash"`
	Facts    int            `json:"memory_unit_count"`
	Tags     []string       `json:"tags"`
	Metadata map[string]any `json:"document_metadata"`
	Sent     struct {
		Context string `json:"context"`
	} `json:"retain_params"`
	// Text is absent from lists, and where the operator does not keep it.
	Text string `json:"original_text"`
}

// Documents lists all of a bank's documents by id; a missing bank has none. It
// does not use the server's search, which is capped at 1,000 rows.
func (b Bank) Documents(ctx context.Context) (map[string]Document, error) {
	documents := map[string]Document{}
	for offset := 0; ; {
		var page struct {
			Items []Document `json:"items"`
			Total int        `json:"total"`
		}
		// By time of creation, so that an update does not shift the pages.
		query := fmt.Sprintf("?limit=%d&offset=%d&time_field=created_at", pageSize, offset)
		if err := b.client.call(ctx, http.MethodGet, b.path("documents")+query, nil, &page); err != nil {
			return documents, ignoreMissing(err)
		}
		for _, document := range page.Items {
			documents[document.ID] = document
		}
		if offset += len(page.Items); len(page.Items) == 0 || offset >= page.Total {
			return documents, nil
		}
	}
}

// SomeDocuments lists one page of the documents that have the tag. A bank that the key may not read has none.
func (b Bank) SomeDocuments(ctx context.Context, tag string) (map[string]Document, error) {
	var page struct {
		Items []Document `json:"items"`
	}
	err := b.client.call(ctx, http.MethodGet, fmt.Sprintf("%s?limit=%d&tags=%s", b.path("documents"), pageSize, url.QueryEscape(tag)), nil, &page)
	if hasStatus(err, http.StatusForbidden) {
		return nil, nil
	}
	documents := map[string]Document{}
	for _, document := range page.Items {
		documents[document.ID] = document
	}
	return documents, ignoreMissing(err)
}

// Document fetches one document with its text.
func (b Bank) Document(ctx context.Context, id string) (document Document, found bool, err error) {
	err = b.client.call(ctx, http.MethodGet, b.path("documents", id), nil, &document)
	if errors.Is(err, ErrNotFound) {
		return Document{}, false, nil
	}
	return document, err == nil, err
}

// ChunkCount returns how many chunks of a document the server has stored.
func (b Bank) ChunkCount(ctx context.Context, id string) (int, error) {
	var page struct {
		Total int `json:"total"`
	}
	err := b.client.call(ctx, http.MethodGet, b.path("documents", id, "chunks")+"?limit=1", nil, &page)
	return page.Total, err
}

// DeleteDocument removes a document with its facts, if it is there.
func (b Bank) DeleteDocument(ctx context.Context, id string) error {
	var reply struct{}
	return ignoreMissing(b.client.call(ctx, http.MethodDelete, b.path("documents", id), nil, &reply))
}

// UpdateMode is the only one used: an append that is repeated stores twice.
const UpdateMode = "replace"

// Envelope is all of a document but its id and content.
type Envelope struct {
	Context   string            `json:"context,omitempty"`
	Timestamp time.Time         `json:"timestamp,omitzero"`
	Tags      []string          `json:"tags,omitempty"`
	Metadata  map[string]string `json:"metadata,omitempty"`
	// Entities is a list of {"text", "type"} objects.
	Entities any `json:"entities,omitempty"`
	// Scopes is the name of a scheme, or a list of tag lists.
	Scopes   any    `json:"observation_scopes,omitempty"`
	Strategy string `json:"strategy,omitempty"`
}

// Retain queues one document under the caller's operation id. Repeating a call
// with the same id is harmless. It returns the id to ask about, which differs
// only on a server too old to take ours.
func (b Bank) Retain(ctx context.Context, operationID, documentID string, content redact.Text, envelope Envelope) (string, error) {
	type item struct {
		Envelope
		DocumentID string      `json:"document_id"`
		Content    redact.Text `json:"content"`
		UpdateMode string      `json:"update_mode"`
	}
	request := map[string]any{
		"items":        []item{{Envelope: envelope, DocumentID: documentID, Content: content, UpdateMode: UpdateMode}},
		"async":        true,
		"operation_id": operationID,
	}
	var reply struct {
		OperationID string `json:"operation_id"`
	}
	if err := b.client.call(ctx, http.MethodPost, b.path("memories"), request, &reply); err != nil {
		return "", err
	}
	if reply.OperationID == "" {
		return "", b.client.unexpectedReply()
	}
	return reply.OperationID, nil
}

// Operation is the state of queued work.
type Operation struct {
	// Status is one of the constants below, or any other word while unfinished.
	Status string `json:"status"`
	// Error is redacted.
	Error  string `json:"error_message"`
	Result struct {
		// NewFacts leaves out those that the document already had.
		NewFacts int `json:"unit_ids_count"`
		// ExtractionErrors can be above zero on a completed operation.
		ExtractionErrors int `json:"extraction_errors_count"`
	} `json:"result_metadata"`
}

// The statuses after which an operation does nothing more.
const (
	Completed = "completed"
	failed    = "failed"
	cancelled = "cancelled"
	Unknown   = "not_found"
)

// Ended reports whether the operation can no longer write to its document.
func (o Operation) Ended() bool {
	return o.Status == Completed || o.Status == failed || o.Status == cancelled || o.Status == Unknown
}

// Operation asks how an operation stands.
func (b Bank) Operation(ctx context.Context, id string) (Operation, error) {
	var operation Operation
	err := b.client.call(ctx, http.MethodGet, b.path("operations", id), nil, &operation)
	switch {
	case errors.Is(err, ErrNotFound):
		return Operation{Status: Unknown}, nil
	case err != nil:
		return Operation{}, err
	case operation.Status == "":
		return Operation{}, b.client.unexpectedReply()
	}
	operation.Error = b.client.clean(operation.Error)
	return operation, nil
}

// CancelOperation asks the server to drop queued work.
func (b Bank) CancelOperation(ctx context.Context, id string) error {
	return ignoreMissing(b.client.call(ctx, http.MethodDelete, b.path("operations", id), nil, nil))
}
