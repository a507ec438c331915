package relate

import (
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
)

type word struct {
	stem  string
	shape shape
}

var apostrophes = strings.NewReplacer("’", "", "'", "")

// splitWords cuts text into stemmed words and the punctuation that ends a clause.
func splitWords(text string) []word {
	text = apostrophes.Replace(strings.ToLower(text))
	words := make([]word, 0, len(text)/5+1)
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case unspaced(r):
			words = append(words, word{stem: text[:size]})
		case startsWord(r, text[size:]):
			size = wordLength(text)
			words = appendWord(words, text[:size])
		case strings.ContainsRune(",，、(:", r):
			words = append(words, word{stem: ","})
		case strings.ContainsRune(".;!?\n)。；！？—–", r):
			words = append(words, word{stem: ";"})
		}
		text = text[size:]
	}
	return words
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

func appendWord(words []word, text string) []word {
	digits := strings.TrimPrefix(text, "v")
	unit := strings.TrimLeft(digits, "0123456789.")
	switch {
	case len(unit) < len(digits) && digits[0] != '.' && !strings.ContainsAny(unit, "/."):
		words = append(words, word{stem: digits[:len(digits)-len(unit)], shape: number})
		return appendParts(words, unit)
	case strings.ContainsAny(text, "/."):
		return append(words, word{stem: strings.Trim(strings.TrimPrefix(text, "./"), "/"), shape: path})
	}
	return appendParts(words, text)
}

func appendParts(words []word, text string) []word {
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '-' || r == '_' }) {
		words = append(words, word{stem: stem(part)})
	}
	return words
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
		stemmed = english.Stem(text, false)
		stems.known[text] = stemmed
	}
	return stemmed
}
