package importer_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"hmem-import/importer"
	"hmem-import/importer/bank"
	"hmem-import/importer/hindsight/hindsighttest"
	"hmem-import/manifest"
	"hmem-import/transcripts"
)

func TestANewPatternDeletesAndSendsAgain(t *testing.T) {
	for _, lost := range []bool{false, true} {
		w := newWorld(t)
		w.start("a", "the code is zebra-42", "noted")
		w.start("b", "harmless")
		w.importAll()
		w.changes()
		if lost {
			w.loseManifest()
		}
		w.patterns = []string{`zebra-\d+`}
		w.importAll()
		if all := slices.Sorted(slices.Values(slices.Concat(w.stored()...))); !slices.Equal(all, []string{"harmless", "noted", "the code is [REDACTED]"}) {
			t.Errorf("manifest lost %t: the server holds %q", lost, all)
		}
		expectMention(t, w.changes(), "delete")
	}
}

func TestAContextEditReachesTheServerAndStays(t *testing.T) {
	w := newWorld(t)
	s := w.start("a", "my secret", "ok", "another", "fine")
	w.importAll()
	unedited := slices.Clone(s.Records)
	w.changes()

	s.edit(0, "my …")
	s.edit(2, "")
	w.importAll()
	w.expectChanges("delete retain")
	w.expectStored("my …|ok|fine")

	// Half a file lacks the edits, which stand at its end.
	s.Records = unedited
	w.importAll()
	w.expectStored("my …|ok|fine")
}

func TestAForkCannotCarryWhatItsParentRemoved(t *testing.T) {
	for _, forkFirst := range []bool{false, true} {
		w := newWorld(t)
		parent := w.start("a", "my secret", "ok")
		w.say(w.fork(parent, "b", 1), "go on")
		if forkFirst {
			w.importAll("b")
		}
		parent.edit(0, "")
		w.importAll()
		if all := slices.Sorted(slices.Values(slices.Concat(w.stored()...))); !slices.Equal(all, []string{"go on", "ok"}) {
			t.Errorf("fork first %t: the server holds %q", forkFirst, all)
		}
	}
}

func TestADocumentWithNothingLeftIsDeleted(t *testing.T) {
	w := newWorld(t)
	s := w.start("a", "my secret")
	w.importAll()
	s.edit(0, "")
	w.expectStatuses(w.importAll(), "deleted")
	w.expectStored()
	w.expectStatuses(w.importAll(), "")
}

func TestRetryRedactsWhatHasWaited(t *testing.T) {
	w := newWorld(t)
	w.start("a", "the code is zebra-42")
	w.server.SetHooks(always(hindsighttest.Fails))
	w.importAll()
	w.server.SetHooks(hindsighttest.Hooks{})
	w.sessions, w.patterns = nil, []string{`zebra-\d+`}
	w.retry()
	w.expectStored("the code is [REDACTED]")
}

func TestASessionThatAPluginHoldsStaysOutOfItsForks(t *testing.T) {
	w := newWorld(t)
	parent := w.start("a", "one", "two")
	w.say(w.fork(parent, "b", 1), "three")
	w.reroute = func(p transcripts.Placed, r *bank.Route) {
		if p.ID == "a" {
			r.Held = "the plugin has it"
		}
	}
	w.importAll("b")
	w.expectStored("three")
	expectMention(t, w.importAll().Skipped, "the plugin has it")

	// The bar outlives the parent's file.
	w.say(w.fork(parent, "c", 1), "four")
	w.sessions = w.sessions[1:]
	w.importAll()
	w.expectStored("three", "four")
}

func (w *world) tryForget(options importer.ForgetOptions, ids ...string) (*importer.Plan, error) {
	return w.try(importer.ApplyOptions{}, func(ctx context.Context, i *importer.Importer) (*importer.Plan, error) {
		return i.Forget(ctx, w.selection(ids...), options)
	})
}

func (w *world) forget(options importer.ForgetOptions, ids ...string) *importer.Plan {
	w.t.Helper()
	plan, err := w.tryForget(options, ids...)
	w.must(err)
	return plan
}

func ofSession(id string) importer.Filter {
	return func(_ importer.Address, d *manifest.Document) bool { return d.Session.ID == id }
}

func TestASessionThatCannotBeReadIsForgottenAllTheSame(t *testing.T) {
	for _, id := range []string{"s", "41bc9e02-0000-4000-8000-000000000001"} {
		a, b := twoMachines(t)
		s := a.start(id, "one", "two")
		b.receive(s)
		s.readErr = errors.New("no room")
		a.forgetSession(id)
		s.readErr = nil
		a.say(a.fork(s, "t", 1), "three")
		b.importAll()
		a.importAll()
		a.expectStored("three")
	}
}

func TestAForgottenSessionStaysForgotten(t *testing.T) {
	w := newWorld(t)
	s := w.start("a", "one", "two")
	w.start("z", "kept")
	w.server.Put(testBank, hindsighttest.Document{ID: "conversation:z9", Text: "a plugin's", Facts: 1})
	w.importAll()
	w.loseManifest()

	w.expectStatuses(w.forget(importer.ForgetOptions{Wanted: ofSession("a"), WholeSessions: true}, "a"), "deleted")
	w.say(s, "three")
	w.say(w.fork(s, "b", 2), "four")
	expectMention(t, w.run(importer.Options{Force: true}).Skipped, "forgotten")
	w.expectStored("four", "kept")
	if _, found := w.server.Documents(testBank)["conversation:z9"]; !found {
		t.Error("somebody else's document was deleted")
	}
}

func TestAForgottenDocumentLetsItsSessionGoOn(t *testing.T) {
	w := newWorld(t)
	s := w.start("a", "one", "two")
	w.importAll()
	w.forget(importer.ForgetOptions{Wanted: everything})
	expectMention(t, w.importAll().Skipped, "forgotten")
	w.say(s, "three")
	w.importAll()
	w.expectStored("three")
}

func TestForgettingWorksWhenTheSourceIsGone(t *testing.T) {
	w := newWorld(t)
	w.start("a", "one")
	w.importAll()
	w.sessions = nil
	w.forget(importer.ForgetOptions{Wanted: ofSession("a"), WholeSessions: true})
	w.expectStored()
}

func TestNamesakesDoNotShareABank(t *testing.T) {
	w := newWorld(t)
	w.start("a", "ours")
	w.start("b", "theirs").dir = "/elsewhere/shop"
	for range 2 {
		expectMention(t, w.importAll().Errors, "--bank")
		w.expectStored("ours")
	}
	w.reroute = func(_ transcripts.Placed, r *bank.Route) { r.NamedAfterProject = false }
	w.importAll()
	w.expectStored("ours", "theirs")
}

func TestAChangedBankAsksFirst(t *testing.T) {
	w := newWorld(t)
	w.start("a", "one")
	w.importAll()
	w.changes()
	w.reroute = func(_ transcripts.Placed, r *bank.Route) { r.Bank = "other" }
	answer := func(yes bool) importer.Options {
		return importer.Options{AcceptMove: func(importer.Move) (bool, error) { return yes, nil }}
	}
	expectMention(t, w.run(answer(false)).Errors, `would now go to bank "other"`)
	w.expectChanges("")
	w.expectStatuses(w.run(answer(true)), "stored")
	w.expectStatuses(w.run(answer(false)), "unchanged")
}
