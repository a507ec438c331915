package prose

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Names that stand for whole classes of words. They cannot be typed, as words
// are in lower case.
const (
	Path   = "PATH"   // a file or folder
	Abroad = "ABROAD" // a path that leaves the working directory
	Code   = "CODE"   // an identifier, flag or code span
	Number = "NUM"    // a number, size or version
	Link   = "LINK"   // a URL
	Quoted = "QUOTED" // text in quotation marks
)

// Word is a token of a sentence.
type Word struct {
	// Text is the word in lower case without apostrophes, a punctuation mark,
	// one character of a script that has no spaces, or a class such as Path.
	Text       string
	Start, End int
	Shouted    bool
}

// Words returns the tokens of sentence.
func Words(sentence string) []Word {
	words := make([]Word, 0, len(sentence)/5+2)
	for i := 0; i < len(sentence); {
		if n := plainLength(sentence[i:]); n >= 0 {
			if n > 0 {
				words = append(words, Word{Text: sentence[i : i+n], Start: i, End: i + n})
			}
			i += n + 1
			continue
		}
		r, size := utf8.DecodeRuneInString(sentence[i:])
		w := Word{Start: i, End: i + size}
		if n := quotedLength(sentence, i); n > 0 {
			w.End, w.Text = i+n, quotedClass(sentence[i:i+n])
		} else if isUnspaced(r) {
			w.Text = sentence[i:w.End]
		} else if n := wordLength(sentence[i:]); n > 0 {
			w.End = i + n
			w.classify(sentence[i:w.End])
		} else {
			w.Text = punctuation(r)
		}
		if w.Text != "" {
			words = append(words, w)
		}
		i = w.End
	}
	return words
}

// plainLength is the fast path for most words. It returns how many lower-case
// letters come before the first space, or -1 if anything else does.
func plainLength(s string) int {
	for i := range len(s) {
		if s[i] == ' ' {
			return i
		}
		if !isPlainLetter(s[i]) {
			return -1
		}
	}
	return len(s)
}

func isPlainLetter(c byte) bool { return 'a' <= c && c <= 'z' }

func quotedClass(quotation string) string {
	switch {
	case quotation[0] != '`':
		return Quoted
	case !strings.Contains(quotation, " ") && isPath(strings.Trim(quotation, "`")):
		return pathClass(quotation[1:])
	}
	return Code
}

func pathClass(path string) string {
	if strings.HasPrefix(path, "../") || strings.HasPrefix(path, "~/") {
		return Abroad
	}
	return Path
}

func punctuation(r rune) string {
	switch r {
	case ',', ';', '，', '、', '；', '—', '–', '-', '(', ')':
		return ","
	case ':', '：':
		return ":"
	case '?', '？', '¿':
		return "?"
	case '=':
		return "is"
	}
	return ""
}

func isUnspaced(r rune) bool {
	return r >= 0x2e80 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul)
}

// wordLength returns the length of the word, path or identifier that starts s.
func wordLength(s string) int {
	end := 0
	for i, r := range s {
		switch {
		case (unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)) && !isUnspaced(r):
			end = i + utf8.RuneLen(r)
		case end > 0 && (r == '/' || r == '_'):
			end = i + 1
		case end > 0 && (r == '\'' || r == '’' || r == ':'):
		case strings.ContainsRune(`./\_-@~`, r) && i-end < 8 && !strings.HasPrefix(s[i:], "..."):
		default:
			return end
		}
		if i-end > 8 {
			break
		}
	}
	return end
}

var apostrophes = strings.NewReplacer("'", "", "’", "")

func (w *Word) classify(raw string) {
	var upper, lower int
	for _, r := range raw {
		if unicode.IsUpper(r) {
			upper++
		} else if unicode.IsLower(r) {
			lower++
		}
	}
	first, _ := utf8.DecodeRuneInString(raw)
	switch {
	case strings.Contains(raw, "://"):
		w.Text = Link
	case unicode.IsDigit(first):
		w.Text = Number
	case isPath(raw):
		w.Text = pathClass(raw)
	case first == '-' || strings.ContainsAny(raw, "_.:") || isMixedCase(first, upper, lower):
		w.Text = Code
	default:
		w.Text = strings.ToLower(raw)
		if strings.ContainsAny(raw, "'’") {
			w.Text = apostrophes.Replace(w.Text)
		}
		w.Shouted = upper > 1 && lower == 0
	}
}

func isMixedCase(first rune, upper, lower int) bool {
	return lower > 1 && (upper > 1 || upper == 1 && !unicode.IsUpper(first))
}

func isPath(word string) bool {
	if slash := strings.IndexAny(word, `/\`); slash >= 0 {
		return word != "w/" && word != "w/o" && word != "and/or"
	}
	dot := strings.LastIndexByte(word, '.')
	if dot < 0 || word == "e.g" || word == "i.e" || word == "console.log" {
		return false
	}
	extension := word[dot+1:]
	return dot == 0 || len(extension) <= 4 && extension == strings.ToLower(extension)
}
