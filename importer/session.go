package importer

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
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

// Metadata is repeated in the prompt of every chunk, so there is little of it.
const (
	sessionField    = "session"
	repositoryField = "repository"
)

// optionsHash covers all but the history that decides a session's documents.
func (p *planner) optionsHash(j *job) (string, error) {
	redactor, err := p.Loader.Redactor(j.placed.Project)
	if err != nil {
		return "", err
	}
	content := j.route.Content
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %s %t %t %q %v %t %t", projectionVersion, redactor.Version(), p.AllLeaves, p.Loader.Subagents,
		j.route.Tags, content, content.Calls.Include == nil, content.Results.Include == nil))
	return hex.EncodeToString(sum[:12]), nil
}

func (p *planner) planSession(ctx context.Context, j *job, session *transcripts.Session) error {
	t := j.target
	if edited := editedKeys(session); len(edited) > 0 {
		t.extendExclusion(*j.placed, manifest.EditedByUser, edited)
	}
	adds := j.held == "" && p.examine == nil
	result := t.ledger.Cut(session, cut.Rules{
		Keeps:    func(e *transcripts.Entry) bool { return keeps(j.route.Content, e) },
		Selects:  func(e *transcripts.Entry) bool { return adds && (p.AllLeaves || !e.Abandoned) },
		OmitTime: j.route.Content.OmitTimestamps,
	})
	for _, draft := range result.Drafts {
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
	if adds {
		p.countLeftOut(session, result)
	}
	return nil
}

func editedKeys(session *transcripts.Session) []transcripts.Key {
	var keys []transcripts.Key
	for i := range session.Entries {
		if session.Entries[i].Edited {
			keys = append(keys, session.Entries[i].Key)
		}
	}
	return keys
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
	case draft.Scrubbed:
		return "text was redacted or removed: deleted and sent again", nil
	case p.Force && !draft.Frozen && j.held == "":
		return "forced: deleted and sent again at the full price", nil
	}
	return "", nil
}

// planDocument compares a draft with what is on record, and commits it to the ledger.
func (p *planner) planDocument(j *job, draft *cut.Draft, afresh string) (*Document, error) {
	t, known := j.target, draft.Known
	if known != nil && afresh == "" && (known.Forgotten || draft.Frozen || draft.Scrubbed) {
		d := describe(t, known)
		d.modified = known.Session.Dir == ""
		known.Session, known.Project = j.placed.Identity(), j.placed.Project.Root
		return d, nil
	}
	change, firstChanged := changeOf(draft, j.route.Tags)
	learnedKeys := known != nil && (len(known.Turns) == 0 || slices.ContainsFunc(known.Turns, func(t manifest.Turn) bool { return t.TurnID == manifest.TurnID{} }))
	record := t.ledger.Commit(draft)
	record.Session, record.Project = j.placed.Identity(), j.placed.Project.Root
	record.Messages, record.Bytes = countMessages(draft.Turns), turns.Size(draft.Turns)
	d := describe(t, record)
	d.modified = learnedKeys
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
	if !p.writable() {
		return d, nil
	}
	return d, p.fillRequest(d, j, draft.Turns)
}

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
		return "it has new tags", firstChanged
	}
	return "", firstChanged
}

// queue marks the document for delivery. Without a request it is only deleted.
func (d *Document) queue(deleteFirst bool) {
	record := d.record
	record.State, record.OperationCurrent, record.ContentHash = manifest.DocumentPending, false, ""
	record.DeleteFirst = record.DeleteFirst || deleteFirst
	record.Failures, record.Error, record.ChangedAt = 0, "", time.Now()
	d.queued, d.modified = true, true
}

func (p *planner) fillRequest(d *Document, j *job, list []turns.Turn) error {
	if len(list) == 0 {
		d.Bytes = 0
		return nil
	}
	redactor, err := p.Loader.Redactor(j.placed.Project)
	if err != nil {
		return err
	}
	own := j.placed.Project
	envelope := envelopeFor(j.route, list[0].Time)
	envelope.Context = redactor.Redact(fmt.Sprintf("A developer's session with the coding agent %s in the project %s", j.placed.Agent, own.Name)).String()
	envelope.Metadata = map[string]string{sessionField: redactor.Redact(j.placed.ID).String()}
	if own.Remote != "" {
		envelope.Metadata[repositoryField] = redactor.Redact(own.Remote).String()
	}
	if err := d.setRequest(envelope, turns.Join(list)); err != nil {
		return err
	}
	return p.plan.shelf.Put(d.request)
}

func envelopeFor(route bank.Route, said time.Time) hindsight.Envelope {
	return hindsight.Envelope{
		Context: route.Context, Timestamp: said.UTC(), Tags: route.Tags,
		Entities: route.Entities, Scopes: route.Scopes, Strategy: route.Strategy,
	}
}

func (d *Document) setRequest(envelope hindsight.Envelope, content redact.Text) error {
	encoded, err := json.Marshal(envelope, json.Deterministic(true))
	d.request = &manifest.Request{Envelope: string(encoded), Content: content}
	d.record.ContentHash = turns.Hash(content)
	return err
}
