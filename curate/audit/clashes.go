package audit

import (
	"fmt"
	"slices"

	"hmem-import/curate/internal/relate"
)

// findClashes reports the rules that contradict or repeat another that the same agent loads.
func (r *run) findClashes() {
	agents := r.agentsToServe()
	type pair struct{ a, b *Rule }
	found := map[pair]bool{}
	for i, later := range r.sentences.all {
		for _, earlier := range r.sentences.near(later.parsed) {
			p := pair{earlier.rule, later.rule}
			if p.a == p.b || found[p] || slices.Index(r.sentences.all, earlier) > i || !sharesAgent(p.a, p.b, agents) || !sameCircumstances(earlier, later) {
				continue
			}
			switch {
			case contradict(earlier, later):
				r.reportPair(Conflict, "contradicts", p.a, p.b, dropOlder(p.a, p.b))
			case covers(p.a, p.b):
				r.reportPair(Duplicate, "overlaps with", p.a, p.b, merge(p.a, p.b))
			case covers(p.b, p.a):
				r.reportPair(Duplicate, "overlaps with", p.b, p.a, merge(p.b, p.a))
			default:
				continue
			}
			found[p] = true
		}
	}
}

func (r *run) reportPair(kind Kind, verb string, a, b *Rule, remedy *Proposal) {
	for _, side := range [][2]*Rule{{a, b}, {b, a}} {
		rule, other := side[0], side[1]
		finding := rule.report(kind, fmt.Sprintf("%s %s: “%s”", verb, r.report.Where(other), other.Text.Truncate(120)))
		finding.OtherFile, finding.OtherLine, finding.remedy = other.File, other.Line, remedy
	}
}

// sameCircumstances reports whether two sentences are instructions for the same circumstances.
func sameCircumstances(a, b *sentence) bool {
	if introducesList.MatchString(a.text) || introducesList.MatchString(b.text) || a.parsed.Empty() || b.parsed.Empty() {
		return false
	}
	return a.rule.leadIn == b.rule.leadIn || !relate.Elsewhere(relate.Parse(a.rule.leadIn), relate.Parse(b.rule.leadIn))
}

func contradict(a, b *sentence) bool {
	return surely(relate.Conflict, a, b) && surely(relate.Conflict, b, a)
}

// covers reports whether full says all that part does.
func covers(full, part *Rule) bool {
	for _, s := range part.sentences {
		if !slices.ContainsFunc(full.sentences, func(f *sentence) bool { return surely(relate.Duplicate, f, s) }) {
			return false
		}
	}
	return true
}

func surely(relation relate.Relation, a, b *sentence) bool {
	return relate.Compare(a.parsed, b.parsed) == relate.Verdict{Relation: relation}
}
