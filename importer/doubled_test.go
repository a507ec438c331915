package importer_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"hmem-import/importer"
	"hmem-import/importer/hindsight/hindsighttest"
	"hmem-import/transcripts"
)

func TestADoubleThatNoHistoryHasAnyMoreIsStoredOnce(t *testing.T) {
	for _, c := range []struct {
		name         string
		shared, left int
	}{{"partly rewound", 3, 1}, {"one message", 1, 0}, {"deleted", 3, 0}} {
		for _, fork := range []string{"f", "t"} {
			t.Run(fmt.Sprint(c.name, ", fork ", fork), func(t *testing.T) {
				t.Parallel()
				a, b := twoMachines(t)
				parent := a.start("s", "one", "two", "three", "four")
				child := b.fork(parent, fork, c.shared-1)
				b.say(child, "five")
				b.landLast(func() { a.importAll() })
				parent.rewind(c.left)
				child.rewind(c.left)
				if c.left == 0 {
					a.sessions, b.sessions = nil, nil
				}
				a.start("x", "x")
				b.start("y", "y")
				a.importAll()
				b.importAll()
				a.expectMessages("five", "four", "one", "three", "two", "x", "y")
				a.changes()
				a.importAll()
				b.importAll()
				a.expectChanges("")
			})
		}
	}
}

func TestWordsRepeatedAtOneMomentAreNoDouble(t *testing.T) {
	a, b := twoMachines(t)
	s := a.start("s", "one")
	s.Append(transcripts.Record{Kind: transcripts.Assistant, Time: *a.clock, Text: strings.Repeat("word ", 8000)})
	a.importAll()
	if n := len(a.stored()); n != 2 {
		t.Fatalf("the message is in %d documents, want 2", n)
	}
	a.changes()
	b.start("y", "y")
	b.importAll()
	b.expectChanges("retain")
}

func TestTwoMachinesThatRemoveOneDoubleKeepTheRewoundRest(t *testing.T) {
	for _, moment := range []string{"deleted", "sent again"} {
		t.Run(moment, func(t *testing.T) {
			t.Parallel()
			a, b := twoMachines(t)
			parent := a.start("s", "one", "two")
			child := b.fork(parent, "t", 1)
			b.say(child, "three", "four")
			b.landLast(func() { a.importAll() })
			child.rewind(2)
			// Just before b reads the server's copy, a has got this far in mending it.
			var mended atomic.Bool
			b.server.SetHooks(hindsighttest.Hooks{Intercept: func(reply http.ResponseWriter, r hindsighttest.Request, serve func(http.ResponseWriter)) {
				if r.Method == http.MethodGet && strings.Contains(r.Path, "/documents/hmem:pi:t:") && !mended.Swap(true) {
					if _, err := a.tryImport(importer.Options{}); err != nil {
						t.Error(err)
					}
					if moment == "deleted" {
						reply.WriteHeader(http.StatusNotFound)
						return
					}
				}
				serve(reply)
			}})
			_, err := b.tryImport(importer.Options{})
			b.expectMessages("four", "one", "three", "two")
			expectMention(t, err, "another machine")
			b.importAll()
			a.importAll()
			b.expectStored("one|two", "three|four")
		})
	}
}
