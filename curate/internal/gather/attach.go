package gather

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"hmem-import/curate/internal/detect"
	"hmem-import/curate/internal/relate"
	"hmem-import/manifest"
	"hmem-import/transcripts"
)

// longestFaintRepeat is in bytes. Where one sentence is longer and the other does
// not look like a rule, shared words show a shared task rather than a repeat.
const longestFaintRepeat = 80

// faint evidence can repeat an idea, but not start one.
func faint(e *manifest.Evidence) bool { return e.Score < detect.Weak }

// Attach gives each new sighting to the idea that it repeats, or starts one
// with it. It returns the projects that have new ideas.
func (b *Board) Attach(sightings []manifest.Evidence) (grown []string) {
	// The clearest go first, so that the rest gather round good wordings.
	order := make([]*manifest.Evidence, len(sightings))
	for i := range sightings {
		order[i] = &sightings[i]
	}
	slices.SortFunc(order, func(x, y *manifest.Evidence) int {
		return cmp.Or(cmp.Compare(y.Authority(), x.Authority()), x.Time.Compare(y.Time), cmp.Compare(x.ID, y.ID))
	})
	passages := b.passagesOf(sightings)
	projects := map[string]bool{}
	for _, e := range order {
		s := b.shelfOf(e.Project)
		idea := cmp.Or(passages.ideaOf(e), b.repeatedBy(s, e))
		if idea == nil && !faint(e) {
			idea, projects[e.Project] = b.start(e), true
		}
		match := manifest.Match{Sighting: e.ID}
		if idea != nil {
			b.give(s, idea, e)
			passages.add(idea, e)
			match.Candidate = idea.ID
		}
		b.tried = append(b.tried, match)
	}
	return slices.Sorted(maps.Keys(projects))
}

// AttachLeftovers lets this round's new ideas claim the faint sightings of
// earlier rounds, so that the order in which sessions are read does not matter.
func (b *Board) AttachLeftovers(sightings []manifest.Evidence) {
	fresh := map[string]*shelf{}
	for _, idea := range b.ideas {
		if idea.stored != nil {
			continue
		}
		if fresh[idea.Project] == nil {
			fresh[idea.Project] = newShelf()
		}
		for _, rule := range idea.wordings {
			fresh[idea.Project].note(idea, rule.Text())
			fresh[idea.Project].put(idea, rule)
		}
	}
	for i := range sightings {
		e := &sightings[i]
		if s := fresh[e.Project]; s != nil {
			if idea := b.repeatedBy(s, e); idea != nil {
				b.give(s, idea, e)
				b.tried = append(b.tried, manifest.Match{Sighting: e.ID, Candidate: idea.ID})
			}
		}
	}
}

// repeatedBy returns the idea on the shelf that the sighting says again.
func (b *Board) repeatedBy(s *shelf, e *manifest.Evidence) *Idea {
	text := e.Wording.String()
	if same := s.exact[Plain(text)]; len(same) > 0 {
		return same[0]
	}
	if len(s.owners) == 0 || faint(e) && len(text) > longestFaintRepeat {
		return nil
	}
	rule := b.parse(text)
	for _, id := range s.likeliest(rule) {
		wording := s.index.Rule(id)
		if faint(e) && len(wording.Text()) > longestFaintRepeat && len(text) < len(wording.Text())/2 {
			continue
		}
		if relate.Match(wording, rule) == relate.Duplicate && !opposes(s.owners[id], rule) {
			return s.owners[id]
		}
	}
	return nil
}

// opposes reports whether rule contradicts any wording of the idea. One vague
// wording must not carry a contradiction in as a vote.
func opposes(idea *Idea, rule relate.Rule) bool {
	return slices.ContainsFunc(idea.wordings, func(wording relate.Rule) bool { return relate.Match(wording, rule) == relate.Conflict })
}

func (b *Board) start(e *manifest.Evidence) *Idea {
	idea := &Idea{Candidate: manifest.Candidate{
		ID:      manifest.CandidateID(e.Project, e.Wording.String(), func(id string) bool { return b.byID[id] != nil }),
		Project: e.Project, Scope: manifest.ScopeProject, FirstText: e.Wording, Text: e.Wording,
		FoundBy: manifest.FoundByRules, State: manifest.CandidateWeak, Relation: manifest.Distinct, Created: b.options.Now,
	}}
	b.ideas, b.byID[idea.ID] = append(b.ideas, idea), idea
	b.byProject[idea.Project] = append(b.byProject[idea.Project], idea)
	return idea
}

func (b *Board) give(s *shelf, idea *Idea, e *manifest.Evidence) {
	idea.root().reviveWith(e)
	idea.own, idea.touched = append(idea.own, *e), true
	b.shelve(s, idea, e.Wording.String(), !faint(e))
}

// reviveWith brings a dismissed idea back if e is from a message that is new to it.
func (i *Idea) reviveWith(e *manifest.Evidence) {
	if i.State == manifest.CandidateDismissed && e.Votes() && !i.Any(func(old *manifest.Evidence) bool { return old.Key == e.Key }) {
		i.State = manifest.CandidateWaiting
	}
}

// passages tells when a model and the rules, or two models, picked the same
// words, however differently they put them.
type passages map[transcripts.Key][]passage

type passage struct {
	idea         *Idea
	model, quote string
}

// passagesOf collects what is known of the messages that a model has quoted.
func (b *Board) passagesOf(sightings []manifest.Evidence) passages {
	known := passages{}
	watch := func(evidence []manifest.Evidence) {
		for i := range evidence {
			if evidence[i].Model != "" {
				known[evidence[i].Key] = nil
			}
		}
	}
	watch(sightings)
	for _, idea := range b.ideas {
		watch(idea.own)
	}
	for _, idea := range b.ideas {
		for i := range idea.own {
			known.add(idea, &idea.own[i])
		}
	}
	return known
}

func (p passages) add(idea *Idea, e *manifest.Evidence) {
	if others, watched := p[e.Key]; watched {
		p[e.Key] = append(others, passage{idea, e.Model, e.Quote.String()})
	}
}

func (p passages) ideaOf(e *manifest.Evidence) *Idea {
	quote := e.Quote.String()
	for _, other := range p[e.Key] {
		// A model that finds two rules in one sentence means two.
		taken := slices.ContainsFunc(p[e.Key], func(o passage) bool { return o.idea == other.idea && o.model == e.Model })
		if !taken && (strings.Contains(other.quote, quote) || strings.Contains(quote, other.quote)) {
			return other.idea
		}
	}
	return nil
}
