package distill

import (
	"testing"

	"hmem-import/manifest"
	"hmem-import/transcripts"
)

func TestAnEstimateInPartsIsThatOfTheWhole(t *testing.T) {
	w := newWorld(t)
	for range 3 {
		w.chatter(40)
		w.session(transcripts.Pi, "shop", "the same words each time")
	}
	w.useModel(finds(""))
	w.distiller.ModelOptions.CallTokens = 500
	estimate := func(part int) ModelUse {
		m, err := manifest.Open(t.Context(), w.home+"/none.db", manifest.InMemoryCopy)
		w.must(err)
		defer m.Close()
		d := *w.distiller
		d.Manifest = m
		r := d.newRun(w.request())
		r.caller = newCaller(r)
		r.extraction, err = newExtraction(t.Context(), r)
		w.must(err)
		for all := r.Sessions; len(all) > 0; all = all[len(r.Sessions):] {
			r.Sessions = all[:min(part, len(all))]
			w.must(r.read(t.Context()))
			if w.must(r.extraction.countAhead(t.Context(), 1)); len(r.extraction.messages) > 0 {
				t.Fatal("the messages are still held")
			}
		}
		w.must(r.extraction.askAll(t.Context()))
		return *r.report.Model
	}
	whole, parts := estimate(1000), estimate(41)
	if parts.Messages != 363 || whole.Messages != 363 || parts.Left != 0 || parts.Calls < whole.Calls || parts.Calls > whole.Calls+3 {
		t.Errorf("in three parts %+v, and whole %+v", parts, whole)
	}
}
