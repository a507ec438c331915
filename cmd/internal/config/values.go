package config

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"time"
)

// Duration is a positive span of time, written like "90s" or "10m".
type Duration time.Duration

// UnmarshalText parses and checks a duration.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil || parsed <= 0 {
		return errors.New(`write a span of time such as "90s", "10m" or "1h"`)
	}
	*d = Duration(parsed)
	return nil
}

// MarshalText writes the duration as it would be typed.
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// Pattern is a regular expression in Go's syntax.
type Pattern string

// UnmarshalText checks a pattern. The error does not quote it: people list
// their literal secrets.
func (p *Pattern) UnmarshalText(text []byte) error {
	compiled, err := regexp.Compile(string(text))
	if problem, ok := errors.AsType[*syntax.Error](err); ok {
		return fmt.Errorf("%s: write a regular expression in RE2 syntax, with each backslash doubled", problem.Code)
	}
	if err != nil {
		return err
	}
	if compiled.MatchString("") {
		return errors.New("a pattern matches the empty text: make it need at least one character")
	}
	*p = Pattern(text)
	return nil
}

// Strings converts a list of paths or patterns.
func Strings[T ~string](values []T) []string {
	plain := make([]string, len(values))
	for i, value := range values {
		plain[i] = string(value)
	}
	return plain
}
