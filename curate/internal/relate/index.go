package relate

import (
	"cmp"
	"hash/fnv"
	"slices"
)

// Bounds on the work of one lookup, whatever the size of the index.
const (
	mostKeyTerms = 8  // terms of a rule that it is filed under, alone and in pairs
	mostPerKey   = 24 // rules filed under one key
	mostNear     = 12
)

// Index finds the rules that may relate to a given one. A rule is filed under each of
// its terms, each pair of them, and all of them together. A full key keeps its shortest
// rules, so a common word costs little, and long rules still meet through their rarer keys.
//
// The zero Index is empty and ready. It is not safe for concurrent use.
type Index struct {
	rules    []Rule
	postings map[uint64][]int32
	sizes    []uint8   // how many keys each rule has
	scores   []float32 // scratch space for Near, by id
}

// Add stores a rule and returns its id. Ids count up from 0.
func (ix *Index) Add(r Rule) int {
	if ix.postings == nil {
		ix.postings = map[uint64][]int32{}
	}
	id := len(ix.rules)
	ix.rules, ix.scores = append(ix.rules, r), append(ix.scores, 0)
	keys := r.keys()
	ix.sizes = append(ix.sizes, uint8(len(keys)))
	for _, k := range keys {
		posting := ix.postings[k.hash]
		if len(posting) < mostPerKey {
			ix.postings[k.hash] = append(posting, int32(id))
			continue
		}
		longest := slices.MaxFunc(posting, func(a, b int32) int { return int(ix.sizes[a]) - int(ix.sizes[b]) })
		if ix.sizes[longest] > ix.sizes[id] {
			posting[slices.Index(posting, longest)] = int32(id)
		}
	}
	return id
}

// Rule returns the rule that was given an id.
func (ix *Index) Rule(id int) Rule { return ix.rules[id] }

// Near returns the ids of the few rules that are worth comparing with r, the likeliest first.
func (ix *Index) Near(r Rule) []int {
	keys := r.keys()
	met := make([]int32, 0, 256)
	for _, k := range keys {
		posting := ix.postings[k.hash]
		for _, id := range posting {
			if ix.scores[id] == 0 {
				met = append(met, id)
			}
			ix.scores[id] += (k.worth + 1/float32(len(posting))) / float32(int(ix.sizes[id])+len(keys))
		}
	}
	byScore := func(a, b int) int { return cmp.Or(cmp.Compare(ix.scores[b], ix.scores[a]), a-b) }
	best := make([]int, 0, mostNear+1)
	for _, id := range met {
		if len(best) == mostNear && byScore(int(id), best[mostNear-1]) > 0 {
			continue
		}
		at, _ := slices.BinarySearchFunc(best, int(id), byScore)
		best = slices.Insert(best, at, int(id))[:min(len(best)+1, mostNear)]
	}
	for _, id := range met {
		ix.scores[id] = 0
	}
	return best
}

type key struct {
	hash  uint64
	worth float32
}

// keys lists what a rule is filed under. Rival values share keys, so that conflicts meet.
func (r Rule) keys() []key {
	var topics []uint64
	var whole uint64
	for _, t := range r.terms {
		if t.light() {
			continue
		}
		whole += hash(t.concept) * uint64(2*t.stance+3)
		// File names vary between repeats of one instruction, so they take no place from a word.
		if h := hash(t.topic()); len(topics) < mostKeyTerms && (t.shape != path || len(topics) < 3) && !slices.Contains(topics, h) {
			topics = append(topics, h)
		}
	}
	if len(topics) == 0 {
		return nil
	}
	keys := make([]key, 0, 1+len(topics)*(len(topics)+1)/2)
	keys = append(keys, key{whole, 100})
	for i, a := range topics {
		keys = append(keys, key{a, 1})
		for _, b := range topics[:i] {
			keys = append(keys, key{a + b, 2})
		}
	}
	return keys
}

func hash(s string) uint64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(s)) // never fails
	return h.Sum64()
}
