package importer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"hmem-import/importer/hindsight"
	"hmem-import/importer/internal/cut"
	"hmem-import/manifest"
	"hmem-import/transcripts"
)

// FindingKind is a way in which manifest, history and server can disagree.
type FindingKind string

// The kinds of finding. The last three are only reported.
const (
	findingMissing    FindingKind = "missing"
	findingPartial    FindingKind = "partial"
	findingEmpty      FindingKind = "empty"
	findingUnfinished FindingKind = "unfinished"
	findingWithdrawn  FindingKind = "withdrawn"
	findingErased     FindingKind = "erased"
	findingDoubled    FindingKind = "doubled"
	findingForgotten  FindingKind = "forgotten"
	findingRedaction  FindingKind = "redaction"
	findingSourceGone FindingKind = "source-gone"
	findingPluginCopy FindingKind = "plugin-copy"
	findingExcluded   FindingKind = "excluded"
)

const redactionDetail = "it holds text that today's rules redact, or that the user has removed"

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
	// Behind counts the sessions that have messages yet to be imported.
	Behind int
}

type verifier struct {
	*planner
	wanted   Filter
	result   Verification
	examined map[*manifest.Document]bool
}

// Verify compares the manifest, the selected sessions and the server.
func (i *Importer) Verify(ctx context.Context, selection Selection, options RepairOptions) (*Verification, error) {
	// All that an earlier import may have sent must be read, or it would look withdrawn.
	selection.Loader.Subagents, selection.Loader.ToolOutput = true, true
	v := &verifier{
		planner: i.newPlanner(selection, Options{MaxDocuments: options.MaxDocuments}),
		wanted:  options.Wanted, examined: map[*manifest.Document]bool{},
	}
	v.examine = v.examineDocument
	plan, err := v.run(ctx, v.route, v.addRecorded, v.openTargets, v.guard, v.chooseReading, v.askServers, v.askEarlierServers,
		v.learnForgotten, v.excludeHeld, v.deleteForgotten, v.learnRelativesEdits, v.dropDoubled, v.readSessions, v.examineRaces, v.resendDropped, v.examineRest)
	if err != nil {
		return nil, err
	}
	v.result.Plan = plan
	v.result.Behind = count(v.active(), func(j *job) bool { return j.behind })
	return &v.result, nil
}

func (v *verifier) concerns(in Address, d *manifest.Document) bool {
	return !d.IsNote() && !d.Forgotten && v.wanted(in, d)
}

func (v *verifier) addRecorded(ctx context.Context) error {
	return v.addRecordedTargets(ctx, func(t manifest.Target, d *manifest.Document) bool { return v.concerns(addressOf(t), d) })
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
	v.examined[record] = true
	if j.cause == manifest.HeldByPlugin {
		v.report(t.address(), record, findingPluginCopy, false, j.held+". To keep only the plugin's, run `hmem-import forget --session "+j.placed.ID+"`")
	}
	// The server's copy of a damaged session's turns may be the only one left.
	// A turn that this machine never read was not withdrawn: another's copy may be the longer.
	withdrawn := slices.DeleteFunc(slices.Clone(draft.Withdrawn), func(i int) bool { return record.Turns[i].TurnID == manifest.TurnID{} })
	damaged := len(withdrawn) > 0 && len(session.Problems) > 0
	kept := slices.DeleteFunc(slices.Concat(draft.Masked, draft.Withdrawn), func(i int) bool { return !damaged && slices.Contains(withdrawn, i) })
	if _, err := v.restore(ctx, t, draft, kept, session.Secrets); err != nil {
		return "", err
	}
	switch {
	case draft.Scrubbed:
		v.reportScrubbing(t, record)
		return v.explainScrubbing(t, draft), nil
	case damaged:
		v.report(t.address(), record, findingSourceGone, false, "some of its turns are no longer readable in the damaged history")
		return "", nil
	case len(withdrawn) > 0:
		v.report(t.address(), record, findingWithdrawn, true, fmt.Sprintf("%d of its %d turns were rewound or reverted", len(withdrawn), len(record.Turns)))
		return "withdrawn turns removed", nil
	case record.Unfinished():
		v.report(t.address(), record, findingUnfinished, true, fmt.Sprintf("its delivery is %s", record.State))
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

func (v *verifier) reportScrubbing(t *target, record *manifest.Document) {
	if n := t.index.CountDropped(record, cut.Barred); n > 0 {
		v.report(t.address(), record, findingForgotten, true, fmt.Sprintf("%d of its %d turns were forgotten", n, len(record.Turns)))
	} else if n := t.index.CountDropped(record, cut.Doubled); n > 0 {
		v.report(t.address(), record, findingDoubled, true, fmt.Sprintf("%d of its %d turns are in another document too", n, len(record.Turns)))
	} else {
		v.report(t.address(), record, findingRedaction, true, redactionDetail)
	}
}

// examineRaces reports what another machine's import has erased, doubled or brought back.
func (v *verifier) examineRaces(context.Context) error {
	for _, j := range v.active() {
		for _, record := range slices.SortedFunc(maps.Keys(j.erased), func(a, b *manifest.Document) int { return strings.Compare(a.ID, b.ID) }) {
			v.report(j.target.address(), record, findingErased, true, fmt.Sprintf("%d of the turns that it held are no longer on the server", j.erased[record]))
		}
	}
	for _, d := range v.sessionless {
		v.report(d.Address, d.record, findingForgotten, true, "it was forgotten, and the server has it or may yet store it")
	}
	for _, t := range v.plan.targets {
		for _, record := range t.documents {
			if len(t.index.Dropped(record)) > 0 && !record.Forgotten {
				v.reportScrubbing(t, record)
				v.examined[record] = true
			}
		}
	}
	return nil
}

// askEarlierServers asks for the banks that are known only from the manifest.
func (v *verifier) askEarlierServers(ctx context.Context) error {
	for _, t := range v.plan.targets {
		if !t.isRouted() && v.Contact != Never {
			if t.unreachable = v.fetchRemoteState(ctx, t); t.unreachable != nil {
				v.Warn(fmt.Sprintf("%s, which earlier imports went to, was not asked: %v", t.address(), t.unreachable))
			}
		}
	}
	return ctx.Err()
}

func (v *verifier) compareWithServer(ctx context.Context, t *target, record *manifest.Document) (FindingKind, string, error) {
	if t.remote == nil {
		return "", "", nil
	}
	stored, found := t.remote.documents[record.ID]
	if !found {
		return findingMissing, "the server does not have it", nil
	}
	if record.State == manifest.DocumentEmpty {
		return "", "", nil // it has nothing to remember, so nothing can be lost
	}
	if stored.Facts == 0 {
		return findingEmpty, "it had facts when it was stored, and the server now has none", nil
	}
	chunks, err := t.client.Bank(t.Bank).ChunkCount(ctx, record.ID)
	if errors.Is(err, hindsight.ErrNotFound) || (err == nil && chunks >= record.Chunks) {
		return "", "", nil
	}
	return findingPartial, fmt.Sprintf("the server has %d of its %d chunks", chunks, record.Chunks), err
}

// examineRest checks the documents that no session has led to: because it is gone,
// is excluded, or goes to another bank today.
func (v *verifier) examineRest(ctx context.Context) error {
	routes := map[transcripts.Identity]*target{}
	for _, j := range v.active() {
		routes[j.placed.Identity()] = j.target
	}
	for _, t := range v.plan.targets {
		for _, record := range t.documents {
			if !v.examined[record] && v.concerns(t.address(), record) {
				if err := v.examineRecord(ctx, t, record, routes[record.Session]); err != nil {
					return err
				}
			}
		}
	}
	return ctx.Err()
}

// examineRecord checks a document of t. today is where its session goes now, or nil.
func (v *verifier) examineRecord(ctx context.Context, t *target, record *manifest.Document, today *target) error {
	placed, exists := v.sessionOf(record)
	switch reason := v.OptOut(placed); {
	case reason != "":
		v.report(t.address(), record, findingExcluded, false, fmt.Sprintf("its session is now left out (%s). To delete it, run `hmem-import forget --session %s`", reason, placed.ID))
	case !exists:
		// What a repository shares is not read unasked.
		if !slices.ContainsFunc(v.imports[record.Session], func(checkpoint manifest.Import) bool { return checkpoint.Shared }) {
			v.report(t.address(), record, findingSourceGone, false, "its session is in no history that we search, so the server's copy may be the only one")
		} else if kind, detail, err := v.compareWithServer(ctx, t, record); err != nil {
			return err
		} else if kind != "" && !record.Unfinished() {
			v.report(t.address(), record, kind, false, detail+". To repair it, run `hmem-import file` on what the repository shares, with --force --session "+placed.ID)
		}
		resent, err := v.reredact(ctx, t, record, nil)
		if err != nil {
			return err
		}
		if resent {
			v.report(t.address(), record, findingRedaction, true, redactionDetail)
		}
	case today != nil && today != t && !record.Unfinished():
		kind, detail, err := v.compareWithServer(ctx, t, record)
		if err != nil {
			return err
		}
		if kind != "" {
			v.report(t.address(), record, kind, false, fmt.Sprintf("%s. To repair it, add --server %s --bank %q", detail, t.Server, t.Bank))
		}
	default:
		return nil
	}
	v.result.Checked++
	return nil
}
