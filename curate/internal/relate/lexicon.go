package relate

import (
	"embed"
	"strings"
	"sync"
)

// Each file explains its own format in its first lines.
//
//go:embed lexicon/*.txt
var lexiconFiles embed.FS

// class is the part that a word or phrase plays in an instruction.
type class string

const (
	content    class = ""
	filler     class = "filler"
	insistence class = "insistence"
	exception  class = "exception"
	condition  class = "condition"
	light      class = "light"
	negation   class = "negation"
	banned     class = "banned"
	contrast   class = "contrast"
	preference class = "preference"
	over       class = "over"
	without    class = "without"
	unless     class = "unless"
	before     class = "before"
	place      class = "place"
	reason     class = "reason"
	pause      class = "pause"
	comma      class = "comma"
	and        class = "and"
	only       class = "only"
	copula     class = "copula"
	writing    class = "writing"
	outside    class = "outside"
	after      class = "after"
	link       class = "link"
)

// family is a set of values of which a project picks one, such as package managers.
type family struct {
	name string
	// topics are the concepts that any value implies: pnpm implies "install".
	topics []string
	kind   familyKind
	// binary families have two values, so that refusing one asks for the other.
	binary bool
}

// familyKind is explained at the top of lexicon/families.txt.
type familyKind string

const (
	toolFamily     familyKind = "tool"
	settingFamily  familyKind = "setting"
	languageFamily familyKind = "language"
)

// sense is what a word or phrase means.
type sense struct {
	class   class
	concept string
	family  *family
	// inverted marks a word that denies its concept, as "immutable" denies "edit".
	inverted bool
	known    bool
}

type lexicon struct {
	senses map[string][]sense // by stems joined with spaces
	reach  map[string]int     // by first stem: the most words in a phrase that it starts
}

var loadLexicon = sync.OnceValue(func() *lexicon {
	lex := &lexicon{senses: map[string][]sense{}, reach: map[string]int{}}
	eachEntry("grammar", lex.addClass)
	eachEntry("concepts", lex.addConcept)
	eachEntry("families", lex.addFamily)
	return lex
})

var loadBlame = sync.OnceValue(func() *lexicon {
	lex := &lexicon{senses: map[string][]sense{}, reach: map[string]int{}}
	eachEntry("blame", lex.addClass)
	return lex
})

// eachEntry visits the "head: item, item" lines of a lexicon file.
func eachEntry(name string, visit func(head string, items []string)) {
	data, err := lexiconFiles.ReadFile("lexicon/" + name + ".txt")
	if err != nil {
		panic(err) // embedded, so this is a misspelt name
	}
	for line := range strings.Lines(string(data)) {
		if head, items, ok := strings.Cut(strings.TrimSpace(line), ": "); ok && head[0] != '#' {
			visit(head, strings.Split(items, ", "))
		}
	}
}

func (lex *lexicon) addClass(head string, phrases []string) {
	for _, phrase := range phrases {
		lex.add(phrase, []sense{{class: class(head), concept: splitWords(phrase)[0].stem}})
	}
}

func (lex *lexicon) addConcept(head string, phrases []string) {
	var senses []sense
	for _, name := range strings.Fields(head) {
		concept, inverted := strings.CutPrefix(name, "!")
		senses = append(senses, sense{concept: concept, inverted: inverted, known: true})
	}
	if len(senses) == 1 && !senses[0].inverted {
		lex.add(head, senses)
	}
	for _, phrase := range phrases {
		lex.add(phrase, senses)
	}
}

func (lex *lexicon) addFamily(head string, values []string) {
	fields := strings.Fields(head)
	fam := &family{kind: familyKind(fields[0]), name: fields[1], topics: fields[2:], binary: len(values) == 2}
	for _, value := range values {
		aliases := strings.Split(value, "|")
		for _, alias := range aliases {
			lex.add(alias, []sense{{concept: strings.TrimPrefix(aliases[0], "`"), family: fam, known: true}})
		}
	}
}

func (lex *lexicon) add(phrase string, senses []sense) {
	words := splitWords(phrase)
	if strings.HasPrefix(phrase, "`") {
		lex.senses["`"+words[0].stem] = senses
		return
	}
	lex.senses[phraseKey(words)] = senses
	lex.reach[words[0].stem] = max(lex.reach[words[0].stem], len(words))
}

// longest returns the meaning of the longest phrase that starts words, and its length.
func (lex *lexicon) longest(words []word) ([]sense, int) {
	for n := min(lex.reach[words[0].stem], len(words)); n > 1; n-- {
		if senses, ok := lex.senses[phraseKey(words[:n])]; ok {
			return senses, n
		}
	}
	if words[0].shape == proper {
		if senses, ok := lex.senses["`"+words[0].stem]; ok {
			return senses, 1
		}
	}
	return lex.senses[words[0].stem], 1
}

func phraseKey(words []word) string {
	key := words[0].stem
	for _, w := range words[1:] {
		key += " " + w.stem
	}
	return key
}
