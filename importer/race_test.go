package importer_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"hmem-import/importer"
	"hmem-import/importer/bank"
	"hmem-import/importer/hindsight/hindsighttest"
	"hmem-import/transcripts"
)

func TestEqualCopiesAreSentOnce(t *testing.T) {
	a, b := twoMachines(t)
	for n := range 5 {
		b.receive(a.start(fmt.Sprint("s", n), fmt.Sprint("m", n))).dir = "/home/b/shop"
	}
	b.expectStatuses(b.importAround(func() { a.importAll() }), "stored stored stored stored stored")
	a.expectChanges("retain retain retain retain retain")
	expectAtRest(a, b)
}

func TestAShorterCopyYieldsToOneThatLandedFirst(t *testing.T) {
	a, b := twoMachines(t)
	s := a.start("s", "one", "two")
	b.receive(s)
	a.say(s, "three")
	b.expectStatuses(b.importAround(func() { a.importAll() }), "stored")
	a.expectStored("one|two|three")
	expectAtRest(b, a)
}

func TestADivergedCopyWaitsForTheNextRun(t *testing.T) {
	a, b := twoMachines(t)
	s := a.start("s", "one", "two")
	b.say(b.receive(s), "on b")
	a.say(s, "on a")
	b.expectStatuses(b.importAround(func() { a.importAll() }), "failed")
	b.importAll()
	a.expectStored("one|two|on a", "on b")
	expectAtRest(a, b)
}

func omitTimes(_ transcripts.Placed, r *bank.Route) { r.Content.OmitTimestamps = true }

// In each race b's requests land last. Then one rerun on a, or one verify --fix, sets it right.
func TestARaceIsSeenAndRepaired(t *testing.T) {
	long := func(mark string) string { return mark + strings.Repeat(" word", 500) }
	for _, c := range []struct {
		name    string
		prepare func(a, b *world)
		found   string
		want    string
	}{
		{"a shorter copy", func(a, b *world) {
			s := a.start("s", "one", "two")
			b.receive(s)
			a.say(s, "three", "four")
		}, "s:erased", "four one three two"},
		{"a shorter copy in another directory", func(a, b *world) {
			s := a.start("s", "one")
			b.receive(s).dir = "/home/b/shop"
			a.say(s, "two")
		}, "s:erased", "one two"},
		{"a copy that ends within one moment", func(a, b *world) {
			s := a.start("s", "one", "two")
			b.receive(s)
			s.Append(transcripts.Record{Kind: transcripts.Assistant, Time: *a.clock, Text: "three"})
		}, "s:erased", "one three two"},
		{"diverged copies", func(a, b *world) {
			s := a.start("s", "one", "two")
			b.say(b.receive(s), "b")
			a.say(s, "a")
		}, "s:erased", "a b one two"},
		{"only one sends times", func(a, b *world) {
			s := a.start("s", "one", "two")
			b.receive(s)
			b.reroute = omitTimes
			a.say(s, "three")
		}, "s:erased", "one three two"},
		{"a parent on one and its fork on the other", func(a, b *world) {
			s := a.start("s", "one", "two", "three")
			b.say(b.fork(s, "t", 1), "four")
		}, "t:doubled", "four one three two"},
		{"a fork that sorts before its parent", func(a, b *world) {
			s := a.start("s", "one", "two", "three")
			b.say(b.fork(s, "f", 1), "four")
		}, "s:doubled", "four one three two"},
		{"other part boundaries", func(a, b *world) {
			s := a.start("s")
			for n := range 6 {
				a.say(s, long(fmt.Sprint("u", n)), long(fmt.Sprint("v", n)))
			}
			a.reroute = func(_ transcripts.Placed, r *bank.Route) { r.Content.Assistant = false }
			b.receive(s)
			a.say(s, long("u6"), long("v6"), long("u7"), long("v7"), long("u8"), long("v8"), long("u9"))
		}, "s:erased", "u0 u1 u2 u3 u4 u5 u6 u7 u8 u9 v0 v1 v2 v3 v4 v5"},
	} {
		for _, fix := range []bool{false, true} {
			t.Run(fmt.Sprint(c.name, ", fix ", fix), func(t *testing.T) {
				t.Parallel()
				a, b := twoMachines(t)
				c.prepare(a, b)
				b.landLast(func() { a.importAll() })
				if found := a.findings(); found != c.found {
					t.Errorf("verify found %q, want %q", found, c.found)
				}
				if fix {
					a.verifyAndFix()
				} else {
					a.importAll()
				}
				if got := strings.Join(a.firstWords(), " "); got != c.want {
					t.Fatalf("the server holds %q, want %q", got, c.want)
				}
				expectAtRest(b, a, b)
			})
		}
	}
}

func (w *world) firstWords() []string {
	var words []string
	for _, text := range slices.Concat(w.stored()...) {
		if word, _, _ := strings.Cut(text, " "); word != "word" && word != "filler" {
			words = append(words, word)
		}
	}
	return slices.Sorted(slices.Values(words))
}

func TestACopyThatLandsBeforeOurOutcomeIsReadIsNotTakenForOurs(t *testing.T) {
	a, b := twoMachines(t)
	s := a.start("s", "one")
	b.receive(s)
	b.importAll()
	shorter := b.server.Documents(testBank)
	a.say(s, "two")
	a.server.SetHooks(hindsighttest.Hooks{Intercept: afterOperations(func() {
		for _, document := range shorter {
			a.server.Put(testBank, document)
		}
	})})
	a.importAll()
	expectMention(t, a.warnings, "import again")
	a.server.SetHooks(hindsighttest.Hooks{})
	a.importAll()
	a.expectStored("one|two")
}

func TestTheBanksOwnRedactionIsNoRace(t *testing.T) {
	w := newWorld(t)
	w.start("s", "my card is 1234")
	w.server.SetHooks(hindsighttest.Hooks{Intercept: afterOperations(func() {
		for _, document := range w.server.Documents(testBank) {
			document.Text = strings.ReplaceAll(document.Text, "1234", "[REDACTED:credit_card]")
			w.server.Put(testBank, document)
		}
	})})
	w.importAll()
	w.server.SetHooks(hindsighttest.Hooks{})
	w.say(w.sessions[0], "noted")
	w.importAll()
	if len(w.warnings) > 0 || len(w.stored()) != 1 {
		t.Errorf("warnings %q, documents %q", w.warnings, w.stored())
	}
}

func TestARemovedMessageDoesNotGoBackAndForth(t *testing.T) {
	a, b := twoMachines(t)
	s := a.start("s", "my secret", "ok")
	b.receive(s)
	a.importAll()
	b.importAll()
	s.edit(0, "")
	a.importAll()
	expectAtRest(b, a)
	a.expectStored("ok")
}

func TestARerunDoesNotNeedItsServer(t *testing.T) {
	w := newWorld(t)
	w.start("s", "one")
	w.importAll()
	w.server.SetHooks(refuse(func(hindsighttest.Request) bool { return true }))
	w.expectStatuses(w.run(importer.Options{}), "unchanged")
	expectMention(t, w.warnings, "was not checked")
}
