package curate

import (
	"errors"
	"io/fs"
	"slices"

	"hmem-import/curate/agentsmd"
	"hmem-import/inbox"
	"hmem-import/manifest"
)

// Instruction files change while entries wait, so the rule that an entry is said to
// repeat or contradict is kept up to date here.

// followsRules is false for a proposal, and once Replace is ticked: both are about
// the rules that the user was shown.
func (t *tracked) followsRules() bool {
	return t.record.Proposal == "" && !slices.Contains(t.ticks, inbox.Replace)
}

// relate works out how an entry bears on the rules in force. If on none, it keeps
// its relation to another candidate.
func (v *visit) relate(t *tracked) {
	h := v.home(t.Project)
	relation, rule := h.rules().relate(t.Text.String())
	if relation != manifest.Distinct || t.Related.Candidate == "" {
		t.setRelation(relation, manifest.Related{Text: h.settings.Redactor.Redact(rule.Text), File: rule.File, Line: rule.Line})
	}
}

func (t *tracked) setRelation(relation Relation, related manifest.Related) {
	t.related = t.related || relation != t.Relation || related != t.Related
	t.Relation, t.Related = relation, related
}

// followEditedRules relates anew each entry whose rule has left its file. Any other
// keeps its verdict, which may be a model's.
func (v *visit) followEditedRules() {
	read := map[string][]agentsmd.Rule{}
	for _, t := range v.all {
		if t.State != manifest.CandidateListed || t.Related.File == "" || !t.followsRules() {
			continue
		}
		h := v.home(t.Project)
		file := h.inCheckout(t.Related.File)
		if _, known := read[file]; !known {
			rules, err := agentsmd.ReadRules(file)
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				continue
			}
			for i := range rules {
				rules[i].Text = h.settings.Redactor.Redact(rules[i].Text).String()
			}
			read[file] = rules
		}
		if rule, ok := agentsmd.Nearest(saying(read[file], t.Related.Text.String()), t.Related.Line); ok {
			related := t.Related
			related.Line = rule.Line
			t.setRelation(t.Relation, related)
		} else {
			t.Related.Candidate = ""
			v.relate(t)
		}
	}
}

// saying returns the rules with this wording, if need be but for their escapes.
func saying(rules []agentsmd.Rule, text string) []agentsmd.Rule {
	if i := slices.IndexFunc(rules, func(rule agentsmd.Rule) bool { return rule.Text == text }); i >= 0 {
		return slices.DeleteFunc(slices.Clone(rules[i:]), func(rule agentsmd.Rule) bool { return rule.Text != text })
	}
	return slices.DeleteFunc(slices.Clone(rules), func(rule agentsmd.Rule) bool { return !rule.Says(text) })
}

// followWrittenRules shows the waiting entries the rules that a run has just written or removed.
func (r *run) followWrittenRules() {
	if !r.apply || len(r.touched) == 0 {
		return
	}
	for _, h := range r.homes {
		h.inForce = nil
	}
	r.followEditedRules()
	written := newRuleSet(r.writtenRules(), r.verdicts, r.home(r.Here.Root).settings.Redactor)
	for _, t := range r.all {
		if t.State != manifest.CandidateListed || t.Related.File != "" || !t.followsRules() {
			continue
		}
		// An entry that failed halfway would be found to repeat itself.
		if relation, _ := written.relate(t.Text.String()); relation != manifest.Distinct && len(r.inForce(t.ID)) == 0 {
			r.relateIfInForce(t)
		}
	}
}

// writtenRules returns the rules that a run has brought into its files.
func (r *run) writtenRules() []agentsmd.Rule {
	var written []agentsmd.Rule
	for _, path := range r.touched {
		before := map[string]bool{}
		for _, rule := range r.first[path].Rules() {
			before[rule.Text] = true
		}
		written = append(written, slices.DeleteFunc(r.drafts[path].Rules(), func(rule agentsmd.Rule) bool { return before[rule.Text] })...)
	}
	return written
}

// relateIfInForce changes an entry's relation only in favour of a rule in force.
func (v *visit) relateIfInForce(t *tracked) {
	if relation, _ := v.home(t.Project).rules().relate(t.Text.String()); relation != manifest.Distinct {
		v.relate(t)
	}
}
