package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"hmem-import/importer/hindsight"
	"hmem-import/importer/internal/cut"
	"hmem-import/importer/internal/turns"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/redact"
)

// New redaction rules and exclusions must also reach the turns that no history can
// give any more. Those are redacted again in the copy that was queued or stored.

// explainScrubbing says why a document is sent again. Deleting a secret does not
// make it safe, so the user is told where one had already gone.
func (p *planner) explainScrubbing(t *target, draft *cut.Draft) string {
	record := draft.Known
	if draft.Leaked.IsZero() && t.index.CountDropped(record, cut.Doubled) > 0 {
		return "another document has some of its turns too: deleted, and sent again without them"
	}
	if draft.Leaked.IsZero() || (record.OperationID == "" && record.ServerHash == "") {
		return "text was redacted or removed: deleted and sent again"
	}
	p.Warn(fmt.Sprintf("rotate a secret: %s was sent to %s with text that is now redacted, first in the message of %s. `hmem-import show %s` has [REDACTED] in its place",
		record.ID, t.address(), draft.Leaked.Format(time.RFC3339), record.Session.ID))
	return "it held a secret, which you should rotate: deleted and sent again"
}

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
	return err == nil && (record.Rules != redactor.Version() || t.index.MustScrub(record, p.Loader.Barred))
}

var errChangedMeanwhile = errors.New("another machine has changed it meanwhile, so it was left as it is: run the command again")

// sentText returns a document's content from the outbox or else the server. It is
// empty where the server was not asked, has lost the document or keeps no text.
func (p *planner) sentText(ctx context.Context, t *target, record *manifest.Document) (string, error) {
	request, err := p.Manifest.Request(ctx, record)
	switch {
	case err != nil:
		return "", err
	case request != nil:
		return request.Content.String(), nil
	case t.remote == nil:
		return "", nil
	}
	stored, found, err := t.client.Bank(t.Bank).Document(ctx, record.ID)
	// The record no longer describes such a copy, and a plan made from it would lose the turns that only the server has.
	if listed, wasFound := t.remote.documents[record.ID]; err == nil && (found != wasFound || (listed.Hash != "" && stored.Hash != listed.Hash)) {
		return "", fmt.Errorf("%s in %s: %w", record.ID, t.address(), errChangedMeanwhile)
	}
	return stored.Text, err
}

// restore adds the known document's turns at the indexes to its draft, redacted again.
// It reports false if their text is not available.
func (p *planner) restore(ctx context.Context, t *target, draft *cut.Draft, indexes []int, secrets *redact.Secrets) (bool, error) {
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
	given, list, _ := turns.Parse(text, redactor, secrets) // what cannot be parsed is not available
	available := len(list) == len(record.Turns)
	for _, i := range slices.Sorted(slices.Values(indexes)) {
		switch claim := record.Turns[i]; {
		case t.index.Bars(record, claim, p.Loader.Barred) || t.index.Dropped(record)[i] != 0:
			draft.Scrubbed = true
		case available:
			turn := list[i]
			turn.TurnID, turn.Edited, turn.Stamp = claim.TurnID, claim.Edited, claim.Stamp
			draft.Turns = append(draft.Turns, turn)
			if turn.Digest != given[i].Digest {
				draft.NoteLeak(turn.Time())
			}
		}
	}
	slices.SortStableFunc(draft.Turns, func(a, b turns.Turn) int { return a.Time().Compare(b.Time()) })
	if !draft.Scrubbed && (available || t.remote != nil) && record.Rules != redactor.Version() {
		record.Rules = redactor.Version()
		t.save(record)
	}
	return available, nil
}

// reredact plans to send a document again if the copy that was sent holds text that
// must go, and reports whether it does. secrets, which may be nil, are those of its session.
func (p *planner) reredact(ctx context.Context, t *target, record *manifest.Document, secrets *redact.Secrets) (bool, error) {
	if !p.isOutdated(t, record) {
		return false, nil
	}
	draft := cut.Orphan(record)
	available, err := p.restore(ctx, t, draft, draft.Withdrawn, cmp.Or(secrets, &redact.Secrets{}))
	if err != nil || !draft.Scrubbed {
		return false, err
	}
	if !available && t.index.CountDropped(record, cut.Doubled) == len(t.index.Dropped(record)) && len(t.index.Dropped(record)) > 0 {
		t.unsettled = true // a double is no reason to lose the rest
		return false, nil
	}
	if !available && t.remote == nil {
		p.Warn(fmt.Sprintf("a document in %s holds messages that are now excluded; an import that asks the server takes them out", t.address()))
		return false, nil
	}
	return true, p.resend(ctx, t, draft, p.explainScrubbing(t, draft))
}

// resend plans to delete a document and to send a draft of it that no session has given.
func (p *planner) resend(ctx context.Context, t *target, draft *cut.Draft, reason string) error {
	record := draft.Known
	envelope, err := p.sentEnvelope(ctx, t, record, draft.Turns)
	if err != nil {
		return err
	}
	redactor, err := p.redactorOf(record)
	if err != nil {
		return err
	}
	t.commit(draft, redactor)
	d := describe(t, record)
	d.Status, d.Detail = StatusChanged, reason
	d.cost, record.Chunks = t.pricing(envelope.Strategy).forTurns(draft.Turns, 0)
	d.queue(record.OperationID != "" || record.ServerHash != "")
	p.sessionless = append(p.sessionless, d)
	return p.fillRequest(d, envelope, draft.Turns)
}

// sentEnvelope returns a document's envelope from the outbox, or else as its
// session would be routed today.
func (p *planner) sentEnvelope(ctx context.Context, t *target, record *manifest.Document, list []turns.Turn) (envelope hindsight.Envelope, err error) {
	request, err := p.Manifest.Request(ctx, record)
	if err != nil || len(list) == 0 {
		return envelope, err
	}
	if request != nil {
		err = json.Unmarshal([]byte(request.Envelope), &envelope)
		return envelope, err
	}
	placed, atHand := p.sessionOf(record)
	route, _ := p.Route(placed) // without one, the document still keeps its tags
	route.Tags = record.Tags
	redactor, err := p.redactorOf(record)
	if err != nil {
		return envelope, err
	}
	envelope = sessionEnvelope(&placed, route, redactor, list[0].Time())
	if !atHand && record.Session.Dir == "" && t.remote != nil {
		// It is another machine's, and only the server knows its project.
		stored := t.remote.documents[record.ID]
		envelope.Context, envelope.Metadata = redactor.Redact(stored.Sent.Context).String(), map[string]string{}
		for name, value := range stored.Metadata {
			envelope.Metadata[name] = redactor.RedactID(fmt.Sprint(value)).String()
		}
	}
	return envelope, nil
}

// orphans lists the outdated documents of the selected projects whose sessions are gone.
func (p *planner) orphans(t *target) []*manifest.Document {
	roots := map[string]bool{}
	for _, j := range p.jobs {
		roots[j.placed.Project.Root] = roots[j.placed.Project.Root] || (j.target == t && j.dropped == "")
	}
	return slices.DeleteFunc(slices.Clone(t.documents), func(record *manifest.Document) bool {
		if !roots[record.Project] || t.committed[record] || !p.isOutdated(t, record) {
			return true
		}
		placed, exists := p.sessionOf(record)
		return exists || p.OptOut(placed) != ""
	})
}

func (p *planner) reredactOrphans(ctx context.Context) error {
	for _, t := range p.plan.targets {
		orphans := p.orphans(t)
		secrets, err := p.secretsSent(ctx, t, orphans)
		if err != nil {
			return err
		}
		for _, record := range orphans {
			if _, err := p.reredact(ctx, t, record, secrets[record.Session]); err != nil {
				return err
			}
		}
	}
	return nil
}

// secretsSent reads the sessions that have several documents, since one may repeat what another names.
func (p *planner) secretsSent(ctx context.Context, t *target, records []*manifest.Document) (map[transcripts.Identity]*redact.Secrets, error) {
	secrets := map[transcripts.Identity]*redact.Secrets{}
	for _, record := range records {
		if secrets[record.Session] == nil {
			secrets[record.Session] = &redact.Secrets{}
		}
		redactor, err := p.redactorOf(record)
		if err != nil || len(t.index.DocumentsOf(record.Session)) == 1 {
			continue
		}
		text, err := p.sentText(ctx, t, record)
		if err != nil {
			return nil, err
		}
		_, _, _ = turns.Parse(text, redactor, secrets[record.Session]) // what cannot be parsed names no secret
	}
	return secrets, nil
}
