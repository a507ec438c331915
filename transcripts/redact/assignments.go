package redact

import "strings"

// assignmentRules cover values that are secret because of the name they are
// given, in a settings file, on a command line, in code or in a sentence.
func assignmentRules() []rule {
	rules := []rule{{"sig=", findSignature}, {"signature=", findSignature}}
	for _, keyword := range []string{"pw=", "pw:", `pw"`} {
		rules = append(rules, rule{keyword, func(s string, at span) span { return findAssignment(s, span{at.from, at.to - 1}) }})
	}
	for _, keyword := range []string{"pass", "pwd", "secret", "token", "key", "credential", "auth", "psk", "salt", "pepper"} {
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
	if isProse(s, n, at) {
		return span{}
	}
	if n.sensitivity = n.rate(s); n.sensitivity == harmless {
		return span{}
	}
	v, how := valueOf(s, n)
	if v.text == "" || !isSecret(s, n, v, how) {
		return span{}
	}
	return v.whole(s)
}

var valueLeads = newWordSet("is was for of on to or as string text value default")

// isProse spares "author", "passing" and "the key point" a closer look.
func isProse(s string, n name, keyword span) bool {
	if !letter[n.text[0]] || !lower.all(n.text[1:]) || passwordWords.has(n.text) || passwordNames.has(n.text) {
		return false
	}
	if n.to > keyword.to && !hasEnding(n.text, "password passwd passphrase credentials key token secret pass") {
		return true
	}
	end := lower.skipAtMost(s, min(n.to+1, len(s)), minToken)
	return byteAt(s, n.to) == ' ' && byteAt(s, end) == ' ' && end > n.to+1 && !valueLeads.has(s[n.to+1:end])
}

// valueOf reads what may be the value of n.
func valueOf(s string, n name) (value, form) {
	if v := literalFor(s, n); v.text != "" {
		return v, setting
	}
	if v := attributeText(s, n); v.text != "" {
		return v, field
	}
	from, sep := readSeparator(s, skipType(s, n.to))
	if opensEntry := byteAt(s, from) == '{' || byteAt(s, from) == '\n'; sep == "" || sep == "," || opensEntry {
		if v, how := pairedValue(s, n); v.text != "" {
			return v, how
		}
	}
	if v, how := nextCell(s, n); v.text != "" {
		return v, how
	}
	if sep != "" {
		return assignedValue(s, n, from, sep)
	}
	if byteAt(s, n.from-1) == '<' && byteAt(s, n.to) == '>' {
		return elementText(s, n.to+1), setting
	}
	return followingValue(s, n)
}

// assignedValue reads the value at s[from], after the separator sep.
func assignedValue(s string, n name, from int, sep string) (value, form) {
	if sep == "," || sep == "!=" || strings.HasSuffix(sep, "==") {
		return readQuoted(s, from), adjacent
	}
	how, chars := field, bareChar
	if sep == "=" && from == n.to+1 {
		how, chars = setting, settingChars(s, n, from)
	}
	from = skipToLiteral(s, n, from, how)
	if sep == "=" && quoting[byteAt(s, from)] && isInEnvironment(s, n) {
		how = setting
	}
	if v := literalIn(s, quoting.skipAtMost(s, from, 1)); v.text != "" && (!quoting[s[from]] || s[from+1] == '$') {
		return v, setting
	}
	return readValue(s, from, chars), how
}

// isInEnvironment recognises $env:NAME, process.env.NAME and os.environ["NAME"].
func isInEnvironment(s string, n name) bool {
	before := strings.TrimRight(s[max(n.from-16, 0):n.from], `:.["'`)
	return hasPrefixFold(before[letter.skipBack(before, len(before), 16):], "env")
}

// followingValue reads a value that only spaces or words tie to the name.
func followingValue(s string, n name) (value, form) {
	if strings.HasPrefix(s[n.to:], "'s ") { // the password's hunter2, but not the password's length
		if v := readValue(s, n.to+len("'s "), bareChar); digit.any(v.text) {
			return v, sentence
		}
	}
	closed := nameClosers.skipAtMost(s, n.to, 2)
	from := blank.skipAtMost(s, closed, maxIndent)
	if from == closed {
		return value{}, adjacent
	}
	if closed == n.to && n.isFlag() && byteAt(s, from) != '-' {
		return readValue(s, from, bareChar), sentence
	}
	if from, ok := skipVerb(s, from); ok {
		return readValue(s, from, bareChar), sentence
	}
	v := readValue(s, from, bareChar)
	switch {
	case !strings.HasPrefix(v.text, "-") && (v.quoted || !letter.all(v.text) || endsCommand(s, v.to)) && isDeclared(s, n):
		return v, setting
	case closed > n.to, !v.quoted && letter.all(v.text) && len(v.text) < 16 && !isNetrc(s, n):
		return value{}, adjacent
	case v.quoted && byteAt(s, n.from-1) == ':': // a keyword of Clojure's
		return v, field
	}
	return v, adjacent
}

var (
	prepositions = newWordSet("for of on to")
	fillers      = newWordSet("now just still set changed to be currently actually")
)

// skipVerb moves past "is", "for the staging database is", "was changed to" and the like.
func skipVerb(s string, from int) (int, bool) {
	next := func(i int) (string, int) {
		end := bareChar.skipAtMost(s, i, maxName)
		return strings.TrimSuffix(s[i:end], ":"), blank.skipAtMost(s, end, 4)
	}
	w, end := next(from)
	if w == "to" && lower.all(readBare(s, end, bareChar).text) && !quoting[byteAt(s, end)] && !speaksOfChange(s[max(from-maxName, 0):from]) {
		return 0, false // the password to decrypt
	}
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

// skipType moves past a type that stands between a name and "=", as in Go, C and Visual Basic.
func skipType(s string, i int) int {
	if end := digit.skipAtMost(s, i+1, 4); byteAt(s, i) == '[' && byteAt(s, end) == ']' {
		return end + 1
	}
	for _, declared := range []string{" string =", " As String =", " text :="} {
		if hasPrefixFold(s[i:], declared) {
			return i + strings.LastIndexByte(declared, ' ')
		}
	}
	return i
}

var nameClosers = newCharset("\"'`\\]*")

// readSeparator reads the operator after the name that ends at s[i], and
// returns where the value would start.
func readSeparator(s string, i int) (int, string) {
	closed := nameClosers.skipAtMost(s, i, 4)
	at := blank.skipAtMost(s, closed, maxIndent)
	if strings.IndexByte("=:!?,<\xef", byteAt(s, at)) < 0 {
		return i, ""
	}
	for _, sep := range []string{"===", "!==", "==", "!=", ":=", "?=", "=>", "<- ", "=", ":", "：", ","} {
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
func skipToLiteral(s string, n name, from int, how form) int {
	if strings.IndexByte("bruL@", byteAt(s, from)) >= 0 && quoting[byteAt(s, from+1)] {
		return from + 1
	}
	if how == setting {
		return from
	}
	if end := typeChar.skipAtMost(s, from, 32); end > from && strings.HasPrefix(s[end:], "= ") && (quoting[byteAt(s, end+2)] || literalIn(s, end+2).text != "") {
		return end + 2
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

var (
	// declarers take a name and then its value: Dockerfiles, csh, cmd, Apache and nginx, C.
	declarers = newWordSet("setenv setx define fastcgi_param proxy_set_header")
	// stores are what a program's "set" or "add" may write to.
	stores = newWordSet("config configure secret secrets user-secrets env variable variables")
)

// isDeclared reports whether the words before a name make the next one its
// value: ENV NAME x, set -gx NAME x, npm config set name x.
func isDeclared(s string, n name) bool {
	at, hasFlags := quoting.skipBack(s, pathChar.skipBack(s, n.from, maxName), 1), false
	previous := func() string {
		end := blank.skipBack(s, at, 4)
		at = base64URL.skipBack(s, end, 24)
		return s[at:end]
	}
	verb := previous()
	for flags := 0; flags < 3 && len(verb) > 1 && verb[0] == '-'; flags++ {
		verb, hasFlags = previous(), true
	}
	switch verb {
	case "ENV":
		return startsLine(s, at) || !letter[byteAt(s, at-2)]
	case "set", "add":
		return hasFlags && verb == "set" || stores.has(previous())
	case "config":
		return previous() == "git"
	}
	return declarers.has(verb) && (verb != "define" || byteAt(s, at-1) == '#')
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
