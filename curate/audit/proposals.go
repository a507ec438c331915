package audit

import (
	"cmp"
	"slices"
	"strings"

	"hmem-import/curate"
	"hmem-import/inbox"
	"hmem-import/manifest"
)

// A remedy is a change to the instruction files that would clear a finding.
type remedy struct {
	kind manifest.ProposalKind
	// text takes the place of the rules, unless they are retired or copied.
	text  string
	rules []*Rule
}

// Proposals returns the changes worth making, the most pressing first. No rule
// is in two of them, so any may be accepted without the others.
func (r *Report) Proposals() []curate.Proposal {
	rules := slices.Clone(r.Rules)
	slices.SortStableFunc(rules, func(a, b *Rule) int { return cmp.Or(b.peopleLetDown()-a.peopleLetDown(), b.Since.Said-a.Since.Said) })
	var proposals []curate.Proposal
	taken := map[*Rule]bool{}
	// A secret in a rule would have to be stored for the rule to be found again.
	unavailable := func(rule *Rule) bool { return taken[rule] || rule.Text.String() != rule.source.Text }
	for _, kind := range []Kind{Conflict, Stale, Repeated, Unseen, Duplicate} {
		for _, rule := range rules {
			for _, finding := range rule.Findings {
				p := finding.remedy
				if p == nil || finding.Kind != kind || p.rules[len(p.rules)-1] != rule || slices.ContainsFunc(p.rules, unavailable) || !p.leavesSoundLists() {
					continue
				}
				if kind == Repeated && rule.Has(Conflict) {
					continue // a rule in dispute is not stressed
				}
				proposal := curate.Proposal{Kind: p.kind, Project: r.Project, Text: p.text, To: inbox.AgentsMD, Why: finding.sentence()}
				if p.rules[0].Global {
					proposal.Project, proposal.To = "", inbox.Global
				}
				for _, changed := range p.rules {
					taken[changed] = true
					proposal.Remove = append(proposal.Remove, manifest.OldRule{File: changed.File, Line: changed.Line, Text: changed.Text.String()})
				}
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
func (p *remedy) leavesSoundLists() bool {
	last := p.rules[len(p.rules)-1]
	return p.kind == manifest.ProposeReword || p.kind == manifest.ProposeCopy || !last.midList && !last.source.HasChildren() && !last.source.IsLeadIn()
}

// standsAlone reports whether a rule means the same without what introduces it.
func (r *Rule) standsAlone() bool {
	return len(r.statements) > 0 && r.source.Statement() == r.source.Text && !r.source.IsTableRow()
}

func retire(rule *Rule) *remedy { return &remedy{kind: manifest.ProposeRetire, rules: []*Rule{rule}} }

// reword changes a rule where it stands, or retires it if no text is left.
func reword(rule *Rule, text string) *remedy {
	if text = strings.Join(strings.Fields(text), " "); text == "" {
		return retire(rule)
	}
	return &remedy{kind: manifest.ProposeReword, text: text, rules: []*Rule{rule}}
}

// copyOf shows a rule to agents that do not load it. The rule stays in its file, which an
// agent that is not installed here may load.
func (r *run) copyOf(rule *Rule, agents []string) *remedy {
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
	return &remedy{kind: manifest.ProposeCopy, text: r.withScope(rule), rules: []*Rule{rule}}
}

// withScope puts a rule's headings before it, for a place that lacks them: "Python: Indent with spaces."
func (r *run) withScope(rule *Rule) string {
	if rule.source.Scope == "" {
		return rule.Text.String()
	}
	return r.Redactor.Redact(strings.ReplaceAll(rule.source.Scope, "\n", ", ")).String() + ": " + rule.Text.String()
}

// merge drops the second of two rules. Across files, each copy may serve an agent that the other does not.
func merge(kept, dropped *Rule) *remedy {
	if kept.File != dropped.File {
		return nil
	}
	return &remedy{kind: manifest.ProposeMerge, text: kept.Text.String(), rules: []*Rule{kept, dropped}}
}

// dropOlder prefers the later of two rules in one file, unless the older says more than what clashes.
func dropOlder(first, second *Rule) *remedy {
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
func reverse(rule *Rule, o objection) *remedy {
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

// fixStale follows the files that have moved, and drops the sentences about what is gone.
func fixStale(rule *Rule, all []missing) *remedy {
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

// emphasize marks a rule that agents read and ignore.
func emphasize(rule *Rule) *remedy {
	if !rule.standsAlone() || stressed().MatchString(rule.Text.String()) {
		return nil
	}
	return reword(rule, "IMPORTANT: "+rule.Text.String())
}
