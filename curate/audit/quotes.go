package audit

import (
	"cmp"
	"context"
	"slices"

	"hmem-import/curate/audit/internal/lazy"
	"hmem-import/curate/internal/detect"
	"hmem-import/curate/internal/relate"
	"hmem-import/manifest"
)

// echo is a sighting's likeness to a sentence of a rule.
type echo struct {
	sentence *sentence
	said     relate.Rule
	relation relate.Relation
}

// objection is a quote that goes against a sentence of a rule.
type objection struct {
	Quote
	against *sentence
}

// readQuotes gives each rule the sightings that repeat it or contradict it. Only
// wordings are read at first, since few sightings bear on any rule.
func (r *run) readQuotes(ctx context.Context) error {
	if len(r.report.Rules) == 0 {
		return nil
	}
	wordings, err := r.Manifest.SightingTexts(ctx, r.scope())
	if err != nil {
		return err
	}
	byText, byID := map[string][]echo{}, map[int64][]echo{}
	var ids []int64
	for _, wording := range wordings {
		text := wording.Text.String()
		echoes, known := byText[text]
		if !known {
			echoes = r.echoesOf(text)
			byText[text] = echoes
		}
		if len(echoes) > 0 {
			byID[wording.ID], ids = echoes, append(ids, wording.ID)
		}
	}
	evidence, err := r.Manifest.EvidenceByID(ctx, ids)
	for i := range evidence {
		for _, e := range byID[evidence[i].ID] {
			r.hear(e, &evidence[i])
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

func (r *run) echoesOf(text string) []echo {
	said := relate.Parse(text)
	var echoes []echo
	for _, s := range r.sentences.near(said) {
		if relation := relate.Match(s.spoken, said); relation != relate.Distinct {
			echoes = append(echoes, echo{s, said, relation})
		}
	}
	return echoes
}

// counts reports whether evidence is the user's standing word in a session that bears on the rule.
func (r *run) counts(rule *Rule, e *manifest.Evidence) bool {
	return e.Votes() && !e.ByAgent && r.covers(string(e.Session.Agent)) &&
		(e.Project == r.Project.Root || rule.Global && r.AllProjects)
}

// tagQuestion matches the end of "that is cached, no?", which rules nothing out.
var tagQuestion = lazy.Regexp(`(?i),\s*(no|isn'?t it|doesn'?t it)\?+$`)

var again = lazy.Regexp(`(?i)\bagain\b`)

// hear files evidence under a rule, unless it is only an order for the task in hand.
func (r *run) hear(e echo, evidence *manifest.Evidence) {
	rule := e.sentence.rule
	if !r.counts(rule, evidence) {
		return
	}
	durable := evidence.Authority() >= detect.Weak
	insists := evidence.Interrupted || relate.Parse(tagQuestion().ReplaceAllString(evidence.Quote.String(), "")).Insists()
	if e.relation == relate.Duplicate {
		if insists || !e.sentence.offersCommand() && (durable || e.restates()) {
			rule.Quotes = append(rule.Quotes, quoteOf(evidence))
		}
		return
	}
	// "Now commit this" does not overturn "ask before committing", nor one project a global rule.
	quote := quoteOf(evidence)
	// "Tabs again?" may ask for tabs or complain of them, so by itself it overturns nothing.
	quote.firm = quote.firm && !again().MatchString(evidence.Quote.String())
	if evidence.Project == r.Project.Root && (quote.firm || durable && insists || relate.Rivals(e.sentence.spoken, e.said)) &&
		relate.Compare(e.sentence.spoken, e.said).Relation == relate.Conflict {
		rule.objections = append(rule.objections, objection{quote, e.sentence})
	}
}

// restates reports whether the user said all that the sentence says, and no task besides:
// "fix the failing Jest test" has every word of "Write tests with Jest".
func (e echo) restates() bool {
	return relate.Compare(e.said, e.sentence.spoken).Relation == relate.Duplicate && relate.Compare(e.sentence.spoken, e.said).Relation == relate.Duplicate
}

// offersCommand reports whether the sentence says which command to run. To ask calmly
// for that command is to use the rule, and not to repeat it.
func (s *sentence) offersCommand() bool { return !s.parsed.Insists() && len(commandsIn(s.text)) > 0 }

func quoteOf(e *manifest.Evidence) Quote {
	return Quote{
		Agent: string(e.Session.Agent), Session: e.Session.ID, Time: e.Time,
		Text: e.Quote.OneLine(), After: e.After, wording: e.Wording, key: e.Key, sighting: e.ID, firm: e.Authority() >= detect.Strong,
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
