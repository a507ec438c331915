package hindsight

import (
	"context"
	"errors"
	"fmt"
	"net/http"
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
