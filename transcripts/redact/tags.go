package redact

import "strings"

const maxTagLen = 1024

// A tag is the start or the end of an XML-like element.
type tag struct {
	span
	name   string
	closes bool
}

// nextTag returns the first tag at or after s[from]. Empty elements such as
// <br/> are passed over.
func nextTag(s string, from int) (tag, bool) {
	for {
		at := strings.IndexByte(s[from:], '<')
		if at < 0 {
			return tag{}, false
		}
		if t, ok := tagAt(s, from+at); ok {
			return t, true
		}
		from += at + 1
	}
}

// tagAt reads the tag whose "<" is s[at].
func tagAt(s string, at int) (tag, bool) {
	closes, nameFrom := byteAt(s, at+1) == '/', at+1
	if closes {
		nameFrom++
	}
	nameTo := base64URL.skip(s, nameFrom)
	if nameTo == nameFrom || byteAt(s, nameTo) != '>' && !space[byteAt(s, nameTo)] {
		return tag{}, false
	}
	end := nameTo + strings.IndexAny(s[nameTo:min(nameTo+maxTagLen, len(s))], "<>")
	if end < nameTo || s[end] == '<' || s[end-1] == '/' {
		return tag{}, false
	}
	return tag{span{at, end + 1}, s[nameFrom:nameTo], closes}, true
}

// opensBlock reports whether the tag has a line to itself, as a program would write it.
func (t tag) opensBlock(s string) bool {
	next := byteAt(s, blank.skipAtMost(s, t.to, maxIndent))
	return startsLine(s, t.from) && (next == '\n' || next == '\r')
}

const maxIndent = 64

func startsLine(s string, i int) bool {
	i = blank.skipBack(s, i, maxIndent)
	return i == 0 || s[i-1] == '\n'
}
