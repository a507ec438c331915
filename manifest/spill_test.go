package manifest

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"hmem-import/transcripts/redact"
)

func TestSpilledRequestsReachTheOutboxWhole(t *testing.T) {
	dir := t.TempDir()
	m, err := Open(t.Context(), filepath.Join(dir, "manifest.db"), ReadWrite)
	if err != nil {
		t.Fatal(err)
	}
	defer m.Close()
	target := Target{Server: "http://server.invalid", Bank: "b"}
	if err := m.SaveTarget(t.Context(), &target); err != nil {
		t.Fatal(err)
	}
	spill := m.NewSpillFile()
	defer spill.Close()
	spill.inMemory = spillThreshold - 1

	contentOf := func(n int) redact.Text {
		return new(redact.Redactor).Redact(strings.Repeat(fmt.Sprint("é", n), 100+n))
	}
	batch := ImportBatch{Requests: map[string]Request{}}
	for n := range 4 {
		request := Request{Envelope: "{}", Content: contentOf(n)}
		if err := spill.Put(&request); err != nil || request.Content.IsEmpty() != (n > 0) {
			t.Fatalf("request %d keeps %d bytes in memory: %v", n, request.Content.Len(), err)
		}
		d := &Document{TargetID: target.ID, ID: fmt.Sprint("hmem:", n), ContentHash: "h", Delivery: Delivery{State: DocumentPending}}
		batch.Documents, batch.Requests[d.ID] = append(batch.Documents, d), request
	}
	if left, _ := filepath.Glob(filepath.Join(dir, "spill-*")); left != nil {
		t.Errorf("a crash would leave %v", left)
	}
	if err := m.SaveImportBatch(t.Context(), batch); err != nil {
		t.Fatal(err)
	}
	for n, d := range batch.Documents {
		if request, err := m.Request(t.Context(), d); err != nil || request.Content != contentOf(n) {
			t.Errorf("request %d came back as %v, %v", n, request, err)
		}
	}
}
