package importer_test

import (
	"net/http"
	"slices"
	"testing"

	"hmem-import/importer"
	"hmem-import/importer/hindsight/hindsighttest"
)

var zebras = []string{`zebra-\d+`}

func TestANewPatternReachesTurnsThatLeftTheHistory(t *testing.T) {
	w := newWorld(t)
	rewound := w.start("a", "zebra-1", "kept", "zebra-2", "withdrawn")
	w.start("b", "zebra-3", "gone")
	w.start("c", "harmless", "gone too")
	w.importAll()
	rewound.rewind(2)
	w.sessions, w.patterns = w.sessions[:1], zebras
	w.importAll()
	w.expectStored("[REDACTED]|kept|[REDACTED]|withdrawn", "[REDACTED]|gone", "harmless|gone too")

	w.server.TakeRequests()
	w.importAll()
	if requests := w.server.TakeRequests(); len(requests) != 2 {
		t.Errorf("a further run asked for %v", requests)
	}
}

func TestWeakerRulesDoNotSendTheSecret(t *testing.T) {
	for _, secondMachine := range []bool{false, true} {
		w := newWorld(t)
		s := w.start("a", "the code is zebra-42", "noted")
		w.patterns = zebras
		w.importAll()
		if w.patterns = nil; secondMachine {
			w.loseManifest()
		}
		w.say(s, "go on")
		w.importAll()
		w.expectStored("the code is [REDACTED]|noted", "go on")
		expectMention(t, w.warnings, "--force")
		w.expectFindings("")

		w.run(importer.Options{Force: true})
		w.expectStored("the code is zebra-42|noted", "go on")
	}
}

func TestACopyWithoutTheEditDoesNotUndoIt(t *testing.T) {
	w := newWorld(t)
	s := w.start("a", "my secret", "ok")
	unedited := slices.Clone(s.Records)
	s.edit(0, "my …")
	w.importAll()
	w.loseManifest()
	s.Records = unedited
	w.importAll()
	w.expectStored("my …|ok")
}

func TestAForkImportedAloneHonoursItsParentsEdit(t *testing.T) {
	w := newWorld(t)
	parent := w.start("a", "my secret", "ok")
	w.say(w.fork(parent, "b", 1), "go on")
	parent.edit(0, "")
	w.importAll("b")
	w.expectStored("ok|go on")
}

func TestRetryHonoursAnEditMadeWhileItWaited(t *testing.T) {
	w := newWorld(t)
	s := w.start("a", "my secret", "ok")
	w.server.SetHooks(always(hindsighttest.Fails))
	w.importAll()
	w.server.SetHooks(hindsighttest.Hooks{})
	s.edit(0, "my …")
	w.retry()
	w.expectStored("ok")
	w.importAll()
	w.expectMessages("my …", "ok")
}

func TestRetryDoesNotReplaceWhatAnotherMachineHasSinceExtended(t *testing.T) {
	w := newWorld(t)
	s := w.start("a", "one")
	w.server.SetHooks(always(hindsighttest.Fails))
	w.importAll()
	w.server.SetHooks(hindsighttest.Hooks{})
	first := w.state
	w.loseManifest()
	w.say(s, "two")
	w.importAll()
	w.state = first
	w.retry()
	w.expectStored("one|two")
}

func TestForgettingReachesTheForkThatSentTheMessages(t *testing.T) {
	w := newWorld(t)
	parent := w.start("a", "one", "two")
	w.say(w.fork(parent, "b", 1), "three")
	w.importAll("b")
	w.sessions = w.sessions[:1]
	w.forget(importer.ForgetOptions{Wanted: ofSession("a"), WholeSessions: true}, "a")
	w.expectStored("three")
}

func TestForgettingAForkLeavesItsParentsMessages(t *testing.T) {
	w := newWorld(t)
	parent := w.start("a", "one", "two")
	w.say(w.fork(parent, "b", 1), "three")
	w.importAll("b")
	w.importAll()
	w.forget(importer.ForgetOptions{Wanted: ofSession("b"), WholeSessions: true}, "b")
	w.importAll()
	w.expectStored("one|two")
}

func TestForgettingIsRecordedWhileTheServerRefuses(t *testing.T) {
	w := newWorld(t)
	w.start("a", "one")
	w.importAll()
	w.server.SetHooks(hindsighttest.Hooks{Intercept: func(reply http.ResponseWriter, _ hindsighttest.Request, _ func(http.ResponseWriter)) {
		reply.WriteHeader(http.StatusUnauthorized)
	}})
	if _, err := w.tryForget(importer.ForgetOptions{Wanted: everything, WholeSessions: true}); err == nil {
		t.Error("the failure was not reported")
	}
	w.server.SetHooks(hindsighttest.Hooks{})
	w.retry()
	w.expectStored()
}

func TestASecretNamedLaterLeavesWhatWasSent(t *testing.T) {
	for name, change := range map[string]func(w *world, s *session){
		"in the session":  func(w *world, s *session) { w.say(s, "password=swordfish") },
		"after a rewind":  func(w *world, s *session) { s.rewind(1); w.say(s, "password=swordfish") },
		"in a fork":       func(w *world, s *session) { w.say(w.fork(s, "b", 0), "password=swordfish") },
		"on a new device": func(w *world, s *session) { w.loseManifest(); w.say(s, "password=swordfish") },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			s := w.start("a", "go", "trying swordfish")
			w.start("c", "harmless")
			w.importAll()
			change(w, s)
			w.importAll()
			w.expectMessages("go", "harmless", "password=[REDACTED]", "trying [REDACTED]")
			if len(w.warnings) != 1 {
				t.Errorf("warnings %q, want one", w.warnings)
			}
			expectMention(t, w.warnings, "rotate a secret: hmem:pi:a:")
			w.changes()
			w.importAll()
			w.expectChanges("")
		})
	}
}

func TestARepeatLeavesTheDocumentsOfASessionThatIsGone(t *testing.T) {
	w := newWorld(t)
	w.start("a", "stays")
	gone := w.start("b", "first", "try 4711")
	w.importAll()
	gone.rewind(1)
	w.say(gone, "door code 4711")
	w.importAll()
	w.sessions, w.patterns = w.sessions[:1], []string{`door code (?P<secret>\d+)`}
	w.importAll()
	w.expectStored("stays", "first|try [REDACTED]", "door code [REDACTED]")
}

func TestASecretThatWasNeverSentNeedsNoRotating(t *testing.T) {
	w := newWorld(t)
	s := w.start("a", "trying swordfish", "password=swordfish")
	w.importAll()
	s.edit(0, "trying")
	w.importAll()
	w.expectStored("trying|password=[REDACTED]")
	if len(w.warnings) > 0 {
		t.Errorf("warnings %q", w.warnings)
	}
}

func TestAWiderMaskAsksForRotation(t *testing.T) {
	w := newWorld(t)
	w.start("a", "it is zebra-1 stripes")
	w.patterns = zebras
	w.importAll()
	w.patterns = []string{`zebra-\d+ \w+`}
	w.importAll()
	w.expectStored("it is [REDACTED]")
	expectMention(t, w.warnings, "rotate a secret")
}
