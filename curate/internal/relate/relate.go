// Package relate tells how two short instructions bear on each other, without a model.
//
// [Parse] reads an instruction into terms: concepts from the lexicon, each with
// a stance (asked for, ruled out, or merely the setting). [Compare] relates a
// candidate to an existing rule. [Match] asks the looser question of whether two
// things that a user typed are one idea. An [Index] finds the few rules that are
// worth either test, so that a whole history is not compared pair by pair.
package relate

// Relation is how one instruction bears on another.
type Relation string

// The three relations.
const (
	Distinct  Relation = "distinct"  // both can stand
	Duplicate Relation = "duplicate" // the second adds nothing
	Conflict  Relation = "conflict"  // both cannot be followed
)

// Verdict is the result of [Compare].
type Verdict struct {
	Relation Relation
	// Doubtful marks a close call, which a model or a person could settle better.
	Doubtful bool
}

// Compare relates a candidate to an existing rule. The order matters: a
// candidate that says more than the rule is no duplicate of it.
func Compare(existing, candidate Rule) Verdict {
	al := align(existing, candidate)
	if al.shared == 0 && !al.clashes() {
		return Verdict{Relation: Distinct}
	}
	if al.clashes() {
		if al.sameSubject() {
			return Verdict{Relation: Conflict, Doubtful: min(al.a.left, al.b.left) > 0.5}
		}
		return Verdict{Relation: Distinct, Doubtful: al.b.covered() > 0.5}
	}
	a, b := al.a.covered(), al.b.covered()
	if b >= 0.6 && a >= 0.35 && min(al.a.left, al.b.left) < 0.9 {
		return Verdict{Relation: Duplicate, Doubtful: b < 0.85}
	}
	return Verdict{Relation: Distinct, Doubtful: b >= 0.5 && a >= 0.35}
}

// Match relates two things that a user typed, in either order. Duplicate means
// that they are one idea, though each may carry words that the other lacks:
// file names, reasons, abuse.
func Match(a, b Rule) Relation {
	al := align(a, b)
	if al.clashes() {
		if al.sameSubject() {
			return Conflict
		}
		return Distinct
	}
	least, most := min(al.a.covered(), al.b.covered()), max(al.a.covered(), al.b.covered())
	if al.sameChoice && most >= 0.5 || most >= 0.75 && least >= 0.35 && al.shared >= 1.5 || least >= 0.65 {
		return Duplicate
	}
	return Distinct
}

// SameIdea reports whether [Match] takes a and b for one idea.
func SameIdea(a, b Rule) bool { return Match(a, b) == Duplicate }
