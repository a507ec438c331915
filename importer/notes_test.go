package importer_test

import (
	"context"
	"net/http"
	"testing"

	"hmem-import/importer"
	"hmem-import/importer/hindsight/hindsighttest"
	"hmem-import/transcripts"
)

func (w *world) sendNote(text string) (status importer.Status) {
	w.t.Helper()
	w.with(func(ctx context.Context, i *importer.Importer) {
		route, _ := w.route(transcripts.Placed{})
		redactor, err := w.redactor()
		w.must(err)
		d, err := i.SendNote(ctx, route, importer.Note{ID: "c-1", Text: redactor.Redact(text)})
		w.must(err)
		status = d.Status
	})
	return status
}

func (w *world) withdrawNote() (status importer.Status) {
	w.t.Helper()
	w.with(func(ctx context.Context, i *importer.Importer) {
		d, err := i.WithdrawNote(ctx, importer.Address{Server: w.server.URL, Bank: testBank}, importer.Note{ID: "c-1"})
		w.must(err)
		status = d.Status
	})
	return status
}

var refusing = hindsighttest.Hooks{Intercept: func(w http.ResponseWriter, _ hindsighttest.Request, _ func(http.ResponseWriter)) {
	w.WriteHeader(http.StatusUnauthorized)
}}

func TestANoteIsStoredWordForWordOnce(t *testing.T) {
	w := newWorld(t)
	expectMention(t, w.sendNote("Use pnpm."), "stored")
	expectMention(t, w.sendNote("Use pnpm."), "stored")
	w.expectChanges("retain")
	note := w.server.Documents(testBank)["hmem:note:c-1"]
	if note.Text != "Use pnpm." {
		t.Errorf("stored %q", note.Text)
	}
	expectMention(t, w.server.Settings(testBank), note.Strategy+":map[retain_extraction_mode:chunks]")

	w.sendNote("Use bun.")
	w.expectChanges("delete retain")
	expectMention(t, w.withdrawNote(), "deleted")
	if left := w.server.Documents(testBank); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestANoteWaitsIsGivenUpAndIsStillThere(t *testing.T) {
	w := newWorld(t)
	w.server.SetHooks(refusing)
	for range 4 {
		expectMention(t, w.sendNote("Use pnpm."), "pending")
	}
	expectMention(t, w.sendNote("Use pnpm."), "failed")
	w.server.SetHooks(hindsighttest.Hooks{})
	w.expectStatuses(w.retry(), "stored")
}

func TestANoteThatNeverLeftIsWithdrawnWithoutTheServer(t *testing.T) {
	w := newWorld(t)
	w.server.SetHooks(refusing)
	w.sendNote("Use pnpm.")
	expectMention(t, w.withdrawNote(), "deleted")
	w.expectStatuses(w.retry(), "")
}
