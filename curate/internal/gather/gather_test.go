package gather

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"hmem-import/curate/internal/detect"
	"hmem-import/curate/internal/relate"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/redact"
)

var redactor, _ = redact.New(nil)

// history builds sightings with scores of the test's own choosing.
type history []manifest.Evidence

func (h history) said(session int, text string, score float64) history {
	n := len(h) + 1
	return append(h, manifest.Evidence{
		ID: int64(n), Project: "shop", Session: transcripts.Identity{Agent: transcripts.Pi, ID: fmt.Sprint(session)}, Time: time.Unix(int64(n), 0),
		Sighting: manifest.Sighting{Key: transcripts.Key{byte(n)}, Quote: redactor.Redact(text), Wording: redactor.Redact(text), Score: score},
	})
}

func (h history) saidIn(sessions int, text string, score float64) history {
	for session := range sessions {
		h = h.said(session, text, score)
	}
	return h
}

func (h history) judge(rules *Rules, settled map[string]manifest.Relation) (*Board, []*Idea) {
	board := New(nil, nil, Options{InForce: map[string]*Rules{"shop": rules}, Settled: settled})
	board.Attach(h)
	return board, board.Judge()
}

func (h history) waiting() (texts []string) {
	_, ideas := h.judge(nil, nil)
	for _, idea := range ideas {
		if idea.State == manifest.CandidateWaiting {
			texts = append(texts, idea.Text.String())
		}
	}
	return texts
}

func TestWhatIsWorthListing(t *testing.T) {
	const rule, middling = "Keep functions short.", 0.6 * detect.Strong
	var none history
	template := none.saidIn(9, rule, middling)
	for i := range template {
		template[i].Bulk = true
	}
	for name, c := range map[string]struct {
		history history
		want    int
	}{
		"convincing alone":             {none.said(0, rule, detect.Strong), 1},
		"middling alone":               {none.said(0, rule, middling), 0},
		"twice in one session":         {none.said(0, rule, middling).said(0, rule, middling), 0},
		"in two sessions":              {none.saidIn(2, rule, middling), 1},
		"with only faint repeats":      {none.saidIn(50, rule, detect.Weak-0.01).said(0, rule, detect.Strong-0.01), 0},
		"barely a rule, ever so often": {none.saidIn(200, rule, detect.Weak), 0},
		"in a template":                {template, 0},
	} {
		if got := c.history.waiting(); len(got) != c.want {
			t.Errorf("%s: %q is waiting, want %d", name, got, c.want)
		}
	}
}

func TestClearRepeatsRankFirst(t *testing.T) {
	h := history{}.said(0, "Log in JSON.", 0.95).saidIn(3, "Keep functions short.", 0.35).
		said(0, "Squash before merging.", 0.6).saidIn(3, "Squash before merging.", 0.02)
	if got, want := h.waiting(), []string{"Keep functions short.", "Log in JSON.", "Squash before merging."}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheCommonestWordingIsProposed(t *testing.T) {
	h := history{}.said(9, "No, use pnpm here!", 0.7).saidIn(3, "Use pnpm.", 0.3)
	if got := h.waiting(); !slices.Equal(got, []string{"Use pnpm."}) {
		t.Errorf("got %q", got)
	}
}

func TestAPlausibleContradictionIsShownThoughSaidOnce(t *testing.T) {
	h := history{}.saidIn(5, "Use pnpm, not npm.", 0.9).said(9, "Use npm, not pnpm.", plausible)
	if got, want := h.waiting(), []string{"Use npm, not pnpm.", "Use pnpm, not npm."}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTwoSentencesOfOneMessageNeverConflict(t *testing.T) {
	h := history{}.said(0, "Use pnpm, not npm.", 0.9).said(0, "Use npm, not pnpm.", 0.9)
	h[1].Key = h[0].Key
	_, ideas := h.judge(nil, nil)
	if len(ideas) != 2 || ideas[0].Relation != manifest.Distinct || ideas[1].Relation != manifest.Distinct {
		t.Errorf("got %+v", ideas)
	}
}

// doubtfulPair finds two rules on which the comparison leans to a relation, unsure.
func doubtfulPair(t *testing.T, leaning relate.Relation) Pair {
	t.Helper()
	rules := []string{
		"Run the linter before committing.", "Run the linter before pushing.", "Never run the linter.", "Lint the code.", "Do not lint generated code.",
		"Keep commits small.", "Keep commit messages short.", "Write long commit messages.", "Write tests first.", "Write tests for new code.",
		"Do not write tests for getters.", "Do not mock the database.", "Use a real database in tests.", "Mock the network in tests.",
	}
	for _, a := range rules {
		for _, b := range rules {
			if relate.Compare(relate.Parse(a), relate.Parse(b)) == (relate.Verdict{Relation: leaning, Doubtful: true}) {
				return Pair{Project: "shop", Existing: a, Candidate: b}
			}
		}
	}
	t.Fatalf("no doubtful %s among the samples: add one", leaning)
	return Pair{}
}

func TestAModelSettlesDoubtsButHidesNoConflict(t *testing.T) {
	for _, c := range []struct {
		leaning       relate.Relation
		verdict, want manifest.Relation
	}{
		{relate.Distinct, manifest.Duplicate, manifest.Duplicate},
		{relate.Distinct, manifest.Conflict, manifest.Conflict},
		{relate.Conflict, manifest.Distinct, manifest.Distinct},
		{relate.Conflict, manifest.Duplicate, manifest.Conflict},
	} {
		pair := doubtfulPair(t, c.leaning)
		var rules Rules
		rules.Add(manifest.Related{Text: redactor.Redact(pair.Existing), File: "AGENTS.md"}, nil)
		h := history{}.said(0, pair.Candidate, 0.9)
		if board, _ := h.judge(&rules, nil); !slices.Equal(board.Doubts(), []Pair{pair}) {
			t.Fatalf("doubts are %v, want %v", board.Doubts(), pair)
		}
		board, ideas := h.judge(&rules, map[string]manifest.Relation{pair.Key(): c.verdict})
		if ideas[0].Relation != c.want || len(board.Doubts()) > 0 {
			t.Errorf("%+v on %+v gave %s", c, pair, ideas[0].Relation)
		}
	}
}

// store stands in for the manifest between rounds.
type store struct {
	candidates []manifest.Candidate
	evidence   []manifest.Gathered
}

func (s *store) round(fresh history) (ideas []*Idea, changes manifest.Gathering) {
	board := New(slices.Clone(s.candidates), s.evidence, Options{InForce: map[string]*Rules{"shop": nil, "blog": nil, "api": nil}})
	var leftovers history
	for _, e := range s.evidence {
		if e.Candidate == "" {
			leftovers = append(leftovers, e.Evidence)
		}
	}
	board.Attach(fresh)
	board.AttachLeftovers(leftovers)
	ideas, changes = board.Judge(), board.Changes()
	for _, e := range fresh {
		s.evidence = append(s.evidence, manifest.Gathered{Evidence: e})
	}
	for _, match := range changes.Tried {
		s.evidence[slices.IndexFunc(s.evidence, func(e manifest.Gathered) bool { return e.ID == match.Sighting })].Candidate = match.Candidate
	}
	for _, change := range changes.Changed {
		s.candidates[slices.IndexFunc(s.candidates, func(c manifest.Candidate) bool { return c.ID == change.ID })] = change.Candidate
	}
	s.candidates = append(s.candidates, changes.Added...)
	return ideas, changes
}

func TestReadingOneSessionAtATimeGivesTheSameCandidates(t *testing.T) {
	texts := []string{"Use pnpm.", "Use pnpm, not npm.", "Use npm, not pnpm.", "Keep functions short.", "Log in JSON.", "Never push to main."}
	summary := func(ideas []*Idea) (lines []string) {
		for _, idea := range ideas {
			lines = append(lines, fmt.Sprint(idea.Text, idea.State, idea.Scope, idea.Sessions(), idea.Relation))
		}
		slices.Sort(lines)
		return lines
	}
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		var h history
		for i := range 20 {
			h = h.said(i, texts[random.IntN(len(texts))], random.Float64())
			h[i].Project = []string{"shop", "blog", "api"}[random.IntN(3)]
		}
		var atOnce, stepwise store
		want, _ := atOnce.round(h)
		for i := range h {
			stepwise.round(h[i : i+1])
		}
		got, changes := stepwise.round(nil)
		if !slices.Equal(summary(got), summary(want)) {
			t.Fatalf("seed %d:\nstepwise %q\nat once  %q", seed, summary(got), summary(want))
		}
		if len(changes.Added)+len(changes.Changed)+len(changes.Removed)+len(changes.Tried) > 0 {
			t.Fatalf("seed %d: a round with nothing new changed %+v", seed, changes)
		}
	}
}
