package redact

import "strings"

// blockRules cover secrets that run over several lines.
func blockRules() []rule {
	return []rule{
		{"<private", findPrivateSpan},
		{"--BEGIN ", findPrivateKey},
		{"-- BEGIN ", findPrivateKey},
		{"--END ", findPrivateKeyTail},
		{"Private-Lines:", func(s string, at span) span { return nonEmpty(span{at.to, keyBodyEnd(s, at.to)}) }}, // PuTTY
	}
}

func nonEmpty(s span) span {
	if s.isEmpty() {
		return span{}
	}
	return s
}

// findPrivateSpan finds <private>...</private>. Without an end tag the rest of
// the text is private, unless the tag was only being talked about.
func findPrivateSpan(s string, at span) span {
	first, ok := tagAt(s, at.from)
	if !ok || !strings.EqualFold(first.name, "private") {
		return span{}
	}
	depth, firstMeant := 0, len(s)
	for t := first; ok; t, ok = nextTag(s, t.to) {
		switch {
		case !strings.EqualFold(t.name, "private"):
		case t.closes && depth <= 1:
			return span{at.from, t.to}
		case t.closes:
			depth--
		case !isMention(s, t):
			depth++
			firstMeant = min(firstMeant, t.from)
		}
	}
	return span{firstMeant, len(s)}
}

// isMention recognises `<private>`, the type in Key<Private> and the
// placeholder <private key>.
func isMention(s string, t tag) bool {
	attributes := strings.TrimSpace(s[t.from+1+len(t.name) : t.to-1])
	return byteAt(s, t.from-1) == '`' && byteAt(s, t.to) == '`' ||
		t.name == "Private" && word[byteAt(s, t.from-1)] ||
		strings.Contains(strings.ToLower(attributes), "key") && !strings.Contains(attributes, "=")
}

const (
	minKeyLine = 20 // shorter runs of base64 are taken for words
	// maxKeyGap leaves room between lines for indentation, quotes or line numbers.
	maxKeyGap = 32
	// maxKeyHeaders leaves room for Proc-Type, DEK-Info, Version and Comment lines.
	maxKeyHeaders = 200
)

var (
	dash       = newCharset("-")
	armourName = newCharset("A-Z", "0-9", " ")
)

// armourAt widens the keyword to a whole line such as -----BEGIN PRIVATE KEY-----.
func armourAt(s string, at span) (span, bool) {
	nameTo := armourName.skipAtMost(s, at.to, 48)
	return span{dash.skipBack(s, at.from, 3), dash.skipAtMost(s, nameTo, 5)}, strings.Contains(s[at.to:nameTo], "PRIVATE KEY")
}

// findPrivateKey finds a PEM, OpenSSH or PGP key, with or without its last
// line. Code that only names the first line survives.
func findPrivateKey(s string, at span) span {
	begin, ok := armourAt(s, at)
	if !ok {
		return span{}
	}
	end := keyBodyEnd(s, begin.to)
	rest := ahead(s, end, maxKeyHeaders)
	hasBody := end > begin.to
	if i := strings.Index(rest, "END "); i >= 2 && (hasBody || startsNewLine(rest) && alnum.any(rest[:i])) {
		if last, ok := armourAt(s, span{end + i - 2, end + i + len("END ")}); ok {
			return span{begin.from, last.to}
		}
	}
	if !hasBody {
		return span{}
	}
	return span{begin.from, end}
}

func startsNewLine(s string) bool { return strings.HasPrefix(s, "\n") || strings.HasPrefix(s, `\n`) }

// keyBodyEnd returns the end of the base64 lines that follow s[from], or from.
func keyBodyEnd(s string, from int) int {
	end, gap := from, maxKeyHeaders
	for i := from; i < len(s) && i-end <= gap && !strings.HasPrefix(s[i:], "----"); i++ {
		line := s[i:base64Std.skipAtMost(s, i, judged)]
		if len(line) < minKeyLine || !looksRandom(line) && (len(line) < 2*minKeyLine || hex.all(line)) {
			i += len(line)
			continue
		}
		end, gap = base64Std.skip(s, i), maxKeyGap
		i = end
	}
	return shortKeyLineEnd(s, end)
}

// shortKeyLineEnd takes in the line after s[end] if it is one short piece of base64.
func shortKeyLineEnd(s string, end int) int {
	if !startsNewLine(s[end:]) {
		return end
	}
	from := end + 1
	if s[end] == '\\' {
		from++
	}
	from = blank.skipAtMost(s, from, maxKeyGap)
	to := base64Std.skipAtMost(s, from, judged)
	if to == from || byteAt(s, to) == ' ' && !looksRandom(s[from:to]) {
		return end
	}
	return to
}

// findPrivateKeyTail finds a key whose beginning was cut off, as by tail.
func findPrivateKeyTail(s string, at span) span {
	last, ok := armourAt(s, at)
	if !ok {
		return span{}
	}
	from := last.from
	// The last line may be short, so the first gap is wider. Dashes end the
	// search, which therefore never passes over another key.
	for i, gap := from, maxKeyGap+minKeyLine; i > 0 && from-i <= gap && !strings.HasSuffix(s[:i], "--"); i-- {
		start := base64Std.skipBack(s, i, len(s))
		if i-start >= minKeyLine {
			from, gap = start, maxKeyGap
		}
		i = start
	}
	if from == last.from {
		return span{}
	}
	return span{from, last.to}
}

// findSecretData finds every value under the data or stringData of a Kubernetes Secret, in YAML or JSON.
func findSecretData(s string, at span) (found []span) {
	const reach, mostLines = 1024, 200
	key := letter.skipBack(s, at.from, len("string"))
	from, sep := readSeparator(s, at.to)
	if name := s[key:at.to]; sep != ":" || name != "data" && name != "stringData" {
		return nil
	}
	around := s[max(key-reach, 0):min(at.to+reach, len(s))]
	if !strings.Contains(around, "kind: Secret") && !strings.Contains(around, `"Secret"`) && !strings.Contains(around, "Opaque") && !strings.Contains(around, "get secret") {
		return nil
	}
	if before := s[max(key-reach, 0):key]; strings.LastIndex(before, "kind: ConfigMap") > strings.LastIndex(before, "kind: Secret") {
		return nil
	}
	inBraces, depth := byteAt(s, from) == '{', key-lineChar.skipBack(s, key, maxIndent)
	for range mostLines {
		entry := entryGap.skipAtMost(s, from, 2*maxIndent)
		if !inBraces && entry-lineChar.skipBack(s, entry, maxIndent) <= depth {
			break
		}
		if from, sep = readSeparator(s, dotted.skipAtMost(s, entry, maxName)); sep != ":" {
			break
		}
		v := readValue(s, from, bareChar)
		if secret := literalSpan(s, v); !secret.isEmpty() && alnum.any(v.text) {
			found = append(found, secret)
		}
		from = v.to
		if strings.HasPrefix(v.text, placeholder[:len(placeholder)-1]) && !v.quoted {
			from++
		}
	}
	return found
}

var entryGap = newCharset(" \t\n{,\"'")
