package audit

import (
	"context"
	"slices"
	"time"

	"hmem-import/manifest"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/redact"
)

// Promotion is an approval of a rule, and where it was carried out.
type Promotion struct {
	Receipt     string `json:"receipt"`
	Candidate   string `json:"candidate"`
	Destination string `json:"destination"`
	// Action is add, replace, remove, merge or store.
	Action manifest.PromotionAction `json:"action"`
	// Place is a file, a bank or a namespace.
	Place    string      `json:"place"`
	Text     redact.Text `json:"text"`
	Replaced redact.Text `json:"replaced,omitzero"`
	Approved time.Time   `json:"approved"`
	Undone   time.Time   `json:"undone,omitzero"`
}

func promotionOf(p *manifest.Promotion) Promotion {
	return Promotion{
		Receipt: p.Receipt(), Candidate: p.Candidate, Destination: p.Destination, Action: p.Action, Place: p.Place,
		Text: p.Text, Replaced: p.Replaced, Approved: p.Created, Undone: p.Undone,
	}
}

// readPromotions dates the rules that were promoted, and gives them the evidence
// that they were approved on, which a rewording may have left no likeness to.
func (r *run) readPromotions(ctx context.Context) error {
	journal, err := r.Manifest.Promotions(ctx)
	if err != nil {
		return err
	}
	r.journal = slices.DeleteFunc(journal, func(p manifest.Promotion) bool {
		return p.State == manifest.Promoting || p.Project != r.Project.Root && !p.Global
	})
	inFile := map[string][]*Rule{}
	for _, rule := range r.report.Rules {
		inFile[rule.File] = append(inFile[rule.File], rule)
	}
	byRealPath := map[string][]*Rule{}
	for file, rules := range inFile {
		byRealPath[project.RealPath(file)] = rules
	}
	rulesOf := map[string][]*Rule{}
	var ids []string
	for i := range r.journal {
		p := &r.journal[i]
		if rule := r.writtenBy(p, byRealPath[p.Place]); rule != nil {
			if p.Action != manifest.MergeRule {
				rule.Written, rule.DatedBy = p.Created, ByPromotion
			}
			for _, id := range r.lineage(p) {
				rule.candidates, rulesOf[id], ids = append(rule.candidates, id), append(rulesOf[id], rule), append(ids, id)
			}
		}
	}
	for _, rule := range r.report.Rules {
		rule.Promotions = r.promotionsOf(rule.candidates...)
	}
	candidates, err := r.Manifest.CandidatesByID(ctx, ids...)
	for i := range candidates {
		for _, rule := range rulesOf[candidates[i].ID] {
			r.inherit(rule, &candidates[i])
		}
	}
	return err
}

// writtenBy returns the rule that a promotion left in a file, though it may since have been touched up.
func (r *run) writtenBy(p *manifest.Promotion, rules []*Rule) *Rule {
	text := p.Text.String()
	if p.Action == manifest.MergeRule {
		text = p.Replaced.String()
	}
	if !p.InForce() || text == "" {
		return nil
	}
	if i := slices.IndexFunc(rules, func(rule *Rule) bool { return rule.source.Says(text) }); i >= 0 {
		return rules[i]
	}
	for _, m := range r.index.Related(text) {
		if s := r.statements[m.ID]; m.Relation == manifest.Duplicate && s.sentence == "" && slices.Contains(rules, s.rule) {
			return s.rule
		}
	}
	return nil
}

// lineage returns a promotion's candidate, and those of the rules that it reworded,
// copied or merged. A rule that it overturned is no ancestor.
func (r *run) lineage(p *manifest.Promotion) []string {
	ids, texts := []string{p.Candidate}, []redact.Text{}
	for _, row := range slices.Backward(r.journal) {
		if row.InForce() && slices.Contains(texts, row.Text) && !slices.Contains(ids, row.Candidate) {
			ids = append(ids, row.Candidate)
		}
		if slices.Contains(ids, row.Candidate) && !row.Replaced.IsEmpty() && r.keepsMeaning(&row) {
			texts = append(texts, row.Replaced)
		}
	}
	return ids
}

// keepsMeaning reports whether a promotion says what the rule that it replaced did.
func (r *run) keepsMeaning(p *manifest.Promotion) bool {
	return p.Action == manifest.MergeRule || r.verdicts.Relate(p.Text.String(), p.Replaced.String()) == manifest.Duplicate
}

func (r *run) promotionsOf(candidates ...string) []Promotion {
	var promotions []Promotion
	for i := range r.journal {
		if slices.Contains(candidates, r.journal[i].Candidate) {
			promotions = append(promotions, promotionOf(&r.journal[i]))
		}
	}
	return promotions
}

// inherit takes over the evidence that a candidate had when it was promoted, and what a model has added since.
func (r *run) inherit(rule *Rule, c *manifest.Candidate) {
	stands := false
	var undone []Quote
	for i := range c.Evidence {
		switch e := &c.Evidence[i]; {
		case !e.Votes():
			undone = append(undone, quoteOf(e))
		case r.counts(rule, e) && (e.Model != "" || !e.Time.After(rule.Written)):
			rule.Quotes = append(rule.Quotes, quoteOf(e))
			fallthrough
		default:
			stands = true
		}
	}
	if !stands {
		rule.undone = append(rule.undone, undone...)
	}
}
