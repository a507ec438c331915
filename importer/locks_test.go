package importer_test

import (
	"context"
	"testing"

	"hmem-import/importer"
	"hmem-import/importer/bank"
	"hmem-import/transcripts"
)

func TestARunThatWaitsForOneOfItsBanksSeesWhatWasSentMeanwhile(t *testing.T) {
	// Each bank is the busy one once, since their order is that of a hash.
	for _, busy := range []string{"a", "b"} {
		w := newWorld(t)
		w.reroute = func(placed transcripts.Placed, route *bank.Route) { route.Bank = placed.ID }
		sessions := map[string]*session{"a": w.start("a", "one"), "b": w.start("b", "two")}
		w.importAll()
		w.say(sessions[busy], "three")
		w.with(func(ctx context.Context, first *importer.Importer) {
			held, err := first.Plan(ctx, w.selection(busy), importer.Options{})
			w.must(err)
			defer held.Close()
			w.with(func(ctx context.Context, second *importer.Importer) {
				second.Warn = func(message string) {
					expectMention(t, message, "waiting for another")
					w.must(first.Apply(ctx, held, importer.ApplyOptions{}))
					held.Close()
				}
				plan, err := second.Plan(ctx, w.selection(), importer.Options{})
				w.must(err)
				defer plan.Close()
				w.expectStatuses(plan, "unchanged unchanged")
			})
		})
	}
}
