package importer_test

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"hmem-import/importer"
	"hmem-import/importer/hindsight/hindsighttest"
	"hmem-import/manifest"
	"hmem-import/transcripts"
)

func TestAForgottenSessionStaysOutOnEveryMachine(t *testing.T) {
	for name, before := range map[string]func(a, b *world){
		"that neither imported":        func(_, _ *world) {},
		"that this one imported":       func(a, _ *world) { a.importAll() },
		"that both imported":           func(a, b *world) { a.importAll(); b.importAll() },
		"that only the other imported": func(_, b *world) { b.importAll() },
		"that only the other has":      func(a, b *world) { b.importAll(); a.sessions = a.sessions[1:] },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a, b := twoMachines(t)
			s := b.receive(a.start("s", "one", "two"))
			s.dir = "/home/b/shop"
			a.start("z", "kept")
			before(a, b)
			a.forgetSession("s")
			a.importAll()
			expectAtRest(b, a)

			b.say(s, "three")
			fork := b.fork(s, "t", 2)
			fork.dir = s.dir
			b.say(fork, "four")
			expectMention(t, b.run(importer.Options{Force: true}).Skipped, "forgotten")
			a.expectMessages("four", "kept")

			// A third machine has only a fork, which carries what the session went on to say.
			c := a.another()
			c.say(c.fork(s, "u", 2), "five")
			c.importAll()
			a.expectMessages("five", "four", "kept")
			a.loseManifest()
			expectAtRest(a, b, c)
		})
	}
}

func TestForgettingReachesAForkThatAnotherMachineSent(t *testing.T) {
	for upTo := range 2 {
		a, b := twoMachines(t)
		s := a.start("s", "one", "two")
		b.say(b.fork(s, "t", upTo), "three")
		b.importAll()
		a.forgetSession("s")
		a.expectStored("three")
		for _, document := range a.server.Documents(testBank) {
			if document.Metadata["session"] != "t" || !strings.HasSuffix(document.Context, "project shop") {
				t.Errorf("the fork was sent again as %+v", document)
			}
		}
		expectAtRest(b, a)
	}
}

func TestAForkWhoseCopiesHaveNewTimesIsKnownByTheirOrigin(t *testing.T) {
	a, b := twoMachines(t)
	s := a.start("s", "one", "two")
	s.Records[0].Origin, s.Records[1].Origin = "turn-1", "turn-1"
	a.forgetSession("s")
	fork := b.fork(s, "t", 1)
	fork.Records[0].Time, fork.Records[1].Time = fork.started.Add(-time.Millisecond), fork.started.Add(-time.Millisecond)
	b.say(fork, "three")
	b.importAll()
	a.expectStored("three")
}

func TestForgettingAForkFromAfarLeavesItsParent(t *testing.T) {
	a, b := twoMachines(t)
	b.say(b.fork(b.start("s", "one", "two"), "t", 1), "three")
	b.importAll("t")
	a.forgetSession("t")
	b.importAll()
	a.expectStored("one|two")
	expectAtRest(a, b)
}

func TestAMarkerSparesStrangers(t *testing.T) {
	a, b := twoMachines(t)
	s := a.start("main", "one", "two")
	b.start("main", "a namesake").dir = "/home/b/shop"
	other := b.start("z", "at the same moment", "and later")
	other.dir, other.started, other.Records[0].Time = "/home/b/shop", s.started, s.Records[0].Time
	a.importAll()
	a.forgetSession("main")
	b.importAll()
	a.expectMessages("a namesake", "and later", "at the same moment")
	expectAtRest(a, b)
}

func TestAForgetThatRacesWithAnImportWins(t *testing.T) {
	for _, rerun := range []string{"the forgetter", "the importer", "verify --fix"} {
		t.Run(rerun, func(t *testing.T) {
			t.Parallel()
			a, b := twoMachines(t)
			s := a.start("s", "one", "two")
			a.importAll()
			b.say(b.receive(s), "three")
			b.importAround(func() { a.forgetSession("s") })
			a.expectStored("one|two|three")
			expectMention(t, b.warnings, "import again")
			if found := a.findings() + " " + b.findings(); found != "s:forgotten s:forgotten" {
				t.Errorf("verify found %q", found)
			}
			map[string]func(){"the forgetter": func() { a.importAll() }, "the importer": func() { b.importAll() }, "verify --fix": func() { b.verifyAndFix() }}[rerun]()
			a.expectStored()
			a.importAll()
			b.importAll()
			expectAtRest(a, b)
		})
	}
}

func TestRetryDoesNotSendWhatWasForgottenMeanwhile(t *testing.T) {
	a, b := twoMachines(t)
	s := a.start("s", "one")
	b.receive(a.start("r", "two"))
	b.say(b.fork(s, "t", 0), "three")
	b.server.SetHooks(always(hindsighttest.Fails))
	b.importAll()
	b.server.SetHooks(hindsighttest.Hooks{})
	a.forget(importer.ForgetOptions{Wanted: everything, WholeSessions: true, WholeProjects: true})
	b.retry()
	a.expectStored("three")
	if markers := a.server.Directives(testBank); len(markers) != 1 {
		t.Errorf("a project took %d directives, want 1", len(markers))
	}
}

func TestAForgottenDocumentStaysOutAndItsSessionGoesOn(t *testing.T) {
	for _, timeless := range []bool{false, true} {
		a, b := twoMachines(t)
		if timeless {
			a.reroute, b.reroute = omitTimes, omitTimes
		}
		s := b.receive(a.start("s", "one", "two"))
		b.importAll()
		a.forget(importer.ForgetOptions{Wanted: everything})
		b.say(s, "three")
		b.importAll()
		a.expectStored("three")
		b.loseManifest()
		expectAtRest(b, a)
	}
}

func TestALiftHoldsOnEveryMachine(t *testing.T) {
	for _, lifter := range []int{0, 1, 2} {
		a, b := twoMachines(t)
		c := a.another()
		s := a.start("s", "one", "two")
		b.receive(s)
		c.receive(s)
		a.importAll()
		b.importAll()
		a.forgetSession("s")
		if lifted := []*world{a, b, c}[lifter].lift("s"); len(lifted) != 1 {
			t.Fatalf("machine %d lifted %v", lifter, lifted)
		}
		b.importAll()
		a.expectStored("one|two")
		expectAtRest(a, b, c)

		c.forgetSession("s")
		expectAtRest(a, b, c)
		a.expectStored()
	}
}

func TestVerifySeesTheLossOfASessionThatWasOnceLifted(t *testing.T) {
	w := newWorld(t)
	w.start("s", "one")
	w.forgetSession("s")
	w.lift("s")
	w.importAll()
	for id := range w.server.Documents(testBank) {
		w.server.Put(testBank, hindsighttest.Document{ID: id})
	}
	expectMention(t, w.findings(), "s:erased")
	w.verifyAndFix()
	w.expectStored("one")
}

func TestAForgetCoversWhatOnlyTheSharedCopyHas(t *testing.T) {
	const id = "41bc9e02-0000-4000-8000-000000000001"
	a, b := twoMachines(t)
	s := a.start(id, "one", "two")
	b.start(id+transcripts.RestSuffix, "rest").shared = true
	b.importAll()
	a.forgetSession(id)
	b.importAll()
	a.expectStored()

	c := a.another()
	c.say(c.fork(s, "t", 1), "three")
	c.importAll()
	a.expectStored("three")
	a.lift(id)
	b.importAll()
	a.expectMessages("rest", "three")
}

func TestAnyMachineFinishesAForgetThatStoppedAfterItsMarker(t *testing.T) {
	a, b := twoMachines(t)
	b.receive(a.start("s", "one"))
	b.importAll()
	a.server.SetHooks(refuse(func(r hindsighttest.Request) bool { return r.Method == http.MethodDelete }))
	if _, err := a.tryForget(importer.ForgetOptions{Wanted: everything, WholeSessions: true}); err == nil {
		t.Fatal("the failure was not reported")
	}
	a.server.SetHooks(hindsighttest.Hooks{})
	b.importAll()
	a.expectStored()
}

func TestAMarkerThatCouldNotBeStoredIsStoredLater(t *testing.T) {
	a, b := twoMachines(t)
	b.receive(a.start("s", "one"))
	a.importAll()
	a.server.SetHooks(refuse(func(r hindsighttest.Request) bool { return r.Method == http.MethodPost }))
	_, err := a.tryForget(importer.ForgetOptions{Wanted: everything, WholeSessions: true})
	expectMention(t, err, "other machines do not know")
	a.expectStored()
	a.server.SetHooks(hindsighttest.Hooks{})
	a.retry()
	expectAtRest(b)

	// So is one that the bank's owner has deleted.
	a.server.SetDirectives(testBank, nil)
	a.importAll()
	b.loseManifest()
	expectAtRest(b)
}

func TestAKeyThatMayNotWriteMarkersFailsOnlyTheForget(t *testing.T) {
	w := newWorld(t)
	w.start("s", "one")
	w.importAll()
	w.server.SetHooks(hindsighttest.Hooks{Intercept: func(reply http.ResponseWriter, r hindsighttest.Request, serve func(http.ResponseWriter)) {
		if strings.HasSuffix(r.Path, "/directives") {
			reply.WriteHeader(http.StatusForbidden)
		} else {
			serve(reply)
		}
	}})
	_, err := w.tryForget(importer.ForgetOptions{Wanted: everything, WholeSessions: true})
	expectMention(t, err, "directives")
	w.start("z", "two")
	w.importAll()
	w.expectStored("two")
	expectMention(t, w.warnings, "other machines do not know")
	expectMention(t, w.warnings, "may be imported again")
}

func TestMarkersAreFoundBehindManyDirectives(t *testing.T) {
	a, b := twoMachines(t)
	b.receive(a.start("s", "one"))
	a.forgetSession("s")
	var others []hindsighttest.Directive
	for n := range 150 {
		others = append(others, hindsighttest.Directive{ID: fmt.Sprint(n), Content: "Be brief.", Active: true})
	}
	a.server.SetDirectives(testBank, append(others, a.server.Directives(testBank)...))
	expectAtRest(b)
}

func TestWhatFormatOneForgotGetsItsMarker(t *testing.T) {
	for _, whole := range []bool{true, false} {
		a, b := twoMachines(t)
		s := a.start("s", "one", "two")
		a.importAll()
		a.forget(importer.ForgetOptions{Wanted: everything, WholeSessions: whole})
		a.importAll()
		a.server.SetDirectives(testBank, nil)
		a.editManifest(`DELETE FROM markers; UPDATE targets SET revision = ''`)

		a.importAll()
		b.say(b.fork(s, "t", 1), "three")
		b.importAll()
		b.receive(s)
		expectAtRest(b, a)
		a.expectStored("three")
	}
}

func TestMarkersAloneRestoreAManifest(t *testing.T) {
	a, b := twoMachines(t)
	b.receive(a.start("s", "one"))
	a.routeTo("old")
	a.forgetSession("s")
	a.with(func(ctx context.Context, from *importer.Importer) {
		markers, err := from.Manifest.AllMarkers(ctx)
		a.must(err)
		b.with(func(ctx context.Context, to *importer.Importer) { b.must(to.Manifest.AddMarkers(ctx, markers)) })
	})
	expectMention(t, b.importAll().Skipped, "forgotten")
	b.expectStored()
}

func TestAMoveSurvivesOnAMachineThatSawOnlyTheForget(t *testing.T) {
	a, b := twoMachines(t)
	b.receive(a.start("s", "one"))
	a.importAll()
	a.routeTo("old")
	b.routeTo("old")
	a.importAll()
	a.forget(importer.ForgetOptions{Wanted: inBank("old"), WholeSessions: true})
	b.importAll()
	b.routeTo(testBank)
	b.importAll()
	b.expectStored("one")
}

// Were anything in a marker made from text or paths, it could confirm a guess at them.
func TestAMarkerDoesNotDependOnTextOrPaths(t *testing.T) {
	marker := func(dir string, texts ...string) string {
		a, _ := twoMachines(t)
		a.start("name-of-a-client", texts...).dir = dir
		a.importAll()
		a.forgetSession("name-of-a-client")
		directives := a.server.Directives(testBank)
		if len(directives) != 1 || directives[0].Active || strings.Contains(fmt.Sprint(directives), "client") {
			t.Fatalf("directives: %+v", directives)
		}
		return regexp.MustCompile(`"nonce":"\w+"`).ReplaceAllString(directives[0].Content, "")
	}
	if one, other := marker("/src/shop", "yes", "ok"), marker("/home/b/store", "no, never", "as you wish"); one != other {
		t.Errorf("the markers differ:\n%s\n%s", one, other)
	}
}

// Other machines and later releases read this.
func TestTheFormOfAMarker(t *testing.T) {
	marker := manifest.NewMarker(manifest.MarksSession, transcripts.Identity{Agent: transcripts.Pi, ID: "s"})
	marker.Started, marker.Turns = 1772355601123, manifest.NumberSet{300, 1, 300}
	if got, want := marker.ID(), "5d354c0e8c7da7ddb2224b1c"; got != want {
		t.Errorf("id %s, want %s", got, want)
	}
}
