package planted

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

type quote struct{ Agent, Session, Quote string }

type count struct{ Said, Sessions int }

type finding struct {
	Kind, Detail string
	Quotes       []quote
}

type rule struct {
	Text, File, Verdict string
	DatedBy             string `json:"dated_by"`
	Line                int
	Before, Since       count
	Findings            []finding
	Quotes              []quote
	Promotions          []struct{ Candidate, Place, Replaced string }
}

func (r rule) kinds() []string {
	var kinds []string
	for _, f := range r.Findings {
		kinds = append(kinds, f.Kind)
	}
	return slices.Compact(kinds)
}

func audit(s *Scene, flags ...string) []rule {
	var report struct{ Rules []rule }
	s.JSON(&report, append([]string{"audit"}, flags...)...)
	return report.Rules
}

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
	repeats := []string{"no, we use pnpm here not npm", "We use pnpm here, not npm!", "again, we use pnpm here, not npm"}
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
		s.Say("copilot", Day(2+day), "don't commit unless I ask")
	}
	r := audit(s)[0]
	wantKinds(t, r, "repeated", "unseen")
	wantText(t, r.Findings[0].Detail, "all 3 in copilot, which does not load ~/.pi/agent/AGENTS.md")
	wantKinds(t, audit(s, "--agent", "pi")[0])

	var proposed struct{ Proposed []struct{ ID, Action string } }
	s.JSON(&proposed, "audit", "--propose")
	if len(proposed.Proposed) != 1 || proposed.Proposed[0].Action != "copy" {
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
- Always keep answers short.
- Do not commit secrets.
`

func troubledScene(t *testing.T) *Scene {
	s := NewScene(t)
	s.Write("AGENTS.md", troubled)
	s.Write("data/rates.yaml", "")
	s.Commit(Day(0))
	s.check(os.Rename(filepath.Join(s.Repo, "data"), filepath.Join(s.Repo, "config")))
	s.Commit(Day(0))
	for day := range 2 {
		s.Say("pi", Day(1+day), "From now on use Vitest for unit tests.", "Please always keep answers short.")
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
	wantText(t, after, "Vitest", "`config/rates.yaml`. They are in percent.", "IMPORTANT: Always keep answers short.", "Never commit secrets.")
	for _, gone := range []string{"Jest", "seed.sh", "Do not commit"} {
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
		s.Say("pi", Day(day), "don't force-push")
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
	if wantText(t, shown, "that is in the inbox as c-", "Added 4 proposals"); strings.Contains(shown, "to: Use Vitest") {
		t.Errorf("proposed twice:\n%s", shown)
	}
	wantText(t, s.Run("why", "./AGENTS.md:3"), "Use Jest", "2025-03-02  “From now on use Vitest")
}

func TestTheBudgetIsNamedWhereItMayExplainTheRepeats(t *testing.T) {
	s := NewScene(t)
	s.Write("AGENTS.md", "- Sign every commit.\n- Never force-push.\n")
	s.Write(".hmem.json", `{"promote": {"budget_bytes": 30}}`)
	s.Commit(Day(0))
	s.Say("pi", Day(1), "don't force-push")
	s.Say("pi", Day(2), "don't force-push")
	wantText(t, audit(s)[1].Findings[0].Detail, "not working", "past the size budget")
}

func TestOnlyTheSameWordsRepeatARuleWithoutAModel(t *testing.T) {
	s := NewScene(t)
	s.Write("AGENTS.md", "All strategies implement:\n- Save the plan\n\n## Rules\n- Use npm for the site.\n- Do not push unless I ask.\n\n1. Commit all of the changes.\n")
	s.Commit(Day(0))
	for day := range 3 {
		s.Say("pi", Day(1+day), "no, write the plan", "save the plan", "commit all of the changes", "why did you push? I didn't ask", "use yarn for the site")
	}
	for _, r := range audit(s) {
		if len(r.Findings) > 0 || r.Verdict != "" {
			t.Errorf("%s: %q, %+v", r.Text, r.Verdict, r.Findings)
		}
	}
	_, hints, _ := s.Try("audit")
	wantText(t, hints, "No model has been shown 4 rules", "hmem-import distill")
	wantText(t, s.Run("why", "never push without an ask"), "Similar:", "Do not push unless I ask.")
}

func TestProposalsTakeNoRuleFromAnAgentThatIsNotInstalled(t *testing.T) {
	s := NewScene(t)
	const theirs = "See AGENTS.md for more.\n## Web\n- Images need alt text.\n- Sign each commit.\n\n1. Read the plan.\n2. Write the code.\n"
	s.Write("AGENTS.md", "- Sign every commit.\n")
	s.Write("GEMINI.md", theirs)
	s.Say("pi", Day(0), "fix the cart")
	wantText(t, s.Run("audit", "--propose"), "Added 1 proposal ")
	ids := promoteAll(s)
	if wantText(t, s.Read("AGENTS.md"), "- Web: Images need alt text."); s.Read("GEMINI.md") != theirs {
		t.Errorf("GEMINI.md now holds:\n%s", s.Read("GEMINI.md"))
	}
	wantKinds(t, audit(s)[3])
	wantText(t, s.Run("audit", "--propose"), "Nothing new to propose")
	if s.Run("undo", ids[0]); s.Read("AGENTS.md") != "- Sign every commit.\n" {
		t.Errorf("after the undo AGENTS.md holds:\n%s", s.Read("AGENTS.md"))
	}
}
