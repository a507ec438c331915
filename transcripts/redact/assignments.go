package redact

import "strings"

// assignmentRules cover values that are secret because of the name they are
// given, in a settings file, on a command line, in code or in a sentence.
func assignmentRules() []rule {
	rules := []rule{{"sig=", findSignature}, {"signature=", findSignature}}
	for _, keyword := range []string{"pw=", "pw:"} {
		rules = append(rules, rule{keyword, func(s string, at span) span { return findAssignment(s, span{at.from, at.to - 1}) }})
	}
	for _, keyword := range []string{"pass", "pwd", "secret", "token", "key", "credential", "auth"} {
		rules = append(rules, rule{keyword, findAssignment})
	}
	return rules
}

// A form is the way in which a value is tied to a name.
type form int

const (
	setting  form = iota // NAME=value, --name value, <name>value: a bare value is a literal
	field                // name: value, name = value: a bare value may be code
	sentence             // the name is value
	adjacent             // name value: most likely just the next word
)

func findAssignment(s string, at span) span {
	n := nameAround(s, at)
	v, how := valueOf(s, n)
	if v.text == "" || how == adjacent && !v.quoted && letter.all(v.text) && len(v.text) < 16 && !isNetrc(s, n) {
		return span{}
	}
	if n.sensitivity = n.rate(s); n.sensitivity == harmless || !isSecret(s, n, v, how) {
		return span{}
	}
	return v.whole(s)
}

// valueOf reads what may be the value of n.
func valueOf(s string, n name) (value, form) {
	from, sep := readSeparator(s, n.to)
	switch {
	case sep == "=" && from == n.to+1:
		return readValue(s, from, settingChars(s, n, from)), setting
	case sep == ",", strings.HasSuffix(sep, "=="), sep == "!=":
		return readQuoted(s, from), adjacent
	case sep != "":
		return readValue(s, skipToLiteral(s, n, from), bareChar), field
	case byteAt(s, n.from-1) == '<' && byteAt(s, n.to) == '>':
		return elementText(s, n.to+1), setting
	}
	if strings.HasPrefix(s[n.to:], "'s ") { // the password's hunter2, but not the password's length
		if v := readValue(s, n.to+len("'s "), bareChar); digit.any(v.text) {
			return v, sentence
		}
	}
	if from, ok := valueField(s, n); ok {
		return readValue(s, from, bareChar), field
	}
	if from = blank.skipAtMost(s, n.to, maxIndent); from == n.to {
		return value{}, adjacent
	}
	if n.isFlag() && byteAt(s, from) != '-' {
		return readValue(s, from, bareChar), sentence
	}
	if from, ok := skipVerb(s, from); ok {
		return readValue(s, from, bareChar), sentence
	}
	return readValue(s, from, bareChar), adjacent
}

var nameClosers = newCharset("\"'`\\]*")

// readSeparator reads the operator after the name that ends at s[i], and
// returns where the value would start.
func readSeparator(s string, i int) (int, string) {
	closed := nameClosers.skipAtMost(s, i, 4)
	at := blank.skipAtMost(s, closed, maxIndent)
	if strings.IndexByte("=:!?,\xef", byteAt(s, at)) < 0 {
		return i, ""
	}
	for _, sep := range []string{"===", "!==", "==", "!=", ":=", "?=", "=>", "=", ":", "：", ","} {
		if !strings.HasPrefix(s[at:], sep) || sep == "," && closed == i {
			continue
		}
		at += len(sep)
		if strings.HasPrefix(s[at:], "** ") { // **Password:** value
			at += len("**")
		}
		return blank.skipAtMost(s, at, maxIndent), sep
	}
	return i, ""
}

// settingChars says where a bare value ends in a query or a connection string.
func settingChars(s string, n name, from int) *charset {
	switch byteAt(s, n.from-1) {
	case '?', '&':
		return queryChar
	case ';':
		return clauseChar
	}
	if _, next, ok := strings.Cut(s[from:bareChar.skipAtMost(s, from, judged)], "&"); ok && strings.Index(next, "=") > 1 {
		return queryChar
	}
	return bareChar
}

var typeChar = newCharset("a-z", "A-Z", "&'<>[]|? ")

// skipToLiteral moves past a type (name: string = "x"), the prefix of a string
// (b"x"), or the line break before a value that stands on a line of its own.
func skipToLiteral(s string, n name, from int) int {
	if end := typeChar.skipAtMost(s, from, 32); end > from && strings.HasPrefix(s[end:], "= ") && quoting[byteAt(s, end+2)] {
		return end + 2
	}
	if strings.IndexByte("bru@", byteAt(s, from)) >= 0 && quoting[byteAt(s, from+1)] {
		return from + 1
	}
	if end := blockScalar.skipAtMost(s, from, 2); byteAt(s, end) == '\n' {
		next := space.skipAtMost(s, end, maxIndent)
		line := restOfLine(s, next, maxValue)
		isLoneWord := bareChar.all(line) && !strings.HasSuffix(line, ":")
		if isLoneWord && (end > from || looksRandom(line) || !n.isVariable() && digit.any(line) && !strings.Contains(line, "=")) {
			return next
		}
	}
	return from
}

var blockScalar = newCharset("|>+-")

func elementText(s string, from int) value {
	text, _, closed := strings.Cut(restOfLine(s, from, maxValue), "</")
	if !closed {
		return value{}
	}
	return value{span: span{from, from + len(text)}, text: text, quoted: true}
}

var fieldGap = newCharset(" \t\n\"',")

// valueField finds the value in a pair such as name: DB_PASSWORD, value: x.
func valueField(s string, n name) (int, bool) {
	at := fieldGap.skipAtMost(s, n.to, maxIndent)
	if !hasPrefixFold(s[at:], "value") {
		return 0, false
	}
	from, sep := readSeparator(s, at+len("value"))
	return from, sep == ":" || sep == "="
}

const (
	prepositions wordList = " for of on to "
	fillers      wordList = " now just still set changed to be currently actually "
)

// skipVerb moves past "is", "for the staging database is", "was changed to" and the like.
func skipVerb(s string, from int) (int, bool) {
	next := func(i int) (string, int) {
		end := bareChar.skipAtMost(s, i, maxName)
		return strings.TrimSuffix(s[i:end], ":"), blank.skipAtMost(s, end, 4)
	}
	w, end := next(from)
	if prepositions.has(w) {
		for i, words := end, 0; words < 6; words++ {
			later, after := next(i)
			if later == "is" || later == "was" || byteAt(s, i+len(later)) == ':' {
				w, end = "is", after
				break
			}
			i = after
		}
	}
	if w != "is" && w != "was" && w != "to" {
		return 0, false
	}
	for range 3 {
		if filler, after := next(end); fillers.has(filler) {
			end = after
		}
	}
	return end, true
}

// isNetrc recognises "machine host login me password x".
func isNetrc(s string, n name) bool {
	if n.text != "password" {
		return false
	}
	words := strings.Fields(s[max(n.from-judged, 0):n.from])
	return len(words) >= 4 && words[len(words)-2] == "login" && words[len(words)-4] == "machine"
}

// findSignature finds the signature of a pre-signed URL.
func findSignature(s string, at span) span {
	v := readBare(s, at.to, queryChar)
	if before := byteAt(s, nameAround(s, span{at.from, at.to - 1}).from-1); before != '?' && before != '&' && before != ' ' {
		return span{}
	}
	if len(v.text) < 20 || !headerToken.all(v.text) || !digit.any(v.text) {
		return span{}
	}
	return v.whole(s)
}
