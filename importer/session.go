package importer

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"hmem-import/importer/bank"
	"hmem-import/importer/hindsight"
	"hmem-import/importer/internal/cut"
	"hmem-import/importer/internal/turns"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/redact"
)

// optionsHash covers all but its own history that decides a session's documents.
func (p *planner) optionsHash(j *job) (string, error) {
	if j.options != "" {
		return j.options, nil
	}
	redactor, err := p.Loader.Redactor(j.placed.Project)
	if err != nil {
		return "", err
	}
	content := j.route.Content
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %s %s %t %t %q %v %t %t %s", projectionVersion, transcripts.ReaderVersion, redactor.Version(), p.AllLeaves, p.Loader.Subagents,
		j.route.Tags, content, content.Calls.Include == nil, content.Results.Include == nil, j.placed.ForksFingerprint()))
	return hex.EncodeToString(sum[:12]), nil
}

func (p *planner) planSession(ctx context.Context, j *job, session *transcripts.Session) error {
	t := j.target
	adds := j.held == "" && p.examine == nil
	redactor, err := p.Loader.Redactor(j.placed.Project)
	if err != nil {
		return err
	}
	if p.examine != nil {
		j.erased = map[*manifest.Document]int{}
	}
	_, readBefore := p.recorded(j)
	result := t.index.Cut(session, cut.Rules{
		Keeps: func(e *transcripts.Entry) bool { return keeps(j.route.Content, e) },
		Selects: func(e *transcripts.Entry) bool {
			wanted := j.held == "" && (p.AllLeaves || !e.Abandoned)
			j.behind = j.behind || (wanted && e.IsProse() && !e.Subagent)
			if record := t.erased[cut.StampOf(e)]; record != nil && wanted && p.examine != nil {
				j.erased[record]++
				return true
			}
			return wanted && adds
		},
		OmitTime: j.route.Content.OmitTimestamps, Redaction: redactor.Version(), Unmask: p.Force && adds, ReadBefore: readBefore,
	})
	if result.SentByOthers {
		p.Warn(fmt.Sprintf("another machine has sent messages of session %s that this one leaves out, and they stay: "+
			"give it the same opt-outs, or `hmem-import forget` the session that they come from", session.ID))
	}
	for _, draft := range result.Drafts {
		if draft.Scrubbed {
			t.markRemovals(session)
		}
		afresh, err := p.reasonToSendAfresh(ctx, j, session, draft)
		if err != nil {
			return err
		}
		d, err := p.planDocument(j, draft, afresh)
		if err != nil {
			return err
		}
		j.documents = append(j.documents, d)
	}
	j.checkpoint.Remark = cmp.Or(j.held, remarkOn(result, j.documents))
	if !adds {
		return nil
	}
	p.countLeftOut(session, result)
	return p.resendWithdrawnPartials(ctx, t, session, result.Drafts)
}

func keeps(content bank.Content, entry *transcripts.Entry) bool {
	switch entry.Kind {
	case transcripts.User:
		return content.User
	case transcripts.ToolCall:
		return content.KeepsCall(entry.Tool.String())
	case transcripts.ToolResult:
		return content.KeepsResult(entry.Tool.String(), entry.Failed)
	default:
		return content.Assistant
	}
}

// remarkOn says why a session has no document, or "" if it has one.
func remarkOn(result cut.Result, documents []*Document) string {
	switch {
	case slices.ContainsFunc(documents, func(d *Document) bool { return !d.record.Forgotten }):
		return ""
	case len(documents) > 0:
		return forgottenReason
	case result.Copied+result.Withheld > 0:
		return "a fork or copy with no message of its own"
	case result.Unselected > 0:
		return "its messages are all on abandoned branches (--all-leaves takes them)"
	}
	return "it has no messages"
}

func (p *planner) countLeftOut(session *transcripts.Session, result cut.Result) {
	for reason, n := range session.LeftOut {
		p.plan.LeftOut[reason] += n
	}
	for reason, n := range map[string]int{
		"copies of another session's messages": result.Copied,
		"messages that a plugin has stored":    result.Withheld,
		"messages on abandoned branches":       result.Unselected,
		"messages of roles that are not sent":  result.Unwanted,
	} {
		if n > 0 {
			p.plan.LeftOut[reason] += n
		}
	}
}

// reasonToSendAfresh says why the server's copy must be deleted first. Only a
// deletion is sure to remove old facts, and to make the server extract again.
func (p *planner) reasonToSendAfresh(ctx context.Context, j *job, session *transcripts.Session, draft *cut.Draft) (string, error) {
	switch {
	case draft.Known == nil || draft.Known.Forgotten:
		return "", nil
	case p.examine != nil:
		return p.examine(ctx, j, session, draft)
	case p.Force && !draft.Frozen() && j.held == "":
		p.explainScrubbing(j.target, draft)
		return "forced: deleted and sent again at the full price", nil
	case len(draft.Masked) > 0:
		p.Warn("some stored documents hide text that today's rules would send: they stay as they are, unless you give --force")
	}
	if known := draft.Known; j.held == "" && known.ContentHash != "" && (known.State == manifest.DocumentPending || known.State == manifest.DocumentFailed) {
		if request, err := p.Manifest.Request(ctx, known); err != nil || request == nil {
			return "its queued copy was erased by an opt-out that has been lifted", err
		}
	}
	if j.held == "" {
		if resends, err := p.resendsPartial(ctx, j.target, draft, session.Secrets); resends || err != nil {
			if draft.Scrubbed {
				p.explainScrubbing(j.target, draft)
			}
			return partlyExtracted + ": deleted and sent again", err
		}
	}
	if draft.Scrubbed || p.isOutdated(j.target, draft.Known) || !session.Secrets.IsEmpty() {
		if _, err := p.restore(ctx, j.target, draft, slices.Concat(draft.Withdrawn, draft.Masked), session.Secrets); err != nil {
			return "", err
		}
	}
	if draft.Scrubbed {
		return p.explainScrubbing(j.target, draft), nil
	}
	return "", nil
}

// planDocument compares a draft with what is on record, and commits it to the index.
func (p *planner) planDocument(j *job, draft *cut.Draft, afresh string) (*Document, error) {
	t, known := j.target, draft.Known
	if known != nil && afresh == "" && (known.Forgotten || draft.Frozen() || draft.Scrubbed || p.mayHoldMore(draft)) {
		d := describe(t, known)
		d.modified = known.Session.Dir == ""
		known.Session, known.Project = j.placed.Identity(), j.placed.Project.Root
		return d, nil
	}
	change, firstChanged := changeOf(draft, j.route.Tags)
	learnedKeys := known != nil && (len(known.Turns) == 0 || slices.ContainsFunc(known.Turns, func(t manifest.Turn) bool { return t.TurnID == manifest.TurnID{} }))
	redactor, err := p.Loader.Redactor(j.placed.Project)
	if err != nil {
		return nil, err
	}
	passedRules := known != nil && known.Rules != redactor.Version()
	record := t.commit(draft, redactor)
	record.Session, record.Project = j.placed.Identity(), j.placed.Project.Root
	if known == nil && t.index.ForgettingOfDocument(record.Session, record.ID, nil) != nil {
		// Its marker could name no turn, since the server's copy had no times.
		record.Forgotten, record.State = true, manifest.DocumentDeleted
		t.save(record)
		return describe(t, record), nil
	}
	d := describe(t, record)
	d.modified = learnedKeys || passedRules
	if p.ShowContent {
		d.Content = turns.Join(draft.Turns)
	}
	if known != nil && change == "" && afresh == "" {
		return d, nil
	}
	d.Status, d.Detail = StatusChanged, cmp.Or(afresh, change)
	if known == nil {
		d.Status = StatusNew
	}
	if afresh != "" || record.State != manifest.DocumentStored {
		firstChanged = 0
	}
	record.Tags, d.Tags = j.route.Tags, j.route.Tags
	d.cost, record.Chunks = t.pricing(j.route.Strategy).forTurns(draft.Turns, firstChanged)
	d.queue(afresh != "")
	if !p.writable() || len(draft.Turns) == 0 {
		return d, nil
	}
	return d, p.fillRequest(d, sessionEnvelope(j.placed, j.route, redactor, draft.Turns[0].Time()), draft.Turns)
}

// mayHoldMore reports whether a document on a server that keeps no text is other
// than the start of its draft. Replacing it could then lose another machine's turns.
func (p *planner) mayHoldMore(draft *cut.Draft) bool {
	if len(draft.Known.Turns) > 0 || draft.Known.ServerHash == "" {
		return false
	}
	for n := len(draft.Turns); n > 0; n-- {
		if turns.Hash(turns.Join(draft.Turns[:n])) == draft.Known.ServerHash {
			return false
		}
	}
	p.Warn(fmt.Sprintf("%s differs from this history, and the server keeps no text to compare: it stays as it is, unless you give --force", draft.ID))
	return true
}

const onlyRetagged = "it only has new tags"

// changeOf says how a known document differs from its draft, or "".
func changeOf(draft *cut.Draft, tags []string) (change string, firstChanged int) {
	known := draft.Known
	if known == nil {
		return "", 0
	}
	firstChanged = draft.FirstChange()
	if len(known.Turns) == 0 && known.ServerHash == turns.Hash(turns.Join(draft.Turns)) {
		firstChanged = len(draft.Turns)
	}
	switch {
	case firstChanged < len(draft.Turns):
		return "it has new turns", firstChanged
	// New tags cost nothing, except on an empty document, which is extracted again.
	case known.State != manifest.DocumentEmpty && !slices.Equal(slices.Sorted(slices.Values(known.Tags)), slices.Sorted(slices.Values(tags))):
		return onlyRetagged, firstChanged
	}
	return "", firstChanged
}

// Metadata is repeated in the prompt of every chunk, so there is little of it.
const (
	sessionField    = "session"
	repositoryField = "repository"
)

// queue marks the document for delivery. Without a request it is only deleted.
func (d *Document) queue(deleteFirst bool) {
	markPending(d.record, deleteFirst)
	d.queued, d.modified = true, true
}

func markPending(record *manifest.Document, deleteFirst bool) {
	record.State, record.OperationCurrent, record.ContentHash = manifest.DocumentPending, false, ""
	record.DeleteFirst = record.DeleteFirst || deleteFirst
	record.Failures, record.Error, record.ChangedAt = 0, "", time.Now()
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
	if id := own.ID(); id.IsPortable() {
		envelope.Metadata[repositoryField] = redactor.RedactID(string(id)).String()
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
