package curate

import (
	"strings"
	"testing"

	"hmem-import/inbox"
	"hmem-import/manifest"
	"hmem-import/transcripts"
)

// promoteTo ticks an entry and carries it out, standing in a project.
func (w *distilWorld) promoteTo(here, id string, to ...inbox.Choice) {
	w.t.Helper()
	box := w.inbox(here)
	_, err := box.Approve(w.t.Context(), []string{id}, to...)
	w.must(err)
	plan, err := box.Plan(w.t.Context(), PromoteRequest{IDs: []string{id}})
	w.must(err)
	_, err = box.Promote(w.t.Context(), plan)
	w.must(err)
}

func TestOneProjectsRuleStaysOutOfAnothers(t *testing.T) {
	w := newDistilWorld(t)
	w.session(transcripts.Pi, "shop", "Always indent with tabs, never spaces.")
	w.session(transcripts.Pi, "blog", "Always indent with spaces, never tabs.")
	ready := w.distil().Ready
	if len(ready) != 2 {
		t.Fatalf("got %+v", ready)
	}
	for _, c := range ready {
		if c.Scope != manifest.ScopeProject || c.Relation != manifest.Distinct || len(c.Evidence) != 1 {
			t.Errorf("want a project rule with no conflict, got %+v", c)
		}
		w.promoteTo("blog", c.ID, DestAgentsMD)
	}
	if blog := w.read("blog/AGENTS.md"); !strings.Contains(blog, "with spaces") || strings.Contains(blog, "with tabs") {
		t.Errorf("blog's file is:\n%s", blog)
	}
}

func TestWhatIsSaidInSeveralProjectsLeansGlobal(t *testing.T) {
	w := newDistilWorld(t)
	w.session(transcripts.Pi, "shop", distilCents)
	alone, err := w.distiller.Distil(t.Context(), w.request())
	if w.must(err); alone.Ready[0].Scope != manifest.ScopeProject {
		t.Fatalf("said in one project, it is %s", alone.Ready[0].Scope)
	}
	w.session(transcripts.Pi, "blog", distilCents)
	w.session(transcripts.Pi, "api", distilCents)
	c := w.expect(w.distil().Ready, "cents")[0]
	if c.Scope != manifest.ScopeGlobal || len(c.Tally().Projects) != 3 {
		t.Fatalf("got %+v", c)
	}

	w.session(transcripts.Copilot, "docs", distilCents)
	w.expect(w.distil("docs").Ready)
	w.expectSessions(w.expect(w.listed(), "cents")[0], 4)

	_, err = w.inbox("shop").Reject(t.Context(), c.ID)
	w.must(err)
	w.session(transcripts.Copilot, "game", distilCents)
	w.expect(w.distil().Ready)
}

func TestAProjectThatSaysTheOppositeKeepsARuleLocal(t *testing.T) {
	w := newDistilWorld(t)
	w.session(transcripts.Pi, "shop", distilPnpm)
	w.session(transcripts.Pi, "blog", distilPnpm)
	w.session(transcripts.Pi, "api", "Always use npm, never pnpm.")
	for _, c := range w.expect(w.distil().Ready, "npm", "npm", "npm") {
		if c.Scope != manifest.ScopeProject || len(c.Tally().Projects) != 1 {
			t.Errorf("got %+v", c)
		}
	}
}

func TestWhereAGlobalCandidateWentDecidesWhatOtherProjectsGet(t *testing.T) {
	for to, wantMore := range map[inbox.Choice]int{DestGlobal: 0, DestAgentsMD: 1} {
		w := newDistilWorld(t)
		w.session(transcripts.Pi, "shop", distilCents)
		w.session(transcripts.Pi, "blog", distilCents)
		c := w.expect(w.distil().Ready, "cents")[0]
		_, err := w.inbox("blog").Reword(t.Context(), c.ID, "No floating point for money.", "")
		w.must(err)
		w.promoteTo("blog", c.ID, to)
		if got := len(w.distil().Ready); got != wantMore {
			t.Errorf("after promotion to %s, %d more candidates, want %d", to, got, wantMore)
		}
	}
}

func TestGoingBackToAnOverturnedRuleIsANewConflict(t *testing.T) {
	w := newDistilWorld(t)
	w.session(transcripts.Pi, "shop", distilPnpm)
	w.promoteTo("shop", w.expect(w.distil().Ready, "pnpm")[0].ID, DestAgentsMD)
	w.session(transcripts.Pi, "shop", distilPnpm)
	w.expect(w.distil().Ready)

	w.write("shop/AGENTS.md", "- Always use npm, never pnpm.\n")
	w.expect(w.distil().Ready)
	w.session(transcripts.Pi, "shop", distilPnpm)
	if c := w.expect(w.distil().Ready, "use pnpm")[0]; c.Relation != manifest.Conflict || len(c.Evidence) != 1 {
		t.Errorf("got %+v", c)
	}
}
