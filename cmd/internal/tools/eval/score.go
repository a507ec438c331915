package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
)

// score counts candidates, leaving out those that quote only unsure messages.
type score struct {
	messages, rules int
	listed, right   int
	// leading and leadingRight count among each history's first ten.
	leading, leadingRight int
	calls, tokens         int
}

func (s *score) add(o score) {
	*s = score{
		s.messages + o.messages, s.rules + o.rules, s.listed + o.listed, s.right + o.right,
		s.leading + o.leading, s.leadingRight + o.leadingRight, s.calls + o.calls, s.tokens + o.tokens,
	}
}

func (s score) String() string {
	share := func(part, whole int) float64 { return float64(part) / float64(max(whole, 1)) }
	return fmt.Sprintf("%d\t%d\t%d\t%.2f\t%.2f\t%.2f\t%.2f\t%d\t%.0f", s.messages, s.rules, s.listed, share(s.leadingRight, s.leading),
		share(s.right, s.listed), share(s.right, s.rules), share(2*s.right, s.listed+s.rules), s.calls, share(s.tokens, s.messages))
}

func (h *history) score(r *report, details io.Writer) (score, error) {
	s := score{rules: len(h.Rules), calls: r.Model.Calls, tokens: r.Model.InputTokens}
	for _, session := range h.sessions {
		s.messages += len(session)
	}
	fmt.Fprintln(details, h.name)
	found := make([]bool, len(h.Rules))
	for _, c := range r.Candidates {
		var quoted []string
		for _, e := range c.Evidence {
			var session int
			if _, err := fmt.Sscanf(e.Session, sessionFormat, &session); err != nil || session >= len(h.sessions) {
				return s, fmt.Errorf("distill quotes the session %q, which is not in the history", e.Session)
			}
			quoted = append(quoted, sourceOf(e, h.sessions[session]))
		}
		grade := h.grade(quoted, found)
		if fmt.Fprintf(details, "  %-6s  %s\n", grade, c.Text); grade == unsure {
			continue
		}
		if s.listed++; grade == right {
			s.right++
		}
		if s.listed <= 10 {
			s.leading, s.leadingRight = s.listed, s.right
		}
	}
	for i, rule := range h.Rules {
		if !found[i] {
			fmt.Fprintf(details, "  missed  %s\n", rule.Rule)
		}
	}
	fmt.Fprintln(details)
	return s, nil
}

// The grades of a candidate.
const (
	right  = "right"
	repeat = "repeat"
	noise  = "noise"
	unsure = "unsure"
)

// grade judges a candidate by the messages that it quotes, and marks the rule that it is the first to find.
func (h *history) grade(quoted []string, found []bool) string {
	votes := make([]int, len(h.Rules))
	stating, others := 0, 0
	for _, id := range quoted {
		states := false
		for i, rule := range h.Rules {
			if slices.Contains(rule.Messages, id) {
				if states = true; !found[i] {
					votes[i]++
				}
			}
		}
		if states {
			stating++
		} else if !slices.Contains(h.Unsure, id) {
			others++
		}
	}
	switch {
	case stating+others == 0:
		return unsure
	case stating < others:
		return noise
	case slices.Max(votes) == 0:
		return repeat
	}
	found[slices.Index(votes, slices.Max(votes))] = true
	return right
}

// sourceOf returns the id of the shortest message that has most of a quote's words, since a
// quote may be redacted or cut. The agent's words belong to the message that answers them.
func sourceOf(e evidence, session []message) string {
	quote := wordsOf(e.Quote)
	overlap := func(m message) (n int) {
		words := wordsOf(m.Text)
		if e.ByAgent {
			words = wordsOf(m.PrevAssistant)
		}
		for word := range quote {
			if words[word] {
				n++
			}
		}
		return n
	}
	best, most := session[0], overlap(session[0])
	for _, m := range session[1:] {
		if n := overlap(m); n > most || n == most && len(m.Text) < len(best.Text) {
			best, most = m, n
		}
	}
	return best.ID
}

func wordsOf(text string) map[string]bool {
	words := map[string]bool{}
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		words[word] = true
	}
	return words
}
