package audit

import (
	"cmp"
	"context"
	"slices"

	"hmem-import/internal/git"
	"hmem-import/manifest"
)

// markPersonalRules finds the rules that no teammate's agent loads: the global ones, and those in files that git ignores.
func (r *run) markPersonalRules(ctx context.Context) {
	ignored := map[string]bool{}
	for _, rule := range r.report.Rules {
		if _, known := ignored[rule.File]; !known && !rule.Global {
			ignored[rule.File] = git.Ignores(ctx, rule.File)
		}
		rule.personal = rule.Global || ignored[rule.File]
	}
}

func peopleOf(quotes []Quote) (n int, atLeast bool) {
	evidence := make([]manifest.Evidence, len(quotes))
	for i := range quotes {
		evidence[i] = *quotes[i].evidence
	}
	return manifest.CountPeople(evidence)
}

// HasTeammates reports whether any of the quotes is a teammate's.
func HasTeammates(quotes []Quote) bool {
	return slices.ContainsFunc(quotes, func(q Quote) bool { return q.Teammate })
}

// Source names the quote's agent and, if it is from a shared session, who said it.
func (q Quote) Source() string {
	if q.evidence == nil || !q.evidence.Shared {
		return q.Agent
	}
	return q.evidence.Label() + ", " + q.Agent
}

// rankByPeople counts each rule's people, and puts the rules that are not working first.
func (r *run) rankByPeople() {
	for _, rule := range r.report.Rules {
		quotes := rule.Quotes
		if rule.Verdict == NotWorking {
			quotes = rule.repeats()
		}
		n, atLeast := peopleOf(quotes)
		rule.People, rule.PeopleAtLeast = &n, atLeast
	}
	slices.SortStableFunc(r.report.Rules, func(a, b *Rule) int {
		if a.Verdict != NotWorking || b.Verdict != NotWorking {
			return b.peopleLetDown() - a.peopleLetDown()
		}
		return cmp.Or(b.peopleLetDown()-a.peopleLetDown(), b.timesSaid()-a.timesSaid())
	})
}

// peopleLetDown is 0 unless the rule is not working, in a team's audit.
func (r *Rule) peopleLetDown() int {
	if r.People == nil || r.Verdict != NotWorking {
		return 0
	}
	return *r.People
}

func (r *Rule) timesSaid() int { return r.Before.Said + r.Since.Said }
