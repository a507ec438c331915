package audit

import (
	"math"
	"testing"
)

func TestVerdict(t *testing.T) {
	for _, c := range []struct {
		before, since Count
		want          Verdict
	}{
		{Count{23, 412}, Count{0, 58}, LooksFixed},
		{Count{14, 900}, Count{5, 120}, NotWorking},
		{Count{6, 412}, Count{0, 9}, TooEarly},
		{Count{0, 40}, Count{0, 40}, ""},
		{Count{0, 0}, Count{2, 300}, NotWorking},
		{Count{10, 10}, Count{3, 20}, NotWorking},
		{Count{50, 100}, Count{2, 400}, LooksFixed},
		{Count{4, 50}, Count{1, 2}, TooEarly},
		{Count{1, 1}, Count{0, 500}, TooEarly},
		{Count{9, 9}, Count{0, 0}, TooEarly},
	} {
		if got := (Record{c.before, c.since}).verdict(true); got != c.want {
			t.Errorf("%s, then %s: %q, want %q", c.before, c.since, got, c.want)
		}
	}
}

func TestChanceOfDropIsFishersExactTest(t *testing.T) {
	// The lady tasting tea: three or four of four cups right by chance.
	if got := (Record{Count{3, 4}, Count{1, 4}}).chanceOfDrop(); math.Abs(got-17.0/70) > 1e-9 {
		t.Errorf("got %v, want 17/70", got)
	}
}
