package redact

import (
	"slices"
	"strings"
)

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
