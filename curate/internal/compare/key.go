// Package compare holds the one meaning of "duplicate" and "conflict": the same
// words ([Key], [Words]), or a model's stored verdict ([Verdicts]). It never
// guesses at what a sentence means. [Index] finds the related texts among many.
package compare

import (
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"
)

// Key is equal for texts of the same words, give or take case, spacing,
// contractions, Unicode form, inline Markdown, commas, lead-ins such as
// "from now on" and closing punctuation. Symbols, numbers, order and the case of
// flags count. It is "" if nothing is left.
//
// Stored verdicts are found by it, so a change makes a model judge again.
func Key(text string) string {
	words := strings.Fields(withoutMarkdown(plainCharacters(text)))
	for i, word := range words {
		if !strings.HasPrefix(strings.TrimLeft(word, `("'[`), "-") {
			words[i] = spelledOut(strings.ToLower(word))
		}
	}
	whole := strings.Join(words, " ")
	text = withoutClosing(whole) + " "
	for lead := leadIn.FindStringSubmatch(text); lead != nil; lead = leadIn.FindStringSubmatch(text) {
		text = text[len(lead[0])-len(lead[1]):]
	}
	text = strings.TrimSpace(text)
	if strings.HasSuffix(text, "please") || strings.HasSuffix(text, " on") || strings.HasSuffix(text, "forward") {
		text = withoutClosing(leadOut.ReplaceAllString(text, ""))
	}
	text = fromCode.Replace(text)
	if strings.Contains(text, ", ") {
		text = comma.ReplaceAllString(neverThat.ReplaceAllString(text, ", not $1"), "$1 ")
	}
	if strings.HasPrefix(text, "not ") && strings.Contains(whole, "you ") {
		text = "do " + text // what is left of "you must not"
	}
	return strings.TrimSpace(negations.Replace(" " + text + " "))
}

var (
	// Its group is a word that shows "remember" to be no verb of the rule, and is kept.
	leadIn = regexp.MustCompile(`^(?:` +
		`(?:please|always|from now on|going forward|in (?:the )?future|as a rule)[,:]? |` +
		`(?:no|nope|ok|okay|also|and|again|actually),+ |` +
		`(?:important|note|rule|reminder|remember this|remember)(?:[,:!]| [-–—]) |` +
		`(?:remember|keep in mind) (?:that|to) |do not forget to |(?:make|be) sure (?:to|you|that you) |` +
		`you (?:must|should) |` +
		`remember ((?:we|i|you|always|never|do not) ))`)
	leadOut   = regexp.MustCompile(` (?:please|from now on|going forward)$`)
	neverThat = regexp.MustCompile(`, never (\S+)$`)
	comma     = regexp.MustCompile(`(\S), `)
	negations = strings.NewReplacer(" never ever ", " do not ", " do not ever ", " do not ", " should never ", " should not ",
		" must never ", " must not ", " never ", " do not ")
)

func plainCharacters(text string) string {
	return strings.Map(func(r rune) rune {
		switch r {
		case '‘', '’', 'ʼ':
			return '\''
		case '“', '”', '„':
			return '"'
		case '\u200b', '\ufeff', '\u00ad', '\ufe0f':
			return -1
		}
		return r
	}, norm.NFC.String(width.Fold.String(text)))
}

var (
	codeOrEscape = regexp.MustCompile("\\\\[!-/:-@\\[-`{-~]|``.+?``|`[^`]+`")
	// Punctuation in code is neither emphasis nor the end of a sentence, so it
	// is kept as private-use characters until those are gone.
	toCode   = strings.NewReplacer("*", "\ue000", "_", "\ue001", ".", "\ue002", "!", "\ue003", "?", "\ue004", ":", "\ue005", ";", "\ue006")
	fromCode = strings.NewReplacer("\ue000", "*", "\ue001", "_", "\ue002", ".", "\ue003", "!", "\ue004", "?", "\ue005", ":", "\ue006", ";")
	// Two underscores around one word are left, for __init__.
	emphasis = regexp.MustCompile(`(^|[\s("])(?:\*{2,3}([^\s*/](?:.*?[^\s*/])?)\*{2,3}|\*([^\s*./_](?:[^*]*[^\s*./_]|[^*]*\pL\.)?)\*|` +
		`__([^\s_]+ [^_]*[^\s_]|(?i:always|never|not))__|_([^\s_](?:[^_]*[^\s_])?)_)($|[\s.,:;!?)"])`)
)

func withoutMarkdown(text string) string {
	if !strings.ContainsAny(text, "`\\*_") {
		return text
	}
	text = codeOrEscape.ReplaceAllStringFunc(text, func(found string) string {
		if found[0] != '\\' {
			return toCode.Replace(strings.TrimSpace(strings.Trim(found, "`")))
		}
		if found[1] == '*' || found[1] == '_' {
			return toCode.Replace(found[1:])
		}
		return found[1:]
	})
	for before := ""; before != text; {
		before, text = text, emphasis.ReplaceAllString(text, "$1$2$3$4$5$6")
	}
	return text
}

var contractions = map[string]string{
	"dont": "do not", "doesnt": "does not", "can't": "can not", "cannot": "can not", "won't": "will not",
	"it's": "it is", "that's": "that is", "there's": "there is", "i'm": "i am", "let's": "let us", "pls": "please",
}

func spelledOut(word string) string {
	bare := strings.TrimRight(word, ",.:;!?")
	if long, ok := contractions[bare]; ok {
		return long + word[len(bare):]
	}
	for _, ending := range [...][2]string{{"n't", " not"}, {"'re", " are"}, {"'ve", " have"}, {"'ll", " will"}} {
		if stem, ok := strings.CutSuffix(bare, ending[0]); ok && stem != "" {
			return stem + ending[1] + word[len(bare):]
		}
	}
	return word
}

// withoutClosing leaves the dots of "git add ." and "./...".
func withoutClosing(text string) string {
	bare := strings.TrimRight(text, ".!?;:,。…")
	closing := text[len(bare):]
	switch {
	case strings.HasSuffix(bare, "/") && strings.HasPrefix(closing, "..."):
		return bare + "..."
	case strings.HasSuffix(bare, "/") && strings.HasPrefix(closing, ".."):
		return bare + ".."
	case strings.TrimRightFunc(bare, unicode.IsSpace) != bare:
		return text
	}
	return bare
}
