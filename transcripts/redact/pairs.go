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

const maxRow = 1024

var ruleChar = newCharset("-+|:= ")

// nextCell reads the cell beside a name in a row such as | password | x |.
func nextCell(s string, n name) (value, form) {
	end := blank.skipAtMost(s, nameClosers.skipAtMost(s, n.to, 4), maxIndent)
	for _, bar := range []string{"|", "│"} {
		if !strings.HasPrefix(s[end:], bar) {
			continue
		}
		row := restOfLine(s, end+len(bar), maxRow)
		text, _, closed := strings.Cut(row, bar)
		lineFrom := lineChar.skipBack(s, n.from, maxRow)
		if !closed || !strings.HasPrefix(strings.TrimLeft(s[lineFrom:n.from], " \t>"), bar) {
			break // an operator
		}
		how := field
		if next := restOfLine(s, end+len(bar)+len(row)+1, judged); isRule(next) || strings.HasPrefix(next, "├") {
			how = adjacent // most likely the next heading
		}
		return cellAt(end+len(bar), text), how
	}
	return value{}, field
}

// cellAt returns the one word that a cell holds, without its markup.
func cellAt(from int, cell string) value {
	const markup = " \t`*\"'"
	from += len(cell) - len(strings.TrimLeft(cell, markup))
	text := strings.Trim(cell, markup)
	if len(text) < 4 || !bareChar.all(text) || commonWords.has(strings.TrimRight(text, "?[]")) || upperName.all(text) && strings.Contains(text, "_") {
		return value{}
	}
	return value{span: span{from, from + len(text)}, text: text}
}

var upperName = newCharset("A-Z", "0-9", "_")

// isRule recognises the line under a table's headings.
func isRule(line string) bool {
	return ruleChar.all(line) && strings.Contains(line, "--") && strings.ContainsAny(line, "|+")
}

// findInColumns finds the secrets under a heading such as Password, in
// Markdown's tables and those that database clients print.
func findInColumns(s string) (found []span) {
	for at := 0; at < len(s); {
		bar := strings.IndexByte(s[at:], '|')
		if bar < 0 {
			break
		}
		bar, at = at+bar, lineEnd(s, at+bar)
		if !isRule(restOfLine(s, at, maxRow)) {
			continue
		}
		from := lineChar.skipBack(s, bar, maxRow)
		columns := secretColumns(s, span{from, at})
		for at = lineEnd(s, at); len(columns) > 0 && at < len(s); {
			row := span{at, lineEnd(s, at)}
			if !strings.Contains(s[row.from:row.to], "|") {
				break
			}
			found, at = appendCells(found, s, row, columns), row.to
		}
	}
	return found
}

// lineEnd returns the start of the line after the one that holds s[i].
func lineEnd(s string, i int) int {
	if n := strings.IndexByte(s[i:], '\n'); n >= 0 {
		return i + n + 1
	}
	return len(s)
}

// secretColumns returns the headings that name a secret, by their column.
func secretColumns(s string, row span) map[int]name {
	columns := map[int]name{}
	from := row.from
	for i, cell := range strings.Split(s[row.from:row.to], "|") {
		end := from + len(strings.TrimRight(cell, " \t\n`*"))
		n := nameAround(s, span{end, end})
		if n.sensitivity = n.rate(s); n.sensitivity >= ifRandom {
			columns[i] = n
		}
		from += len(cell) + 1
	}
	return columns
}

func appendCells(found []span, s string, row span, columns map[int]name) []span {
	from := row.from
	for i, cell := range strings.Split(strings.TrimSuffix(s[row.from:row.to], "\n"), "|") {
		if n, ok := columns[i]; ok {
			how := adjacent // a column of secrets or tokens often lists only their names
			if passwordWords.has(n.text) {
				how = field
			}
			if v := cellAt(from, cell); v.text != "" && isSecret(s, n, v, how) {
				found = append(found, v.span)
			}
		}
		from += len(cell) + 1
	}
	return found
}

// findInFields finds the values under a heading in a file of comma- or tab-separated values.
func findInFields(s string, heading span) (found []span) {
	const mostRows = 1000
	for _, separator := range []string{",", ";", "\t"} {
		if byteAt(s, heading.from-1) != separator[0] && byteAt(s, heading.to) != separator[0] {
			continue
		}
		from := lineChar.skipBack(s, heading.from, judged)
		line := restOfLine(s, from, 2*judged)
		if strings.ContainsAny(line, "(){}=") || strings.Contains(line, separator+" ") || strings.HasSuffix(line, separator) {
			continue
		}
		column, separators := strings.Count(s[from:heading.from], separator), strings.Count(line, separator)
		for at := from + len(line) + 1; at < len(s) && len(found) < mostRows; at += len(line) + 1 {
			if line = restOfLine(s, at, maxRow); strings.Count(line, separator) != separators {
				break
			}
			fields := strings.SplitAfter(line, separator)
			v := cellAt(at+len(strings.Join(fields[:column], "")), strings.TrimSuffix(fields[column], separator))
			if credentialWords.has(v.text) {
				break
			}
			if secret := literalSpan(s, v); !secret.isEmpty() {
				found = append(found, secret)
			}
		}
	}
	return found
}
