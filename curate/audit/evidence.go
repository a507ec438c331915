package audit

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"hmem-import/curate/internal/compare"
	"hmem-import/manifest"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/redact"
)

// objection is a quote that goes against a statement of a rule.
type objection struct {
	Quote
	against statement
}

// readQuotes gives each rule the sightings that repeat it or contradict it. Only
// wordings are read at first, since few sightings bear on any rule.
func (r *run) readQuotes(ctx context.Context) error {
	if len(r.statements) == 0 {
		return nil
	}
	wordings, err := r.Manifest.SightingTexts(ctx, r.scope())
	if err != nil {
		return err
	}
	byText, byID := map[string][]compare.Match{}, map[int64][]compare.Match{}
	var ids []int64
	for _, wording := range wordings {
		text := wording.Text.String()
		matches, known := byText[text]
		if !known {
			matches = r.index.Related(text)
			byText[text] = matches
		}
		if len(matches) > 0 {
			byID[wording.ID], ids = matches, append(ids, wording.ID)
		}
	}
	evidence, err := r.Manifest.EvidenceByID(ctx, ids)
	for i := range evidence {
		r.addEvidence(byID[evidence[i].ID], &evidence[i])
	}
	// A model may have judged a candidate's text, and not each wording that it merged.
	for i := range r.candidates {
		c := &r.candidates[i]
		matches := r.index.Related(c.FirstText.String())
		for j := range c.Evidence {
			if c.Evidence[j].Model != "" {
				r.addEvidence(matches, &c.Evidence[j])
			}
		}
	}
	for _, rule := range r.report.Rules {
		slices.SortStableFunc(rule.Quotes, byTime)
		rule.Quotes = slices.CompactFunc(rule.Quotes, func(a, b Quote) bool { return a.key == b.key })
		slices.SortStableFunc(rule.objections, func(a, b objection) int { return byTime(a.Quote, b.Quote) })
	}
	return err
}

func byTime(a, b Quote) int {
	return cmp.Or(a.Time.Compare(b.Time), slices.Compare(a.key[:], b.key[:]))
}

// counts reports whether evidence is a person's standing word in a session that bears on the rule.
func (r *run) counts(rule *Rule, e *manifest.Evidence) bool {
	return e.Votes() && !e.ByAgent && r.covers(string(e.Session.Agent)) && (r.Team || !e.Shared) && (!rule.personal || !e.Teammate) &&
		(e.Project == r.Project.Root || rule.Global && r.AllProjects)
}

// addEvidence files evidence under the rules that it repeats or contradicts.
func (r *run) addEvidence(matches []compare.Match, e *manifest.Evidence) {
	statesRule := e.Authority() > 0
	for _, m := range matches {
		switch s := r.statements[m.ID]; {
		case !r.counts(s.rule, e):
		case m.Relation == manifest.Duplicate && (statesRule || !s.mayBeTask()):
			s.rule.Quotes = append(s.rule.Quotes, quoteOf(e))
		case m.Relation == manifest.Conflict && statesRule && e.Project == r.Project.Root:
			// In words alone, "use spaces" may be about other files than the rule's section.
			if s.rule.source.Scope == "" || compare.Words(s.text, e.Wording.String()) != manifest.Conflict {
				s.rule.objections = append(s.rule.objections, objection{quoteOf(e), s})
			}
		}
	}
}

var standingOrder = lazyRegexp(`(?i)\b(always|never|must|only|not|no|avoid|every)\b|n['’]t\b`)

// mayBeTask reports whether the same words could be an order for the task in hand, as
// those of a step, a command or a very short sentence could: "Run the tests."
func (s statement) mayBeTask() bool {
	const fewWords = 3
	return !standingOrder().MatchString(s.text) && (s.rule.step || strings.Contains(s.text, "`") || len(strings.Fields(s.text)) <= fewWords)
}

func quoteOf(e *manifest.Evidence) Quote {
	return Quote{
		Agent: string(e.Session.Agent), Session: e.Session.ID, Time: e.Time,
		Text: e.Quote.OneLine(), After: e.After, wording: e.Wording, key: e.Key, sighting: e.ID, byModel: e.Model != "",
		Teammate: e.Teammate, Author: e.Name, evidence: e,
	}
}

type sessionID struct{ agent, id string }

func sessionsOf(quotes []Quote) map[sessionID]bool {
	sessions := map[sessionID]bool{}
	for _, q := range quotes {
		sessions[sessionID{q.Agent, q.Session}] = true
	}
	return sessions
}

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
		case !e.Votes() && e.Shared && !r.Team:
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
