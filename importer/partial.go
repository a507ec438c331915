package importer

import (
	"context"
	"slices"

	"hmem-import/importer/hindsight"
	"hmem-import/importer/internal/cut"
	"hmem-import/importer/internal/delivery"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/redact"
)

// partlyExtracted is the Error of a record that was found on the server in that state.
const partlyExtracted = "the server's model failed on some of its chunks"

// resendsPartial reports whether a draft's document is still partly extracted, and has been made ready to be sent again.
func (p *planner) resendsPartial(ctx context.Context, t *target, draft *cut.Draft, secrets *redact.Secrets) (bool, error) {
	known := draft.Known
	if known.Error != partlyExtracted || t.remote == nil {
		return false, nil
	}
	last, _, err := delivery.LastAttempt(ctx, t.client.Bank(t.Bank), known.ID, known.ServerHash)
	if err != nil || !delivery.StoredPart(last) {
		return false, err
	}
	return p.restore(ctx, t, draft, slices.Concat(draft.Withdrawn, draft.Masked), secrets)
}

// resendWithdrawnPartials sends again the session's partly extracted documents of which
// the history has no turn left, as after a rewind. The cut gives no draft of those.
func (p *planner) resendWithdrawnPartials(ctx context.Context, t *target, session *transcripts.Session, drafts []*cut.Draft) error {
	for _, record := range t.index.DocumentsOf(session.Identity()) {
		if !slices.ContainsFunc(drafts, func(d *cut.Draft) bool { return d.Known == record }) {
			if err := p.resendIfPartial(ctx, t, record, session.Secrets); err != nil {
				return err
			}
		}
	}
	return nil
}

// resendExpiredPartials does the same for the sessions that this machine has imported, and no longer has.
func (p *planner) resendExpiredPartials(ctx context.Context) error {
	for _, t := range p.plan.targets {
		for _, record := range t.documents {
			if record.Error != partlyExtracted || t.committed[record] {
				continue
			}
			if _, atHand := p.sessionOf(record); !atHand && p.hasCheckpoint(record.Session) && p.maySendAgain(record) {
				if err := p.resendIfPartial(ctx, t, record, &redact.Secrets{}); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (p *planner) hasCheckpoint(session transcripts.Identity) bool {
	for own := range p.imports {
		if own.Agent == session.Agent && own.ID == session.ID {
			return true
		}
	}
	return false
}

// resendIfPartial sends a partly extracted document again from the server's own copy.
func (p *planner) resendIfPartial(ctx context.Context, t *target, record *manifest.Document, secrets *redact.Secrets) error {
	if record.Error != partlyExtracted || record.Forgotten || len(record.Turns) == 0 {
		return nil
	}
	draft := cut.Orphan(record)
	resends, err := p.resendsPartial(ctx, t, draft, secrets)
	if err != nil || !resends {
		return err
	}
	if draft.Scrubbed {
		p.explainScrubbing(t, draft)
	}
	return p.resend(ctx, t, draft, partlyExtracted+": deleted and sent again")
}

func seemsPartial(ctx context.Context, remote hindsight.Bank, record *manifest.Document) bool {
	if record.Chunks < 2 || record.State == manifest.DocumentEmpty {
		return false
	}
	chunks, err := remote.ChunkCount(ctx, record.ID)
	return err == nil && chunks < record.Chunks
}
