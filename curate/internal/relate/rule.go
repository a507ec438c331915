package relate

import "slices"

// Rule is an instruction, parsed for comparison. The zero Rule relates to nothing.
type Rule struct {
	text  string
	terms []term
	// topics has a bit for each term, so that most unrelated rules are told apart at once.
	topics  uint64
	insists bool
}

// Text returns the instruction as it was given.
func (r Rule) Text() string { return r.text }

// Empty reports whether the instruction has no content to compare, as in "no, not that".
func (r Rule) Empty() bool {
	return !slices.ContainsFunc(r.terms, func(t term) bool { return !t.light() })
}

// Insists reports whether the words rule something out, complain or lay down the law,
// as "no, pnpm" and "pnpm, again" do and "run pnpm" does not.
func (r Rule) Insists() bool { return r.insists }

// stance is what an instruction says of one of its terms.
type stance uint8

const (
	wanted  stance = iota // "use pnpm"
	refused               // "not npm"
	gated                 // "ask before pushing"
	neutral               // the subject or the setting: "in tests"
)

// term is one concept of a rule.
type term struct {
	concept string
	family  *family
	weight  float32
	shape   shape
	stance  stance
	// clause counts from 0, and phrase likewise, but "and" also starts a phrase.
	clause, phrase uint8
	// order is -1 in a phrase that "before" starts, and 1 after "after".
	order int8
	// placed is set after a preposition such as "in" or "for".
	placed bool
	// quoted is set between backticks.
	quoted bool
	// known is set if the lexicon has the concept.
	known bool
	// inverted is set if the word denied the concept, as "immutable" denies "edit".
	inverted bool
}

// How much a term counts towards what a rule says.
const (
	fullWeight  = 1
	lightWeight = 0.15
	// laterShare discounts the clauses after the first, which mostly elaborate.
	laterShare = 0.6
	// asideShare discounts reasons, and the alternative in "this, not that".
	asideShare = 0.3
)

func (t term) light() bool { return t.weight <= lightWeight }

// choice reports whether the term picks one of several rivals.
func (t term) choice() bool {
	return t.family != nil && t.stance != neutral
}

// opposes reports whether two stances on one concept cannot both be obeyed.
func (s stance) opposes(other stance) bool {
	return s == wanted && other == refused || s == refused && other == wanted
}

// topic is the same for rival values.
func (t term) topic() string {
	if t.family != nil {
		return t.family.name
	}
	return t.concept
}

func (t term) tool() bool { return t.family != nil && t.family.kind == toolFamily }

// names reports whether the rule has t or a rival of it, and does not merely imply it.
func (r Rule) names(t term) bool {
	return slices.ContainsFunc(r.terms, func(u term) bool { return u.topic() == t.topic() })
}

func (r Rule) onlyMentions(concept string) bool {
	t, ok := r.find(concept)
	return ok && t.stance == neutral
}

func (r Rule) wants(concept string) bool {
	t, ok := r.find(concept)
	return ok && t.stance == wanted
}

func (r Rule) find(concept string) (term, bool) {
	for _, t := range r.terms {
		if t.concept == concept {
			return t, true
		}
	}
	return term{}, false
}
