// Package gather turns sightings into candidates, one for each idea, and judges
// which of them are worth a person's time. It does no I/O.
//
// Put the stored candidates on a [Board], [Board.Attach] the new sightings,
// [Board.Judge] the projects at hand, and store [Board.Changes].
//
// A sighting belongs to one idea, in the project where it was said. Ideas that
// turn out to be one, within a project or across several, stay separate records
// and point to the one that speaks for them all, their head.
package gather

import (
	"time"

	"hmem-import/curate/internal/relate"
	"hmem-import/manifest"
)

// Idea is a candidate while it is being worked on.
type Idea struct {
	manifest.Candidate
	stored *manifest.Candidate // nil for a new one

	own   []manifest.Evidence
	head  *Idea
	parts []*Idea

	// wordings are the forms under which it is on its project's shelf.
	wordings []relate.Rule
	// touched is set when this round gave it evidence.
	touched bool
	// retired marks a promoted idea that a rule in force has since overturned.
	retired bool
	support support
}

// Board holds every idea of every project.
type Board struct {
	ideas     []*Idea
	byID      map[string]*Idea
	byProject map[string][]*Idea
	shelves   map[string]*shelf
	parsed    map[string]relate.Rule
	tried     []manifest.Match
	options   Options
	referee   referee
}

// Options hold what a board needs to know of the world.
type Options struct {
	// InForce gives the rules of each project that is to be judged.
	InForce map[string]*Rules
	// Settled holds a model's verdicts, by [Pair.Key].
	Settled map[string]manifest.Relation
	// PromotedWidely holds the candidates that were promoted for every project.
	PromotedWidely map[string]bool
	// Vouches says which evidence can make an idea worth listing. Nil means all.
	Vouches func(*manifest.Evidence) bool
	Now     time.Time
}

// New lays out the stored candidates with the evidence that they already have.
func New(candidates []manifest.Candidate, evidence []manifest.Gathered, options Options) *Board {
	b := &Board{
		byID: make(map[string]*Idea, len(candidates)), byProject: map[string][]*Idea{},
		shelves: map[string]*shelf{}, parsed: map[string]relate.Rule{},
		options: options, referee: referee{settled: options.Settled},
	}
	for i := range candidates {
		idea := &Idea{Candidate: candidates[i], stored: &candidates[i]}
		b.byID[idea.ID] = idea
		// To reject "retire this rule" is not to reject the rule.
		if idea.FoundBy != manifest.FoundByAudit {
			b.ideas = append(b.ideas, idea)
		}
	}
	for i := range evidence {
		if idea := b.byID[evidence[i].Candidate]; idea != nil {
			idea.own = append(idea.own, evidence[i].Evidence)
		}
	}
	for _, idea := range b.ideas {
		idea.followEvidence()
		b.byProject[idea.Project] = append(b.byProject[idea.Project], idea)
		if head := b.byID[idea.PartOf]; head != nil {
			idea.join(head)
		} else {
			idea.leave()
		}
	}
	return b
}

// Changes returns what has to be stored.
func (b *Board) Changes() manifest.Gathering {
	changes := manifest.Gathering{Tried: b.tried}
	for _, idea := range b.ideas {
		switch {
		case idea.stored == nil:
			changes.Added = append(changes.Added, idea.Candidate)
		case idea.open() && len(idea.own) == 0:
			changes.Removed = append(changes.Removed, idea.ID)
		case idea.changed():
			changes.Changed = append(changes.Changed, manifest.CandidateChange{Candidate: idea.Candidate, Was: idea.stored.State})
		}
	}
	return changes
}

// Doubts returns the close calls that a model could settle.
func (b *Board) Doubts() []Pair { return b.referee.doubts }

// parse remembers its results, since people repeat themselves word for word.
func (b *Board) parse(text string) relate.Rule {
	rule, known := b.parsed[text]
	if !known {
		rule = relate.Parse(text)
		b.parsed[text] = rule
	}
	return rule
}

func (b *Board) ruleOf(idea *Idea) relate.Rule { return b.parse(idea.Text.String()) }

func (i *Idea) changed() bool {
	old := i.stored
	return i.State != old.State || i.Text != old.Text || i.Scope != old.Scope || i.Project != old.Project ||
		i.PartOf != old.PartOf || i.Rank != old.Rank || i.Kind != old.Kind || i.FoundBy != old.FoundBy ||
		i.Relation != old.Relation || i.Related != old.Related || i.Superseded != old.Superseded
}

// open reports whether the idea is still ours to reword, merge or drop.
func (i *Idea) open() bool {
	found := i.FoundBy == manifest.FoundByRules || i.FoundBy == manifest.FoundByModel
	return found && i.State.Unseen() && i.Text == i.FirstText
}

// turnedDown reports whether a person has said no to the idea, for now or for good.
func (i *Idea) turnedDown() bool {
	return i.State == manifest.CandidateRejected || i.State == manifest.CandidateUndone || i.State == manifest.CandidateDismissed
}

// followEvidence moves an idea along with a repository that was moved, so that a
// rejection still holds there. An entry in the inbox stays where the user has it.
func (i *Idea) followEvidence() {
	if !i.open() && !i.turnedDown() || len(i.own) == 0 {
		return
	}
	for j := range i.own {
		if i.own[j].Project == i.Project {
			return
		}
	}
	i.Project = i.own[0].Project
}

// root returns the idea that speaks for this one.
func (i *Idea) root() *Idea {
	for i.head != nil {
		i = i.head
	}
	return i
}

// join makes the idea a part of head, unless that would close a circle.
func (i *Idea) join(head *Idea) {
	if head.root() == i {
		i.leave()
		return
	}
	i.head, i.PartOf = head, head.ID
	head.parts = append(head.parts, i)
	if i.open() {
		i.State = manifest.CandidateMerged
	}
}

func (i *Idea) leave() {
	if head := i.head; head != nil {
		for at, part := range head.parts {
			if part == i {
				head.parts = append(head.parts[:at:at], head.parts[at+1:]...)
				break
			}
		}
	}
	i.head, i.PartOf = nil, ""
	if i.State == manifest.CandidateMerged {
		i.State = manifest.CandidateWeak
	}
}

// eachEvidence visits the evidence of the idea and of its parts.
func (i *Idea) eachEvidence(visit func(*manifest.Evidence)) {
	for j := range i.own {
		visit(&i.own[j])
	}
	for _, part := range i.parts {
		part.eachEvidence(visit)
	}
}

// Whole returns the candidate with all the evidence that counts for it.
func (i *Idea) Whole() manifest.Candidate {
	var all []manifest.Evidence
	i.eachEvidence(func(e *manifest.Evidence) { all = append(all, *e) })
	whole := i.Candidate
	whole.SetEvidence(all)
	return whole
}

// Any reports whether any evidence that counts for the idea passes the test.
func (i *Idea) Any(test func(*manifest.Evidence) bool) bool {
	found := false
	i.eachEvidence(func(e *manifest.Evidence) { found = found || test(e) })
	return found
}
