package distill

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
)

const (
	sayPnpm   = "Always use pnpm, not npm."
	sayCommit = "Never commit unless I ask you to."
	sayCents  = "Remember that amounts are stored as integer cents."
)

var routine = []string{
	"run the tests", "fix the failing build", "commit and push", "add a logout button to the header", "what does this function do?",
	"ok, continue", "rename getUser to fetchUser", "bump the version to 2.4.1", "show me the diff", "looks good, thanks",
}

func (w *world) routine(sessions int) {
	for i := range sessions {
		w.session(transcripts.Pi, "shop", routine[i%len(routine)], routine[(3*i+1)%len(routine)], "run the tests")
	}
}

func TestAnAbandonedBranchIsNoVote(t *testing.T) {
	w := newWorld(t)
	s := w.session(transcripts.Pi, "shop", sayCommit, "Always use MongoDB for storage.")
	s.content.Current = 1
	s.add(transcripts.User, "Always use SQLite for storage.")

	report := w.distill()
	if len(report.Ready) != 2 || strings.Contains(w.read("state/inbox.md"), "MongoDB") || report.Held.Abandoned != 1 {
		t.Fatalf("want the shared beginning and SQLite, and MongoDB held back; got %+v\n%s", report.Held, w.read("state/inbox.md"))
	}
	for _, c := range report.Ready {
		if len(c.Evidence) != 1 || c.Relation != manifest.Distinct {
			t.Errorf("%q has %d quotes and is a %s", c.Text, len(c.Evidence), c.Relation)
		}
	}

	s.content.Current = 3
	w.expect(w.distill().Ready, "MongoDB")
}

func TestAForksCopyIsNoSecondSighting(t *testing.T) {
	for _, parentDeleted := range []bool{false, true} {
		w := newWorld(t)
		parent := w.session(transcripts.Pi, "shop", sayPnpm)
		parent.fork().add(transcripts.User, "run the tests")
		second := parent.fork()
		if parentDeleted {
			parent.remove()
		}
		w.expectSessions(w.expect(w.distill().Ready, "pnpm")[0], 1)

		second.add(transcripts.User, sayPnpm)
		w.distill()
		w.expectSessions(w.expect(w.listed(), "pnpm")[0], 2)
	}
}

func TestEvidenceOutlivesItsSource(t *testing.T) {
	w := newWorld(t)
	s := w.session(transcripts.Copilot, "shop", sayCents, sayCommit)
	request := w.request("shop")
	request.Limit = 1
	w.expect(w.run(request).Ready, "cents")

	s.remove()
	report := w.distill("shop")
	w.expect(report.Ready, "commit")
	for _, c := range w.expect(w.listed(), "cents", "commit") {
		if e := c.Evidence[0]; !e.Gone || !e.Votes() || e.Quote.IsEmpty() || report.Gone != 1 {
			t.Errorf("want a vote whose source is gone, got %+v", e)
		}
	}
}

func TestARewoundMessageIsMarkedAndStopsVoting(t *testing.T) {
	w := newWorld(t)
	w.session(transcripts.Pi, "shop", sayPnpm)
	s := w.session(transcripts.Copilot, "shop", "run the tests", sayPnpm)
	w.distill()

	whole := s.content
	s.content = transcripts.Transcript{Records: whole.Records[:2], Current: 1}
	w.distill()
	c := w.expect(w.listed(), "pnpm")[0]
	w.expectSessions(c, 1)
	if len(c.Evidence) != 2 || c.Evidence[1].Standing != manifest.Rewound {
		t.Errorf("want the rewound quote kept and marked, got %+v", c.Evidence)
	}

	s.content = whole
	w.distill()
	w.expectSessions(w.listed()[0], 2)
}

func TestRoutineRequestsLeaveTheInboxEmpty(t *testing.T) {
	w := newWorld(t)
	w.routine(50)
	w.expect(w.distill().Ready)
}

func TestTheSameWordsMeetAcrossAgentsAndRuns(t *testing.T) {
	w := newWorld(t)
	w.session(transcripts.Pi, "shop", "use pnpm, not npm")
	w.distill()
	w.session(transcripts.Copilot, "shop", "no, Use pnpm not npm!")
	w.distill()
	w.session(transcripts.OpenCode, "shop", "From now on, use `pnpm`, not npm.")
	w.distill()
	pnpm := w.expect(w.listed(), "npm")[0]
	if tally := pnpm.Tally(); tally.Sessions != 3 || len(tally.Agents) != 3 {
		t.Errorf("want three sources, got %+v", tally)
	}

	w.session(transcripts.Pi, "shop", "Use npm, not pnpm")
	w.distill()
	listed := w.expect(w.listed(), "Use npm, not pnpm", pnpm.Text.String())
	w.expectSessions(listed[1], 3)
	if later := listed[0]; later.Relation != manifest.Conflict || later.Related.Candidate != pnpm.ID || later.Superseded || !listed[1].Superseded {
		t.Errorf("want the later statement first, as a conflict with the earlier; got %+v", listed)
	}
}

func TestSharedWordsNeitherMergeNorCount(t *testing.T) {
	w := newWorld(t)
	w.write("shop/AGENTS.md", "- Using sync crypto in main thread\n")
	w.session(transcripts.Pi, "shop", "Never force-push to main.")
	w.session(transcripts.Pi, "shop", "From now on, always branch off main.")
	w.session(transcripts.Pi, "shop", "Always commit the changes.")
	for range 8 {
		w.session(transcripts.Pi, "shop", "commit the changes", "Reply with OK only", "great work, I love how you did that")
	}
	for _, c := range w.expect(w.distill().Ready, "commit", "branch off", "force-push") {
		if len(c.Evidence) != 1 || c.Scope != manifest.ScopeProject || c.Relation != manifest.Distinct {
			t.Errorf("got %+v", c)
		}
	}
}

func TestARejectionHidesOnlyItsOwnWords(t *testing.T) {
	w := newWorld(t)
	w.session(transcripts.Pi, "shop", "Always commit the changes.")
	w.reject(w.distill().Ready[0].ID)
	w.session(transcripts.Pi, "shop", "Remember: never commit changes unless I ask.")
	w.expect(w.distill().Ready, "Never commit changes unless I ask.")
}

func TestAListOfBansKeepsItsNegation(t *testing.T) {
	w := newWorld(t)
	w.write("shop/AGENTS.md", "Never do these:\n\n- Edit the lockfile\n- Squash commits\n")
	w.session(transcripts.Pi, "shop", "Don't:\n- use npm\n- edit the lockfile")
	w.session(transcripts.Pi, "shop", "Always squash commits.")
	report := w.distill()
	if c := w.expect(report.Ready, "Always squash", "Don't use npm.")[0]; c.Relation != manifest.Conflict || report.Held.Duplicates != 1 {
		t.Errorf("got %+v, held back %+v", c, report.Held)
	}
}

func TestARequestPassesTheLimitsOfAHook(t *testing.T) {
	w := newWorld(t)
	for i := range 30 {
		w.session(transcripts.Pi, "shop", fmt.Sprintf("Never edit module m%d by hand.", i))
	}
	w.distill()
	w.session(transcripts.Pi, "shop", sayCommit, sayCents, "Remember that Dana signs off releases.")
	request := w.request()
	request.Limit, request.Background = 1, true
	report, err := w.distiller.Distill(t.Context(), request)
	w.must(err)
	ready := w.expect(report.Ready, "Dana", "cents")
	if added, err := w.inbox("shop").Append(t.Context(), ready[0].ID, ready[1].ID, report.Unlisted[0].ID); err != nil || len(added) != 2 {
		t.Errorf("added %v, %v; want the two requests alone", added, err)
	}
}

func TestRulesInForceAreCountedOrShownAsConflicts(t *testing.T) {
	w := newWorld(t)
	rules := w.write("shop/AGENTS.md", "# Rules\n\n- Use pnpm, not npm.\n- Indent with tabs, not spaces.\n")
	w.session(transcripts.Pi, "shop", sayPnpm, "Always indent with spaces, not tabs.")
	w.session(transcripts.Pi, "shop", sayPnpm)

	report := w.distill()
	c := w.expect(report.Ready, "spaces")[0]
	if c.Relation != manifest.Conflict || c.Related.File != rules || c.Related.Line != 4 || report.Held.Duplicates != 1 {
		t.Errorf("got %+v, held back %+v", c, report.Held)
	}
	if repeat := w.expect(report.Repeats, "pnpm")[0]; repeat.Related.Line != 3 {
		t.Errorf("the repeat should point to its rule, got %+v", repeat.Related)
	}

	w.write("shop/AGENTS.md", "")
	w.expect(w.distill().Ready, "pnpm")
}

func TestARejectionHoldsAgainstNewEvidence(t *testing.T) {
	w := newWorld(t)
	w.session(transcripts.Pi, "shop", sayPnpm)
	id := w.expect(w.distill().Ready, "pnpm")[0].ID
	_, err := w.inbox("shop").Reword(t.Context(), id, "Stick to the workspace's package manager.", "")
	w.must(err)
	_, err = w.inbox("shop").Reject(t.Context(), id)
	w.must(err)

	w.session(transcripts.Copilot, "shop", sayPnpm)
	w.session(transcripts.OpenCode, "shop", "Remember: use pnpm, not npm.")
	if report := w.distill(); len(report.Ready) != 0 || report.Held.Rejected != 1 {
		t.Errorf("got %+v, held back %+v", report.Ready, report.Held)
	}
	w.session(transcripts.Pi, "shop", "Always use npm, not pnpm.")
	if opposite := w.expect(w.distill().Ready, "use npm")[0]; opposite.Relation != manifest.Distinct {
		t.Errorf("nothing stands against it, yet it is a %s", opposite.Relation)
	}
}

func TestARejectionFollowsARepositoryThatMoved(t *testing.T) {
	w := newWorld(t)
	s := w.session(transcripts.Pi, "shop", sayPnpm)
	_, err := w.inbox("shop").Reject(t.Context(), w.distill().Ready[0].ID)
	w.must(err)

	w.projects = project.NewResolver(map[string]string{s.ref.Dir: w.project("store").Root})
	w.session(transcripts.Pi, "store", sayPnpm)
	w.expect(w.distill().Ready)
}

func TestADeletedEntryReturnsOnlyWithNewEvidence(t *testing.T) {
	w := newWorld(t)
	s := w.session(transcripts.Pi, "shop", sayPnpm)
	id := w.expect(w.distill().Ready, "pnpm")[0].ID
	before, _, _ := strings.Cut(w.read("state/inbox.md"), "\n## ")
	w.write("state/inbox.md", before)

	s.fork().add(transcripts.User, "run the tests")
	w.expect(w.distill().Ready)
	w.session(transcripts.Pi, "shop", sayPnpm)
	if again := w.expect(w.distill().Ready, "pnpm")[0]; again.ID != id {
		t.Errorf("it came back as %s, want %s", again.ID, id)
	}
}

func TestTheLimitOnlyDefers(t *testing.T) {
	w := newWorld(t)
	w.session(transcripts.Pi, "shop", sayCommit, sayPnpm)
	w.session(transcripts.Copilot, "shop", sayPnpm)
	request := w.request()
	request.Limit = 1

	report := w.run(request)
	w.expect(report.Ready, "pnpm")
	if report.Held.OverLimit != 1 {
		t.Errorf("held back %+v", report.Held)
	}
	w.expect(w.run(request).Ready, "commit")
	w.expect(w.run(request).Ready)
}

func TestOnlyChangedOrFailedSessionsAreReadAgain(t *testing.T) {
	w := newWorld(t)
	empty, growing, broken := w.session(transcripts.Pi, "shop"), w.session(transcripts.Pi, "shop", "run the tests"), w.session(transcripts.Pi, "shop", sayCents)
	broken.broken = errors.New("disk error")
	if report := w.distill(); len(report.Failures) != 1 {
		t.Fatalf("failures: %v", report.Failures)
	}

	broken.broken = nil
	growing.add(transcripts.User, sayCommit)
	w.expect(w.distill().Ready, "cents", "commit")
	w.distill()
	if got := fmt.Sprint(empty.reads.Load(), growing.reads.Load(), broken.reads.Load()); got != "1 2 2" {
		t.Errorf("the sessions were read %s times, want 1 2 2", got)
	}

	empty.add(transcripts.User, "zapamti: the staging box is slow on mondays")
	w.distill()
	w.distiller.Patterns = func(project.Project) ([]string, error) { return []string{`^zapamti: (.+)`}, nil }
	w.distill()
	if empty.reads.Load() != 3 || !strings.Contains(w.read("state/inbox.md"), "staging box") {
		t.Errorf("a new pattern should apply to old sessions; read %d times", empty.reads.Load())
	}
}

func TestRecordingListsNothingAndLosesNothing(t *testing.T) {
	w := newWorld(t)
	s := w.session(transcripts.Pi, "shop", sayPnpm)
	report, err := w.distiller.Record(t.Context(), w.request())
	w.must(err)
	w.expect(report.Ready)
	w.expect(w.distill().Ready, "pnpm")
	if s.reads.Load() != 1 {
		t.Errorf("read %d times", s.reads.Load())
	}
}

func TestOnlyTheSelectedSessionsBringCandidates(t *testing.T) {
	w := newWorld(t)
	w.session(transcripts.Pi, "shop", sayCommit, sayPnpm)
	_, err := w.distiller.Record(t.Context(), w.request())
	w.must(err)
	w.session(transcripts.Pi, "shop", sayPnpm)
	request := w.request()
	request.Sessions = request.Sessions[1:]
	w.expectSessions(w.expect(w.run(request).Ready, "pnpm")[0], 2)
}

func TestAnExplicitRequestQualifiesButAReminiscenceDoesNot(t *testing.T) {
	w := newWorld(t)
	w.session(transcripts.Pi, "shop", "remember when we tried the other parser?", "remember that the staging box is slow on mondays")
	w.expect(w.distill().Ready, "staging box")
}

func TestOnlyTheUsersOwnWordsAreEvidence(t *testing.T) {
	w := newWorld(t)
	s := w.session(transcripts.Pi, "shop").add(transcripts.Assistant, sayPnpm).add(transcripts.ToolResult, sayCommit).add(transcripts.Injected, sayCents)
	s.content.Append(transcripts.Record{Kind: transcripts.User, Text: sayCents, Subagent: true})
	ours := w.session(transcripts.Copilot, "shop", transcripts.OwnPromptMarker+"\n\n"+sayPnpm)

	report := w.distill()
	w.expect(report.Ready)
	if len(report.Skipped) != 1 || report.Skipped[0].Session != ours.ref.ID || !strings.Contains(report.Skipped[0].Reason, "own") {
		t.Errorf("want our own saved prompt skipped with the reason, got %+v", report.Skipped)
	}
}
