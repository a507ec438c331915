package relate

import (
	"cmp"
	"slices"
)

// Bounds on the work of one lookup, whatever the size of the index.
const (
	mostScanned = 256 // rules looked at for each key
	mostNear    = 24
)

// Index finds the rules that may relate to a given one. The zero Index is empty
// and ready. It is not safe for concurrent use.
type Index struct {
	rules    []Rule
	postings map[string][]int32
	scores   []float32 // scratch space for Near, by id
}

// Add stores a rule and returns its id. Ids count up from 0.
func (ix *Index) Add(r Rule) int {
	if ix.postings == nil {
		ix.postings = map[string][]int32{}
	}
	id := len(ix.rules)
	ix.rules, ix.scores = append(ix.rules, r), append(ix.scores, 0)
	for _, key := range r.keys() {
		ix.postings[key] = append(ix.postings[key], int32(id))
	}
	return id
}

// Rule returns the rule that was given an id.
func (ix *Index) Rule(id int) Rule { return ix.rules[id] }

// Near returns the ids of the few rules that are worth comparing with r, the likeliest first.
func (ix *Index) Near(r Rule) []int {
	var ids []int
	for _, key := range r.keys() {
		posting := ix.postings[key]
		for _, id := range posting[:min(len(posting), mostScanned)] {
			if ix.scores[id] == 0 {
				ids = append(ids, int(id))
			}
			ix.scores[id] += 1 + 1/float32(len(posting))
		}
	}
	slices.SortFunc(ids, func(a, b int) int { return cmp.Or(cmp.Compare(ix.scores[b], ix.scores[a]), a-b) })
	for _, id := range ids {
		ix.scores[id] = 0
	}
	return ids[:min(len(ids), mostNear)]
}

// keys names a rule's terms. Rival values share a key, so that conflicts meet.
func (r Rule) keys() []string {
	keys := make([]string, 0, len(r.terms))
	for _, t := range r.terms {
		key := t.concept
		if t.family != nil {
			key = t.family.name
		}
		if !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys
}
