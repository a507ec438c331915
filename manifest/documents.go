package manifest

import (
	"context"
	"database/sql"
	"io"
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
	// The inner query has SQLite sort row ids, and not whole rows through a temporary file.
	return queryAll(ctx, m, (*Document).fields, `SELECT `+documentColumns+` FROM documents
		WHERE rowid IN (SELECT rowid FROM documents WHERE target_id = ?) ORDER BY rowid`, targetID)
}

// Document returns one document, or nil.
func (m *Manifest) Document(ctx context.Context, targetID int64, id string) (*Document, error) {
	found, err := queryAll(ctx, m, (*Document).fields, `SELECT `+documentColumns+` FROM documents WHERE target_id = ? AND id = ?`, targetID, id)
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], err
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
	found, err := queryAll(ctx, m, func(r *Request) []any { return []any{&r.Envelope, &r.Content} },
		`SELECT envelope, content FROM outbox WHERE target_id = ? AND document_id = ?`, d.TargetID, d.ID)
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], err
}

// ImportBatch is changes to one target that hold together or not at all.
type ImportBatch struct {
	// Reread, if set, is a target whose earlier checkpoints no longer hold, because
	// a turn has lost its owner and some fork may now have to send it.
	Reread    int64
	Documents []*Document
	// Requests go into the outbox, by document id.
	Requests   map[string]Request
	Imports    []Import
	Exclusions []Exclusion
}

// SaveImportBatch writes a batch in one transaction.
func (m *Manifest) SaveImportBatch(ctx context.Context, batch ImportBatch) error {
	return m.write(ctx, func(tx *sql.Tx) error {
		if batch.Reread != 0 {
			if err := dropCheckpoints(ctx, tx, batch.Reread); err != nil {
				return err
			}
		}
		for _, d := range batch.Documents {
			if err := saveDocument(ctx, tx, d, batch.Requests); err != nil {
				return err
			}
		}
		for i := range batch.Imports {
			if _, err := tx.ExecContext(ctx, `INSERT OR REPLACE INTO imports (`+importColumns+`) VALUES `+marksFor(importColumns), batch.Imports[i].fields()...); err != nil {
				return err
			}
		}
		for _, exclusion := range batch.Exclusions {
			if err := saveExclusion(ctx, tx, exclusion); err != nil {
				return err
			}
		}
		return nil
	})
}

func saveDocument(ctx context.Context, tx *sql.Tx, d *Document, requests map[string]Request) error {
	// An update, not a replacement, which would empty the outbox.
	_, err := tx.ExecContext(ctx, `INSERT INTO documents (`+documentColumns+`) VALUES `+marksFor(documentColumns)+`
		ON CONFLICT DO UPDATE SET (`+documentColumns+`) = (excluded.`+strings.ReplaceAll(documentColumns, ", ", ", excluded.")+`)`, d.fields()...)
	if err != nil {
		return err
	}
	if request, ok := requests[d.ID]; ok {
		content, err := request.content()
		if err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, `INSERT OR REPLACE INTO outbox (target_id, document_id, envelope, content) VALUES (?, ?, ?, ?)`,
			d.TargetID, d.ID, request.Envelope, content)
		return err
	}
	return dropSpentRequest(ctx, tx, d)
}

// SaveDelivery records how a document's delivery stands.
func (m *Manifest) SaveDelivery(ctx context.Context, d *Document) error {
	return m.write(ctx, func(tx *sql.Tx) error {
		if d.State == DocumentDeleted && !d.Forgotten {
			_, err := tx.ExecContext(ctx, `DELETE FROM documents WHERE target_id = ? AND id = ?`, d.TargetID, d.ID)
			return err
		}
		_, err := tx.ExecContext(ctx, `UPDATE documents SET (`+deliveryColumns+`) = `+marksFor(deliveryColumns)+` WHERE target_id = ? AND id = ?`,
			append(d.Delivery.fields(), d.TargetID, d.ID)...)
		if err != nil {
			return err
		}
		return dropSpentRequest(ctx, tx, d)
	})
}

// dropSpentRequest keeps conversation text only while it may have to be sent.
func dropSpentRequest(ctx context.Context, tx *sql.Tx, d *Document) error {
	if d.State != DocumentStored && d.ContentHash != "" {
		return nil
	}
	_, err := tx.ExecContext(ctx, `DELETE FROM outbox WHERE target_id = ? AND document_id = ?`, d.TargetID, d.ID)
	return err
}

// marksFor returns "(?, ?, …)" with one mark for each column.
func marksFor(columns string) string {
	return "(?" + strings.Repeat(", ?", strings.Count(columns, ",")) + ")"
}
