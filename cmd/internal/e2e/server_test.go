//go:build e2e

package e2e

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"

	"hmem-import/cmd/internal/e2e/harness"
)

// These tests hold the pinned Hindsight release to the behaviour that delivery relies
// on, so that raising the pin shows what has changed. They do not run the product.

type serverItem struct {
	Document string     `json:"document_id"`
	Content  string     `json:"content"`
	Tags     []string   `json:"tags,omitempty"`
	Scopes   [][]string `json:"observation_scopes,omitempty"`
	Strategy string     `json:"strategy,omitempty"`
}

type serverOperation struct {
	Status string `json:"status"`
	Result struct {
		Facts int `json:"unit_ids_count"`
	} `json:"result_metadata"`
}

func serverBank(t *testing.T) *harness.Bank {
	t.Helper()
	t.Parallel()
	return harness.StartHindsight(t).Bank(t, "server::"+uuid.NewString())
}

// serverRetain queues one item under an operation id, and waits for the outcome.
func serverRetain(t *testing.T, bank *harness.Bank, id string, item serverItem) serverOperation {
	t.Helper()
	bank.Do(http.MethodPost, "/memories", map[string]any{"async": true, "operation_id": id, "items": []serverItem{item}}, nil)
	var operation serverOperation
	harness.Eventually(t, "the operation to end", func() bool {
		bank.Do(http.MethodGet, "/operations/"+id, nil, &operation)
		return operation.Status != "pending" && operation.Status != "processing"
	})
	return operation
}

func TestServerKeepsTextAndBuildsScopedObservations(t *testing.T) {
	bank := serverBank(t)
	const fact = "The ledger rounds half to even."
	item := serverItem{
		Document: "hmem:pi:a:1", Content: `[{"role":"user","content":"` + fact + `"}]`,
		Tags: []string{"repo:shop", "session:a"}, Scopes: [][]string{{"repo:shop"}},
	}
	if got := serverRetain(t, bank, uuid.NewString(), item); got.Status != "completed" || got.Result.Facts != 1 {
		t.Fatalf("operation = %+v, want completed with one fact", got)
	}
	bank.WaitUntilIdle()

	stored := bank.Documents()[0]
	if stored.Text != item.Content || stored.Hash != fmt.Sprintf("%x", sha256.Sum256([]byte(item.Content))) {
		t.Errorf("document = %+v, want the text as sent and its SHA-256", stored)
	}
	found := bank.Recall(harness.Query{Text: "ledger", Types: []string{"observation"}, Tags: []string{"repo:shop"}, TagsMatch: "any_strict"})
	if len(found) != 1 || !strings.Contains(found[0].Text, fact) || !slices.Equal(found[0].Tags, []string{"repo:shop"}) {
		t.Errorf("observations = %+v, want the fact under its scope's tag alone", found)
	}
	var reflection struct {
		Text string `json:"text"`
	}
	bank.Do(http.MethodPost, "/reflect", map[string]any{"query": "How does the ledger round?"}, &reflection)
	if !strings.Contains(reflection.Text, fact) {
		t.Errorf("reflection = %q, want it to hold the fact", reflection.Text)
	}
}

func TestServerMatchesOperationsByIDAlone(t *testing.T) {
	bank := serverBank(t)
	id := uuid.NewString()
	serverRetain(t, bank, id, serverItem{Document: "d", Content: "The first wording."})
	serverRetain(t, bank, id, serverItem{Document: "d", Content: "The second wording."})
	if bank.Count("first") != 1 || bank.Count("second") != 0 {
		t.Errorf("a replayed id changed the document: %+v", bank.Documents())
	}
	var unknown serverOperation
	bank.Do(http.MethodGet, "/operations/"+uuid.NewString(), nil, &unknown)
	if unknown.Status != "not_found" {
		t.Errorf("status of an unknown operation = %q", unknown.Status)
	}
}

func TestServerExtractsOnlyChunksThatChanged(t *testing.T) {
	bank := serverBank(t)
	var turns []string
	// Two such turns do not fit in one chunk.
	for i := range 4 {
		turns = append(turns, fmt.Sprintf(`{"role":"user","content":"%s"}`, strings.Repeat(fmt.Sprintf("word%d ", i), 300)))
	}
	for _, step := range []struct{ turns, calls int }{{3, 3}, {3, 3}, {4, 4}} {
		serverRetain(t, bank, uuid.NewString(), serverItem{Document: "d", Content: "[" + strings.Join(turns[:step.turns], ",") + "]"})
		if got := bank.Calls(harness.Extract); got != step.calls {
			t.Fatalf("%d calls in all after sending %d turns, want %d", got, step.turns, step.calls)
		}
	}
}

func TestServerReportsEmptyAndFailedExtraction(t *testing.T) {
	bank := serverBank(t)
	bank.SetExtraction(harness.NoFacts)
	if got := serverRetain(t, bank, uuid.NewString(), serverItem{Document: "empty", Content: "Good morning."}); got.Status != "completed" || got.Result.Facts != 0 {
		t.Errorf("with no facts, operation = %+v", got)
	}
	bank.SetExtraction(harness.FailToServe)
	if got := serverRetain(t, bank, uuid.NewString(), serverItem{Document: "failed", Content: "Deploys need a tag."}); got.Status != "failed" {
		t.Errorf("with a failing model, operation = %+v", got)
	}
}

func TestServerStoresChunksModeWithoutAModel(t *testing.T) {
	bank := serverBank(t)
	if status := bank.Request(http.MethodGet, "/documents", nil, nil); status != http.StatusNotFound {
		t.Errorf("documents of a missing bank: status %d", status)
	}
	bank.Do(http.MethodPut, "", map[string]any{}, nil)
	strategies := map[string]any{"exact": map[string]any{"retain_extraction_mode": "chunks"}}
	bank.Do(http.MethodPatch, "/config", map[string]any{"updates": map[string]any{"retain_strategies": strategies}}, nil)
	const note = "Use pnpm here, not npm."
	serverRetain(t, bank, uuid.NewString(), serverItem{Document: "note", Content: note, Strategy: "exact"})
	if calls := bank.Calls(harness.Extract); calls != 0 || !bank.Recalls(note) {
		t.Errorf("%d model calls, recalled %+v; want none and the note", calls, bank.Recall(harness.Query{Text: note}))
	}
}
