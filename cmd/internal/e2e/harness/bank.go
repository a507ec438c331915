//go:build e2e

package harness

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
)

// A Bank looks into one bank of the server. It shares no code with the product's
// client, so that a fault there cannot hide itself.
type Bank struct {
	ID string

	t      testing.TB
	server *Hindsight
}

// Bank returns a view of the bank with that id, which need not exist yet.
func (h *Hindsight) Bank(t testing.TB, id string) *Bank { return &Bank{ID: id, t: t, server: h} }

// Request sends body, if any, as JSON to a path below the bank, and returns the
// status. It decodes a successful answer into reply, if any.
func (b *Bank) Request(method, path string, body, reply any) int {
	b.t.Helper()
	var payload []byte
	if body != nil {
		var err error
		payload, err = json.Marshal(body)
		must(b.t, err)
	}
	request, err := http.NewRequest(method, b.server.URL+"/v1/default/banks/"+url.PathEscape(b.ID)+path, bytes.NewReader(payload))
	must(b.t, err)
	request.Close = true // An idle connection that the server drops would fail a POST.
	request.Header.Set("Authorization", "Bearer "+b.server.Key)
	request.Header.Set("Content-Type", "application/json")
	response, err := (&http.Client{Timeout: patience}).Do(request)
	must(b.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	must(b.t, err)
	if response.StatusCode >= http.StatusBadRequest {
		b.t.Logf("%s %s: %s: %.400s", method, path, response.Status, answer)
	} else if reply != nil {
		must(b.t, json.Unmarshal(answer, reply))
	}
	return response.StatusCode
}

// Do is Request for a call that must succeed.
func (b *Bank) Do(method, path string, body, reply any) {
	b.t.Helper()
	if status := b.Request(method, path, body, reply); status >= http.StatusBadRequest {
		b.t.Fatalf("%s %s in bank %s: status %d", method, path, b.ID, status)
	}
}

// A Document is one stored document.
type Document struct {
	ID        string         `json:"id"`
	Text      string         `json:"original_text"`
	Hash      string         `json:"content_hash"`
	Facts     int            `json:"memory_unit_count"`
	Tags      []string       `json:"tags"`
	Metadata  map[string]any `json:"document_metadata"`
	UpdatedAt string         `json:"updated_at"`
}

// Documents returns every document with its text, in order of id. A missing bank has none.
func (b *Bank) Documents() []Document {
	b.t.Helper()
	var documents []Document
	if b.Request(http.MethodGet, "/config", nil, nil) == http.StatusNotFound {
		return nil
	}
	for {
		var page struct {
			Items []Document `json:"items"`
		}
		b.Do(http.MethodGet, fmt.Sprintf("/documents?limit=100&offset=%d", len(documents)), nil, &page)
		if len(page.Items) == 0 {
			break
		}
		documents = append(documents, page.Items...)
	}
	for i := range documents {
		b.Do(http.MethodGet, "/documents/"+url.PathEscape(documents[i].ID), nil, &documents[i])
	}
	slices.SortFunc(documents, func(x, y Document) int { return strings.Compare(x.ID, y.ID) })
	return documents
}

// Count returns how often text occurs in the bank's documents, as they were sent.
func (b *Bank) Count(text string) int {
	b.t.Helper()
	count := 0
	for _, document := range b.Documents() {
		count += strings.Count(document.Text, text)
	}
	return count
}

// A Query asks for memories. Only Text is required.
type Query struct {
	Text      string   `json:"query"`
	Types     []string `json:"types,omitempty"` // world, experience, observation
	Tags      []string `json:"tags,omitempty"`
	TagsMatch string   `json:"tags_match,omitempty"`
}

// A Memory is one recalled fact or observation.
type Memory struct {
	Text     string   `json:"text"`
	Type     string   `json:"type"`
	Document string   `json:"document_id"`
	Tags     []string `json:"tags"`
}

// Recall searches the bank.
func (b *Bank) Recall(query Query) []Memory {
	b.t.Helper()
	var reply struct {
		Results []Memory `json:"results"`
	}
	b.Do(http.MethodPost, "/memories/recall", query, &reply)
	return reply.Results
}

// Recalls reports whether a search for text finds a memory that holds it.
func (b *Bank) Recalls(text string) bool {
	b.t.Helper()
	return slices.ContainsFunc(b.Recall(Query{Text: text}), func(m Memory) bool { return strings.Contains(m.Text, text) })
}

// WaitUntilIdle waits until the bank has no work left, so that its observations exist.
func (b *Bank) WaitUntilIdle() {
	b.t.Helper()
	Eventually(b.t, "bank "+b.ID+" to finish its operations and consolidation", func() bool {
		var stats struct {
			Facts int `json:"pending_consolidation"`
		}
		b.Do(http.MethodGet, "/stats?refresh=true", nil, &stats)
		return stats.Facts == 0 && b.operations("pending")+b.operations("processing") == 0
	})
}

func (b *Bank) operations(status string) int {
	b.t.Helper()
	var list struct {
		Total int `json:"total"`
	}
	b.Do(http.MethodGet, "/operations?limit=1&status="+status, nil, &list)
	return list.Total
}

// Calls returns how many calls of one kind the server has made to its model for this bank.
func (b *Bank) Calls(kind CallKind) int { return b.server.model.calls(b.ID, kind) }

// SetExtraction changes how the model answers this bank's extraction calls from now on.
func (b *Bank) SetExtraction(mode Extraction) { b.server.model.setExtraction(b.ID, mode) }
