package importer

import (
	"context"
	"errors"
	"fmt"

	"hmem-import/importer/hindsight"
	"hmem-import/importer/internal/cut"
	"hmem-import/manifest"
	"hmem-import/transcripts"
)

// FindingKind is a way in which manifest, history and server can disagree.
type FindingKind string

// The kinds of finding. The last two are only reported.
const (
	FindingMissing    FindingKind = "missing"
	FindingPartial    FindingKind = "partial"
	FindingEmpty      FindingKind = "empty"
	FindingUnfinished FindingKind = "unfinished"
	FindingWithdrawn  FindingKind = "withdrawn"
	FindingRedaction  FindingKind = "redaction"
	FindingSourceGone FindingKind = "source-gone"
	FindingPluginCopy FindingKind = "plugin-copy"
)

// Finding is one disagreement about one document.
type Finding struct {
	Kind     FindingKind       `json:"kind"`
	Document string            `json:"document"`
	Agent    transcripts.Agent `json:"agent"`
	Session  string            `json:"session"`
	Address
	Detail string `json:"detail"`
	// Fixable says that applying the plan repairs it.
	Fixable bool `json:"fixable"`
}

// Verification is the findings, with the plan that repairs them.
type Verification struct {
	*Plan
	Findings []Finding
	// Checked counts the documents that were compared.
	Checked int
}

// VerifyOptions say which documents without a session in the selection to check.
type VerifyOptions struct {
	Wanted Filter
	// Exists reports whether a session is still in some history.
	Exists func(transcripts.Identity) bool
}

type verifier struct {
	*planner
	result Verification
}

// Verify compares the manifest, the selected sessions and the server.
func (i *Importer) Verify(ctx context.Context, selection Selection, options VerifyOptions) (*Verification, error) {
	// All that an earlier import may have sent must be read, or it would look withdrawn.
	selection.Contact, selection.Loader.Subagents, selection.Loader.ToolOutput = Always, true, true
	v := &verifier{planner: i.newPlanner(selection, Options{})}
	v.planner.examine = v.examineDocument
	plan, err := v.run(ctx)
	if err != nil {
		return nil, err
	}
	v.result.Plan = plan
	if err := v.reportGoneSources(ctx, options); err != nil {
		plan.Close()
		return nil, err
	}
	return &v.result, nil
}

func (v *verifier) report(t Address, record *manifest.Document, kind FindingKind, fixable bool, detail string) {
	v.result.Findings = append(v.result.Findings, Finding{
		Kind: kind, Document: record.ID, Agent: record.Session.Agent, Session: record.Session.ID,
		Address: t, Detail: detail, Fixable: fixable,
	})
}

func (v *verifier) examineDocument(ctx context.Context, j *job, session *transcripts.Session, draft *cut.Draft) (string, error) {
	t, record := j.target, draft.Known
	v.result.Checked++
	if j.cause == manifest.HeldByPlugin {
		v.report(t.address(), record, FindingPluginCopy, false, j.held+". To keep only the plugin's, run `hmem-import forget --session "+j.placed.ID+"`")
	}
	switch {
	case draft.Scrubbed:
		v.report(t.address(), record, FindingRedaction, true, "it holds text that today's rules redact, or that the user has removed")
		return "redacted anew", nil
	case draft.Frozen && len(session.Problems) > 0:
		// The server's copy may be the only one left.
		v.report(t.address(), record, FindingSourceGone, false, "some of its turns are no longer readable in the damaged history")
		return "", nil
	case draft.Frozen:
		v.report(t.address(), record, FindingWithdrawn, true, fmt.Sprintf("%d of its %d turns were rewound or reverted", len(record.Turns)-len(draft.Turns), len(record.Turns)))
		return "withdrawn turns removed", nil
	case record.Unfinished():
		v.report(t.address(), record, FindingUnfinished, true, fmt.Sprintf("its delivery is %s", record.State))
		return "", nil
	}
	kind, detail, err := v.compareWithServer(ctx, t, record)
	if kind == "" || err != nil {
		return "", err
	}
	// Sending it again would double what the plugin has.
	fixable := j.held == ""
	v.report(t.address(), record, kind, fixable, detail)
	if !fixable {
		return "", nil
	}
	return "was " + string(kind), nil
}

func (v *verifier) compareWithServer(ctx context.Context, t *target, record *manifest.Document) (FindingKind, string, error) {
	stored, found := t.survey.documents[record.ID]
	if !found {
		return FindingMissing, "the server does not have it", nil
	}
	if stored.Facts == 0 {
		return FindingEmpty, "the server's model found nothing to remember in it", nil
	}
	chunks, err := t.client.Bank(t.Bank).ChunkCount(ctx, record.ID)
	if errors.Is(err, hindsight.ErrNotFound) || (err == nil && chunks >= record.Chunks) {
		return "", "", nil
	}
	return FindingPartial, fmt.Sprintf("the server has %d of its %d chunks", chunks, record.Chunks), err
}

func (v *verifier) reportGoneSources(ctx context.Context, options VerifyOptions) error {
	targets, err := v.Manifest.Targets(ctx)
	if err != nil {
		return err
	}
	for _, t := range targets {
		address := Address{Server: t.Server, Bank: t.Bank}
		documents, err := v.Manifest.Documents(ctx, t.ID)
		if err != nil {
			return err
		}
		for n := range documents {
			if d := &documents[n]; !d.IsNote() && !d.Forgotten && options.Wanted(address, d) && !options.Exists(d.Session) {
				v.result.Checked++
				v.report(address, d, FindingSourceGone, false, "its session is in no history that we search; the document is left as it is")
			}
		}
	}
	return nil
}
