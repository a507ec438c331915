package importer

import (
	"fmt"
	"maps"
	"time"

	"github.com/go-json-experiment/json"

	"hmem-import/importer/bank"
	"hmem-import/importer/hindsight"
	"hmem-import/importer/internal/turns"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/redact"
)

// Metadata is repeated in the prompt of every chunk, so there is little of it.
const (
	sessionField    = "session"
	repositoryField = "repository"
)

// queue marks the document for delivery. Without a request it is only deleted.
func (d *Document) queue(deleteFirst bool) {
	record := d.record
	record.State, record.OperationCurrent, record.ContentHash = manifest.DocumentPending, false, ""
	record.DeleteFirst = record.DeleteFirst || deleteFirst
	record.Failures, record.Error, record.ChangedAt = 0, "", time.Now()
	d.queued, d.modified = true, true
}

// fillRequest gives a queued document its content. With no turn it is only deleted.
func (p *planner) fillRequest(d *Document, envelope hindsight.Envelope, list []turns.Turn) error {
	if len(list) == 0 || !p.writable() {
		return nil
	}
	if err := d.setRequest(envelope, turns.Join(list)); err != nil {
		return err
	}
	return p.plan.spill.Put(d.request)
}

func sessionEnvelope(placed *transcripts.Placed, route bank.Route, redactor *redact.Redactor, said time.Time) hindsight.Envelope {
	own := placed.Project
	envelope := envelopeFor(route, said)
	envelope.Context = redactor.Redact(fmt.Sprintf("A developer's session with the coding agent %s in the project %s", placed.Agent, own.Name)).String()
	envelope.Metadata[sessionField] = redactor.RedactID(placed.ID).String()
	if own.Remote != "" {
		envelope.Metadata[repositoryField] = redactor.RedactID(own.Remote).String()
	}
	return envelope
}

func envelopeFor(route bank.Route, said time.Time) hindsight.Envelope {
	metadata := map[string]string{}
	maps.Copy(metadata, route.Metadata)
	// These two say whose a document is, so no setting may word them.
	delete(metadata, sessionField)
	delete(metadata, repositoryField)
	return hindsight.Envelope{
		Context: route.Context, Timestamp: said.UTC(), Tags: route.Tags, Metadata: metadata,
		Entities: route.Entities, Scopes: route.Scopes, Strategy: route.Strategy,
	}
}

func (d *Document) setRequest(envelope hindsight.Envelope, content redact.Text) error {
	encoded, err := json.Marshal(envelope, json.Deterministic(true))
	d.request = &manifest.Request{Envelope: string(encoded), Content: content}
	d.record.ContentHash = turns.Hash(content)
	return err
}
