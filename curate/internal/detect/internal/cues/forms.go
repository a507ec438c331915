package cues

import (
	"strings"

	"hmem-import/curate/internal/detect/internal/prose"
)

// forms holds the classes that come from English grammar. The one that matters
// most is whether a noun is generic ("tests") or particular ("the tests").
type forms struct {
	plural, gerund, participle, particular, shouted, identifier, craft Set
	jargon                                                             Set // capitals in these are acronyms, not shouting
}

func newForms(l *lexicon) forms {
	return forms{
		plural: l.set("plural"), gerund: l.set("gerund"), participle: l.set("participle"), particular: l.set("particular"),
		shouted: l.set("shouted"), identifier: l.set("identifier"), craft: l.set("craft"),
		jargon: l.set("craft", "style", "tool", "environment", "screen", "norm", "filler", "note", "broken"),
	}
}

// refine returns the classes of span, given its form and the words before it.
func (f forms) refine(words []prose.Word, span Span) Set {
	word, classes := words[span.From], span.Classes
	if classes != 0 {
		if word.Shouted && !classes.Has(f.jargon) {
			classes |= f.shouted
		}
		if classes.Has(f.craft) && isDetermined(words[:span.From]) {
			classes = classes&^f.craft | f.particular
		}
		return classes
	}
	switch text := word.Text; {
	case text == prose.Path || text == prose.Code:
		return f.identifier
	case len(text) < 5:
		return 0
	case strings.HasSuffix(text, "ing"):
		return f.gerund
	case strings.HasSuffix(text, "ed"):
		return f.participle
	case !strings.HasSuffix(text, "s") || strings.ContainsAny(text[len(text)-2:len(text)-1], "sui"):
		return 0
	case isDetermined(words[:span.From]):
		return f.particular
	}
	return f.plural
}

// isDetermined reports whether one of the last two words picks out particular things.
func isDetermined(before []prose.Word) bool {
	for _, w := range before[max(0, len(before)-2):] {
		switch w.Text {
		case "the", "these", "those", "this", "that", "both", "two", "three", "some", "few", "your", prose.Number:
			return true
		}
	}
	return false
}
