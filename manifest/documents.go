package manifest

import (
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"hmem-import/transcripts"
	"hmem-import/transcripts/redact"
)

// DocumentState is how far a document's delivery has come.
type DocumentState string

// The states of a document.
const (
	// DocumentPending is queued, or with the server but not finished.
	DocumentPending DocumentState = "pending"
	DocumentStored  DocumentState = "stored"
	// DocumentEmpty was taken by the server, which found nothing to remember.
	DocumentEmpty  DocumentState = "empty"
	DocumentFailed DocumentState = "failed"
	// DocumentDeleted is gone from the server. Only a forgotten one keeps its
	// row, so that it goes on owning its turns.
	DocumentDeleted DocumentState = "deleted"
)

// Document is our record of one document on one target.
type Document struct {
	TargetID int64
	ID       string
	// Session is zero for a promoted note.
	Session transcripts.Identity
	Project string
	Turns   []Turn
	Tags    []string
	// Rules is the version of the redaction rules that its text last passed.
	Rules string
	// ContentHash is empty for a document that is only to be deleted.
	ContentHash             string
	Messages, Bytes, Chunks int
	Forgotten               bool
	Delivery
}

// Delivery is the part of a [Document] that changes as it is sent.
type Delivery struct {
	State DocumentState
	// DeleteFirst is the intent to remove the server's copy before sending.
	DeleteFirst bool
	// OperationID is that of the last request; empty if none was ever made.
	OperationID string
	// OperationOpen holds from before the request until the operation is seen to end.
	OperationOpen bool
	// OperationCurrent says that the operation carries the present content.
	OperationCurrent bool
	// Failures counts the runs in a row that could not deliver it.
	Failures int
	Error    string
	Facts    int
	// ServerHash is the hash of the server's copy, which a bank's own redaction can change.
	ServerHash string
	ChangedAt  time.Time
}

const (
	deliveryColumns = `state, delete_first, operation_id, operation_open, operation_current, failures, error, facts, server_hash, changed_at`
	documentColumns = `target_id, id, agent, session, dir, project, turns, tags, rules, content_hash, messages, bytes, chunks, forgotten, ` + deliveryColumns
)

func (d *Delivery) fields() []any {
	return []any{&d.State, &d.DeleteFirst, &d.OperationID, &d.OperationOpen, &d.OperationCurrent, &d.Failures, &d.Error, &d.Facts, &d.ServerHash, millis{&d.ChangedAt}}
}

func (d *Document) fields() []any {
	return append([]any{
		&d.TargetID, &d.ID, &d.Session.Agent, &d.Session.ID, &d.Session.Dir, &d.Project, turnList{&d.Turns}, asJSON{&d.Tags},
		&d.Rules, &d.ContentHash, &d.Messages, &d.Bytes, &d.Chunks, &d.Forgotten,
	}, d.Delivery.fields()...)
}

// Unfinished reports whether the document still has to be sent, awaited or deleted.
func (d *Delivery) Unfinished() bool { return d.State == DocumentPending || d.State == DocumentFailed }

// IsNote tells a promoted note from a conversation.
func (d *Document) IsNote() bool { return d.Session.Agent == "" }

// Documents lists a target's documents in the order in which they were first queued.
func (m *Manifest) Documents(ctx context.Context, targetID int64) ([]Document, error) {
	defer m.withSmallCache(ctx)()
	// The inner query has SQLite sort row ids, and not whole rows through a temporary file.
	return queryAll(ctx, m, (*Document).fields, `SELECT `+documentColumns+` FROM documents
		WHERE rowid IN (SELECT rowid FROM documents WHERE target_id = ?) ORDER BY rowid`, targetID)
}

// Document returns one document, or nil.
func (m *Manifest) Document(ctx context.Context, targetID int64, id string) (*Document, error) {
	return queryOne(ctx, m, (*Document).fields, `SELECT `+documentColumns+` FROM documents WHERE target_id = ? AND id = ?`, targetID, id)
}

// Request is what is sent for a document.
type Request struct {
	// Envelope is JSON that the importer reads back.
	Envelope string
	Content  redact.Text
	// spilled holds the content in its place; see [SpillFile].
	spilled *io.SectionReader
}

// Request returns what waits in the outbox for a document, or nil.
func (m *Manifest) Request(ctx context.Context, d *Document) (*Request, error) {
	return queryOne(ctx, m, func(r *Request) []any { return []any{&r.Envelope, &r.Content} },
		`SELECT envelope, content FROM outbox WHERE target_id = ? AND document_id = ?`, d.TargetID, d.ID)
}

// ImportBatch is changes to one target that hold together or not at all.
type ImportBatch struct {
	TargetID int64
	// Reread says that the target's earlier checkpoints no longer hold, because a turn
	// has lost its owner, has two, or was forgotten.
	Reread bool
	// Revision, if set, is the new [Target.Revision].
	Revision string
	// Removed are documents that are no longer on record, and Lifted such exclusions.
	Removed   []string
	Lifted    []Exclusion
	Markers   []StoredMarker
	Documents []*Document
	// Requests go into the outbox, by document id.
	Requests   map[string]Request
	Imports    []Import
	Exclusions []Exclusion
}

// SaveImportBatch writes a batch in one transaction.
func (m *Manifest) SaveImportBatch(ctx context.Context, batch ImportBatch) error {
	return m.write(ctx, func(w *writer) {
		if batch.Reread {
			w.exec(`UPDATE imports SET fingerprint = '' WHERE target_id = ?`, batch.TargetID)
		}
		if batch.Revision != "" {
			w.exec(`UPDATE targets SET revision = ? WHERE id = ?`, batch.Revision, batch.TargetID)
		}
		for _, id := range batch.Removed {
			w.exec(`DELETE FROM documents WHERE target_id = ? AND id = ?`, batch.TargetID, id)
		}
		for _, e := range batch.Lifted {
			w.exec(deleteExclusion, batch.TargetID, e.Cause, e.Session.Agent, e.Session.ID, e.Session.Dir)
		}
		for _, marker := range batch.Markers {
			marker.TargetID = batch.TargetID
			saveMarker(w, marker)
		}
		if slices.ContainsFunc(batch.Markers, func(s StoredMarker) bool { return s.Kind == MarksLift }) {
			w.exec(rereadEverything)
		}
		for _, d := range batch.Documents {
			saveDocument(w, d, batch.Requests)
		}
		for _, exclusion := range batch.Exclusions {
			saveExclusion(w, exclusion)
		}
		m.saveImports(w, batch.Imports)
	})
}

func saveDocument(w *writer, d *Document, requests map[string]Request) {
	// An update, not a replacement, which would empty the outbox.
	w.exec(`INSERT INTO documents (`+documentColumns+`) VALUES `+marksFor(documentColumns)+`
		ON CONFLICT DO UPDATE SET (`+documentColumns+`) = (excluded.`+strings.ReplaceAll(documentColumns, ", ", ", excluded.")+`)`, d.fields()...)
	if request, ok := requests[d.ID]; ok {
		content, err := request.content()
		w.fail(err)
		w.exec(`INSERT OR REPLACE INTO outbox (target_id, document_id, envelope, content) VALUES (?, ?, ?, ?)`,
			d.TargetID, d.ID, request.Envelope, content)
		return
	}
	dropSpentRequest(w, d)
}

// SaveDelivery records how a document's delivery stands.
func (m *Manifest) SaveDelivery(ctx context.Context, d *Document) error {
	return m.write(ctx, func(w *writer) {
		if d.State == DocumentDeleted && !d.Forgotten {
			w.exec(`DELETE FROM documents WHERE target_id = ? AND id = ?`, d.TargetID, d.ID)
			return
		}
		w.exec(`UPDATE documents SET (`+deliveryColumns+`) = `+marksFor(deliveryColumns)+` WHERE target_id = ? AND id = ?`,
			append(d.Delivery.fields(), d.TargetID, d.ID)...)
		dropSpentRequest(w, d)
	})
}

// dropSpentRequest keeps conversation text only while it may have to be sent.
func dropSpentRequest(w *writer, d *Document) {
	if d.State == DocumentStored || (d.State == DocumentEmpty && !d.IsNote()) || d.ContentHash == "" {
		w.exec(`DELETE FROM outbox WHERE target_id = ? AND document_id = ?`, d.TargetID, d.ID)
	}
}

// TurnID names a message, or one piece of a long one.
type TurnID struct {
	Key   transcripts.Key
	Piece uint32
}

// Turn is a document's claim on one turn.
type Turn struct {
	// TurnID is zero for a turn that is known only from the server's copy.
	TurnID
	// Edited says that the user had replaced the message's text.
	Edited bool
	// Masks counts its redactions, up to 255, so that weaker rules are noticed.
	Masks uint8
	// Digest is a hash of the turn as it is sent, and Stamp one of its time and
	// role alone. They recognise a turn on the server, where there are no keys.
	Digest, Stamp uint64
}

// DocumentCount is how many documents of a target are in one state.
type DocumentCount struct {
	TargetID int64
	State    DocumentState
	Count    int
}

// CountDocuments counts by target and state.
func (m *Manifest) CountDocuments(ctx context.Context) ([]DocumentCount, error) {
	return queryAll(ctx, m, func(c *DocumentCount) []any { return []any{&c.TargetID, &c.State, &c.Count} },
		`SELECT target_id, state, count(*) FROM documents GROUP BY 1, 2`)
}

// Backlog lists the documents of all targets that are pending or failed, oldest first.
func (m *Manifest) Backlog(ctx context.Context) ([]Document, error) {
	return queryAll(ctx, m, (*Document).fields, `SELECT `+documentColumns+` FROM documents WHERE state IN ('pending', 'failed') ORDER BY changed_at, rowid`)
}
