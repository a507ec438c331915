package curate

import (
	"hmem-import/curate/agentsmd"
	"hmem-import/curate/internal/relate"
	"hmem-import/manifest"
)

// ruleSet relates a wording to the rules of some instruction files. Unlike the
// distiller it acts on the answer, so it passes over every doubtful verdict.
type ruleSet struct {
	rules  []agentsmd.Rule
	parsed map[string][]relate.Rule // a rule's text -> its sentences
}

// newRuleSet takes over what an earlier set, if any, has already parsed.
func newRuleSet(rules []agentsmd.Rule, earlier *ruleSet) *ruleSet {
	if earlier == nil {
		return &ruleSet{rules, map[string][]relate.Rule{}}
	}
	return &ruleSet{rules, earlier.parsed}
}

// relate returns the rule that text contradicts, or else the one that it repeats.
func (s *ruleSet) relate(text string) (Relation, agentsmd.Rule) {
	candidate := relate.Parse(text)
	relation, found := manifest.Distinct, agentsmd.Rule{}
	for _, rule := range s.rules {
		if rule.Says(text) {
			return manifest.Duplicate, rule
		}
		for _, sentence := range s.sentences(rule) {
			verdict := relate.Compare(sentence, candidate)
			if !verdict.Doubtful && verdict.Relation != relate.Distinct && relation != manifest.Conflict {
				relation, found = Relation(verdict.Relation), rule
			}
		}
	}
	return relation, found
}

func (s *ruleSet) sentences(rule agentsmd.Rule) []relate.Rule {
	parsed, ok := s.parsed[rule.Text]
	if !ok {
		for _, sentence := range rule.Sentences() {
			parsed = append(parsed, relate.Parse(sentence))
		}
		s.parsed[rule.Text] = parsed
	}
	return parsed
}
