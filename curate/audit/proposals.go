package audit

import (
	"slices"
	"strings"
)

// Action is what a proposal does.
type Action string

// The actions.
const (
	Reword Action = "reword"
	Copy   Action = "copy"
	Merge  Action = "merge"
	Retire Action = "retire"
)

// Proposal is a change to the instruction files that would settle a finding.
type Proposal struct {
	Action Action
	// Text takes the place of the rules. It is empty for Retire. Copy leaves the rule where it is.
	Text  string
	Rules []*Rule
	Why   string
}

// Proposals returns the changes worth making, the most pressing first. No rule
// is in two of them, so any may be accepted without the others.
func (r *Report) Proposals() []Proposal {
	rules := slices.Clone(r.Rules)
	slices.SortStableFunc(rules, func(a, b *Rule) int { return b.Since.Said - a.Since.Said })
	var proposals []Proposal
	taken := map[*Rule]bool{}
	// A secret in a rule would have to be stored for the rule to be found again.
	unavailable := func(rule *Rule) bool { return taken[rule] || rule.Text.String() != rule.source.Text }
	for _, kind := range []Kind{Conflict, Stale, Repeated, Unseen, Duplicate} {
		for _, rule := range rules {
			for _, finding := range rule.Findings {
				p := finding.remedy
				if p == nil || finding.Kind != kind || p.Rules[len(p.Rules)-1] != rule || slices.ContainsFunc(p.Rules, unavailable) || !p.leavesSoundLists() {
					continue
				}
				if kind == Repeated && rule.Has(Conflict) {
					continue // a rule in dispute is not stressed
				}
				for _, changed := range p.Rules {
					taken[changed] = true
				}
				proposal := *p
				proposal.Why = finding.sentence()
				proposals = append(proposals, proposal)
			}
		}
	}
	return proposals
}

// sentence words a finding to stand by itself.
func (f Finding) sentence() string {
	text := f.Detail
	if f.Kind != Repeated { // its detail starts with the verdict
		text = string(f.Kind) + ": " + text
	}
	if !strings.HasSuffix(text, "”") {
		text += "."
	}
	return strings.ToUpper(text[:1]) + text[1:]
}

// leavesSoundLists reports whether every rule that would be taken out can go without
// leaving a gap in a list's numbers, or nested text without its parent.
func (p *Proposal) leavesSoundLists() bool {
	last := p.Rules[len(p.Rules)-1]
	return p.Action == Reword || p.Action == Copy || !last.midList && !last.source.HasChildren() && !last.source.IsLeadIn()
}

// standsAlone reports whether a rule means the same without what introduces it.
func (r *Rule) standsAlone() bool {
	return len(r.statements) > 0 && r.source.Statement() == r.source.Text && !r.source.IsTableRow()
}

func retire(rule *Rule) *Proposal { return &Proposal{Action: Retire, Rules: []*Rule{rule}} }

// reword changes a rule where it stands, or retires it if no text is left.
func reword(rule *Rule, text string) *Proposal {
	if text = strings.Join(strings.Fields(text), " "); text == "" {
		return retire(rule)
	}
	return &Proposal{Action: Reword, Text: text, Rules: []*Rule{rule}}
}

// copyOf shows a rule to agents that do not load it. The rule stays in its file, which an
// agent that is not installed here may load.
func (r *run) copyOf(rule *Rule, agents []string) *Proposal {
	if !rule.standsAlone() || rule.step || rule.source.HasChildren() || rule.Global && rule.source.Scope != "" {
		return nil
	}
	// Prose mostly describes, and leans on the text around it.
	if !rule.source.Bullet && !rule.Global && len(rule.Quotes) == 0 {
		return nil
	}
	// They may load the same rule in other words, or its opposite.
	if slices.ContainsFunc(agents, func(agent string) bool { _, found := r.loadedBy(agent).Similar(rule.statements[0]); return found }) {
		return nil
	}
	return &Proposal{Action: Copy, Text: r.withScope(rule), Rules: []*Rule{rule}}
}

// withScope puts a rule's headings before it, for a place that lacks them: "Python: Indent with spaces."
func (r *run) withScope(rule *Rule) string {
	if rule.source.Scope == "" {
		return rule.Text.String()
	}
	return r.Redactor.Redact(strings.ReplaceAll(rule.source.Scope, "\n", ", ")).String() + ": " + rule.Text.String()
}

// merge drops the second of two rules. Across files, each copy may serve an agent that the other does not.
func merge(kept, dropped *Rule) *Proposal {
	if kept.File != dropped.File {
		return nil
	}
	return &Proposal{Action: Merge, Text: kept.Text.String(), Rules: []*Rule{kept, dropped}}
}

// dropOlder prefers the later of two rules in one file, unless the older says more than what clashes.
func dropOlder(first, second *Rule) *Proposal {
	older := first
	if second.Written.Before(first.Written) {
		older = second
	}
	if first.File != second.File || len(older.statements) > 1 {
		return nil
	}
	return retire(older)
}

// reverse puts what the user says now in the place of the sentence that it contradicts.
func reverse(rule *Rule, o objection) *Proposal {
	switch {
	case rule.Global || !rule.standsAlone():
		return nil
	case len(rule.statements) == 1:
		return reword(rule, o.wording.String())
	case o.against.sentence == "":
		return nil // which sentence is meant is not known
	}
	return reword(rule, strings.Replace(rule.Text.String(), o.against.sentence, o.wording.String(), 1))
}

// mend follows the files that have moved, and drops the sentences about what is gone.
func mend(rule *Rule, all []missing) *Proposal {
	sentences := rule.source.Sentences()
	for i := range sentences {
		for _, m := range all {
			if m.movedTo != "" {
				sentences[i] = strings.ReplaceAll(sentences[i], strings.TrimPrefix(m.text, "./"), m.movedTo)
			} else if strings.Contains(sentences[i], m.text) {
				if rule.source.IsTableRow() {
					return retire(rule)
				}
				sentences[i] = ""
			}
		}
	}
	return reword(rule, strings.Join(sentences, " "))
}

var stressed = lazyRegexp(`^\W*(?i:important|critical|note)\b|^\*\*`)

// stress marks a rule that agents read and ignore.
func stress(rule *Rule) *Proposal {
	if !rule.standsAlone() || stressed().MatchString(rule.Text.String()) {
		return nil
	}
	return reword(rule, "IMPORTANT: "+rule.Text.String())
}
