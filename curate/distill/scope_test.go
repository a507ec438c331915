package distill

import (
	"strings"
	"testing"

	"hmem-import/curate"
	"hmem-import/inbox"
	"hmem-import/manifest"
	"hmem-import/transcripts"
)

// promoteTo ticks an entry and carries it out, standing in a project.
func (w *world) promoteTo(here, id string, to ...inbox.Choice) {
	w.t.Helper()
	box := w.inbox(here)
	_, err := box.Approve(w.t.Context(), []string{id}, to...)
	w.must(err)
	plan, err := box.Plan(w.t.Context(), curate.PromoteRequest{IDs: []string{id}})
	w.must(err)
	_, err = box.Promote(w.t.Context(), plan)
	w.must(err)
}

func TestOneProjectsRuleStaysOutOfAnothers(t *testing.T) {
	w := newWorld(t)
	w.session(transcripts.Pi, "shop", "Always indent with tabs, not spaces.")
	w.session(transcripts.Pi, "blog", "Always indent with spaces, not tabs.")
	ready := w.distill().Ready
	if len(ready) != 2 {
		t.Fatalf("got %+v", ready)
	}
	for _, c := range ready {
		if c.Scope != manifest.ScopeProject || c.Relation != manifest.Distinct || len(c.Evidence) != 1 {
			t.Errorf("want a project rule with no conflict, got %+v", c)
		}
		w.promoteTo("blog", c.ID, inbox.AgentsMD)
	}
	if blog := w.read("blog/AGENTS.md"); !strings.Contains(blog, "with spaces") || strings.Contains(blog, "with tabs") {
		t.Errorf("blog's file is:\n%s", blog)
	}
}

func TestWhatIsSaidInSeveralProjectsLeansGlobal(t *testing.T) {
	w := newWorld(t)
	w.session(transcripts.Pi, "shop", sayCents)
	alone, err := w.distiller.Distill(t.Context(), w.request())
	if w.must(err); alone.Ready[0].Scope != manifest.ScopeProject {
		t.Fatalf("said in one project, it is %s", alone.Ready[0].Scope)
	}
	w.session(transcripts.Pi, "blog", sayCents)
	w.session(transcripts.Pi, "api", sayCents)
	c := w.expect(w.distill().Ready, "cents")[0]
	if c.Scope != manifest.ScopeGlobal || len(c.Tally().Projects) != 3 {
		t.Fatalf("got %+v", c)
	}

	w.session(transcripts.Copilot, "docs", sayCents)
	w.expect(w.distill("docs").Ready)
	w.expectSessions(w.expect(w.listed(), "cents")[0], 4)

	_, err = w.inbox("shop").Reject(t.Context(), c.ID)
	w.must(err)
	w.session(transcripts.Copilot, "game", sayCents)
	w.expect(w.distill().Ready)
}

func TestAProjectThatSaysTheOppositeKeepsARuleLocal(t *testing.T) {
	w := newWorld(t)
	w.session(transcripts.Pi, "shop", sayPnpm)
	w.session(transcripts.Pi, "blog", sayPnpm)
	w.session(transcripts.Pi, "api", "Always use npm, not pnpm.")
	for _, c := range w.expect(w.distill().Ready, "npm", "npm", "npm") {
		if c.Scope != manifest.ScopeProject || len(c.Tally().Projects) != 1 {
			t.Errorf("got %+v", c)
		}
	}
}

func TestWhereAGlobalCandidateWentDecidesWhatOtherProjectsGet(t *testing.T) {
	for to, wantMore := range map[inbox.Choice]int{inbox.Global: 0, inbox.AgentsMD: 1} {
		w := newWorld(t)
		w.session(transcripts.Pi, "shop", sayCents)
		w.session(transcripts.Pi, "blog", sayCents)
		c := w.expect(w.distill().Ready, "cents")[0]
		_, err := w.inbox("blog").Reword(t.Context(), c.ID, "No floating point for money.", "")
		w.must(err)
		w.promoteTo("blog", c.ID, to)
		if got := len(w.distill().Ready); got != wantMore {
			t.Errorf("after promotion to %s, %d more candidates, want %d", to, got, wantMore)
		}
	}
}

func TestGoingBackToAnOverturnedRuleIsANewConflict(t *testing.T) {
	w := newWorld(t)
	w.session(transcripts.Pi, "shop", sayPnpm)
	w.promoteTo("shop", w.expect(w.distill().Ready, "pnpm")[0].ID, inbox.AgentsMD)
	w.session(transcripts.Pi, "shop", sayPnpm)
	w.expect(w.distill().Ready)

	w.write("shop/AGENTS.md", "- Always use npm, not pnpm.\n")
	w.expect(w.distill().Ready)
	w.session(transcripts.Pi, "shop", sayPnpm)
	if c := w.expect(w.distill().Ready, "use pnpm")[0]; c.Relation != manifest.Conflict || len(c.Evidence) != 1 {
		t.Errorf("got %+v", c)
	}
}

func TestARuleThatLeftItsFileReturnsWhenSaidAgain(t *testing.T) {
	w := newWorld(t)
	w.session(transcripts.Pi, "shop", sayCommit)
	w.promoteTo("shop", w.distill().Ready[0].ID, inbox.AgentsMD)
	w.write("shop/AGENTS.md", "")
	w.expect(w.distill().Ready)
	w.session(transcripts.Pi, "shop", sayCommit)
	w.expect(w.distill().Ready, "commit")
}
