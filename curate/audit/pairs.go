package audit

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"hmem-import/curate/internal/compare"
	"hmem-import/manifest"
)

// mostPairs bounds the earlier rules with which a statement is paired. A thousand copies of one would make half a million pairs.
const mostPairs = 8

// findPairs reports the rules that contradict or repeat another that the same agent loads.
func (r *run) findPairs() {
	agents := r.agentsToServe()
	found, related := map[[2]*Rule]bool{}, map[string][]compare.Match{}
	for id, later := range r.statements {
		if related[later.text] == nil {
			related[later.text] = r.index.Related(later.text)
		}
		paired := map[manifest.Relation]int{}
		for _, m := range related[later.text] {
			if m.ID > id || paired[m.Relation] == mostPairs {
				continue
			}
			earlier := r.statements[m.ID]
			a, b := earlier.rule, later.rule
			if a == b || found[[2]*Rule{a, b}] || a.Ignored || b.Ignored || a.source.Paths != b.source.Paths || !sharesAgent(a, b, agents) {
				continue
			}
			switch {
			case m.ByWords && !sameScope(a, b):
				continue
			case m.Relation == manifest.Conflict && m.ByWords && (earlier.sentence != "" || later.sentence != ""):
				continue // the rule's other sentences may say where it holds
			case m.Relation == manifest.Conflict:
				r.reportPair(Conflict, "contradicts", a, b, dropOlder(a, b))
			case a.step && b.step, a.File != b.File && reach(a) == reach(b):
				continue // a procedure may repeat a step, and CLAUDE.md beside AGENTS.md is for another agent
			case later.sentence == "":
				r.reportPair(Duplicate, "overlaps with", a, b, merge(a, b))
			case earlier.sentence == "":
				r.reportPair(Duplicate, "overlaps with", b, a, merge(b, a))
			default:
				continue
			}
			found[[2]*Rule{a, b}] = true
			paired[m.Relation]++
		}
	}
}

func (r *run) reportPair(kind Kind, verb string, a, b *Rule, remedy *remedy) {
	for _, side := range [][2]*Rule{{a, b}, {b, a}} {
		rule, other := side[0], side[1]
		finding := rule.report(kind, fmt.Sprintf("%s %s: “%s”", verb, r.report.Where(other), other.Text.Truncate(120)))
		finding.OtherFile, finding.OtherLine, finding.remedy, finding.mayOverride = other.File, other.Line, remedy, a.Global != b.Global
	}
}

// sharesAgent reports whether one of the agents loads both rules.
func sharesAgent(a, b *Rule, agents []string) bool {
	return a.File == b.File || slices.ContainsFunc(agents, func(agent string) bool {
		return slices.Contains(a.LoadedBy, agent) && slices.Contains(b.LoadedBy, agent)
	})
}

// sameScope reports whether nothing around two rules, the earlier first, could give each its own case.
func sameScope(a, b *Rule) bool {
	switch {
	case a.source.Scope != b.source.Scope || a.source.IsTableRow() || b.source.IsTableRow():
		return false
	case a.File != b.File:
		return reach(a) == reach(b) || a.Global != b.Global && reach(a) != a.File && reach(b) != b.File
	}
	// Prose between them may have changed the subject. A lead-in is part of their statements.
	return a.source.Section != b.source.Section || b.intro == a.intro || b.intro == a || !b.standsAlone()
}

// reach names what a rule's file speaks for: every project, a folder, or paths that only the file knows.
func reach(rule *Rule) string {
	dir := filepath.Dir(cmp.Or(rule.source.ImportedBy, rule.File))
	switch {
	case rule.source.Scopable:
		return rule.File
	case rule.Global:
		return ""
	case filepath.Base(dir) == ".github" || filepath.Base(dir) == ".claude":
		return filepath.Dir(dir)
	}
	return dir
}
