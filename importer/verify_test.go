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
		result, err := i.Verify(ctx, w.selection(), importer.VerifyOptions{Wanted: everything, Exists: func(id transcripts.Identity) bool {
			return slices.ContainsFunc(w.sessions, func(s *session) bool { return s.id == id.ID })
		}})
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
