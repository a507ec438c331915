package gather

import (
	"math"

	"hmem-import/curate/internal/relate"
	"hmem-import/manifest"
	"hmem-import/transcripts"
)

// findRivals marks the ideas that contradict one another within a project.
// Both sides are shown, and the later one first.
func (b *Board) findRivals(judged []*Idea) {
	standing := map[string]*shelf{}
	for _, idea := range judged {
		head := idea.root()
		if head.open() && head.Relation == manifest.Conflict && head.support.best >= plausible {
			head.State = manifest.CandidateWaiting
		}
		if head.stands() {
			if standing[idea.Project] == nil {
				standing[idea.Project] = newShelf()
			}
			standing[idea.Project].put(head, b.ruleOf(head))
		}
	}
	for _, idea := range judged {
		head, s := idea.root(), standing[idea.Project]
		contends := head.pending() || head.State == manifest.CandidateWeak && head.support.best >= plausible
		if s == nil || !contends || head.Relation == manifest.Duplicate {
			continue
		}
		if rival := b.rivalOf(s, head); rival != nil {
			oppose(head, rival)
		}
	}
}

// pending reports whether the idea awaits a person's decision.
func (i *Idea) pending() bool {
	return i.State == manifest.CandidateWaiting || i.State == manifest.CandidateListed
}

// stands reports whether the idea is pending or in force.
func (i *Idea) stands() bool {
	return i.pending() || i.State == manifest.CandidatePromoted && !i.retired || i.State == manifest.CandidateWeak && i.Relation == manifest.Duplicate
}

func (b *Board) rivalOf(s *shelf, idea *Idea) *Idea {
	rule := b.ruleOf(idea)
	for _, id := range s.index.Near(rule) {
		other := s.owners[id]
		if other == idea {
			continue
		}
		// Among many candidates a close call is usually a coincidence of words.
		verdict := b.referee.compare(s.index.Rule(id), rule, idea)
		if verdict.Relation == relate.Conflict && (!verdict.Doubtful || relate.Match(s.index.Rule(id), rule) == relate.Conflict) && !saidTogether(idea, other) {
			return other
		}
	}
	return nil
}

// saidTogether reports whether one message holds both ideas. They are then a
// rule and its reason or exception, however opposed their words look.
func saidTogether(x, y *Idea) bool {
	messages := map[transcripts.Key]bool{}
	x.eachEvidence(func(e *manifest.Evidence) { messages[e.Key] = true })
	return y.Any(func(e *manifest.Evidence) bool { return messages[e.Key] })
}

func oppose(idea, rival *Idea) {
	if idea.State == manifest.CandidateWeak {
		idea.State = manifest.CandidateWaiting
	}
	earlier, later := idea, rival
	if idea.lastSaid() > rival.lastSaid() {
		earlier, later = rival, idea
	}
	for one, other := range map[*Idea]*Idea{idea: rival, rival: idea} {
		if one.pending() && one.Relation == manifest.Distinct {
			one.Relation, one.Related = manifest.Conflict, manifest.Related{Text: other.Text, Candidate: other.ID}
		}
	}
	if earlier.lastSaid() == later.lastSaid() {
		return
	}
	earlier.Superseded = earlier.pending()
	if later.pending() && later.Rank <= earlier.Rank {
		later.Rank = math.Nextafter(earlier.Rank, math.Inf(1))
	}
}

// lastSaid is the time of the latest vote, or of filing by hand, in milliseconds.
func (i *Idea) lastSaid() int64 {
	if i.support.last.IsZero() {
		return i.Created.UnixMilli()
	}
	return i.support.last.UnixMilli()
}
