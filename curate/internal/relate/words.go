package relate

import (
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/kljensen/snowball/english"
)

// shape is what a word looks like, whatever it means.
type shape uint8

const (
	plain  shape = iota
	number       // 80, 3.12
	path         // src/gen, .env, main.go
	proper       // Heroicons, or a word in backticks
)

type word struct {
	stem   string
	shape  shape
	quoted bool // between backticks
	past   bool // a verb in the past tense, by the look of it
}

var apostrophes = strings.NewReplacer("’", "", "'", "", " - ", ";", " -- ", ";")

// splitWords cuts text into stemmed words and the punctuation that ends a clause.
func splitWords(text string) []word {
	text = apostrophes.Replace(text)
	words := make([]word, 0, len(text)/5+1)
	quoted := false
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == '`':
			quoted = !quoted
		case unspaced(r):
			words = append(words, word{stem: text[:size]})
		case startsWord(r, text[size:]):
			size = wordLength(text)
			words = appendWord(words, text[:size], quoted)
		case quoted: // punctuation in code ends nothing
		case strings.ContainsRune(",，、(:", r):
			words = append(words, word{stem: ","})
		case strings.ContainsRune(".;!?\n)。；！？—–", r):
			words = append(words, word{stem: ";"})
		}
		text = text[size:]
	}
	markCode(words)
	return words
}

// markCode reads as code the everyday words that a user typed without the backticks that a
// rule has: "run make lint" and "never use any".
func markCode(words []word) {
	for i := 1; i < len(words); i++ {
		before, w, after := words[i-1].stem, &words[i], ";"
		if i+1 < len(words) {
			after = words[i+1].stem
		}
		program := w.stem == "make" && (before == "run" || before == "ran") && after != "sure"
		keyword := w.stem == "any" && slices.Contains([]string{"use", "used", "to"}, before) && slices.Contains([]string{";", ",", "again"}, after)
		if program || keyword {
			w.quoted, w.shape = true, proper
		}
	}
}

// unspaced reports whether r belongs to a script that puts no spaces between words.
func unspaced(r rune) bool {
	return r >= 0x3040 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul)
}

func alphanumeric(r rune) bool { return (unicode.IsLetter(r) || unicode.IsDigit(r)) && !unspaced(r) }

func startsWord(r rune, rest string) bool {
	next, _ := utf8.DecodeRuneInString(rest)
	return alphanumeric(r) || (r == '.' || r == '/') && unicode.IsLetter(next) && !unspaced(next)
}

// wordLength measures the word at the start of text, with the punctuation inside it.
func wordLength(text string) int {
	end := 0
	for i, r := range text {
		switch {
		case alphanumeric(r), r == '/', r == '+', r == '#':
			end = i + utf8.RuneLen(r)
		case !strings.ContainsRune("._-", r), i > end+1:
			return end
		}
	}
	return end
}

func appendWord(words []word, typed string, quoted bool) []word {
	text := strings.ToLower(typed)
	digits := strings.TrimPrefix(text, "v")
	unit := strings.TrimLeft(digits, "0123456789.")
	switch {
	case len(unit) < len(digits) && digits[0] != '.' && !strings.Contains(unit, "/"):
		words = append(words, word{stem: strings.TrimSuffix(digits[:len(digits)-len(unit)], "."), shape: number})
		if text = strings.TrimSuffix(unit, "+"); text == "s" {
			text = "seconds"
		}
	case strings.ContainsAny(text, "/."):
		return append(words, word{stem: strings.Trim(strings.TrimPrefix(text, "./"), "/"), shape: path})
	}
	form := plain
	if quoted || capitalised(typed) && len(words) > 0 && words[len(words)-1].stem != ";" {
		form = proper
	}
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '-' || r == '_' }) {
		w := word{stem: stem(part), shape: form, quoted: quoted, past: isPast(part)}
		if numeral, ok := numerals[part]; ok {
			w = word{stem: numeral, shape: number}
		} else if strings.Trim(part, "0123456789") == "" {
			w.shape = number
		}
		words = append(words, w)
	}
	return words
}

func isPast(text string) bool {
	return strings.HasSuffix(text, "ed") && !strings.HasSuffix(text, "eed") || slices.Contains(irregularPast, text)
}

var irregularPast = []string{"ran", "wrote", "made", "left", "broke", "went", "kept", "threw", "rewrote"}

// unstemmed words would be confused with others that have the same stem.
var unstemmed = []string{
	"lets", "used", "added", "adding", "hourly", "weekly", "monthly", "yearly", "development", "developer",
	"versioned", "versioning", "staging", "production", "generally", "generic", "listen", "important", "informal",
	"express", "typescript", "typing", "logic", "internal", "author", "exported", "settings", "setting", "string",
}

// capitalised is true of "Sentry" and "camelCase", but not of shouting.
func capitalised(typed string) bool {
	return strings.ContainsFunc(typed, unicode.IsUpper) && strings.ContainsFunc(typed, unicode.IsLower)
}

// "One" is left out: it is more often a pronoun.
var numerals = map[string]string{
	"two": "2", "twice": "2", "three": "3", "four": "4", "five": "5", "six": "6", "seven": "7",
	"eight": "8", "nine": "9", "ten": "10", "twelve": "12", "twenty": "20", "thirty": "30",
	"fifty": "50", "sixty": "60", "eighty": "80", "ninety": "90", "hundred": "100",
	"zwei": "2", "vier": "4", "dos": "2", "cuatro": "4", "deux": "2", "quatre": "4",
}

// stems remembers recent results, since stemming costs more than all the rest of parsing.
var stems = struct {
	sync.Mutex
	known map[string]string
}{known: map[string]string{}}

const mostStems = 1 << 16

func stem(text string) string {
	stems.Lock()
	defer stems.Unlock()
	stemmed, ok := stems.known[text]
	if !ok {
		if len(stems.known) == mostStems {
			clear(stems.known)
		}
		text = strings.Clone(text)
		stemmed = text
		if !slices.Contains(unstemmed, text) {
			stemmed = english.Stem(text, false)
		}
		stems.known[text] = stemmed
	}
	return stemmed
}
