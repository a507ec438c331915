package redact

import (
	"slices"
	"strings"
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

// A listRule finds any number of secrets, within a bounded distance of its keyword.
type listRule struct {
	keyword string
	find    func(s string, keyword span) []span
}

// indexed is a rule of either kind.
type indexed struct {
	rule
	findList func(s string, keyword span) []span
}

var builtinRules = sync.OnceValue(func() *ruleIndex {
	return newRuleIndex(slices.Concat(tokenRules(), unprefixedRules(), blockRules(), webRules(),
		assignmentRules(), loginRules(), commandRules()), append(sentenceRules(), listRule{"data", findSecretData}))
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
	bucketOf [gramMask + 1]uint16 // 0 for no rule
	buckets  [][]indexed
	// fourths has a bit for the low five bits of each fourth byte that a keyword has.
	fourths [gramMask + 1]uint32
}

func roll(gram uint, c byte) uint { return gram<<gramBits | uint(c)&(1<<gramBits-1) }

func newRuleIndex(rules []rule, lists []listRule) *ruleIndex {
	index := &ruleIndex{buckets: make([][]indexed, 1)}
	add := func(r indexed) {
		gram := roll(roll(roll(0, r.keyword[0]), r.keyword[1]), r.keyword[2])
		if len(r.keyword) == gramLen {
			index.fourths[gram] = 1<<32 - 1
		}
		index.fourths[gram] |= 1 << (byteAt(r.keyword, gramLen) & 31)
		if index.bucketOf[gram] == 0 {
			index.bucketOf[gram] = uint16(len(index.buckets))
			index.buckets = append(index.buckets, nil)
		}
		bucket := &index.buckets[index.bucketOf[gram]]
		*bucket = append(*bucket, r)
	}
	for _, r := range rules {
		add(indexed{rule: r})
	}
	for _, r := range lists {
		add(indexed{rule{keyword: r.keyword}, r.find})
	}
	return index
}

// findSecrets returns what the built-in rules find in s. The spans may overlap.
func findSecrets(s string) []span {
	exact, guessed := builtinRules().findAll(s)
	exact, guessed = append(exact, findInColumns(s)...), append(guessed, findUnnamed(s)...)
	if len(exact) == 0 || len(guessed) == 0 {
		return append(exact, guessed...)
	}
	// A rule that knows the syntax knows better where a word ends, as in -pSECRET.
	taken := make([]bool, len(s))
	for _, secret := range exact {
		for i := secret.from; i < secret.to; i++ {
			taken[i] = true
		}
	}
	return append(exact, slices.DeleteFunc(guessed, func(guess span) bool {
		return slices.Contains(taken[guess.from:guess.to], true) && !strings.Contains(s[guess.from:guess.to], " ")
	})...)
}

// findAll returns what the rules find, and what the list rules do.
func (index *ruleIndex) findAll(s string) (found, listed []span) {
	var readUpTo map[*indexed]int // so that no rule reads a long secret twice
	for at := 0; ; at++ {
		var rules []indexed
		if at, rules = index.nextCandidate(s, at); rules == nil {
			return found, listed
		}
		for i := range rules {
			r := &rules[i]
			if !hasPrefixFold(s[at:], r.keyword) || at < readUpTo[r] {
				continue
			}
			if r.findList != nil {
				listed = append(listed, r.findList(s, span{at, at + len(r.keyword)})...)
				continue
			}
			secret := r.find(s, span{at, at + len(r.keyword)})
			if secret == (span{}) {
				continue
			}
			if readUpTo == nil {
				readUpTo = map[*indexed]int{}
			}
			readUpTo[r] = secret.to
			if !secret.isEmpty() {
				found = append(found, secret)
			}
		}
	}
}

// nextCandidate returns the next place where a keyword may start, and its rules.
func (index *ruleIndex) nextCandidate(s string, from int) (int, []indexed) {
	if from+gramLen > len(s) {
		return 0, nil
	}
	gram := roll(roll(roll(0, s[from]), s[from+1]), s[from+2])
	for i, c := range []byte(s[from+gramLen:]) {
		if index.fourths[gram&gramMask]&(1<<(c&31)) != 0 {
			return from + i, index.buckets[index.bucketOf[gram&gramMask]]
		}
		gram = roll(gram, c)
	}
	return len(s) - gramLen, index.buckets[index.bucketOf[gram&gramMask]]
}
