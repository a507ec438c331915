package importer_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"hmem-import/importer"
	"hmem-import/importer/bank"
	"hmem-import/transcripts"
)

// optOutOf takes a session out of the machine's history, and bars its messages in forks.
func (w *world) optOutOf(s *session) {
	selection := w.selection(s.id)
	w.barred = map[transcripts.Key]bool{}
	for loaded := range selection.Loader.Each(context.Background(), selection.Sessions) {
		for _, key := range loaded.Session.OwnKeys() {
			w.barred[key] = true
		}
	}
	w.sessions = slices.DeleteFunc(w.sessions, func(own *session) bool { return own == s })
}

func TestAnOptOutOnOneMachineComesToRest(t *testing.T) {
	for _, first := range []string{"a", "b", "a, before the opt-out"} {
		t.Run(first, func(t *testing.T) {
			a, b := twoMachines(t)
			s := a.start("s", "one", "two")
			fork := a.fork(s, "t", 1)
			a.say(fork, "three")
			b.receive(fork)
			if first == "b" {
				b.importAll()
			} else if first != "a" {
				a.importAll("t")
			}
			a.optOutOf(s)
			a.importAll()
			a.expectMessages("three")
			b.importAll()
			a.importAll()
			expectAtRest(b, a, b, a)
			expectMention(t, a.warnings, "same opt-outs")
			a.say(fork, "four")
			a.importAll()
			a.expectMessages("four", "one", "three", "two")
			expectAtRest(b, a)
		})
	}
}

func TestAForksCopyWithOtherMasksIsStoredOnce(t *testing.T) {
	for _, order := range []string{"parent first", "fork first", "race"} {
		for _, strict := range []int{0, 1} {
			t.Run(fmt.Sprint(order, ", pattern on ", strict), func(t *testing.T) {
				a, b := twoMachines(t)
				[]*world{a, b}[strict].patterns = []string{`zebra-\d+`}
				b.say(b.fork(a.start("s", "code zebra-42", "noted"), "t", 1), "onward")
				switch order {
				case "parent first":
					a.importAll()
				case "fork first":
					b.importAll()
				default:
					b.landLast(func() { a.importAll() })
				}
				b.importAll()
				a.importAll()
				if got := fmt.Sprint(a.firstWords()); got != "[code noted onward]" {
					t.Fatalf("the server holds %q", a.stored())
				}
				[]*world{a, b}[strict].verifyAndFix()
				expectAtRest(b, a)
				a.expectMessages("code [REDACTED]", "noted", "onward")
			})
		}
	}
}

// sayAt adds prompts that all have one time.
func (s *session) sayAt(at time.Time, texts ...string) {
	for _, text := range texts {
		s.Append(transcripts.Record{Kind: transcripts.User, Time: at, Text: text})
	}
}

func TestMessagesOfOneMinuteAreNotTakenForEachOther(t *testing.T) {
	for _, order := range []string{"in turn", "crossing", "race"} {
		a := newWorld(t)
		b := a.another()
		s := a.start("s")
		s.shared = true
		s.sayAt(s.started, "both")
		b.receive(s).sayAt(s.started, "on b")
		s.sayAt(s.started, "on a")
		switch order {
		case "in turn":
			a.importAll()
		case "crossing":
			b.importAround(func() { a.importAll() })
			a.expectMessages("both", "on a")
		default:
			b.landLast(func() { a.importAll() })
			expectMention(t, a.findings(), "erased")
		}
		b.importAll()
		a.importAll()
		a.expectMessages("both", "on a", "on b")
		expectAtRest(b, a)
	}
}

func TestAMarkerSparesSessionsWithTheSameCoarseTimes(t *testing.T) {
	a := newWorld(t)
	s := a.start("s", "one", "two")
	other := a.start("z") // a start in local time may be later than the messages
	other.shared = true
	for _, record := range s.Records {
		record.Text = "other " + record.Text
		other.Append(record)
	}
	a.forgetSession("s")
	a.importAll()
	a.expectStored("other one|other two")
}

func TestAForkWithWholeSecondsLeavesOutWhatWasForgottenElsewhere(t *testing.T) {
	a := newWorld(t)
	b := a.another()
	b.say(b.fork(a.start("s", "one", "two", "three"), "t", 2), "four")
	a.forgetSession("s")
	b.importAll()
	a.expectStored("four")
}

func TestAMarkerSparesABusySessionThatSharesAFewMilliseconds(t *testing.T) {
	for _, asFork := range []bool{false, true} {
		a, b := twoMachines(t)
		s := a.start("s", "1", "2", "3", "4", "5", "6")
		other := b.start("z")
		if !asFork {
			other.started = s.started
		}
		other.sayAt(s.Records[0].Time, "a")
		other.sayAt(s.Records[1].Time.Add(7*time.Millisecond), "b")
		other.sayAt(s.Records[4].Time, "c")
		other.sayAt(s.Records[5].Time.Add(7*time.Millisecond), "d")
		b.importAll()
		a.forgetSession("s")
		b.importAll()
		a.expectStored("a|b|c|d")
	}
}

func TestASessionWithCoarseTimesGoesOnAfterAForgottenDocument(t *testing.T) {
	for _, timed := range []bool{false, true} {
		a := newWorld(t)
		b := a.another()
		s, last := a.start("s"), time.Time{}
		s.sayAt(last, "one")
		if timed {
			last = a.tick()
		}
		s.sayAt(last, "two")
		b.receive(s)
		a.importAll()
		a.forget(importer.ForgetOptions{Wanted: everything})
		s.sayAt(last, "three")
		a.importAll()
		a.expectStored("three")
		expectAtRest(b, a)
	}
}

func TestASharedCopyAddsOnlyWhatFollowsTheAgentsExpiredFile(t *testing.T) {
	a, b := twoMachines(t)
	s := a.start("s", "one", "two")
	s.dir = "/src/shop/web"
	a.importAll()
	a.say(s, "three")
	s.dir, s.shared, s.started = "/src/shop", true, s.started.Truncate(time.Second)
	for i := range s.Records {
		s.Records[i].Time = s.Records[i].Time.Truncate(time.Second)
	}
	b.receive(s)
	a.reroute = func(_ transcripts.Placed, r *bank.Route) { r.NamedAfterProject = false }
	b.reroute = a.reroute
	a.importAll()
	b.importAll()
	a.expectMessages("one", "three", "two")
}

func TestTheAgentsFileAddsOnlyWhatFollowsASharedCopy(t *testing.T) {
	for name, test := range map[string]struct {
		written func(time.Time) time.Time
		want    []string
	}{
		"in seconds": {func(at time.Time) time.Time { return at.Truncate(time.Second) }, []string{"four", "one", "three", "two"}},
		"in minutes": {func(at time.Time) time.Time { return at.Truncate(time.Minute) }, []string{"four", "one", "three", "two"}},
		// Nothing shows what the copy has, so nothing may be left out.
		"in local time": {func(at time.Time) time.Time { return at.Truncate(time.Second).Add(time.Hour) }, []string{"four", "one", "one", "three", "two", "two"}},
	} {
		t.Run(name, func(t *testing.T) {
			a, b := twoMachines(t)
			s := a.start("s", "one", "two")
			copied := b.receive(s)
			copied.shared, copied.started = true, test.written(s.started)
			for i := range copied.Records {
				copied.Records[i].Time = test.written(copied.Records[i].Time)
			}
			b.importAll()
			a.say(s, "three", "four")
			a.importAll()
			a.expectMessages(test.want...)
			expectAtRest(a, b)
		})
	}
}
