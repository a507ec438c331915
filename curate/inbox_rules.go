package curate

import (
	"slices"
	"strings"
	"unicode"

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

// relate returns the rule that text contradicts, or else the one that it surely repeats.
func (s *ruleSet) relate(text string) (Relation, agentsmd.Rule) {
	if len(s.rules) == 0 {
		return manifest.Distinct, agentsmd.Rule{}
	}
	candidate := relate.Parse(text)
	relation, found := manifest.Distinct, agentsmd.Rule{}
	for _, rule := range s.rules {
		if rule.Says(text) {
			return manifest.Duplicate, rule
		}
		for _, sentence := range s.sentences(rule) {
			verdict := relate.Compare(sentence, candidate)
			switch {
			case verdict.Doubtful || relation == manifest.Conflict:
			case verdict.Relation == relate.Conflict:
				relation, found = manifest.Conflict, rule
			case verdict.Relation == relate.Duplicate && surelyRepeats(sentence, candidate):
				relation, found = manifest.Duplicate, rule
			}
		}
	}
	return relation, found
}

// surelyRepeats asks more of a duplicate than [relate.Compare] does: that it has
// no word of its own, or that it shares most of its words and each rule repeats the
// other. A rule that is wrongly merged is lost, while one that is wrongly added costs a line.
func surelyRepeats(existing, candidate relate.Rule) bool {
	const leastShared = 2
	words := func(rule relate.Rule) []string {
		all := strings.FieldsFunc(strings.ToLower(rule.Text()), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		slices.Sort(all)
		return slices.Compact(all)
	}
	theirs := words(existing)
	shared := slices.DeleteFunc(words(candidate), func(word string) bool { return !slices.Contains(theirs, word) })
	if len(shared) < leastShared || 2*len(shared) <= len(words(candidate)) {
		return false
	}
	return len(shared) == len(words(candidate)) || relate.Compare(candidate, existing) == relate.Verdict{Relation: relate.Duplicate}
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

// contradicted returns the sentences of a rule that the first of the wordings to
// contradict any of them does.
func contradicted(rule agentsmd.Rule, wordings ...string) []string {
	for _, wording := range wordings {
		candidate := relate.Parse(wording)
		opposed := slices.DeleteFunc(rule.Sentences(), func(sentence string) bool {
			return relate.Compare(relate.Parse(sentence), candidate) != relate.Verdict{Relation: relate.Conflict}
		})
		if len(opposed) > 0 {
			return opposed
		}
	}
	return nil
}
