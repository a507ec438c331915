package curate

import (
	"slices"

	"hmem-import/curate/agentsmd"
	"hmem-import/curate/internal/compare"
	"hmem-import/manifest"
	"hmem-import/transcripts/redact"
)

// ruleSet relates a wording to the rules of some instruction files, by the same
// words or a stored verdict.
type ruleSet struct {
	rules    []agentsmd.Rule
	redactor *redact.Redactor
	index    *compare.Index
	// ruleOf gives, for each statement in the index, its place in rules.
	ruleOf []int
	byKey  map[string]int // the last statement that has it
}

func newRuleSet(rules []agentsmd.Rule, verdicts *compare.Verdicts, redactor *redact.Redactor) *ruleSet {
	s := &ruleSet{redactor: redactor, index: compare.NewIndex(verdicts), byKey: map[string]int{}}
	s.index.Before = func(a, b int) bool { return s.ruleOf[a] < s.ruleOf[b] }
	s.extend(rules)
	return s
}

// extend takes the set's rules with others among them, and indexes only the others.
// It reports false, and changes nothing, if one of its own is missing.
func (s *ruleSet) extend(rules []agentsmd.Rule) bool {
	var added []int
	moved := make([]int, 0, len(s.rules))
	for i := range rules {
		if len(moved) < len(s.rules) && rules[i].HasStatementsOf(&s.rules[len(moved)]) {
			moved = append(moved, i)
		} else {
			added = append(added, i)
		}
	}
	if len(moved) < len(s.rules) {
		return false
	}
	s.rules = rules
	for id, old := range s.ruleOf {
		s.ruleOf[id] = moved[old]
	}
	for _, i := range added {
		for _, statement := range rules[i].Statements() {
			statement = s.redactor.Redact(statement).String()
			id, key := s.index.Add(statement), compare.Key(statement)
			s.ruleOf = append(s.ruleOf, i)
			if other, known := s.byKey[key]; !known || s.ruleOf[other] < i {
				s.byKey[key] = id
			}
		}
	}
	return true
}

// sameWords returns the rule that has the very words of text.
func (s *ruleSet) sameWords(text string) (agentsmd.Rule, bool) {
	key := compare.Key(text)
	if id, ok := s.byKey[key]; ok && key != "" {
		return s.rules[s.ruleOf[id]], true
	}
	return agentsmd.Rule{}, false
}

// relate returns the rule with the words of text, else one that it contradicts, else one that it repeats.
func (s *ruleSet) relate(text string) (manifest.Relation, agentsmd.Rule) {
	if rule, ok := s.sameWords(text); ok {
		return manifest.Duplicate, rule
	}
	matches := s.index.Related(text)
	if len(matches) == 0 {
		return manifest.Distinct, agentsmd.Rule{}
	}
	slices.SortStableFunc(matches, func(a, b compare.Match) int { return s.ruleOf[a.ID] - s.ruleOf[b.ID] })
	match := matches[max(0, slices.IndexFunc(matches, func(m compare.Match) bool { return m.Relation == manifest.Conflict }))]
	return match.Relation, s.rules[s.ruleOf[match.ID]]
}

// similar returns the rule that shares most words with text, for a person to judge.
func (s *ruleSet) similar(text string) (agentsmd.Rule, bool) {
	if id, ok := s.index.Similar(text); ok {
		return s.rules[s.ruleOf[id]], true
	}
	return agentsmd.Rule{}, false
}
