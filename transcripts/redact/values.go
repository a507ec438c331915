package redact

import (
	"slices"
	"strings"
)

// maxValue is how much of a value is read to judge it.
const maxValue = 256

var (
	quoting    = newCharset("\"'`\\")
	bareChar   = allBut(" \t\n\"'`")
	queryChar  = allBut(" \t\n\"'`&#")
	clauseChar = allBut(" \t\n\"'`;")
	identifier = newCharset("a-z", "A-Z", "0-9", "_$")
	selector   = newCharset("a-z", "A-Z", "0-9", "_$.?!:>-")
)

// A value is what stands after a name, without quotes.
type value struct {
	span
	text   string
	quoted bool
	// more is set when the value goes on beyond text, and says with which bytes.
	more *charset
}

// whole returns the value's span, however long it is.
func (v value) whole(s string) span {
	if v.more != nil {
		return span{v.from, v.more.skip(s, v.to)}
	}
	return v.span
}

// after returns the part of the value that follows separator, if it has one.
func (v value) after(separator string) value {
	before, text, found := strings.Cut(v.text, separator)
	if !found {
		return value{}
	}
	v.from, v.text = v.from+len(before)+len(separator), text
	return v
}

func readValue(s string, from int, chars *charset) value {
	if v := readQuoted(s, from); v.quoted {
		return v
	}
	return readBare(s, from, chars)
}

// readBare leaves out the punctuation of the sentence or expression around the value.
func readBare(s string, from int, chars *charset) value {
	text := s[from:chars.skipAtMost(s, from, maxValue)]
	if line, _, escaped := strings.Cut(text, `\n`); escaped {
		text = line
	} else if len(text) == maxValue {
		return value{span: span{from, from + len(text)}, text: text, more: chars}
	}
	text = strings.TrimRight(text, `.,;:)]}\`)
	return value{span: span{from, from + len(text)}, text: text}
}

// readQuoted reads a string literal, also one inside another, as in \"text\".
// Without a closing quote on its line, the value is the first word.
func readQuoted(s string, from int) value {
	rest := ahead(s, from, 4)
	for _, pair := range [][2]string{{`"""`, `"""`}, {`"`, `"`}, {"'", "'"}, {"`", "`"}, {`\"`, `\"`}, {"“", "”"}, {"‘", "’"}, {"**", "**"}} {
		if !strings.HasPrefix(rest, pair[0]) {
			continue
		}
		from += len(pair[0])
		line := restOfLine(s, from, maxValue)
		for i := 0; i < len(line); i++ {
			if strings.HasPrefix(line[i:], pair[1]) {
				return value{span: span{from, from + i}, text: line[:i], quoted: true}
			}
			if line[i] == '\\' {
				i++
			}
		}
		v := readBare(s, from, bareChar)
		v.quoted = true
		return v
	}
	return value{}
}

// isReference recognises text that stands for a secret: $VAR, ${var}, {{var}},
// <password>, %s, ****, and our own placeholder.
func isReference(text string) bool {
	first, second := byteAt(text, 0), byteAt(text, 1)
	switch {
	case strings.Trim(text, "*xX.•…_-#?") == "", strings.HasPrefix(text, placeholder[:len(placeholder)-1]):
		return true
	case first == '$':
		variable := text[1:word.skip(text, 1)]
		isName := !isMixedCase(variable) && !looksRandom(variable) && (digit.count(variable) < 2 || !lower.any(variable)) || !digit.any(variable)
		return second == '{' || second == '(' || len(variable) == len(text)-1 && isName || strings.HasPrefix(text, "$env:")
	case first == '%':
		return len(text) <= 2 || second == '(' || strings.HasSuffix(text, "%") && word.all(text[1:len(text)-1])
	case first == '<', first == '{', first == '[':
		return !looksRandom(text)
	}
	return strings.Contains(text, "${") || strings.Contains(text, "{{") || strings.HasPrefix(text, "#{") || strings.HasPrefix(text, "op://")
}

var placeholderWords = newWordSet("your here example placeholder redacted dummy xxx xxxx insert replace")

// isPlaceholder recognises references, and what documentation puts in a
// secret's place: your-api-key, sk-..., OPENAI_API_KEY.
func isPlaceholder(text string) bool {
	switch {
	case isReference(text):
		return true
	case looksRandom(text), len(text) < 16 && digit.any(text) && alnum.all(text):
		return false
	case strings.HasSuffix(text, "..."), strings.HasSuffix(text, "…"), strings.HasSuffix(text, "-"):
		return true
	}
	words := splitWords(text)
	isVariable := !lower.any(text) && word.all(text) && strings.Contains(text, "_") && slices.ContainsFunc(words, credentialWords.has)
	return isVariable || slices.ContainsFunc(words, placeholderWords.has)
}

func isPath(text string) bool {
	for _, prefix := range []string{"/", "./", "../", "~/", `C:\`, "http://", "https://"} {
		if strings.HasPrefix(text, prefix) {
			return prefix != "/" || !base64Std.all(text) || !isMixedCase(text) || !looksRandom(text)
		}
	}
	return false
}

// isCode recognises a bare value that is an expression: lexer.next(),
// process.env.KEY, args[0], Option<String>, &password, (a || b).
func isCode(s string, v value) bool {
	text := strings.TrimLeft(v.text, "&*!@:(")
	head := text[:selector.skip(text, 0)]
	if text == "" || v.text[0] == '(' && !looksRandom(text) || commonWords.has(text) || isHexNumber(text) {
		return true
	}
	if head == "" || digit[head[0]] {
		return false
	}
	rest := restOfLine(s, v.to-len(text)+len(head), maxValue)
	if strings.HasPrefix(rest, ")[") || strings.HasPrefix(rest, "(") && strings.Contains(head, ".") {
		return true
	}
	parts := strings.FieldsFunc(head, func(r rune) bool { return !identifier[r] })
	if slices.ContainsFunc(parts, func(part string) bool { return len(part) >= 8 && digit.any(part) && looksRandom(part) }) {
		return false
	}
	if bracket := strings.IndexByte("([<{", byteAt(rest, 0)); bracket >= 0 {
		return len(rest) == 1 || strings.Contains(head, ".") || strings.ContainsAny(rest, ")]>}"[bracket:bracket+1]+" ")
	}
	if len(parts) > 1 && !digit[parts[len(parts)-1][0]] {
		return strings.Contains(head, ".") || strings.Contains(head, "->") || strings.Contains(head, "::")
	}
	return false
}

func isHexNumber(text string) bool {
	digits, ok := strings.CutPrefix(text, "0x")
	return ok && len(digits) <= 8 && hex.all(digits)
}

// commonWords are types, keywords, and what people say about a password
// rather than what they choose for one.
var commonWords = newWordSet("string str text uint8 uint16 uint32 uint64 int32 int64 int integer number bool boolean bytes byte any object unknown void never char varchar " +
	"null nil none undefined true false yes no on off await new async function func fn lambda typeof self this not if " +
	"value val input arg args data result config options hash plain plaintext prompt " +
	"the a an in at of to for from with by as is be it its that what where when also still now only just too very so " +
	"always never already there here below above set unset reset sent kept read shown known given taken chosen hidden written " +
	"wrong right correct incorrect valid invalid empty blank weak strong short long same different similar fine ok okay good bad " +
	"safe unsafe secure insecure public private random unique old stale current default mandatory necessary present absent " +
	"gone lost forgotten broken stolen null clear simple easy hard complex enough temporary important irrelevant ready done " +
	"one two something nothing anything everything whatever mine yours ours login continue proceed use work match " +
	"itself because however maybe perhaps either longer shorter weaker stronger normal global local " +
	"theirs which about under inside outside somewhere elsewhere exactly really simply likely probably " +
	"header headers scheme authentication missing required optional success failure")

// isOrdinaryWord reports whether w is more likely English or code than a password.
func isOrdinaryWord(w string) bool {
	return commonWords.has(w) || letter.all(w) && (hasEnding(w, "ed able ible ical onal ial rnal ual tive sive ous less ful tion ntly ally tely") || len(w) <= 11 && strings.HasSuffix(w, "ing"))
}

// isSecret weighs a value against the name and the form that it came with.
func isSecret(s string, n name, v value, how form) bool {
	if isPlaceholder(v.text) || isPath(v.text) || isTerm(v.text) || !v.quoted && isCode(s, v) && (how != setting || !n.isVariable() || strings.Contains(v.text, "env")) {
		return false
	}
	if n.text == "PWD" && letter.all(strings.TrimLeft(v.text, "+")) && len(v.text) <= 4 || n.text == "PASS" && how != setting || strings.EqualFold(n.text, "pass") && how >= sentence {
		return false // the shell's folder, a test's verdict, or the verb
	}
	if byteAt(s, n.from-1) == ':' && byteAt(s, n.to) == ':' {
		return false // a segment of a path, as in an ARN
	}
	if n.sensitivity < evenIfWords && how == field && !v.quoted && isTypeName(v.text) {
		return false
	}
	switch random := len(v.text) >= 16 && headerToken.all(v.text) && looksRandom(v.text); {
	case n.sensitivity == ifMixed:
		return random && len(v.text) >= 24 && isMixedCase(v.text) && digit.any(v.text) && longestRun(alnum, v.text) >= 16
	case how == adjacent && (n.sensitivity < ifLiteral || !n.isVariable()) && isHashOrUUID(v.text):
		return n.sensitivity >= ifLiteral
	case random:
		return v.quoted || digit.any(v.text) || !namesCredential(v.text)
	case n.sensitivity == ifRandom:
		return how != adjacent && len(v.text) >= 8 && headerToken.all(v.text) && digit.any(v.text) &&
			(looksRandom(v.text) || len(v.text) >= 16 && digit.count(v.text) >= 4 && letter.any(v.text))
	case n.sensitivity == ifLiteral:
		return isLiteralKey(n, v, how)
	}
	return isPassword(s, n, v, how)
}

func isHashOrUUID(text string) bool {
	return len(text) >= 6 && hex.all(text) || len(text) >= 32 && hex.all(strings.ReplaceAll(text, "-", ""))
}

// isTypeName recognises OAuth2Token, whose digit would make it look random.
func isTypeName(text string) bool {
	return upper[text[0]] && lower[text[len(text)-1]] && alnum.all(text) && namesCredential(text)
}

func namesCredential(text string) bool {
	return slices.ContainsFunc(splitWords(text), credentialWords.has)
}

// isLiteralKey judges the value of an API key or the like, which is never a plain word in code.
func isLiteralKey(n name, v value, how form) bool {
	switch {
	case len(v.text) < 6 || strings.Contains(v.text, " ") || digit.all(v.text) && len(v.text) < 10:
		return false
	case how == adjacent:
		return looksRandom(v.text) && len(v.text) >= 12
	case how == setting && n.isVariable():
		return !commonWords.has(v.text)
	case v.quoted && how != sentence:
		return digit.any(v.text) || len(v.text) >= 16 || longestRun(lower, v.text) >= 12
	case how != sentence && len(v.text) >= 16 && lower.all(v.text):
		return true
	}
	return digit.any(v.text) && letter.any(v.text) && (how != field || !word.all(v.text) || !namesCredential(v.text))
}

// isPassword judges the value of a password, which may be any word at all.
func isPassword(s string, n name, v value, how form) bool {
	text := v.text
	isWord := word.all(strings.ReplaceAll(text, "-", "")) && !digit.any(text)
	switch {
	case len(text) < 3 || !alnum.any(text) && printable.all(text):
		return false
	case how == adjacent && isNetrc(s, n):
		return true
	case how == adjacent && v.quoted: // PASSWORD 'x' in SQL, but not ["password", "email"]
		return !strings.Contains(text, " ") && (!isWord || n.text == "PASSWORD" && s[n.to] == ' ')
	case how == adjacent:
		return looksChosen(text)
	case v.quoted: // but not a label, such as password: "Enter your password"
		return !strings.EqualFold(text, n.text) && !commonWords.has(text) && (!strings.Contains(text, " ") || !namesCredential(text))
	case how == setting && n.isVariable():
		return !commonWords.has(text)
	case digit.all(text):
		return len(text) >= 4
	case !isWord:
		return how != sentence || digit.any(text) || !strings.ContainsAny(text, "/—") && printable.all(text) && !isOrdinaryWord(strings.Trim(text, "!?*_"))
	}
	return isWordPassword(s, n, v, how)
}

var (
	conjunctions = newWordSet("and but so for if please then btw")
	typeSuffixes = newWordSet("str string type field schema input hash value")
)

// isWordPassword tells password: swordfish from password: string, from
// password = newPassword, and from "the password is wrong".
func isWordPassword(s string, n name, v value, how form) bool {
	words := splitWords(v.text)
	if len(v.text) < 4 || len(words) == 0 || isOrdinaryWord(v.text) || strings.EqualFold(v.text, n.text) || credentialWords.has(v.text) {
		return false
	}
	last := words[len(words)-1]
	if strings.Contains(v.text, "-") {
		if how == sentence && len(words) < 4 && !n.isFlag() { // case-sensitive, out-of-date
			return false
		}
	} else if len(words) > 1 && (credentialWords.has(last) || typeSuffixes.has(last)) {
		return false
	}
	rest := restOfLine(s, v.to, maxName)
	if how != sentence && strings.IndexByte(",;)}", byteAt(rest, 0)) >= 0 {
		return byteAt(s, n.from-1) == ';' // an argument in code, unless in a connection string
	}
	if how == setting || n.isFlag() && rest == "" {
		return true
	}
	next, _, _ := strings.Cut(strings.TrimLeft(rest, " "), " ")
	endsClause := next == "" || strings.IndexByte(`.,;#"'-|\`+"`", next[0]) >= 0 || next == "│" || conjunctions.has(next)
	return endsClause && (how == field || !strings.EqualFold(n.text, "secret")) && !strings.HasSuffix(s[:v.from], ":= ")
}
