// Package redact makes history safe to store, show and send.
//
// [StripInjected] removes what a plugin or an agent added to a message, so that
// memory never feeds on itself. [Redactor.Redact] then drops terminal escapes
// and control characters, replaces each secret with [REDACTED], and returns a
// [Text], the only type that the rest of the program lets out. Redact before
// cutting a string: half a secret may no longer look like one.
//
// One pass over the text finds keywords (keywords.go), and a rule looks only
// beside its keyword, so time is linear in the input. A second finds tokens by
// their look (random.go), and [Secrets] finds the values that either has met
// elsewhere. After any change to what is redacted, raise rulesVersion.
package redact

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

const (
	placeholder = "[REDACTED]"

	// rulesVersion must rise with every change to what is cleaned or redacted,
	// so that sessions imported under the old rules are looked at again.
	rulesVersion = "2"

	// maxPasses bounds the work on text built so that each replacement
	// exposes another match. Real text needs one pass.
	maxPasses = 8
)

// A Redactor removes secrets from text. It is safe for concurrent use.
// The zero value applies the built-in rules only.
type Redactor struct {
	patterns []*regexp.Regexp
	known    *Secrets
}

// New returns a Redactor for the built-in rules and the user's own patterns,
// which are Go regular expressions. A pattern's whole match is redacted, unless
// it has a group named "secret": then only that group is.
func New(userPatterns []string) (*Redactor, error) {
	r := &Redactor{}
	for i, source := range userPatterns {
		pattern, err := compilePattern(source)
		if err != nil {
			return nil, fmt.Errorf("redaction pattern %d: %w", i+1, err)
		}
		r.patterns = append(r.patterns, pattern)
	}
	return r, nil
}

// Version identifies the rules in force, the user's patterns included.
func (r *Redactor) Version() string {
	if len(r.patterns) == 0 {
		return rulesVersion
	}
	sources := make([]string, len(r.patterns))
	for i, pattern := range r.patterns {
		sources[i] = pattern.String()
	}
	slices.Sort(sources)
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", slices.Compact(sources)))
	return fmt.Sprintf("%s+%x", rulesVersion, sum[:8])
}

// Redact returns s without terminal escapes, control characters (but for
// newline and tab), invalid UTF-8 and secrets. Redacting the result again
// changes nothing.
func (r *Redactor) Redact(s string) Text { return r.RedactAndLearn(s, nil) }

// RedactAndLearn is [Redactor.Redact], and adds what it replaces to learned.
func (r *Redactor) RedactAndLearn(s string, learned *Secrets) Text {
	for range maxPasses {
		s = clean(s)
		found := append(findSecrets(s), findPatterns(r.patterns, s)...)
		for i := 0; i < len(found) && learned != nil; i++ {
			learned.learn(s[found[i].from:found[i].to])
		}
		redacted := replaceSpans(s, append(found, r.known.findAll(s)...))
		if redacted == s {
			return Text{s}
		}
		s = redacted
	}
	return Text{placeholder}
}

// RedactID is [Redactor.Redact] for a session's id or a repository's address,
// where text that only looks random is to be expected.
func (r *Redactor) RedactID(id string) Text {
	id = clean(id)
	found, _ := builtinRules().findAll(id)
	return Text{replaceSpans(id, append(found, findPatterns(r.patterns, id)...))}
}

// Knowing returns a Redactor that also replaces the known values, wherever they stand.
func (r *Redactor) Knowing(known *Secrets) *Redactor {
	return &Redactor{patterns: r.patterns, known: known}
}

// A span is a range of bytes. The zero span means that nothing was found.
type span struct{ from, to int }

func (s span) isEmpty() bool { return s.from >= s.to }

// replaceSpans puts one placeholder in the place of each group of spans that
// overlap or touch.
func replaceSpans(s string, spans []span) string {
	if len(spans) == 0 {
		return s
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	var out strings.Builder
	done := 0
	for i, secret := range spans {
		if i == 0 || secret.from > done {
			out.WriteString(s[done:secret.from])
			out.WriteString(placeholder)
		}
		done = max(done, secret.to)
	}
	out.WriteString(s[done:])
	return out.String()
}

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
// such as [A-Z]{8} would match again in every pass.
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
