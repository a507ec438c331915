package importer_test

import (
	"context"
	"maps"
	"slices"
	"strings"
	"testing"

	"hmem-import/importer"
	"hmem-import/importer/bank"
	"hmem-import/importer/hindsight/hindsighttest"
	"hmem-import/transcripts"
)

// verifyAndFix returns each finding as "session:kind".
func (w *world) verifyAndFix() string {
	w.t.Helper()
	var findings []string
	_, err := w.try(importer.ApplyOptions{}, func(ctx context.Context, i *importer.Importer) (*importer.Plan, error) {
		result, err := i.Verify(ctx, w.selection(), importer.RepairOptions{Wanted: everything})
		w.must(err)
		for _, finding := range result.Findings {
			findings = append(findings, finding.Session+":"+string(finding.Kind))
		}
		return result.Plan, nil
	})
	w.must(err)
	return strings.Join(findings, " ")
}

func TestVerifyFindsAndRepairs(t *testing.T) {
	w := newWorld(t)
	long := strings.Repeat("x", 2000)
	w.start("a", "missing")
	w.start("b", long, long)
	w.start("c", "empty")
	rewound := w.start("d", "kept", "withdrawn")
	w.start("e", "zebra-42")
	w.start("f", "doubled")
	damaged := w.start("g", "readable", "torn")
	sound := w.start("h", "sound")
	w.start("i", "gone")
	w.importAll()

	documents := w.server.Documents(testBank)
	ids := slices.Sorted(maps.Keys(documents))
	for n, spoil := range []func(*hindsighttest.Document){
		func(d *hindsighttest.Document) { d.Text = "" },
		func(d *hindsighttest.Document) { d.Partial = true },
		func(d *hindsighttest.Document) { d.Facts = 0 },
	} {
		document := documents[ids[n]]
		spoil(&document)
		w.server.Put(testBank, document)
	}
	rewound.rewind(1)
	damaged.rewind(1)
	damaged.Problems = []transcripts.Problem{{Line: 3}}
	w.patterns = []string{`zebra-\d+`}
	w.reroute = func(p transcripts.Placed, r *bank.Route) {
		if p.ID == "f" {
			r.Held = "the plugin has it"
		}
	}
	w.say(sound, "not imported yet")
	w.sessions = w.sessions[:8]

	const onlyReported = "f:plugin-copy g:source-gone i:source-gone"
	if got, want := w.verifyAndFix(), "a:missing b:partial c:empty d:withdrawn e:redaction "+onlyReported; got != want {
		t.Errorf("found %q, want %q", got, want)
	}
	w.expectStored("missing", long+"|"+long, "empty", "kept", "[REDACTED]", "doubled", "readable|torn", "sound", "gone")
	w.changes()
	if got := w.verifyAndFix(); got != onlyReported {
		t.Errorf("then found %q, want %q", got, onlyReported)
	}
	w.expectChanges("")
}

func TestVerifyChecksTheBankThatEarlierImportsWentTo(t *testing.T) {
	w := newWorld(t)
	w.start("a", "one")
	w.importAll()
	for _, document := range w.server.Documents(testBank) {
		document.Facts = 0
		w.server.Put(testBank, document)
	}
	w.reroute = func(_ transcripts.Placed, r *bank.Route) { r.Bank = "other" }
	w.expectFindings("a:empty")
}

func TestVerifyNamesWhatIsStoredButExcluded(t *testing.T) {
	w := newWorld(t)
	w.start("a", "one")
	w.importAll()
	w.sessions, w.optOut = nil, "excluded"
	w.expectFindings("a:excluded")
	w.expectStored("one")
}

func TestVerifyRedactsADocumentWhoseSourceIsGone(t *testing.T) {
	w := newWorld(t)
	w.start("a", "zebra-42", "noted")
	w.importAll()
	w.sessions, w.patterns = nil, []string{`zebra-\d+`}
	w.expectFindings("a:source-gone a:redaction")
	w.expectStored("[REDACTED]|noted")
	w.expectFindings("a:source-gone")
}

func TestAForkSendsWhatWasWithdrawnFromItsParent(t *testing.T) {
	w := newWorld(t)
	parent := w.start("a", "one", "two")
	w.say(w.fork(parent, "b", 1), "three")
	w.importAll()
	parent.rewind(1)
	w.importAll()
	w.expectFindings("a:withdrawn")
	w.importAll()
	w.expectMessages("one", "three", "two")
}

func TestAnImportNoticesAnEmptiedBank(t *testing.T) {
	w := newWorld(t)
	w.start("a", "one")
	w.importAll()
	for _, document := range w.server.Documents(testBank) {
		document.Text = ""
		w.server.Put(testBank, document)
	}
	w.start("b", "two")
	w.importAll()
	expectMention(t, w.warnings, "hmem-import verify")
}

func (w *world) expectFindings(want string) {
	w.t.Helper()
	if got := w.verifyAndFix(); got != want {
		w.t.Fatalf("found %q, want %q", got, want)
	}
}
