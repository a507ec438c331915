package audit

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"hmem-import/curate/internal/compare"
	"hmem-import/manifest"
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

// counts reports whether evidence is the user's standing word in a session that bears on the rule.
func (r *run) counts(rule *Rule, e *manifest.Evidence) bool {
	return e.Votes() && !e.ByAgent && r.covers(string(e.Session.Agent)) &&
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
