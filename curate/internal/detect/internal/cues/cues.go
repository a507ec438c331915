// Package cues sorts words and phrases into classes such as "always", "once"
// and "tool", in several languages. A class lets what was learned from one
// phrase carry over to its fellows. The classes are listed in cues.txt, which is
// read on first use.
package cues

import (
	_ "embed"
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"sync"

	"hmem-import/curate/internal/detect/internal/prose"
)

//go:embed cues.txt
var source string

// Set is a set of classes: bit i stands for the ith class of cues.txt.
type Set uint64

// Has reports whether s and other share a class.
func (s Set) Has(other Set) bool { return s&other != 0 }

// Each yields the number of each class in s.
func (s Set) Each(yield func(int) bool) {
	for s != 0 && yield(bits.TrailingZeros64(uint64(s))) {
		s &= s - 1
	}
}

// Span is a phrase of the lexicon, or one word that starts none.
type Span struct {
	From, To int // words[From:To]
	Classes  Set
	Opens    bool // it starts a clause
}

// node is a node of a trie of words.
type node struct {
	next              map[string]*node
	anywhere, opening Set
}

type lexicon struct {
	root    node
	names   []string
	skipped Set // a clause still starts after these
	forms   forms
}

var load = sync.OnceValue(func() *lexicon {
	l := &lexicon{}
	for line := range strings.Lines(source) {
		if line[0] == '#' || line[0] == '\n' {
			continue
		}
		if line[0] != ' ' {
			var name string
			name, line, _ = strings.Cut(line, ":")
			l.names = append(l.names, name)
		}
		for phrase := range strings.SplitSeq(line, ",") {
			if phrase = strings.TrimSpace(phrase); phrase != "" {
				l.add(phrase, 1<<(len(l.names)-1))
			}
		}
	}
	l.skipped = l.set("filler", "swear", "future")
	l.forms = newForms(l)
	return l
})

func (l *lexicon) add(phrase string, class Set) {
	n := &l.root
	for _, w := range prose.Words(phrase) {
		if n.next == nil {
			n.next = map[string]*node{}
		}
		if n.next[w.Text] == nil {
			n.next[w.Text] = &node{}
		}
		n = n.next[w.Text]
	}
	if strings.HasPrefix(phrase, "^") {
		n.opening |= class
	} else {
		n.anywhere |= class
	}
}

func (l *lexicon) set(names ...string) Set {
	var s Set
	for _, name := range names {
		i := slices.Index(l.names, name)
		if i < 0 {
			panic(fmt.Sprintf("cues.txt has no class %q", name))
		}
		s |= 1 << i
	}
	return s
}

// Named returns the set of the named classes, which must exist.
func Named(names ...string) Set { return load().set(names...) }

// Tag divides words into spans, taking the longest phrase at each place.
func Tag(words []prose.Word) []Span {
	l := load()
	spans := make([]Span, 0, len(words))
	opens := true
	for i := 0; i < len(words); {
		span := l.longest(words, i, opens)
		span.Classes = l.forms.refine(words, span)
		spans = append(spans, span)
		switch words[i].Text {
		case ",", ":", "but":
			opens = true
		case "just":
		default:
			opens = opens && span.Classes.Has(l.skipped)
		}
		i = span.To
	}
	return spans
}

func (l *lexicon) longest(words []prose.Word, from int, opens bool) Span {
	span := Span{From: from, To: from + 1, Opens: opens}
	n := &l.root
	for i := from; i < len(words); i++ {
		if n = n.next[words[i].Text]; n == nil {
			break
		}
		classes := n.anywhere
		if opens {
			classes |= n.opening
		}
		if classes != 0 {
			span.To, span.Classes = i+1, classes
		}
	}
	return span
}

// All returns every class that occurs in spans.
func All(spans []Span) Set {
	var all Set
	for _, span := range spans {
		all |= span.Classes
	}
	return all
}
