// Package relate tells how two short instructions bear on each other, without a model.
//
// [Parse] reads an instruction into terms: concepts from the lexicon, each with
// a stance (asked for, ruled out, or merely the setting). [Compare] relates a
// candidate to an existing rule. [Match] asks the looser question of whether two
// things that a user typed are one idea. An [Index] finds the few rules that are
// worth either test, so that a whole history is not compared pair by pair.
package relate

import "strings"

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
	if sameWords(existing.text, candidate.text) {
		return Verdict{Relation: Duplicate}
	}
	return fitted.judge(align(existing, candidate))
}

// sameWords spares the lexicon the texts that differ only in case or a final stop.
func sameWords(a, b string) bool {
	const edges = " \t\r\n.!"
	a, b = strings.Trim(a, edges), strings.Trim(b, edges)
	return a != "" && strings.EqualFold(a, b)
}
