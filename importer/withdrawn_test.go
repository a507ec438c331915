package importer_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"hmem-import/importer"
	"hmem-import/importer/hindsight/hindsighttest"
)

func TestAForgottenForkFreesItsCopiesForAParentThatComesLater(t *testing.T) {
	for _, forgetter := range []string{"its own machine", "another machine"} {
		t.Run(forgetter, func(t *testing.T) {
			t.Parallel()
			a, b := twoMachines(t)
			parent := b.start("s", "one", "two")
			b.say(b.fork(parent, "t", 1), "three")
			b.sessions = b.sessions[1:]
			b.importAll()
			if forgetter == "its own machine" {
				a, b = b, a
			}
			a.forgetSession("t")
			b.importAll()
			a.receive(parent)
			a.importAll()
			a.expectStored("one|two")
			expectAtRest(a, b)
		})
	}
}

func TestAPartlyExtractedDocumentIsSentAgainThoughRewoundAndOffTheRecord(t *testing.T) {
	w, _ := twoMachines(t)
	s := w.start("s", "one", "two", "three", "four")
	w.importAll()
	s.rewind(2)
	w.say(s, "five", "six")
	w.server.SetHooks(hindsighttest.Hooks{Outcome: func(string) hindsighttest.Outcome { return hindsighttest.StoresPart }})
	plan, err := w.tryImport(importer.Options{})
	w.server.SetHooks(hindsighttest.Hooks{})
	partials := func() (n int) {
		for _, document := range w.server.Documents(testBank) {
			if document.Partial {
				n++
			}
		}
		return n
	}
	if partials() != 1 {
		t.Fatalf("no document is partly extracted after %+v, %v", plan, err)
	}
	w.loseManifest()
	s.rewind(2)
	w.importAll()
	if partials() != 0 {
		t.Error("the document is still partly extracted")
	}
	w.expectStored("one|two|three|four", "five|six")
	expectAtRest(w)
}

func TestADocumentThatFailedKeepsNoTurnsFromOneThatIsStored(t *testing.T) {
	a, b := twoMachines(t)
	s := a.start("s", "one", "two")
	a.server.SetHooks(hindsighttest.Hooks{Outcome: func(string) hindsighttest.Outcome { return hindsighttest.Fails }})
	if _, err := a.tryImport(importer.Options{}); err == nil && len(a.stored()) > 0 {
		t.Fatal("the import did not fail")
	}
	a.server.SetHooks(hindsighttest.Hooks{})
	b.say(b.fork(s, "t", 1), "three")
	b.importAll()
	a.sessions = nil
	a.start("u", "four")
	a.importAll()
	a.expectMessages("four", "one", "three", "two")
}

func TestADoubleComesBackWhenTheForkThatKeptItsTurnsIsForgotten(t *testing.T) {
	a, b := twoMachines(t)
	s := b.start("s", "one", "two")
	a.say(a.fork(s, "fork", 1), "three")
	a.importAround(func() { b.importAll() })
	a.importAll()
	a.expectStored("one|two|three")
	a.forgetSession("fork")
	b.importAll()
	a.expectStored("one|two")
	expectAtRest(a, b)
}

func TestASessionThatIsForgottenAgainFromAShorterCopyLeavesItsForks(t *testing.T) {
	a, b := twoMachines(t)
	s := a.start("s", "one", "two")
	b.receive(s)
	a.say(s, "three", "four")
	b.say(b.fork(s, "t", 3), "five")
	a.forgetSession("s")
	b.lift("s")
	b.importAll()
	b.expectMessages("five", "four", "one", "three", "two")
	b.forgetSession("s")
	a.importAll()
	b.importAll()
	b.expectStored("five")
	expectAtRest(a, b)
}

func TestAForkKeepsItsCopiesWhenTheServerHasTheLiftOfAMarkerFromTheLog(t *testing.T) {
	a, b := twoMachines(t)
	s := a.start("s", "one", "two")
	b.say(b.fork(s, "t", 1), "three")
	b.importAround(func() { a.forgetSession("s") })
	// As sync.dir does, this brings the marker without an import.
	b.editManifest(`ATTACH '` + filepath.Join(a.state, "manifest.db") + `' AS a; INSERT INTO markers SELECT * FROM a.markers`)
	a.lift("s")
	b.importAll()
	b.expectStored("one|two|three")
}

// forkOnB stores a fork from b, whose first two messages are copies from a's session s.
func forkOnB(t *testing.T) (a, b *world, fork *session) {
	a, b = twoMachines(t)
	fork = b.fork(a.start("s", "one", "two"), "t", 1)
	b.say(fork, "three", "four")
	b.importAll()
	return a, b, fork
}

func TestADocumentThatAnotherMachineSentAgainSinceThePlanIsNotDeleted(t *testing.T) {
	for _, kept := range []int{2, 3} {
		t.Run(fmt.Sprint("rewound to ", kept), func(t *testing.T) {
			t.Parallel()
			a, b, fork := forkOnB(t)
			fork.rewind(kept)
			a.server.SetHooks(refuse(hindsighttest.Request.IsRetain))
			if _, err := a.tryForgetSession("s"); err == nil || len(a.stored()) > 0 {
				t.Fatalf("the forget did not stop between deleting and sending: %v", err)
			}
			a.server.SetHooks(hindsighttest.Hooks{})
			b.importAround(func() { a.retry() })
			b.importAll()
			a.importAll()
			b.expectStored("three|four")
		})
	}
}

func TestAForgetKeepsWhatAForkGainedMeanwhile(t *testing.T) {
	// The first look is to adopt the fork's document, the second to redact it, and the third before deleting it.
	for _, look := range []int32{2, 3} {
		t.Run(fmt.Sprint("look ", look), func(t *testing.T) {
			t.Parallel()
			a, b, fork := forkOnB(t)
			b.say(fork, "five", "six")
			var looks atomic.Int32
			a.server.SetHooks(hindsighttest.Hooks{Intercept: func(reply http.ResponseWriter, r hindsighttest.Request, serve func(http.ResponseWriter)) {
				if r.Method == http.MethodGet && strings.Contains(r.Path, "/documents/hmem:pi:t:") && looks.Add(1) == look {
					if _, err := b.tryImport(importer.Options{}); err != nil {
						t.Error(err)
					}
				}
				serve(reply)
			}})
			plan := a.forgetSession("s")
			expectMention(t, fmt.Sprint(plan.Errors, a.warnings), "another machine")
			fork.rewind(4)
			a.importAll()
			b.importAll()
			b.expectStored("three|four|five|six")
		})
	}
}

func TestADocumentThatWasForgottenAndLiftedBeforeItsOutcomeWasKnownIsSentAgain(t *testing.T) {
	a, b := twoMachines(t)
	b.receive(a.start("s", "one", "two"))
	var sent atomic.Bool
	a.server.SetHooks(refuse(func(r hindsighttest.Request) bool { return sent.Swap(sent.Load() || r.IsRetain()) }))
	if _, err := a.tryImport(importer.Options{}); err == nil {
		t.Fatal("the import was not cut short")
	}
	a.server.SetHooks(hindsighttest.Hooks{})
	b.forgetSession("s")
	a.lift("s")
	a.importAll()
	a.importAll()
	a.expectStored("one|two")
}

func TestTwoForgetsAtOnceAreNoFailure(t *testing.T) {
	a, b := twoMachines(t)
	a.start("s", "one", "two")
	a.start("t", "three", "four")
	a.importAll()
	b.sessions, a.sessions = a.sessions[1:], a.sessions[:1]
	a.server.SetHooks(refuse(func(r hindsighttest.Request) bool { return r.Method == http.MethodDelete }))
	if _, err := b.tryForgetSession("t"); err == nil {
		t.Fatal("the forget did not stop before deleting")
	}
	// The deletion comes after a has listed the document.
	var deleted atomic.Bool
	a.server.SetHooks(hindsighttest.Hooks{Intercept: func(reply http.ResponseWriter, r hindsighttest.Request, serve func(http.ResponseWriter)) {
		if r.Method == http.MethodGet && strings.Contains(r.Path, "/documents/hmem:pi:t:") && !deleted.Swap(true) {
			b.retry()
		}
		serve(reply)
	}})
	if plan := a.forgetSession("s"); len(plan.Errors) > 0 {
		t.Error(plan.Errors)
	}
	a.expectStored()
}
