package redact

import (
	"math"
	"slices"
	"sync"
)

// A rule looks for a secret beside its keyword.
type rule struct {
	// keyword has three bytes or more, and matches in either case.
	keyword string
	// find is given the keyword's place. To keep the whole search linear it
	// may read only a bounded number of bytes beyond the span that it returns.
	// An empty span says that there is nothing to find up to that place.
	find func(s string, keyword span) span
}

var builtinRules = sync.OnceValue(func() *ruleIndex {
	return newRuleIndex(slices.Concat(tokenRules(), unprefixedRules(), blockRules(), webRules(),
		assignmentRules(), sentenceRules(), loginRules(), commandRules()))
})

const (
	gramLen  = 3
	gramBits = 5 // the low five bits of a letter are the same in either case
	gramMask = 1<<(gramLen*gramBits) - 1
)

// A ruleIndex finds rules by a hash of the first three bytes of their keyword.
// That costs one table lookup a byte, with no chain of dependent loads as in
// an automaton, and takes microseconds to build.
type ruleIndex struct {
	bucketOf [gramMask + 1]uint8 // 0 for no rule
	buckets  [][]rule
}

func roll(gram uint, c byte) uint { return gram<<gramBits | uint(c)&(1<<gramBits-1) }

func newRuleIndex(rules []rule) *ruleIndex {
	index := &ruleIndex{buckets: make([][]rule, 1)}
	for _, r := range rules {
		gram := roll(roll(roll(0, r.keyword[0]), r.keyword[1]), r.keyword[2])
		if index.bucketOf[gram] == 0 {
			if len(index.buckets) > math.MaxUint8 {
				panic("redact: too many keywords for a bucket's number to fit in a byte")
			}
			index.bucketOf[gram] = uint8(len(index.buckets))
			index.buckets = append(index.buckets, nil)
		}
		bucket := &index.buckets[index.bucketOf[gram]]
		*bucket = append(*bucket, r)
	}
	return index
}

// findAll returns the secrets in s, which may overlap.
func (index *ruleIndex) findAll(s string) []span {
	var found []span
	var readUpTo map[*rule]int // so that no rule reads a long secret twice
	for at := 0; ; at++ {
		var rules []rule
		if at, rules = index.nextCandidate(s, at); rules == nil {
			return found
		}
		for i := range rules {
			r := &rules[i]
			if !hasPrefixFold(s[at:], r.keyword) || at < readUpTo[r] {
				continue
			}
			secret := r.find(s, span{at, at + len(r.keyword)})
			if secret == (span{}) {
				continue
			}
			if readUpTo == nil {
				readUpTo = map[*rule]int{}
			}
			readUpTo[r] = secret.to
			if !secret.isEmpty() {
				found = append(found, secret)
			}
		}
	}
}

// nextCandidate returns the next place where a keyword may start, and its rules.
func (index *ruleIndex) nextCandidate(s string, from int) (int, []rule) {
	if from+gramLen > len(s) {
		return 0, nil
	}
	gram := roll(roll(0, s[from]), s[from+1])
	for i, c := range []byte(s[from+2:]) {
		gram = roll(gram, c)
		if bucket := index.bucketOf[gram&gramMask]; bucket != 0 {
			return from + i, index.buckets[bucket]
		}
	}
	return 0, nil
}
