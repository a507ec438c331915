package audit

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"hmem-import/curate/internal/relate"
)

// findClashes reports the rules that contradict or repeat another that the same agent loads.
func (r *run) findClashes() {
	agents := r.agentsToServe()
	type pair struct{ a, b *Rule }
	found := map[pair]bool{}
	for _, later := range r.sentences.all {
		for _, earlier := range r.sentences.near(later.parsed) {
			p := pair{earlier.rule, later.rule}
			if p.a == p.b || found[p] || earlier.id > later.id || p.a.Ignored || p.b.Ignored ||
				!sharesAgent(p.a, p.b, agents) || !sameCircumstances(earlier, later) {
				continue
			}
			switch {
			case contradict(earlier, later):
				r.reportPair(Conflict, "contradicts", p.a, p.b, dropOlder(p.a, p.b))
			case len(r.sessions) == 0 && p.a.File != p.b.File && folderServed(p.a.File) == folderServed(p.b.File):
				continue // CLAUDE.md beside AGENTS.md is for another agent, until one is seen to load both
			case !mayDuplicate(earlier, later):
				continue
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

// folderServed is the folder that an instruction file speaks for: Copilot's lies one below it.
func folderServed(file string) string {
	dir := filepath.Dir(file)
	if filepath.Base(dir) == ".github" {
		return filepath.Dir(dir)
	}
	return dir
}

func (r *run) reportPair(kind Kind, verb string, a, b *Rule, remedy *Proposal) {
	for _, side := range [][2]*Rule{{a, b}, {b, a}} {
		rule, other := side[0], side[1]
		finding := rule.report(kind, fmt.Sprintf("%s %s: “%s”", verb, r.report.Where(other), other.Text.Truncate(120)))
		finding.OtherFile, finding.OtherLine, finding.remedy = other.File, other.Line, remedy
	}
}

func contradict(a, b *sentence) bool {
	// In "There is a cache. Never use it.", the first sentence does not mean what it seems to.
	takesBack := func(s *sentence) bool { return s.parsed.Empty() && s.parsed.Insists() }
	if slices.ContainsFunc(a.rule.sentences, takesBack) || slices.ContainsFunc(b.rule.sentences, takesBack) {
		return false
	}
	return surely(relate.Conflict, a, b) && surely(relate.Conflict, b, a) && mayContradict(a, b) &&
		!bansOtherCommand(a, b) && !bansOtherCommand(b, a) && !takesSideOf(a, b) && !takesSideOf(b, a)
}

// takesSideOf reports whether another sentence of a's rule says b. Then a is only an explanation.
func takesSideOf(a, b *sentence) bool {
	return slices.ContainsFunc(a.rule.sentences, func(own *sentence) bool {
		return own != a && (relate.Compare(own.parsed, b.parsed).Relation == relate.Duplicate || relate.SameIdea(own.parsed, b.parsed))
	})
}

// bansOtherCommand reports whether a rules out a command line that b does not name.
// To ban `uv pip install` is not to ban uv.
func bansOtherCommand(a, b *sentence) bool {
	banned := commandsIn(a.text)
	return len(banned) > 0 && prohibits().MatchString(a.parsed.Text()) &&
		!slices.ContainsFunc(banned, func(command string) bool { return strings.Contains(b.text, command) })
}

// commandsIn lists the code spans of several words.
func commandsIn(text string) []string {
	var commands []string
	for _, s := range codeSpans(text) {
		if s.Code && strings.Contains(s.Text, " ") {
			commands = append(commands, s.Text)
		}
	}
	return commands
}

// alike reports whether two sentences say the same. That one implies the other is
// not enough: `pnpm build` implies pnpm, and both rules are needed.
func alike(a, b *sentence) bool {
	for _, pair := range [][2]*sentence{{a, b}, {b, a}} {
		absent := func(command string) bool { return !strings.Contains(pair[1].text, command) }
		if slices.ContainsFunc(commandsIn(pair[0].text), absent) {
			return false
		}
	}
	forth, back := relate.Compare(a.parsed, b.parsed), relate.Compare(b.parsed, a.parsed)
	return conditionOf(a.text) == conditionOf(b.text) && forth.Relation == relate.Duplicate && !forth.Doubtful && back.Relation == relate.Duplicate
}

// covers reports whether full says all that part does.
func covers(full, part *Rule) bool {
	for _, s := range part.sentences {
		if !slices.ContainsFunc(full.sentences, func(f *sentence) bool { return alike(f, s) }) {
			return false
		}
	}
	return true
}

func surely(relation relate.Relation, a, b *sentence) bool {
	return relate.Compare(a.parsed, b.parsed) == relate.Verdict{Relation: relation}
}
