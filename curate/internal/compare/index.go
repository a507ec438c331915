package compare

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"hmem-import/manifest"
)

// Index finds, among many texts, those that bear on one. A lookup costs the
// same however many it holds, and sees verdicts that were set after a text was added.
type Index struct {
	verdicts   *Verdicts
	keys       []string
	byHash     map[string][]int
	byTemplate map[string][]chosen
	byWord     map[string][]int
	wordCounts []int // of the texts that byWord covers so far

	// Before says which of two texts that are as similar is returned. If nil, the lower id is.
	Before func(a, b int) bool
}

type chosen struct {
	id    int
	value string
}

// Match is an indexed text that repeats or contradicts the one looked up.
type Match struct {
	ID       int
	Relation manifest.Relation
	// ByWords says that [Words] gives the same relation.
	ByWords bool
}

// NewIndex returns an empty index. The verdicts may be nil.
func NewIndex(verdicts *Verdicts) *Index {
	return &Index{verdicts: verdicts, byHash: map[string][]int{}, byTemplate: map[string][]chosen{}, byWord: map[string][]int{}}
}

// Add indexes a text and returns its id. Ids count up from 0.
func (x *Index) Add(text string) int {
	id, key := len(x.keys), Key(text)
	x.keys = append(x.keys, key)
	if key == "" {
		return id
	}
	sum := hash(key)
	x.byHash[sum] = append(x.byHash[sum], id)
	for _, c := range choicesOf(key) {
		x.byTemplate[c.template] = append(x.byTemplate[c.template], chosen{id, c.value})
	}
	return id
}

// Related returns, by id, the texts that [Verdicts.Relate] would call a
// duplicate of this one or in conflict with it.
func (x *Index) Related(text string) []Match {
	key := Key(text)
	found := map[int]Match{}
	for _, c := range choicesOf(key) {
		for _, other := range x.byTemplate[c.template] {
			if other.value != c.value {
				found[other.id] = Match{other.id, manifest.Conflict, true}
			}
		}
	}
	for other, relation := range x.verdicts.about(key) {
		for _, id := range x.byHash[other] {
			found[id] = Match{id, relation, found[id].Relation == relation}
		}
	}
	for _, id := range x.byHash[hash(key)] {
		found[id] = Match{id, manifest.Duplicate, true}
	}
	var matches []Match
	for _, match := range found {
		if match.Relation != manifest.Distinct {
			matches = append(matches, match)
		}
	}
	slices.SortFunc(matches, func(a, b Match) int { return cmp.Compare(a.ID, b.ID) })
	return matches
}

// Links returns hashes of a text. Texts that [Index.Related] finds for each other
// have one in common, or a verdict on two of theirs.
func Links(text string) []string {
	key := Key(text)
	links := []string{hash(key)}
	for _, c := range choicesOf(key) {
		if c.template != key {
			links = append(links, hash(c.template))
		}
	}
	return links
}

// A word that more texts share than this tells none of them apart.
const maxTextsPerWord = 200

// Similar returns the text that shares the most words with this one, if they
// share at least half. It is a hint to show to a person, and no ground to act.
func (x *Index) Similar(text string) (id int, ok bool) {
	for next := len(x.wordCounts); next < len(x.keys); next++ {
		words := contentWords(x.keys[next])
		x.wordCounts = append(x.wordCounts, len(words))
		for _, word := range words {
			x.byWord[word] = append(x.byWord[word], next)
		}
	}
	words, shared := contentWords(Key(text)), map[int]int{}
	for _, word := range words {
		if ids := x.byWord[word]; len(ids) <= maxTextsPerWord {
			for _, other := range ids {
				shared[other]++
			}
		}
	}
	best := 0.5
	for other, count := range shared {
		overlap := 2 * float64(count) / float64(len(words)+x.wordCounts[other])
		if overlap > best || (overlap == best && (!ok || x.before(other, id))) {
			id, ok, best = other, true, overlap
		}
	}
	return id, ok
}

func (x *Index) before(a, b int) bool {
	if x.Before != nil {
		return x.Before(a, b)
	}
	return a < b
}

var commonWords = setOf("a an the and or of to in on for with by at as is are be do not no it this that we you i use all any")

func contentWords(key string) []string {
	words := strings.FieldsFunc(key, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	words = slices.DeleteFunc(words, func(word string) bool { return commonWords[word] })
	slices.Sort(words)
	return slices.Compact(words)
}
