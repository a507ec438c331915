package main

import (
	"fmt"
	"hash/crc32"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"hmem-import/curate/distill/distilltest"
	"hmem-import/transcripts"
)

// model is an OpenAI-compatible server that proposes a rule for one message in
// twenty, as real ones do, and leaves the proposals as they are.
type model struct {
	*httptest.Server
	batches, calls atomic.Int64
}

var userMessage = regexp.MustCompile(`(?m)^\[(m\d+)\] .*USER: (\S+(?: \S+){3,11})`)

func newModel(delay time.Duration) *model {
	m := &model{}
	m.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Messages []struct {
				Content string `json:"content"`
			} `json:"messages"`
		}
		if json.UnmarshalRead(r.Body, &request) != nil || len(request.Messages) == 0 {
			http.NotFound(w, r)
			return
		}
		m.calls.Add(1)
		input := request.Messages[len(request.Messages)-1].Content
		if !distilltest.IsConsolidation(input) {
			m.batches.Add(1)
		}
		var memories []any
		for _, message := range userMessage.FindAllStringSubmatch(input, -1) {
			if crc32.ChecksumIEEE([]byte(message[0]))%20 == 0 {
				memories = append(memories, map[string]any{"rule": "Mind this: " + strings.ToLower(message[2]), "id": message[1], "quote": message[2]})
			}
		}
		time.Sleep(delay)
		answer, _ := json.Marshal(map[string]any{"memories": memories})
		_ = json.MarshalWrite(w, map[string]any{"choices": []any{map[string]any{"finish_reason": "stop", "message": map[string]any{"content": string(answer)}}}})
	}))
	return m
}

func (m *model) flags() []string {
	return []string{"--extractor", "openai", "--base-url", m.URL, "--model", "scripted"}
}

// slowModel measures a whole run, consolidation included, against the time that its calls take one after another.
func (b *bench) slowModel() error {
	const sessions, batches, delay = 160, 12, 5 * time.Second
	h, err := b.talk(transcripts.Pi, sessions, 0)
	if err != nil {
		return err
	}
	m := newModel(delay)
	defer m.Close()
	spent, _, err := b.firstDistill(h, sessions, m.flags()...)
	if err != nil {
		return err
	}
	if got := m.batches.Load(); got < batches-1 || got > batches+1 {
		return fmt.Errorf("%s made %d batches, not about %d", h.home, got, batches)
	}
	inTurn := float64(m.calls.Load()) * delay.Seconds()
	b.row(fmt.Sprintf("Model run, %d batches and %d consolidations of %v", m.batches.Load(), m.calls.Load()-m.batches.Load(), delay),
		fmt.Sprintf("%.2f (%.1f s, %.0f s in turn)", spent.Wall/inTurn, spent.Wall, inTurn), "under 0.4", spent.Wall < 0.4*inTurn)
	b.note("  against the batches alone", "%.2f", spent.Wall/(float64(m.batches.Load())*delay.Seconds()))
	return nil
}
