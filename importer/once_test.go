package importer_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"hmem-import/importer"
	"hmem-import/importer/bank"
	"hmem-import/importer/hindsight/hindsighttest"
	"hmem-import/transcripts"
)

// Trees grow, branch, fork and are deleted, with an import after each step in
// either mode, of all sessions or one, and now and then with a lost manifest.
func TestEachMessageArrivesOnce(t *testing.T) {
	for seed := range 25 {
		steps := rapid.SliceOfN(rapid.SliceOfN(rapid.IntRange(0, 1<<16), 4, 4), 15, 15).Example(seed)
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			g := &grower{world: newWorld(t), due: map[string]bool{}}
			g.start("s0", g.message(0))
			for _, dice := range steps {
				g.change(dice[0], dice[1], dice[2])
				g.importAndCheck(dice[3])
			}
			g.importAndCheck(1)
			g.changes()
			g.loseManifest()
			g.run(importer.Options{AllLeaves: true})
			g.expectChanges("")
		})
	}
}

type grower struct {
	*world
	messages int
	// due holds the marks of the messages that some import has selected.
	due map[string]bool
}

// message starts with a unique mark, and is at times long enough for pieces and parts.
func (g *grower) message(dice int) string {
	g.messages++
	return fmt.Sprintf("<m%d>", g.messages) + strings.Repeat(" filler", []int{0, 0, 30, 900, 4000}[dice%5])
}

func (g *grower) change(kind, which, where int) {
	s := g.sessions[which%len(g.sessions)]
	switch kind % 8 {
	case 0, 1:
		s.Current = where % len(s.Records)
	case 2, 3:
		s = g.fork(s, fmt.Sprint("s", g.messages), where%len(s.Records))
	case 4:
		s = g.start(fmt.Sprint("s", g.messages))
	case 5:
		if len(g.sessions) > 1 {
			g.sessions = slices.DeleteFunc(g.sessions, func(other *session) bool { return other == s })
			return
		}
	}
	g.say(s, g.message(where), g.message(where/5))
}

func (g *grower) importAndCheck(dice int) {
	allLeaves, selected := dice%2 == 1, g.sessions
	if dice/2%4 == 3 {
		selected = selected[dice%len(selected):][:1]
	}
	if dice/8%4 == 3 {
		g.loseManifest()
	}
	var ids []string
	for _, s := range selected {
		ids = append(ids, s.id)
		for at := len(s.Records) - 1; at != transcripts.NoParent; {
			mark, _, _ := strings.Cut(s.Records[at].Text, " ")
			g.due[mark] = true
			if at--; !allLeaves {
				at = s.Records[at+1].Parent
			}
		}
	}
	g.run(importer.Options{AllLeaves: allLeaves}, ids...)
	all := strings.Join(slices.Concat(g.stored()...), "\n")
	for mark := range g.due {
		if n := strings.Count(all, mark); n != 1 {
			g.t.Fatalf("%s is on the server %d times", mark, n)
		}
	}
	if n := strings.Count(all, "<m"); n != len(g.due) {
		g.t.Fatalf("the server has %d messages, want %d", n, len(g.due))
	}
	if changes := g.changes(); strings.Contains(changes, "delete") {
		g.t.Fatalf("an import deleted something: %s", changes)
	}
}

func TestAnUnchangedHistoryIsNeitherReadNorSent(t *testing.T) {
	w := newWorld(t)
	w.start("a", "one", "two")
	w.start("empty")
	w.expectStatuses(w.importAll(), "stored")
	w.server.Put(testBank, hindsighttest.Document{ID: importer.NoteDocumentID("n"), Text: "a promoted note", Facts: 1})
	w.server.TakeRequests()
	w.reads.Store(0)

	plan := w.importAll()
	w.expectStatuses(plan, "unchanged")
	expectMention(t, plan.Skipped, "no messages")
	if requests := w.server.TakeRequests(); len(requests) != 2 || w.reads.Load() > 0 {
		t.Errorf("the rerun made %d requests and %d reads", len(requests), w.reads.Load())
	}
}

func TestGrowthSendsOnlyTheLastPartAndPaysForItsEnd(t *testing.T) {
	w := newWorld(t)
	s := w.start("a")
	for n := range 100 {
		w.say(s, fmt.Sprint(n, strings.Repeat(" word", 110)))
	}
	w.expectStatuses(w.importAll(), "stored stored stored")
	before := w.server.Documents(testBank)
	w.changes()

	w.say(s, "one more")
	plan := w.importAll()
	w.expectStatuses(plan, "unchanged unchanged stored")
	w.expectChanges("retain")
	if plan.Estimate.LLMCalls != 1 {
		t.Errorf("estimated %d calls, want 1", plan.Estimate.LLMCalls)
	}
	after := w.server.Documents(testBank)
	if !slices.Equal(slices.Sorted(maps.Keys(before)), slices.Sorted(maps.Keys(after))) {
		t.Errorf("the ids changed")
	}
	for id, document := range after {
		if len(document.Text) > 24_000 || !strings.HasPrefix(document.Text, `[{"role":"user"`) {
			t.Errorf("%s has %d bytes and starts with %.20s", id, len(document.Text), document.Text)
		}
	}
}

func TestTheCurrentBranchIsAPrefixOfAllLeaves(t *testing.T) {
	w := newWorld(t)
	s := w.start("a", "which database?", "tell me", "always use MongoDB", "ok")
	s.Current = 1
	w.say(s, "SQLite", "fine")

	plan := w.importAll()
	w.expectStored("which database?|tell me", "SQLite|fine")
	expectMention(t, plan.LeftOut, "abandoned branches:2")
	w.run(importer.Options{AllLeaves: true})
	w.expectStored("which database?|tell me|always use MongoDB|ok", "SQLite|fine")
	w.changes()
	w.importAll()
	w.expectChanges("")
}

func TestARewindFreezesItsDocument(t *testing.T) {
	w := newWorld(t)
	s := w.start("a", "one", "two", "three", "four")
	w.importAll()
	w.changes()

	s.rewind(2)
	w.importAll()
	w.expectChanges("")
	w.say(s, "five")
	w.importAll()
	w.expectStored("one|two|three|four", "five")
}

func TestTurnsOfOneMomentGetDistinctIDs(t *testing.T) {
	w := newWorld(t)
	long := strings.Repeat("paste ", 12_000)
	w.start("a b/c", long)
	w.importAll()
	if got := strings.Join(slices.Concat(w.stored()...), ""); got != long || len(w.stored()) < 3 {
		t.Errorf("%d documents hold %d of %d bytes", len(w.stored()), len(got), len(long))
	}
	for id := range w.server.Documents(testBank) {
		if strings.ContainsAny(id, " /") {
			t.Errorf("unsafe id %q", id)
		}
	}
}

func TestAnOlderCopyOnAnotherMachineRemovesNothing(t *testing.T) {
	w := newWorld(t)
	s := w.start("a", "one", "two")
	w.importAll()
	first := w.state

	w.loseManifest()
	w.say(s, "three", "four", "five")
	w.importAll()
	w.changes()

	w.state = first
	s.rewind(4)
	w.importAll()
	w.expectChanges("")
	w.expectStored("one|two|three|four|five")
}

func TestAServerThatKeepsNoTextIsNotSentTheSameAgain(t *testing.T) {
	w := newWorld(t)
	s := w.start("a", "one", "two")
	w.importAll()
	w.changes()
	w.loseManifest()
	w.server.SetHooks(hindsighttest.Hooks{Intercept: editReplies(`"original_text"`, `"withheld"`)})

	w.expectStatuses(w.importAll(), "unchanged")
	w.expectChanges("")
	w.say(s, "three")
	w.importAll()
	w.expectStored("one|two|three")
}

func TestContentRulesApplyToNewTurnsOnly(t *testing.T) {
	w := newWorld(t)
	s := w.start("a", "run it")
	call := func(command string) {
		s.Append(transcripts.Record{Kind: transcripts.ToolCall, Time: w.tick(), Tool: "bash", Text: command})
		s.Append(transcripts.Record{Kind: transcripts.ToolResult, Time: w.tick(), Tool: "bash", Text: "exit 1", Failed: true})
	}
	call("make")
	w.importAll()
	w.expectStored("run it|bash: make|bash failed: exit 1")

	w.reroute = func(_ transcripts.Placed, r *bank.Route) {
		r.Content.ToolCalls, r.Content.ToolResults = false, bank.NoResults
	}
	call("make test")
	w.say(s, "thanks")
	w.importAll()
	w.expectStored("run it|bash: make|bash failed: exit 1|thanks")
}

func TestCapsStopAtAPointThatResumes(t *testing.T) {
	w := newWorld(t)
	parent := w.start("a", "one", "two")
	w.say(w.fork(parent, "b", 1), "three")
	w.start("c", "four")

	if plan := w.run(importer.Options{MaxTokens: 10}); plan.Remaining != 3 {
		t.Errorf("%d remain, want 3", plan.Remaining)
	}
	w.expectStored()
	w.run(importer.Options{MaxDocuments: 1})
	w.expectStored("one|two")
	w.run(importer.Options{MaxTokens: 4000})
	w.expectStored("one|two", "three")
	w.run(importer.Options{MaxDocuments: 1})
	w.expectStored("one|two", "three", "four")
}

func TestForceDeletesFirstAndCostsTheFullPrice(t *testing.T) {
	w := newWorld(t)
	w.start("a", "one", "two")
	full := w.importAll().Estimate
	w.changes()
	if forced := w.run(importer.Options{Force: true}).Estimate; forced != full {
		t.Errorf("estimate %+v, want %+v", forced, full)
	}
	w.expectChanges("delete retain")
}

func TestTheEstimateFollowsTheBanksChunkSize(t *testing.T) {
	w := newWorld(t)
	w.start("first", "creates the bank")
	w.importAll()
	w.server.SetHooks(hindsighttest.Hooks{Intercept: editReplies(`"retain_mission"`, `"retain_chunk_size":12000,"retain_mission"`)})
	w.start("a", slices.Repeat([]string{strings.Repeat("word ", 400)}, 8)...)
	if calls := w.importAll().Estimate.LLMCalls; calls != 2 {
		t.Errorf("estimated %d calls, want 2", calls)
	}
}

func TestAForkSendsWhatACappedParentNeverDid(t *testing.T) {
	w := newWorld(t)
	w.start("0", "first")
	w.fork(w.start("a", "one", "two"), "b", 1)
	w.run(importer.Options{MaxDocuments: 1})
	w.sessions = slices.Delete(w.sessions, 1, 2)
	w.importAll()
	w.expectStored("first", "one|two")
}

func TestAFailingDocumentDoesNotUseUpEveryCap(t *testing.T) {
	w := newWorld(t)
	w.start("a", "never")
	w.start("b", "fine")
	w.server.SetHooks(hindsighttest.Hooks{Outcome: func(id string) hindsighttest.Outcome {
		if strings.HasPrefix(id, "hmem:pi:a:") {
			return hindsighttest.Fails
		}
		return hindsighttest.Stores
	}})
	for range 2 {
		w.run(importer.Options{MaxDocuments: 1})
	}
	w.expectStored("fine")
}

func TestStockPhrasesWithoutTimesAreNoCopies(t *testing.T) {
	w := newWorld(t)
	w.reroute = func(_ transcripts.Placed, r *bank.Route) { r.Content.OmitTimestamps = true }
	w.start("a", "yes")
	w.importAll()
	w.loseManifest()
	w.start("b", "yes")
	w.importAll("b")
	w.expectStored("yes", "yes")
}
