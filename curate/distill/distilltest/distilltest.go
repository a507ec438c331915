// Package distilltest plays the model in tests of distilling.
package distilltest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"hmem-import/internal/lazy"
)

// Script says what the model makes of a history.
type Script struct {
	// Finds gives, for a quote, the rule that is proposed for each message that holds it.
	Finds map[string]string
	// Groups answer a consolidation. Other proposals are left out, and so stand as they are.
	Groups []Group
}

// Group is items that are one rule. Items are named by a part of their text.
type Group struct {
	Items, Contradicts []string
	Rule               string
	Worth              int
}

var labelled = lazy.Regexp(`\[([mnk]\d+)\] (.*)`)

// IsConsolidation tells the two kinds of request apart.
func IsConsolidation(request string) bool { return strings.Contains(request, "# Known\n") }

// Answer returns the reply to a request, which may include the instructions.
func (s Script) Answer(request string) string {
	lines := labelled.FindAllStringSubmatch(request, -1)
	labels := func(parts ...string) (found []string) {
		for _, line := range lines {
			text, _, _ := strings.Cut(line[2], " | ")
			if slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) }) {
				found = append(found, fmt.Sprintf("%q", line[1]))
			}
		}
		return found
	}
	var memories []string
	if IsConsolidation(request) {
		for _, g := range s.Groups {
			worth := ""
			if g.Worth > 0 {
				worth = fmt.Sprintf(`"worth": %d, `, g.Worth)
			}
			memories = append(memories, fmt.Sprintf(`{"ids": [%s], "rule": %q, %s"contradicts": [%s]}`,
				strings.Join(labels(g.Items...), ", "), g.Rule, worth, strings.Join(labels(g.Contradicts...), ", ")))
		}
	} else {
		for _, quote := range slices.Sorted(maps.Keys(s.Finds)) {
			for _, label := range labels(quote) {
				memories = append(memories, fmt.Sprintf(`{"rule": %q, "evidence": [{"id": %s, "quote": %q}]}`, s.Finds[quote], label, quote))
			}
		}
	}
	return `{"memories": [` + strings.Join(memories, ", ") + `]}`
}
