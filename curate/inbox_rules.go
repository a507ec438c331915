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
	rules []agentsmd.Rule
	index *compare.Index
	// ruleOf gives, for each statement in the index, its place in rules.
	ruleOf []int
	byKey  map[string]int
}

func newRuleSet(rules []agentsmd.Rule, verdicts *compare.Verdicts, redactor *redact.Redactor) *ruleSet {
	s := &ruleSet{rules: rules, index: compare.NewIndex(verdicts), byKey: map[string]int{}}
	for i, rule := range rules {
		for _, statement := range rule.Statements() {
			statement = redactor.Redact(statement).String()
			s.index.Add(statement)
			s.ruleOf, s.byKey[compare.Key(statement)] = append(s.ruleOf, i), i
		}
	}
	return s
}

// sameWords returns the rule that has the very words of text.
func (s *ruleSet) sameWords(text string) (agentsmd.Rule, bool) {
	key := compare.Key(text)
	if i, ok := s.byKey[key]; ok && key != "" {
		return s.rules[i], true
	}
	return agentsmd.Rule{}, false
}

// relate returns the rule with the words of text, else one that it contradicts, else one that it repeats.
func (s *ruleSet) relate(text string) (Relation, agentsmd.Rule) {
	if rule, ok := s.sameWords(text); ok {
		return manifest.Duplicate, rule
	}
	matches := s.index.Related(text)
	if len(matches) == 0 {
		return manifest.Distinct, agentsmd.Rule{}
	}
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

// contradicted returns the sentences of a rule that the first of the wordings to
// contradict any of them does.
func (v *visit) contradicted(rule agentsmd.Rule, wordings ...string) []string {
	for _, wording := range wordings {
		var opposed []string
		sentences, statements := rule.Sentences(), rule.Statements()
		for i, statement := range statements[len(statements)-len(sentences):] {
			if v.verdicts.Relate(statement, wording) == manifest.Conflict {
				opposed = append(opposed, sentences[i])
			}
		}
		if len(opposed) > 0 {
			return opposed
		}
	}
	return nil
}
