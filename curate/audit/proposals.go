package audit

import (
	"slices"
	"strings"

	"hmem-import/curate/audit/internal/lazy"
	"hmem-import/curate/audit/internal/stale"
	"hmem-import/curate/internal/relate"
)

// Action is what a proposal does.
type Action string

// The actions.
const (
	Reword Action = "reword"
	Move   Action = "move"
	Merge  Action = "merge"
	Retire Action = "retire"
)

// Proposal is a change to the instruction files that would settle a finding.
type Proposal struct {
	Action Action
	// Text takes the place of the rules. It is empty for Retire.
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
				if p == nil || finding.Kind != kind || p.Rules[len(p.Rules)-1] != rule || slices.ContainsFunc(p.Rules, unavailable) {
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

func retire(rule *Rule) *Proposal { return &Proposal{Action: Retire, Rules: []*Rule{rule}} }

func reword(rule *Rule, text string) *Proposal {
	if text = strings.Join(strings.Fields(text), " "); text == "" {
		return retire(rule)
	}
	return &Proposal{Action: Reword, Text: text, Rules: []*Rule{rule}}
}

// move is for whole instructions: a lead-in or a table row means nothing elsewhere.
func move(rule *Rule) *Proposal {
	text := rule.Text.String()
	if introducesList().MatchString(text) || strings.HasPrefix(text, "|") || forbidsList().MatchString(rule.leadIn) {
		return nil
	}
	return &Proposal{Action: Move, Text: text, Rules: []*Rule{rule}}
}

// merge keeps the fuller rule. Across files, each copy may serve a reader that the other does not.
func merge(full, part *Rule) *Proposal {
	if full.File != part.File {
		return nil
	}
	return &Proposal{Action: Merge, Text: full.Text.String(), Rules: []*Rule{full, part}}
}

// dropOlder prefers the later of two rules. A project may well override a global rule,
// and a rule of several sentences says more than what clashes.
func dropOlder(first, second *Rule) *Proposal {
	older := first
	if second.Written.Before(first.Written) {
		older = second
	}
	if first.Global != second.Global || len(older.sentences) > 1 {
		return nil
	}
	return retire(older)
}

// reverse puts what the user says now in the place of the sentence that it contradicts.
func reverse(rule *Rule, o objection) *Proposal {
	if rule.Global {
		return nil
	}
	return reword(rule, strings.Replace(rule.Text.String(), o.against.text, o.wording.String(), 1))
}

// mend follows the files that have moved, and drops the sentences about what is gone.
func mend(rule *Rule, missing []stale.Missing) *Proposal {
	var kept []string
	for _, s := range rule.sentences {
		text := s.text
		for _, m := range missing {
			if m.MovedTo != "" {
				text = strings.ReplaceAll(text, strings.TrimPrefix(m.Name, "./"), m.MovedTo)
			} else if strings.Contains(s.text, m.Name) {
				text = ""
			}
		}
		kept = append(kept, text)
	}
	return reword(rule, strings.Join(kept, " "))
}

const emphasis = "IMPORTANT: "

var opensWithOrder = lazy.Regexp(`^(` + orderVerbs + `|Always|Never|Only|Avoid|Do|No|We)`)

var givesReason = lazy.Regexp(`(?i)\b(because|otherwise|so that)\b|[,;:] (it|they)('s|'re| \w+) \w`)

// sharpen rewords a rule that agents read and ignore. The user's own latest words are
// best if they say all that it does and more, such as why; else it can only be stressed.
func sharpen(rule *Rule, repeats []Quote) *Proposal {
	text := rule.Text.String()
	written := relate.Parse(text)
	for _, q := range slices.Backward(repeats) {
		said := relate.Parse(q.wording.String())
		says, adds := relate.Compare(said, written).Relation == relate.Duplicate, relate.Compare(written, said).Relation == relate.Distinct
		explains := givesReason().MatchString(said.Text()) && !givesReason().MatchString(text)
		// What opens with a complaint ("way too long, be brief") is no wording for a rule.
		if q.firm && says && (adds || explains) && opensWithOrder().MatchString(said.Text()) {
			return reword(rule, q.wording.String())
		}
	}
	if label().MatchString(text) || strings.HasPrefix(text, "|") {
		return nil
	}
	return reword(rule, emphasis+text)
}
