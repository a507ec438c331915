package audit

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"hmem-import/curate/agentsmd"
	"hmem-import/curate/internal/compare"
	"hmem-import/manifest"
	"hmem-import/transcripts/redact"
)

// Story is all that is known of the rules and candidates that a text asks about.
type Story struct {
	Rules []*Rule `json:"rules"`
	// Candidates are those that are in no instruction file here: still waiting,
	// rejected, replaced, taken back, or promoted to a memory server only.
	Candidates []Candidate `json:"candidates"`
	// Similar is set if nothing matched, and these only share most words with the query.
	Similar bool `json:"similar,omitzero"`

	report *Report
}

// Report returns the audit that the story was taken from.
func (s *Story) Report() *Report { return s.report }

// Candidate is the story of an idea that is no rule here.
type Candidate struct {
	ID            string                  `json:"id"`
	Text          redact.Text             `json:"text"`
	State         manifest.CandidateState `json:"state"`
	People        int                     `json:"people"`
	PeopleAtLeast bool                    `json:"people_at_least,omitzero"`
	Quotes        []Quote                 `json:"quotes"`
	Promotions    []Promotion             `json:"promotions"`
}

// Why tells the story of what query names: some words of a rule, a wording that a model
// related to it, a place such as "AGENTS.md:12", or the id of a candidate, receipt, session or document.
func (a *Auditor) Why(ctx context.Context, query string) (*Story, error) {
	// A rule that came from teammates has no story without them.
	sessions, err := a.Manifest.Activities(ctx, a.Project.Root)
	if err != nil {
		return nil, err
	}
	a.Team = slices.ContainsFunc(sessions, func(s manifest.Activity) bool { return s.Shared })
	run, err := a.audit(ctx)
	if err != nil {
		return nil, err
	}
	story := &Story{report: run.report}
	if err := run.tellByID(ctx, story, query); err != nil || len(story.Rules)+len(story.Candidates) > 0 {
		return story, err
	}
	candidates := run.otherCandidates()
	matchers := run.matchers(query)
	for i, matches := range matchers {
		for _, rule := range run.report.Rules {
			if run.liesAt(rule, query) || matches(rule.Text.String()) || slices.ContainsFunc(rule.statements, matches) {
				story.Rules = append(story.Rules, rule)
			}
		}
		for _, c := range candidates {
			if matches(c.Text.String()) {
				story.Candidates = append(story.Candidates, c)
			}
		}
		if len(story.Rules)+len(story.Candidates) > 0 {
			story.Similar = i == len(matchers)-1
			break
		}
	}
	// Of many rules that mention a word, those with a history are the ones asked about.
	slices.SortStableFunc(story.Rules, func(x, y *Rule) int {
		return len(y.Quotes) + len(y.Promotions) - len(x.Quotes) - len(x.Promotions)
	})
	return story, nil
}

// shortestSessionID is how much of a session's id must be given, so that no word passes for one.
const shortestSessionID = 8

// tellByID adds the candidates that an id names, of whichever project, and held back or not.
// A session's id, or one of its documents', names those that were said in it.
func (r *run) tellByID(ctx context.Context, story *Story, query string) error {
	candidates, candidatesErr := r.Manifest.Candidates(ctx, candidateStates...)
	journal, journalErr := r.Manifest.Promotions(ctx)
	if err := cmp.Or(candidatesErr, journalErr); err != nil {
		return err
	}
	name := strings.ToLower(query)
	if parts := strings.Split(name, ":"); len(parts) > 2 && parts[0] == "hmem" {
		name = parts[2] // hmem:AGENT:SESSION:PART, or hmem:note:CANDIDATE
	}
	if digits, isReceipt := strings.CutPrefix(name, "p-"); isReceipt {
		id, _ := strconv.ParseInt(digits, 10, 64)
		if i := slices.IndexFunc(journal, func(p manifest.Promotion) bool { return p.ID == id }); i >= 0 {
			name = journal[i].Candidate
		}
	}
	inSession := func(id string) bool {
		return len(name) >= min(shortestSessionID, len(id)) && strings.HasPrefix(strings.ToLower(id), name)
	}
	var named []*manifest.Candidate
	for i := range candidates {
		c := &candidates[i]
		said := c.State != manifest.CandidateWeak && slices.ContainsFunc(c.Evidence, func(e manifest.Evidence) bool { return inSession(e.Session.ID) })
		if said || c.ID == name || c.ID == "c-"+name {
			named = append(named, c)
		}
	}
	for _, rule := range r.report.Rules {
		if slices.ContainsFunc(named, func(c *manifest.Candidate) bool { return slices.Contains(rule.candidates, c.ID) }) ||
			slices.ContainsFunc(rule.Quotes, func(q Quote) bool { return inSession(q.Session) }) {
			story.Rules = append(story.Rules, rule)
		}
	}
	// Another project's candidate has its promotions too.
	r.journal = slices.DeleteFunc(journal, func(p manifest.Promotion) bool { return p.State == manifest.Promoting })
	for _, c := range named {
		if !slices.ContainsFunc(story.Rules, func(rule *Rule) bool { return slices.Contains(rule.candidates, c.ID) }) {
			story.Candidates = append(story.Candidates, r.storyOf(c))
		}
	}
	return nil
}

// liesAt reports whether a place such as "AGENTS.md:12" is one of the rule's lines.
func (r *run) liesAt(rule *Rule, place string) bool {
	colon := strings.LastIndex(place, ":")
	line, err := strconv.Atoi(place[colon+1:])
	if colon < 0 || err != nil || line < rule.Line || line > rule.source.EndLine {
		return false
	}
	file := place[:colon]
	return file == r.report.Place(rule.File) || agentsmd.SameFile(file, rule.File) && filepath.IsAbs(file) ||
		agentsmd.SameFile(filepath.Join(r.Project.Dir, file), rule.File)
}

// matchers are ever looser tests of whether a text is what query asks about.
func (r *run) matchers(query string) []func(text string) bool {
	plain := func(text string) string {
		return strings.Join(strings.Fields(strings.ToLower(markup.Replace(text))), " ")
	}
	phrase, asked := strings.TrimRight(plain(query), ".?!"), compare.NewIndex(r.verdicts)
	asked.Add(query)
	return []func(string) bool{
		func(text string) bool { return phrase != "" && strings.Contains(plain(text), phrase) },
		func(text string) bool {
			absent := func(word string) bool { return !strings.Contains(plain(text), word) }
			return phrase != "" && !slices.ContainsFunc(strings.Fields(phrase), absent) || len(asked.Related(text)) > 0
		},
		func(text string) bool { _, similar := asked.Similar(text); return similar },
	}
}

var markup = strings.NewReplacer("`", "", "*", "", `\`, "", "’", "'")

// otherCandidates lists those of this project, and the global ones, that no rule here came from.
func (r *run) otherCandidates() []Candidate {
	var candidates []Candidate
	for i := range r.candidates {
		c := &r.candidates[i]
		isRule := slices.ContainsFunc(r.report.Rules, func(rule *Rule) bool { return slices.Contains(rule.candidates, c.ID) })
		if isRule || c.State == manifest.CandidateWeak {
			continue
		}
		candidates = append(candidates, r.storyOf(c))
	}
	return candidates
}

func (r *run) storyOf(c *manifest.Candidate) Candidate {
	told := Candidate{ID: c.ID, Text: c.Text, State: c.State, Promotions: r.promotionsAndSuccessors(c.ID)}
	told.People, told.PeopleAtLeast = manifest.CountPeople(c.Evidence)
	for j := range c.Evidence {
		if c.Evidence[j].Votes() {
			told.Quotes = append(told.Quotes, quoteOf(&c.Evidence[j]))
		}
	}
	slices.SortFunc(told.Quotes, byTime)
	return told
}

// promotionsAndSuccessors returns a candidate's promotions, and those that later replaced or removed it.
func (r *run) promotionsAndSuccessors(candidate string) []Promotion {
	fate := r.promotionsOf(candidate)
	own := len(fate)
	for i := range r.journal {
		later := &r.journal[i]
		ended := func(p Promotion) bool { return p.Place == later.Place && p.Text == later.Replaced && !p.Text.IsEmpty() }
		if later.Candidate != candidate && later.Action != manifest.MergeRule && slices.ContainsFunc(fate[:own], ended) {
			fate = append(fate, promotionOf(later))
		}
	}
	return fate
}
