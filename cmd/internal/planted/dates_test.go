package planted

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func (s *Scene) save(name, content string, at time.Time) {
	s.Write(name, content)
	s.check(os.Chtimes(filepath.Join(s.Repo, name), at, at))
}

func TestSavingAFileOutsideGitDoesNotMakeItsOtherRulesNew(t *testing.T) {
	s, file := NewScene(t), "../.pi/agent/AGENTS.md"
	s.save(file, "- Never force-push.\n", Day(0))
	s.Say("pi", Day(1), "don't force-push")
	s.Say("pi", Day(2), "don't force-push")
	wantKinds(t, audit(s)[0], "repeated")
	s.save(file, "- Never force-push.\n- Sign every commit.\n", Day(3))
	wantKinds(t, audit(s)[0], "repeated")
	wantText(t, s.Run("status"), "not working")

	s.save(file, "- Sign every commit.\n", Day(4))
	s.Run("audit")
	s.save(file, "- Never force-push.\n", Day(5))
	wantKinds(t, audit(s)[0])
}

func TestAShallowCloneDatesNoRule(t *testing.T) {
	s := NewScene(t)
	s.Write("AGENTS.md", "- Never force-push.\n")
	s.Commit(Day(-10))
	s.Write("main.go", "")
	s.Commit(Day(5))
	s.Git(Day(5), "clone", "-q", "--depth", "1", "file://"+s.Repo, "../clone")
	s.Repo = filepath.Join(s.Home, "clone")
	for day := range 5 {
		s.Say("pi", Day(day), "don't force-push")
		s.Say("pi", Day(10+day), "fix the cart")
	}
	if r := audit(s)[0]; r.Verdict != "too early to say" || r.DatedBy != "file" || r.Since != (count{0, 5}) {
		t.Errorf("got %+v", r)
	}
}

func TestRepeatsThatStoppedLongAgoAreForgiven(t *testing.T) {
	s := NewScene(t)
	s.Write("AGENTS.md", "- Never force-push.\n")
	s.Commit(Day(0))
	for day := range 3 {
		s.Say("pi", Day(1+day), "don't force-push")
	}
	day := 4
	for _, step := range []struct {
		sessions, daysApart int
		want                string
	}{{1, 0, "not working"}, {1, 100, "too early to say"}, {8, 1, "looks fixed"}} {
		for range step.sessions {
			day += step.daysApart
			s.Say("pi", Day(day), "fix the cart")
		}
		if r := audit(s)[0]; r.Verdict != step.want {
			t.Errorf("on day %d: %+v, want %s", day, r, step.want)
		}
	}
	wantText(t, s.Run("why", "force"), "not in the 10 sessions after that")
	s.Say("pi", Day(day+1), "don't force-push")
	wantKinds(t, audit(s)[0], "repeated")
}
