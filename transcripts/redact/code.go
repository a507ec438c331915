package redact

import (
	"slices"
	"strings"
)

var (
	// accessors end the name of a function that takes a name and then its value or default.
	accessors = newWordSet("env setenv getenv putenv environ var variable property get set put fetch define default setdefault " +
		"else or add append insert header item string str config setting secret option param fill type")
	// wrappers end the name of a function that only changes a literal's type.
	wrappers = newWordSet("string str byte bytes from some new of ptr encode field default")
	// takers start the name of a function whose argument is the secret itself.
	takers = newWordSet("set with hash check verify")
)

var (
	expressionClosers = newCharset("\"'`\\])")
	calleeChar        = newCharset("a-z", "A-Z", "0-9", "_$.:!?[]")
	pathChar          = newCharset("a-z", "A-Z", "0-9", "_-./:#")
	closureChar       = newCharset("|_()-=> ")
)

// literalFor finds the string that code ties to a name without assigning it.
func literalFor(s string, n name) value {
	switch byteAt(s, n.to) {
	case '(':
		return soleArgument(s, n)
	case ':':
		return expansionDefault(s, n.span)
	case '"', '\'', '`', '\\':
		if v := secondArgument(s, n.span); v.text != "" && (n.isVariable() || !strings.Contains(v.text, " ")) {
			return v // but not errors.add("password", "is too short")
		}
	}
	return fallback(s, n.to, n.isVariable())
}

// literalIn finds the string in the expression that is assigned to a name:
// SecretStr("x"), getenv("PW", "x"), options.pw || "x", ${PW:-x}.
func literalIn(s string, from int) value {
	if strings.HasPrefix(s[from:], "${") {
		return expansionDefault(s, span{from + 2, dotted.skipAtMost(s, from+2, maxName)})
	}
	end := calleeChar.skipAtMost(s, from, maxName)
	if byteAt(s, end-1) == '[' {
		end--
	}
	if end <= from {
		return value{}
	}
	if c := byteAt(s, end); c != '(' && c != '[' {
		return fallback(s, end, true)
	}
	first := readLiteral(s, end+1)
	if first.text == "" {
		return value{}
	}
	callee := splitWords(s[from:end])
	if wrappers.has(lastOf(callee)) && !slices.Contains(callee, "get") && !namesCredential(first.text) &&
		byteAt(s, quoting.skipAtMost(s, first.to, 2)) != ',' {
		return first
	}
	if v := secondArgument(s, first.span); v.text != "" {
		return v
	}
	return fallback(s, first.to, true)
}

// readLiteral reads a string argument, which may have a label or a prefix: default="x", b"x".
func readLiteral(s string, from int) value {
	from = space.skipAtMost(s, from, maxIndent)
	end := word.skipAtMost(s, from, 16)
	switch label := s[from:end]; {
	case len(label) <= 1:
		from = end
	case hasPrefixFold(label, "default") || strings.EqualFold(label, "value") || label == "fallback":
		from, _ = readSeparator(s, end)
	}
	if !quoting[byteAt(s, from)] {
		return value{}
	}
	return readQuoted(s, from)
}

// soleArgument reads setPassword("x") and builder.apiKey("x"), but not getSecret("name").
func soleArgument(s string, n name) value {
	v := readLiteral(s, n.to+1)
	if v.text == "" || strings.Contains(v.text, " ") || byteAt(s, quoting.skipAtMost(s, v.to, 2)) != ')' {
		return value{}
	}
	first := splitWords(n.text)[0]
	if takers.has(first) || byteAt(s, n.from-1) == '.' && (passwordWords.has(first) || secretQualifiers.has(first) && first != "secret") {
		return v
	}
	return value{}
}

// secondArgument reads Setenv("NAME", "x") and getenv("NAME", default="x").
func secondArgument(s string, first span) value {
	comma := quoting.skipAtMost(s, first.to, 2)
	if byteAt(s, comma) != ',' {
		return value{}
	}
	open := space.skipBack(s, quoting.skipBack(s, pathChar.skipBack(s, first.from, maxName), 2), maxIndent) - 1
	if byteAt(s, open) != '(' || !accessors.has(lastOf(splitWords(s[word.skipBack(s, open, maxName):open]))) {
		return value{}
	}
	return readLiteral(s, comma+1)
}

// fallback reads the string that stands in for the expression that ends near
// s[i], or that a browser test types into it.
func fallback(s string, i int, isCode bool) value {
	closed := expressionClosers.skipAtMost(s, i, 4)
	if closed > i && quoting[s[closed-1]] {
		return value{} // a string, not a lookup
	}
	at := space.skipAtMost(s, closed, maxIndent)
	switch rest := s[at:]; byteAt(s, at) {
	case '|', '?':
		for _, operator := range []string{"||=", "??=", "||", "??", "?:", "| default(", "|default(", "| default "} {
			if strings.HasPrefix(rest, operator) {
				return readLiteral(s, at+len(operator))
			}
		}
	case 'o':
		if strings.HasPrefix(rest, "or ") && (isCode || closed > i) {
			return readLiteral(s, at+len("or "))
		}
	case '{', ',': // ENV.fetch("NAME") { "x" }, cmp.Or(Getenv("NAME"), "x")
		if closed > i && quoting[s[i]] && s[closed-1] == ')' && (s[at] == '{' || strings.Contains(s[max(i-maxName, 0):i], "Or(")) {
			return readLiteral(s, at+1)
		}
	case '.':
		if open := word.skipAtMost(s, at+1, 16); byteAt(s, open) == '(' && fallbackMethods.has(s[at+1:open]) {
			return readLiteral(s, closureChar.skipAtMost(s, open+1, 8))
		}
	}
	return value{}
}

var expansionChar = allBut(" \t\n}")

// expansionDefault reads a shell's ${NAME:-x} and Spring's ${name:x}.
func expansionDefault(s string, n span) value {
	if byteAt(s, n.to) != ':' || !strings.HasSuffix(s[:dotted.skipBack(s, n.from, maxName)], "${") {
		return value{}
	}
	from := n.to + 1
	if c := byteAt(s, from); c == '-' || c == '=' {
		from++
	}
	if v := readQuoted(s, from); v.quoted {
		return v
	}
	to := expansionChar.skipAtMost(s, from, maxValue)
	text := s[from:to]
	isSlice := len(text) < 6 && strings.Trim(text, "0123456789:-") == ""
	if byteAt(s, to) != '}' || isSlice || text[0] == '?' || text[0] == '+' {
		return value{}
	}
	return value{span: span{from, to}, text: text, quoted: true}
}

func lastOf(words []string) string {
	if len(words) == 0 {
		return ""
	}
	return words[len(words)-1]
}

var fallbackMethods = newWordSet("unwrap_or unwrap_or_else orelse orelseget getorelse fill type send_keys sendkeys")
