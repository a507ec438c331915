// Package lazy compiles patterns on first use, so that only an audit pays for them.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp is [regexp.MustCompile], put off until the result is called.
func Regexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
