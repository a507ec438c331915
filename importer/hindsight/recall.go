package hindsight

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"hmem-import/transcripts/redact"
)

// Memory is a fact or an observation that recall found.
type Memory struct {
	Text string `json:"text"`
	// Type is "world", "experience" or "observation".
	Type string `json:"type"`
	// Document is empty for an observation, which has several sources.
	Document string   `json:"document_id"`
	Tags     []string `json:"tags"`
	// MentionedAt is in ISO 8601, with or without a zone.
	MentionedAt string `json:"mentioned_at"`
}

// Day returns the date on which the memory was said, or "".
func (m Memory) Day() string {
	day, _, _ := strings.Cut(m.MentionedAt, "T")
	if _, err := time.Parse(time.DateOnly, day); err != nil {
		return ""
	}
	return day
}

// Recall searches the bank, best first. filter marshals to an object with more
// fields of the request, such as "types" and "tags".
func (b Bank) Recall(ctx context.Context, query redact.Text, filter any) ([]Memory, error) {
	var reply struct {
		Results *[]Memory `json:"results"`
	}
	if err := b.ask(ctx, b.path("memories", "recall"), query, filter, &reply); err != nil {
		return nil, err
	}
	if reply.Results == nil {
		return nil, b.client.unexpectedReply()
	}
	return *reply.Results, nil
}

// Reflect has the server's model answer a question from the bank's memories.
// filter is as for [Bank.Recall].
func (b Bank) Reflect(ctx context.Context, query redact.Text, filter any) (string, error) {
	var reply struct {
		Text *string `json:"text"`
	}
	if err := b.ask(ctx, b.path("reflect"), query, filter, &reply); err != nil {
		return "", err
	}
	if reply.Text == nil {
		return "", b.client.unexpectedReply()
	}
	return *reply.Text, nil
}

func (b Bank) ask(ctx context.Context, path string, query redact.Text, filter, reply any) error {
	request := map[string]any{"query": query}
	fields, err := json.Marshal(filter)
	if err == nil {
		err = json.Unmarshal(fields, &request)
	}
	if err != nil {
		return err
	}
	return b.client.call(ctx, http.MethodPost, path, request, reply)
}

// Delete removes the whole bank, if it is there.
func (b Bank) Delete(ctx context.Context) error {
	var reply struct{}
	return ignoreMissing(b.client.call(ctx, http.MethodDelete, b.path(), nil, &reply))
}
