package planted

import (
	"strings"
	"testing"
)

func wantNew(s *Scene, sessions int, next string, flags ...string) {
	s.tb.Helper()
	var status struct {
		Sessions struct{ New int }
		Next     string
	}
	s.JSON(&status, append([]string{"status"}, flags...)...)
	if status.Sessions.New != sessions || strings.TrimPrefix(status.Next, "hmem-import ") != next {
		s.tb.Errorf("status gives %+v, want %d new and %q", status, sessions, next)
	}
}

func TestASessionIsNewUntilItIsDistilledAsItStands(t *testing.T) {
	s := NewScene(t)
	s.Write("AGENTS.md", "- Sign every commit.\n")
	first := s.Say("pi", Day(0), "fix the cart")
	s.Say("copilot", Day(1), "fix the search")
	wantNew(s, 2, "distill")
	wantNew(s, 1, "distill --agent pi --all-projects", "--agent", "pi", "--all-projects")
	for _, command := range [][]string{{"audit"}, {"why", "sign"}, {"distill", "--dry-run"}} {
		s.Run(command...)
		wantNew(s, 2, "distill")
	}
	s.Run("distill", "--agent", "pi")
	wantNew(s, 1, "distill")
	s.Run("distill")
	if got := s.Run("status"); got != "Nothing new in 2 sessions.\n" {
		t.Errorf("a quiet week reads %q", got)
	}

	s.Resay(first, "fix the cart", "Remember that we use pnpm here, not npm.")
	s.Run("audit")
	wantNew(s, 1, "distill")
	s.Run("distill")
	wantNew(s, 0, "review")
	// An entry that was left for later does not hide the week's sessions.
	s.Say("pi", Day(2), "fix the login")
	wantNew(s, 1, "distill")
}

func TestFollowingStatusEndsInAQuietWeek(t *testing.T) {
	s := troubledScene(t)
	s.Run("distill")
	wantText(t, s.Run("status"), "Repeated:   AGENTS.md:7: Always keep answers short.", "not working",
		"Stale:      AGENTS.md:4", "Conflict:   AGENTS.md:3", "Next: hmem-import review")
	for _, id := range openEntries(s) {
		s.Run("inbox", "reject", id)
	}
	// The user has turned Vitest down, so Jest stands.
	wantKinds(t, audit(s)[0])
	wantNew(s, 0, "audit --propose")
	s.Run("audit", "--propose")
	wantNew(s, 0, "review")
	promoteAll(s)
	wantNew(s, 0, "")
}
