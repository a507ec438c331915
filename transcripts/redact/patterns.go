package redact

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// compilePattern never quotes the pattern in an error: it may be the secret itself.
func compilePattern(source string) (*regexp.Regexp, error) {
	pattern, err := regexp.Compile(norm.NFC.String(source))
	if invalid, ok := errors.AsType[*syntax.Error](err); ok {
		return nil, fmt.Errorf("%s; use Go's regular expression syntax, which has no look-around or back-references", invalid.Code)
	}
	if err != nil {
		return nil, err
	}
	if pattern.MatchString("") {
		return nil, errors.New("it matches the empty string; make it require at least one character")
	}
	return pattern, nil
}

// findPatterns returns the matches of the user's patterns. An accent may be one
// character or two, in a pattern as in the text, so both are composed.
func findPatterns(patterns []*regexp.Regexp, s string) []span {
	if len(patterns) == 0 {
		return nil
	}
	found := findMatches(patterns, s)
	if norm.NFC.IsNormalString(s) {
		return found
	}
	// For each composed byte, sources has the part of s that it was made from.
	var composed []byte
	var sources []span
	for from := 0; from < len(s); {
		to := from + norm.NFC.NextBoundaryInString(s[from:], true)
		composed = append(composed, norm.NFC.String(s[from:to])...)
		for len(sources) < len(composed) {
			sources = append(sources, span{from, to})
		}
		from = to
	}
	for _, match := range findMatches(patterns, string(composed)) {
		found = append(found, span{sources[match.from].from, sources[match.to-1].to})
	}
	return found
}

// findMatches widens a match inside a placeholder to all of it, or a pattern
// such as [A-Z]{8} would never settle.
func findMatches(patterns []*regexp.Regexp, s string) []span {
	var found []span
	for _, pattern := range patterns {
		group := max(pattern.SubexpIndex("secret"), 0)
		for _, match := range pattern.FindAllStringSubmatchIndex(s, -1) {
			secret := span{match[2*group], match[2*group+1]}
			if !secret.isEmpty() {
				found = append(found, span{placeholderAround(s, secret.from).from, placeholderAround(s, secret.to-1).to})
			}
		}
	}
	return found
}

// placeholderAround returns the placeholder that holds byte i, or else that byte.
func placeholderAround(s string, i int) span {
	from := max(i-len(placeholder)+1, 0)
	if at := strings.Index(s[from:min(i+len(placeholder), len(s))], placeholder); at >= 0 {
		return span{from + at, from + at + len(placeholder)}
	}
	return span{i, i + 1}
}
