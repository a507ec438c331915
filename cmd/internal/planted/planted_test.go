package planted

import (
	"flag"
	"slices"
	"strings"
	"testing"
)

var (
	histories  = flag.Uint64("histories", 3, "how many histories to plant for each set of wording")
	showMisses = flag.Bool("misses", false, "list what is wrong in the tuning set")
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

type score struct{ findings, right, planted, healthy, flagged int }

func (sc *score) add(r rule, want string) {
	kinds := r.kinds()
	sc.findings += len(kinds)
	switch {
	case want != "":
		sc.planted++
	case len(kinds) > 0:
		sc.flagged++
		fallthrough
	default:
		sc.healthy++
	}
	if slices.Contains(kinds, want) {
		sc.right++
	}
}

func TestPlantedOutcomes(t *testing.T) {
	for _, set := range []string{"tuning", "heldout", "fresh"} {
		var sc score
		for seed := range *histories {
			s := NewScene(t)
			want := Plant(s, set, seed)
			for _, r := range audit(s) {
				sc.add(r, want[r.Text])
				if *showMisses && set == "tuning" && strings.Join(r.kinds(), " ") != want[r.Text] {
					t.Logf("%q: want %q, got %v; quotes %v", r.Text, want[r.Text], r.Findings, r.Quotes)
				}
			}
		}
		t.Logf("%s: %d of %d findings right; %d of %d planted faults found; %d of %d healthy rules flagged",
			set, sc.right, sc.findings, sc.right, sc.planted, sc.flagged, sc.healthy)
		if sc.right*100 < sc.findings*90 || sc.flagged*100 > sc.healthy*5 || sc.right*100 < sc.planted*80 {
			t.Errorf("%s: want 90%% of findings right, 80%% of faults found, and at most 5%% of healthy rules flagged", set)
		}
	}
}
