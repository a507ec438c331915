package redact

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
)

// compilePattern never quotes the pattern in an error: it may be the secret itself.
func compilePattern(source string) (*regexp.Regexp, error) {
	pattern, err := regexp.Compile(source)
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

// findPatterns returns the matches of the user's patterns. Matches inside a
// placeholder are ignored, or a pattern such as [A-Z]{8} would never settle.
func findPatterns(patterns []*regexp.Regexp, s string) []span {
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
