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
func (t *trackedEntry) followsRules() bool {
	return t.record.Proposal == "" && !slices.Contains(t.ticks, inbox.Replace)
}

// relate works out how an entry bears on the rules in force. If on none, it keeps
// its relation to another candidate.
func (tx *inboxTx) relate(t *trackedEntry) {
	proj := tx.projectAt(t.Project)
	relation, rule := proj.rules().relate(t.Text.String())
	if relation != manifest.Distinct || t.Related.Candidate == "" {
		t.setRelation(relation, manifest.Related{Text: proj.settings.Redactor.Redact(rule.Text), File: rule.File, Line: rule.Line})
	}
}

func (t *trackedEntry) setRelation(relation manifest.Relation, related manifest.Related) {
	t.related = t.related || relation != t.Relation || related != t.Related
	t.Relation, t.Related = relation, related
}

// followEditedRules relates anew each entry whose rule has left its file. Any other
// keeps its verdict, which may be a model's.
func (tx *inboxTx) followEditedRules() {
	read := map[string][]agentsmd.Rule{}
	for _, t := range tx.all {
		if t.State != manifest.CandidateListed || t.Related.File == "" || !t.followsRules() {
			continue
		}
		proj := tx.projectAt(t.Project)
		file := proj.inCheckout(t.Related.File)
		if _, known := read[file]; !known {
			rules, err := agentsmd.ReadRules(file)
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				continue
			}
			for i := range rules {
				rules[i].Text = proj.settings.Redactor.Redact(rules[i].Text).String()
			}
			read[file] = rules
		}
		if rule, ok := agentsmd.Nearest(rulesSaying(read[file], t.Related.Text.String()), t.Related.Line); ok {
			related := t.Related
			related.Line = rule.Line
			t.setRelation(t.Relation, related)
		} else {
			t.Related.Candidate = ""
			tx.relate(t)
		}
	}
}

// rulesSaying returns the rules with this wording, if need be but for their escapes.
func rulesSaying(rules []agentsmd.Rule, text string) []agentsmd.Rule {
	if i := slices.IndexFunc(rules, func(rule agentsmd.Rule) bool { return rule.Text == text }); i >= 0 {
		return slices.DeleteFunc(slices.Clone(rules[i:]), func(rule agentsmd.Rule) bool { return rule.Text != text })
	}
	return slices.DeleteFunc(slices.Clone(rules), func(rule agentsmd.Rule) bool { return !rule.Says(text) })
}

// followWrittenRules shows the waiting entries the rules that a run has just written or removed.
func (r *promoter) followWrittenRules() {
	if !r.apply || len(r.touched) == 0 {
		return
	}
	for _, proj := range r.projects {
		proj.inForce = nil
	}
	r.followEditedRules()
	written := newRuleSet(r.writtenRules(), r.verdicts, r.projectAt(r.Here.Root).settings.Redactor)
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
func (r *promoter) writtenRules() []agentsmd.Rule {
	var written []agentsmd.Rule
	for _, path := range r.touched {
		before := map[string]bool{}
		for _, rule := range r.first[path].Rules() {
			before[rule.Text] = true
		}
		written = append(written, slices.DeleteFunc(slices.Clone(r.drafts[path].Rules()), func(rule agentsmd.Rule) bool { return before[rule.Text] })...)
	}
	return written
}

// relateIfInForce changes an entry's relation only in favour of a rule in force.
func (tx *inboxTx) relateIfInForce(t *trackedEntry) {
	if relation, _ := tx.projectAt(t.Project).rules().relate(t.Text.String()); relation != manifest.Distinct {
		tx.relate(t)
	}
}

// contradicted returns the sentences of a rule that the first of the wordings to
// contradict any of them does.
func (tx *inboxTx) contradicted(rule agentsmd.Rule, wordings ...string) []string {
	for _, wording := range wordings {
		var opposed []string
		sentences, statements := rule.Sentences(), rule.Statements()
		for i, statement := range statements[len(statements)-len(sentences):] {
			if tx.verdicts.Relate(statement, wording) == manifest.Conflict {
				opposed = append(opposed, sentences[i])
			}
		}
		if len(opposed) > 0 {
			return opposed
		}
	}
	return nil
}
