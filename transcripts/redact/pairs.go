package redact

import "strings"

// maxEntry is how far a value may stand from the name in the same entry.
const maxEntry = 200

var (
	labelGap = newCharset(" \t\"'\\:=>")
	fieldGap = newCharset(" \t\n\"'\\,:{")
)

// pairedValue finds the value in an entry that has the name in another field:
// {"name": "DB_PASSWORD", "value": "x"} and its like in YAML, XML, HCL and flags.
func pairedValue(s string, n name) (value, form) {
	from, found := valueFieldAt(s, fieldGap.skipAtMost(s, n.to, maxIndent))
	if !found {
		if from, found = labelledValue(s, n); !found {
			return value{}, field
		}
	}
	if s[from-1] == '>' && !strings.HasSuffix(s[:from], "=>") {
		return elementText(s, from), setting
	}
	v := readValue(s, from, bareChar)
	inCode := quoting[byteAt(s, n.to)] || strings.IndexByte(",;)", byteAt(s, v.to)) >= 0
	if v.quoted || !inCode {
		return v, setting
	}
	return v, field
}

// labelledValue searches the entry around a name that a field such as name or key holds.
func labelledValue(s string, n name) (int, bool) {
	nameFrom := pathChar.skipBack(s, n.from, maxName)
	labelTo := labelGap.skipBack(s, nameFrom, 8)
	gap := s[labelTo:nameFrom]
	if c := byteAt(s, labelTo-1) | 0x20; c != 'e' && c != 'y' {
		return 0, false
	}
	labelFrom := base64URL.skipBack(s, labelTo, maxName)
	if label := s[labelFrom:labelTo]; !isNameLabel(label) || strings.TrimSpace(gap) == "" && label[0] != '-' {
		return 0, false
	}
	inElement := gap == ">"
	if inElement && !strings.HasPrefix(s[n.to:], "</") {
		return 0, false
	}
	for i := n.to; i < min(n.to+maxEntry, len(s)) && !endsEntry(s, i, inElement); i++ {
		if from, ok := valueFieldAt(s, i); ok {
			return from, true
		}
	}
	// Backwards, a value is this name's only if no other name comes before it in the entry.
	from := 0
	for i := labelFrom - 1; i >= max(labelFrom-maxEntry, 0) && !inElement; i-- {
		if s[i] == '{' || s[i] == '<' || strings.HasPrefix(s[i:], "- ") {
			return from, from > 0
		}
		if endsEntry(s, i, false) {
			break
		}
		if at, ok := valueFieldAt(s, i); ok {
			from = at
		}
	}
	return 0, false
}

func isNameLabel(label string) bool {
	return nameLabels.has(lastOf(splitWords(label)))
}

// endsEntry reports whether the entry is over at s[i], or the next one's name starts there.
func endsEntry(s string, i int, inElement bool) bool {
	switch c := s[i]; c {
	case '}':
		return true
	case '>':
		return !inElement && byteAt(s, i-1) != '='
	case '\n':
		next := blank.skipAtMost(s, i+1, maxIndent)
		return byteAt(s, next) == '\n' || strings.HasPrefix(s[next:], "- ")
	case 'n', 'N', 'k', 'K':
		end := letter.skipAtMost(s, i, 8)
		if label := s[i:end]; word[byteAt(s, i-1)] || !strings.EqualFold(label, "name") && !strings.EqualFold(label, "key") {
			return false
		}
		_, sep := readSeparator(s, end)
		return sep == ":" || sep == "=" || byteAt(s, i-1) == '<' || byteAt(s, i-1) == '-'
	}
	return false
}

// valueFieldAt returns where the value starts if s[i] starts the label of one.
func valueFieldAt(s string, i int) (int, bool) {
	if c := byteAt(s, i) | 0x20; c != 'v' && c != 'd' && c != 's' || lower[s[i]] && word[byteAt(s, i-1)] {
		return 0, false
	}
	end := letter.skipAtMost(s, i, 8)
	label, before := s[i:end], byteAt(s, i-1)
	isValue := strings.EqualFold(label, "value")
	switch {
	case before == '<':
		return end + 1, (isValue || label == "string") && byteAt(s, end) == '>'
	case before == '-' && isValue && byteAt(s, end) == ' ':
		return end + 1, true
	case isValue || label == "default":
		from, sep := readSeparator(s, end)
		return from, sep == ":" || sep == "=" || sep == "=>"
	}
	return 0, false
}

// attributeText reads <string name="api_key">x</string>.
func attributeText(s string, n name) value {
	if !strings.HasPrefix(s[n.to:], `">`) {
		return value{}
	}
	before := s[:pathChar.skipBack(s, n.from, maxName)]
	if v := elementText(s, n.to+2); (strings.HasSuffix(before, ` name="`) || strings.HasSuffix(before, ` key="`)) && !strings.ContainsAny(v.text, " <") {
		return v
	}
	return value{}
}

var nameLabels = newWordSet("name key variable")
