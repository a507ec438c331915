package hindsight

import (
	"context"
	"errors"
	"net/http"
	"time"

	"hmem-import/transcripts/redact"
)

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
