package planted

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

type candidates struct {
	Candidates []struct{ ID, Text string }
}

func wantKinds(t *testing.T, r rule, kinds ...string) {
	t.Helper()
	if !slices.Equal(r.kinds(), kinds) {
		t.Fatalf("%q has the findings %v, want %v", r.Text, r.Findings, kinds)
	}
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func openEntries(s *Scene) (ids []string) {
	var open candidates
	s.JSON(&open, "inbox", "list")
	for _, c := range open.Candidates {
		ids = append(ids, c.ID)
	}
	return ids
}

// promoteAll approves every open entry for AGENTS.md and promotes it.
func promoteAll(s *Scene) (ids []string) {
	ids = openEntries(s)
	for _, id := range ids {
		s.Run("inbox", "approve", id, "--to", "agents-md")
	}
	s.Run("promote")
	return ids
}

// promotedScene has a rule that came from the user's words by way of the inbox.
func promotedScene(t *testing.T) (*Scene, Session) {
	s := NewScene(t)
	source := s.Say("pi", Day(0), "fix the cart", "Remember that we use pnpm here, not npm.")
	s.Run("distill")
	promoteAll(s)
	return s, source
}

func TestARuleThatIsWrittenDownAndStillIgnoredIsNotWorking(t *testing.T) {
	s, _ := promotedScene(t)
	repeats := []string{"no, pnpm here", "stop running npm install", "pnpm, not npm"}
	for i, text := range repeats {
		s.Say("pi", time.Now().Add(time.Duration(i+1)*time.Hour), "add a coupon field", text)
	}
	var added candidates
	if s.JSON(&added, "distill"); len(added.Candidates) > 0 {
		t.Errorf("the repeats became candidates: %v", added.Candidates)
	}
	r := audit(s)[0]
	wantKinds(t, r, "repeated")
	var quoted []string
	for _, q := range r.Findings[0].Quotes {
		quoted = append(quoted, q.Quote)
	}
	if r.Verdict != "not working" || r.DatedBy != "promotion" || r.Since != (count{3, 3}) || !slices.Equal(quoted, repeats) {
		t.Errorf("got %+v", r)
	}
	wantText(t, s.Run("audit"), append(repeats, "NOT WORKING")...)
	wantText(t, s.Run("why", "pnpm"), append(repeats, "we use pnpm here", "You approved", "written to AGENTS.md", "not working")...)
}

func TestARuleWhoseEvidenceWasRewoundIsStale(t *testing.T) {
	s, source := promotedScene(t)
	wantKinds(t, audit(s)[0])
	s.Resay(source, "fix the cart", "now the checkout")
	wantKinds(t, audit(s)[0], "stale")
}

func TestAnAgentThatDoesNotLoadTheFileExplainsTheRepeats(t *testing.T) {
	s := NewScene(t)
	s.Write("../.pi/agent/AGENTS.md", "- Do not commit unless I ask.\n")
	s.check(os.Chtimes(filepath.Join(s.Home, ".pi/agent/AGENTS.md"), Day(0), Day(0)))
	s.Say("pi", Day(1), "fix the cart")
	for day := range 3 {
		s.Say("copilot", Day(2+day), "don't commit without asking me")
	}
	r := audit(s)[0]
	wantKinds(t, r, "repeated", "unseen")
	wantText(t, r.Findings[0].Detail, "all 3 in copilot, which does not load ~/.pi/agent/AGENTS.md")
	wantKinds(t, audit(s, "--agent", "pi")[0])

	var proposed struct{ Proposed []struct{ ID, Action string } }
	s.JSON(&proposed, "audit", "--propose")
	if len(proposed.Proposed) != 1 || proposed.Proposed[0].Action != "move" {
		t.Fatalf("proposed %+v", proposed)
	}
	s.Run("inbox", "approve", proposed.Proposed[0].ID, "--to", "global")
	s.Run("promote")
	wantText(t, s.Read("../.copilot/copilot-instructions.md"), "Do not commit unless I ask.")
	for _, r := range audit(s) {
		wantKinds(t, r)
	}
}

func TestHiddenFilesAndTheBudgetLeaveRulesUnseen(t *testing.T) {
	s := NewScene(t)
	s.Write("AGENTS.md", "- Sign every commit.\n- Money is stored in cents.\n")
	s.Write("CLAUDE.md", "- Sign every commit.\n- Images need alt text.\n")
	s.Write(".hmem.json", `{"promote": {"budget_bytes": 30}}`)
	s.Say("pi", Day(0), "fix the cart")
	rules := audit(s)
	for i, want := range [][]string{nil, {"unseen"}, nil, {"unseen"}} {
		wantKinds(t, rules[i], want...)
	}
	wantText(t, s.Run("audit"), "OVER BUDGET", "past the budget", "pi, which you run here, does not load CLAUDE.md")
}

const troubled = `# Rules

- Use Jest for unit tests.
- Run scripts/seed.sh before the demo.
- Tax rates are in ` + "`data/rates.yaml`" + `. They are in percent.
- Never commit secrets.
- Keep answers short.
- Do not check in credentials.
`

func troubledScene(t *testing.T) *Scene {
	s := NewScene(t)
	s.Write("AGENTS.md", troubled)
	s.Write("config/rates.yaml", "")
	s.Commit(Day(0))
	for day := range 2 {
		s.Say("pi", Day(1+day), "From now on we use Vitest for unit tests.", "be concise, I keep saying it")
	}
	return s
}

func TestProposalsArePromotedAndUndoneLikeAnyEntry(t *testing.T) {
	s := troubledScene(t)
	wantText(t, s.Run("audit", "--propose", "--dry-run"), "Would add 5 proposals")
	if _, err := os.Stat(filepath.Join(s.Home, ".local")); !os.IsNotExist(err) {
		t.Errorf("the dry run left state behind: %v", err)
	}
	wantText(t, s.Run("audit", "--propose", "--limit", "2"), "Added 2 proposals")
	wantText(t, s.Run("audit", "--propose"), "Added 3 proposals")
	wantText(t, s.Run("audit", "--propose"), "Nothing new to propose")
	if s.Read("AGENTS.md") != troubled {
		t.Fatal("proposing changed AGENTS.md")
	}

	ids := promoteAll(s)
	after := s.Read("AGENTS.md")
	wantText(t, after, "Vitest", "`config/rates.yaml`. They are in percent.", "IMPORTANT: Keep answers short.", "Never commit secrets.")
	for _, gone := range []string{"Jest", "seed.sh", "credentials"} {
		if strings.Contains(after, gone) {
			t.Errorf("%q is still in:\n%s", gone, after)
		}
	}
	for _, r := range audit(s) {
		wantKinds(t, r)
	}
	wantText(t, s.Run("why", "vitest"), "It replaced “Use Jest for unit tests.”")

	for _, id := range ids {
		s.Run("undo", id)
	}
	if got := s.Read("AGENTS.md"); got != troubled {
		t.Errorf("after undoing everything:\n%s", got)
	}
}

func TestAuditAloneAddsNothingToTheInboxAndTakesNothingFromDistill(t *testing.T) {
	s := NewScene(t)
	s.Write("AGENTS.md", "- Sign every commit.\n")
	s.Say("pi", Day(0), "Remember that we use pnpm here, not npm.")
	wantText(t, s.Run("audit"), "1 rule checked against 1 session: nothing to fix.")
	var open, added candidates
	s.JSON(&open, "inbox", "list")
	s.JSON(&added, "distill")
	if len(open.Candidates) != 0 || len(added.Candidates) != 1 {
		t.Errorf("audit listed %v, and distill then %v", open, added)
	}
	wantText(t, s.Run("why", added.Candidates[0].ID), "in the inbox", "we use pnpm here")
}

func TestARuleOfUnknownAgeIsNeverCalledFixed(t *testing.T) {
	s := NewScene(t)
	s.Write("AGENTS.md", "- Never force-push.\n")
	s.check(os.Chtimes(filepath.Join(s.Repo, "AGENTS.md"), Day(5), Day(5)))
	for day := range 5 {
		s.Say("pi", Day(day), "don't force push")
		s.Say("pi", Day(10+day), "fix the cart")
	}
	if r := audit(s)[0]; r.Verdict != "too early to say" || r.DatedBy != "file" {
		t.Errorf("uncommitted: %+v", r)
	}
	s.Commit(Day(5))
	if r := audit(s)[0]; r.Verdict != "looks fixed" || r.DatedBy != "git" || r.Before != (count{5, 5}) || r.Since != (count{0, 5}) {
		t.Errorf("committed: %+v", r)
	}
}

func TestASecretInARuleReachesNoOutput(t *testing.T) {
	s := NewScene(t)
	secret := "ghp_" + strings.Repeat("aB3dE5gH7", 4)
	s.Write("AGENTS.md", "- Run scripts/gone.sh with "+secret+" first.\n")
	shown := s.Run("audit", "--propose", "--html", "page.html") + s.Run("audit", "--json") + s.Run("why", "gone.sh") + s.Read("page.html")
	if wantText(t, shown, "scripts/gone.sh"); strings.Contains(shown, secret) {
		t.Errorf("the secret is in:\n%s", shown)
	}
}

func TestWhatDistillHasListedIsNotProposedAgain(t *testing.T) {
	s := troubledScene(t)
	s.Run("distill")
	shown := s.Run("audit", "--propose")
	if wantText(t, shown, "that is in the inbox as c-", "Added 4 proposals"); strings.Contains(shown, "to: We use Vitest") {
		t.Errorf("proposed twice:\n%s", shown)
	}
	wantText(t, s.Run("why", "./AGENTS.md:3"), "Use Jest", "2025-03-02  “From now on we use Vitest")
}

func TestARuleIsRewordedWithTheReasonThatTheUserGave(t *testing.T) {
	s := NewScene(t)
	s.Write("AGENTS.md", "- Do not edit the lockfile by hand.\n")
	s.Commit(Day(0))
	for day := range 2 {
		s.Say("pi", Day(1+day), "don't edit the lockfile by hand, it is generated by the build")
	}
	wantText(t, s.Run("audit", "--propose"), "to: Don't edit the lockfile by hand, it is generated by the build.")
}

func TestTheBudgetIsNamedWhereItMayExplainTheRepeats(t *testing.T) {
	s := NewScene(t)
	s.Write("AGENTS.md", "- Sign every commit.\n- Never force-push.\n")
	s.Write(".hmem.json", `{"promote": {"budget_bytes": 30}}`)
	s.Commit(Day(0))
	s.Say("pi", Day(1), "don't force push")
	s.Say("pi", Day(2), "don't force push")
	wantText(t, audit(s)[1].Findings[0].Detail, "not working", "past the size budget")
}

func TestATaskOrAComplaintIsNoChangeOfRule(t *testing.T) {
	s := NewScene(t)
	s.Write("AGENTS.md", "- Write tests with Mocha.\n- Do not push unless I ask.\n- Never use emojis.\n- Keep answers short.\n")
	s.Commit(Day(0))
	for day := range 3 {
		s.Say("pi", Day(1+day), "fix the failing mocha test", "way too verbose, keep replies concise")
	}
	s.Say("pi", Day(5), "why did you push? I didn't ask for that", "again with the emojis, every single time")
	for _, r := range audit(s)[:3] {
		if len(r.Findings) > 0 {
			t.Errorf("%s: %+v", r.Text, r.Findings)
		}
	}
	wantText(t, s.Run("audit", "--propose"), "to: IMPORTANT: Keep answers short.")
}
