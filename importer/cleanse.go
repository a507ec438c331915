package importer

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"hmem-import/importer/hindsight"
	"hmem-import/importer/internal/cut"
	"hmem-import/importer/internal/turns"
	"hmem-import/manifest"
	"hmem-import/transcripts/redact"
)

// New redaction rules and exclusions must also reach the turns that no history can
// give any more. Those are cleansed in the copy that was queued or stored.

const scrubbedReason = "text was redacted or removed: deleted and sent again"

func (p *planner) redactorOf(record *manifest.Document) (*redact.Redactor, error) {
	return p.Redactor(originOf(record).Dir)
}

// isOutdated reports whether a document has yet to pass today's rules and exclusions.
func (p *planner) isOutdated(t *target, record *manifest.Document) bool {
	if record.Forgotten || len(record.Turns) == 0 {
		return false
	}
	// Broken settings are reported with the project's sessions.
	redactor, err := p.redactorOf(record)
	return err == nil && (record.Rules != redactor.Version() || t.ledger.MustScrub(record, p.Loader.Barred))
}

// sentText returns a document's content from the outbox or else the server. It is
// empty where the server was not asked, has lost the document or keeps no text.
func (p *planner) sentText(ctx context.Context, t *target, record *manifest.Document) (string, error) {
	request, err := p.Manifest.Request(ctx, record)
	switch {
	case err != nil:
		return "", err
	case request != nil:
		return request.Content.String(), nil
	case t.survey == nil:
		return "", nil
	}
	stored, _, err := t.client.Bank(t.Bank).Document(ctx, record.ID)
	return stored.Text, err
}

// restore adds the known document's turns at the indexes to its draft, cleansed.
// It reports false if their text is not at hand.
func (p *planner) restore(ctx context.Context, t *target, draft *cut.Draft, indexes []int) (bool, error) {
	record := draft.Known
	if len(indexes) == 0 {
		return true, nil
	}
	redactor, err := p.redactorOf(record)
	if err != nil {
		return false, err
	}
	text, err := p.sentText(ctx, t, record)
	if err != nil {
		return false, err
	}
	given, list, _ := turns.Parse(text, redactor) // what cannot be parsed is not at hand
	atHand := len(list) == len(record.Turns)
	for _, i := range slices.Sorted(slices.Values(indexes)) {
		switch claim := record.Turns[i]; {
		case t.ledger.Bars(record, claim, p.Loader.Barred):
			draft.Scrubbed = true
		case atHand:
			turn := list[i]
			turn.TurnID, turn.Edited, turn.Stamp = claim.TurnID, claim.Edited, claim.Stamp
			draft.Turns = append(draft.Turns, turn)
			draft.Scrubbed = draft.Scrubbed || turn.Digest != given[i].Digest
		}
	}
	slices.SortStableFunc(draft.Turns, func(a, b turns.Turn) int { return a.Time().Compare(b.Time()) })
	if !draft.Scrubbed && (atHand || t.survey != nil) && record.Rules != redactor.Version() {
		record.Rules = redactor.Version()
		t.save(record)
	}
	return atHand, nil
}

// cleanse plans to send a document again if the copy that was sent holds text that
// must go. It returns nil if not.
func (p *planner) cleanse(ctx context.Context, t *target, record *manifest.Document) (*Document, error) {
	if !p.isOutdated(t, record) {
		return nil, nil
	}
	draft := cut.Orphan(record)
	atHand, err := p.restore(ctx, t, draft, draft.Withdrawn)
	if err != nil || !draft.Scrubbed {
		return nil, err
	}
	if !atHand && t.survey == nil {
		p.Warn(fmt.Sprintf("a document in %s holds messages that are now excluded; an import that asks the server takes them out", t.address()))
		return nil, nil
	}
	envelope, err := p.sentEnvelope(ctx, record, draft.Turns)
	if err != nil {
		return nil, err
	}
	redactor, err := p.redactorOf(record)
	if err != nil {
		return nil, err
	}
	t.commit(draft, redactor)
	d := describe(t, record)
	d.Status, d.Detail = StatusChanged, scrubbedReason
	d.cost, record.Chunks = t.pricing(envelope.Strategy).forTurns(draft.Turns, 0)
	d.queue(record.OperationID != "" || record.ServerHash != "")
	return d, p.fillRequest(d, envelope, draft.Turns)
}

// sentEnvelope returns a document's envelope from the outbox, or else as its
// session would be routed today.
func (p *planner) sentEnvelope(ctx context.Context, record *manifest.Document, list []turns.Turn) (envelope hindsight.Envelope, err error) {
	request, err := p.Manifest.Request(ctx, record)
	if err != nil || len(list) == 0 {
		return envelope, err
	}
	if request != nil {
		err = json.Unmarshal([]byte(request.Envelope), &envelope)
		return envelope, err
	}
	placed, _ := p.sessionOf(record)
	route, _ := p.Route(placed) // without one, the document still keeps its tags
	route.Tags = record.Tags
	redactor, err := p.redactorOf(record)
	if err != nil {
		return envelope, err
	}
	return sessionEnvelope(&placed, route, redactor, list[0].Time()), nil
}

// strays lists the outdated documents of the selected projects whose sessions are gone.
func (p *planner) strays(t *target) []*manifest.Document {
	roots := map[string]bool{}
	for _, j := range p.jobs {
		roots[j.placed.Project.Root] = roots[j.placed.Project.Root] || (j.target == t && j.dropped == "")
	}
	return slices.DeleteFunc(slices.Clone(t.documents), func(record *manifest.Document) bool {
		if !roots[record.Project] || !p.isOutdated(t, record) {
			return true
		}
		placed, exists := p.sessionOf(record)
		return exists || p.OptOut(placed) != ""
	})
}

func (p *planner) cleanseStrays(ctx context.Context) error {
	for _, t := range p.plan.targets {
		for _, record := range p.strays(t) {
			d, err := p.cleanse(ctx, t, record)
			if err != nil {
				return err
			}
			if d != nil {
				p.loose = append(p.loose, d)
			}
		}
	}
	return nil
}
