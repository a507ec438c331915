package redact

import (
	"strings"
	"unicode/utf8"
)

// A sentenceWord is a word without the punctuation around it.
type sentenceWord struct {
	span
	text string
	// afterMark is set after a colon or an equals sign.
	afterMark, quoted, startsLine, endsClause bool
}

// appendWords adds the words of s[from:to] until there are limit. It parts name=value and user:password.
func appendWords(words []sentenceWord, s string, from, to, limit int) []sentenceWord {
	to = min(to, from+limit*maxName)
	var next sentenceWord
	for i := from; i < to && len(words) < limit; {
		if s[i] == ' ' {
			i++
			continue
		}
		end := wordEnd(s[:to], i)
		if end == i {
			i += noteGap(s[i:], words, &next)
			continue
		}
		var w span
		w, end = wordAt(s[:to], i, end)
		if w.from < w.to {
			next.span, next.text = w, s[w.from:w.to]
			next.quoted = quoting[byteAt(s, w.from-1)] && quoting[byteAt(s, w.to)] || strings.HasSuffix(s[:w.from], "「")
			next.endsClause = end == len(s) || w.to < end && strings.ContainsAny(s[w.to:end], ".?)") || strings.HasSuffix(next.text, "!")
			words, next = append(words, next), sentenceWord{}
		} else if len(words) > 0 && strings.ContainsAny(s[i:end], ".?") {
			words[len(words)-1].endsClause = true
		}
		next.afterMark = next.afterMark || s[end-1] == ':' || s[end-1] == '='
		i = end
	}
	return words
}

// noteGap marks the words on either side of the character that starts rest, and returns its width.
func noteGap(rest string, before []sentenceWord, next *sentenceWord) int {
	r, width := utf8.DecodeRuneInString(rest)
	next.startsLine = next.startsLine || r == '\n'
	next.afterMark = next.afterMark || r == '：' || r == '→'
	if len(before) > 0 && strings.ContainsRune("\n,;，。—", r) {
		before[len(before)-1].endsClause = true
	}
	if r >= 0x3040 && r < 0xff00 { // each character is a word
		next.afterMark = links.has(rest[:width])
	}
	return width
}

// wordAt returns the word that starts s[from:end], and where what belongs to it ends.
func wordAt(s string, from, end int) (span, int) {
	if generatedChar[byteAt(s, end)] {
		if whole := trimWord(s, span{from, generatedChar.skipAtMost(s, from, maxName)}); whole.to > end && isGeneratedPassword(s[whole.from:whole.to]) {
			end = whole.to // its commas and the like are its own
		}
	}
	w := trimWord(s, span{from, end})
	name := dotted.skip(s[:w.to], w.from)
	if name < w.to && strings.IndexByte("=:", s[name]) >= 0 && strings.IndexByte("/:=", byteAt(s, name+1)) < 0 &&
		(name == w.from || letter[s[w.from]] && oddness(s[w.from:name]) < 45) {
		return span{w.from, name}, name + 1
	}
	return w, end
}

var (
	wordChar      = allBut(" \t\n\"'`|,;\\")
	generatedChar = newCharset("!-!", "#-_", "a-~")
	notSpace      = allBut(" \n")
)

// wordEnd also stops at the scripts that put no space between words, and at symbols such as “ and →.
func wordEnd(s string, i int) int {
	for i < len(s) && wordChar[s[i]] && (s[i] < 0xe0 || s[i] == 0xe1) {
		if s[i] == 0xc2 { // a no-break space, « or »
			break
		}
		i++
	}
	return i
}

var opener, closer = newCharset("([{*"), newCharset(".:?)]}*")

func trimWord(s string, w span) span {
	from := opener.skip(s[:w.to], w.from)
	return span{from, closer.skipBack(s, w.to, w.to-from)}
}

func wordsOnLine(words []sentenceWord) int {
	n := 1
	for n < len(words) && !words[n].startsLine {
		n++
	}
	return n
}
