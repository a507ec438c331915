package gather

import (
	"maps"
	"math"
	"slices"
	"time"

	"hmem-import/curate/internal/detect"
	"hmem-import/manifest"
	"hmem-import/transcripts"
)

// plausible is the least score at which a contradiction is shown, though it was
// said only once.
const plausible = (detect.Weak + detect.Strong) / 2

// sameSessionShare is what a repeat within one session counts for.
const sameSessionShare = 0.3

// support is what the votes for an idea add up to.
type support struct {
	sessions, agents int
	// clear counts the sessions in which more than a faint repeat vouches for it.
	clear int
	// best is the highest score that vouches for it, and second the highest in
	// any other session.
	best, second float64
	// mass adds up the scores. A repeat within a session counts for less.
	mass     float64
	explicit bool
	last     time.Time
}

func (b *Board) weigh(idea *Idea) {
	var s support
	var agents []transcripts.Agent
	sessions := map[transcripts.Identity]float64{}
	messages := map[transcripts.Key]float64{}
	templates := map[string]bool{}
	idea.eachEvidence(func(e *manifest.Evidence) {
		if !e.Votes() {
			return
		}
		if e.Time.After(s.last) {
			s.last = e.Time
		}
		// A template says the same thing in every session that uses it.
		if e.Bulk && e.Model == "" {
			if templates[e.Quote.String()] {
				return
			}
			templates[e.Quote.String()] = true
		}
		score := e.Score
		if b.options.Vouches != nil && !b.options.Vouches(e) {
			score = 0
		}
		sessions[e.Session], messages[e.Key] = max(sessions[e.Session], score), max(messages[e.Key], score)
		s.explicit = s.explicit || e.Explicit
		if !slices.Contains(agents, e.Session.Agent) {
			agents = append(agents, e.Session.Agent)
		}
	})
	for _, score := range sessions {
		s.best, s.second = max(s.best, score), max(s.second, min(s.best, score))
		if score >= detect.Weak {
			s.clear++
		}
	}
	s.mass = (1-sameSessionShare)*sum(sessions) + sameSessionShare*sum(messages)
	s.sessions, s.agents = len(sessions), len(agents)
	idea.support = s
}

// sum adds in a fixed order, so that an unchanged idea keeps its very rank.
func sum[K comparable](scores map[K]float64) (total float64) {
	for _, score := range slices.Sorted(maps.Values(scores)) {
		total += score
	}
	return total
}

// worthListing holds for what is convincing alone, or together with its repeats.
// Orders such as "run the tests" are repeated too, so each further repeat adds
// less, and no number of them lifts what barely looks like a rule.
func (i *Idea) worthListing() bool {
	if !i.open() {
		return true
	}
	s := i.support
	lift := 0.0
	if s.clear > 1 {
		lift = s.second + s.best*min(1, math.Log2(float64(s.clear-1))/2)/2
	}
	return s.best+lift >= detect.Strong
}

// rank puts the most repeated first, and among equals the most convincing.
func (i *Idea) rank() float64 {
	s := i.support
	if s.sessions == 0 {
		return i.Rank
	}
	rank := math.Log2(1+s.mass/detect.Strong) + 0.3*math.Log2(float64(max(1, s.clear))) + 0.1*float64(s.agents-1)
	if s.explicit {
		rank += 0.25
	}
	if i.Relation == manifest.Conflict && i.Related.File != "" {
		rank += 0.25
	}
	return rank
}

// Sessions counts the sessions that voted for a judged idea.
func (i *Idea) Sessions() int { return i.support.sessions }
