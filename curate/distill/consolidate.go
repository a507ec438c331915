package distill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"hmem-import/curate/agentsmd"
	"hmem-import/curate/distill/internal/prompt"
	"hmem-import/curate/internal/compare"
	"hmem-import/manifest"
	"hmem-import/transcripts/agent"
)

const (
	// mostNewItems keeps an answer short enough to arrive whole and in time.
	mostNewItems = 80
	mostQuotes   = 6
	// longestPlace is in bytes. A longer heading is a sentence.
	longestPlace = 160
	// For estimates: messages for each proposal, and the size of one.
	messagesPerProposal = 20
	proposalTokens      = 130
)

// item is a candidate or a rule in force, as the model is shown it.
type item struct {
	prompt.Item
	// candidate is an id, and empty for a rule in force.
	candidate string
}

func (it item) key() string { return cmp.Or(it.candidate, it.Text) }

// A round compares some of a project's unrated drafts with all that is known
// there. That takes one call for each page of known items.
type round struct {
	project string
	drafts  map[string]bool // nil before the first page
	shown   map[string]bool
	// most bounds the drafts. It is halved once, after an unfinished answer.
	most int
}

// consolidation holds the projects that wait for a call. Projects go side by
// side, and the calls of each in turn.
type consolidation struct {
	*run
	instructions string
	candidates   *candidateSet // as of the latest answer
	waiting      []round
	done         int
}

// consolidate has the model rate every draft that needs it, and returns the candidates after that.
func (r *run) consolidate(ctx context.Context, p *candidateSet) (*candidateSet, error) {
	if r.dryRun() {
		use, estimate := r.caller.use, r.estimateConsolidation(p)
		if limit := r.ModelOptions.MaxTokens; limit > 0 {
			estimate.InputTokens = min(estimate.InputTokens, limit-use.InputTokens)
		}
		use.Calls, use.InputTokens, use.Bytes = use.Calls+estimate.Calls, use.InputTokens+estimate.InputTokens, use.Bytes+4*estimate.InputTokens
		return p, nil
	}
	s := &consolidation{run: r, instructions: r.consolidationInstructions(), candidates: p}
	for _, root := range slices.Sorted(maps.Keys(r.projects)) {
		if p.needsRound(root) {
			s.waiting = append(s.waiting, round{project: root, most: mostNewItems})
		}
	}
	total := len(s.waiting)
	err := r.caller.askAll(ctx, func() *call {
		r.progress("merging its proposals", s.done, total)
		for len(s.waiting) > 0 {
			next := s.waiting[0]
			s.waiting = s.waiting[1:]
			if k := s.callFor(context.WithoutCancel(ctx), next); k != nil {
				return k
			}
		}
		return nil
	})
	return s.candidates, err
}

func (r *run) consolidationInstructions() string {
	instructions := prompt.ConsolidationInstructions(r.ModelOptions.Prompt)
	if r.team {
		instructions += prompt.TeamInstructions
	}
	return instructions
}

// estimateConsolidation guesses the calls that will follow the extraction of the queued messages.
func (r *run) estimateConsolidation(p *candidateSet) (use ModelUse) {
	queued, _ := r.extraction.queuedByProject()
	instructions := agentsmd.Tokens(r.consolidationInstructions())
	for root := range r.projects {
		if queued[root] == 0 && !p.needsRound(root) {
			continue
		}
		proposals, known := len(p.unrated(root))+queued[root]/messagesPerProposal, 0
		for _, it := range p.known(root) {
			known += it.Tokens()
		}
		rounds, pages := proposals/mostNewItems+1, known/(r.caller.callTokens*3/4)+1
		use.Calls += rounds * pages
		places := placeTokens(r.placesOf(root, r.caller.callTokens/8))
		use.InputTokens += rounds*(pages*(instructions+places)+known) + pages*proposals*proposalTokens
	}
	return use
}

// needsRound reports whether a project has proposals, or rules and entries that no model has compared.
func (p *candidateSet) needsRound(project string) bool {
	if len(p.unrated(project)) > 0 {
		return true
	}
	if p.run.Background {
		return false
	}
	known := p.known(project)
	return len(known) > 1 && slices.ContainsFunc(known, func(it item) bool {
		return (it.Status == prompt.InForce || it.Status == prompt.Open) && !p.verdicts.Judged(project, it.Text)
	})
}

// unrated lists a project's drafts that a model proposed or the user requested, oldest first.
func (p *candidateSet) unrated(project string) []item {
	var drafts []*candidate
	for _, c := range p.all {
		if c.Project == project && c.draft() && c.Worth == manifest.Unrated && c.Relation != manifest.Duplicate && (p.run.team || !c.onlyShared()) &&
			c.any(func(e *manifest.Evidence) bool {
				return e.Votes() && (e.Model != "" || e.Explicit && !p.run.extraction.tooShort[e.Session])
			}) {
			drafts = append(drafts, c)
		}
	}
	slices.SortFunc(drafts, func(x, y *candidate) int {
		return cmp.Or(x.lastSaid().Compare(y.lastSaid()), cmp.Compare(x.Text.String(), y.Text.String()))
	})
	items := make([]item, len(drafts))
	for i, c := range drafts {
		status := prompt.Habit
		if c.Requested() {
			status = prompt.Requested
		} else if c.stated() {
			status = prompt.Stated
		}
		items[i] = p.item(c, status, mostQuotes)
	}
	return items
}

func (c *candidate) stated() bool {
	return c.any(func(e *manifest.Evidence) bool { return e.Score > habitScore })
}

func (p *candidateSet) item(c *candidate, status prompt.Status, quotes int) item {
	it := item{prompt.Item{Status: status, Text: c.Text.String()}, c.ID}
	if status != prompt.Rejected && status != prompt.InForce {
		it.Sessions, it.Last = c.Tally().Sessions, c.lastSaid()
		if p.run.team && c.HasShared() {
			it.People, it.TeammatesOnly = c.people(), c.onlyShared()
		}
	}
	shown := c.export()
	if it.People > 1 {
		// The model can take back only the quotes that it sees, and a person counts by theirs.
		shown.Evidence = append(shown.Sample(quotes), shown.Evidence...)
	}
	for _, e := range shown.Evidence {
		if quote := e.Quote.String(); len(it.Quotes) < quotes && e.Votes() && !slices.Contains(it.Quotes, quote) {
			it.Quotes = append(it.Quotes, quote)
		}
	}
	return it
}

// known lists what a project's proposals are compared with.
func (p *candidateSet) known(project string) []item {
	var items []item
	inForce := map[string]bool{}
	for _, r := range p.rules[project].rules {
		if key := compare.Key(r.statements[0]); p.run.ModelOptions.ProjectContext && !inForce[key] {
			items, inForce[key] = append(items, item{Item: prompt.Item{Status: prompt.InForce, Text: r.statements[0], Under: r.scope}}), true
		}
	}
	for _, c := range p.all {
		switch {
		case !c.bearsOn(project), c.FromHistory() && c.lostEvidence:
		case !p.run.team && c.draft() && c.onlyShared():
		case c.draft() && (c.Worth <= manifest.WorthNothing || c.Relation == manifest.Duplicate || !c.any((*manifest.Evidence).Votes)):
		case c.rejected():
			items = append(items, p.item(c, prompt.Rejected, 0))
		case c.State == manifest.CandidateWeak:
			items = append(items, p.item(c, prompt.Held, 1))
		case c.State != manifest.CandidatePromoted:
			items = append(items, p.item(c, prompt.Open, 0))
		case !inForce[compare.Key(c.Text.String())] && !p.overturned(c, project):
			items = append(items, p.item(c, prompt.InForce, 0))
		}
	}
	return items
}

// fitting returns the first items that fit into the tokens, and at least one.
func fitting(items []item, tokens int) (fit []item, size int) {
	for i, it := range items {
		if i > 0 && size+it.Tokens() > tokens {
			return items[:i], size
		}
		size += it.Tokens()
	}
	return items, size
}

// page is the items of one call.
type page struct {
	round
	prompt.Consolidation
	items []item // the new ones, then the known
	last  bool
}

func (s *consolidation) nextPage(r round, tokens int) page {
	drafts := s.candidates.unrated(r.project)
	if r.drafts == nil {
		drafts = drafts[:min(len(drafts), r.most)]
	} else {
		drafts = slices.DeleteFunc(drafts, func(it item) bool { return !r.drafts[it.candidate] })
	}
	drafts, size := fitting(drafts, tokens/2)
	var places []string
	if len(drafts) > 0 {
		places = s.placesOf(r.project, tokens/8)
		size += placeTokens(places)
	}
	unseen := slices.DeleteFunc(s.candidates.known(r.project), func(it item) bool { return r.shown[it.key()] })
	known, _ := fitting(unseen, tokens-size)
	pg := page{round: r, items: slices.Concat(drafts, known), last: len(known) == len(unseen)}
	pg.Places, pg.drafts, pg.shown = places, map[string]bool{}, map[string]bool{}
	maps.Copy(pg.shown, r.shown)
	for _, it := range drafts {
		pg.New, pg.drafts[it.candidate] = append(pg.New, it.Item), true
	}
	for _, it := range known {
		pg.Known, pg.shown[it.key()] = append(pg.Known, it.Item), true
	}
	return pg
}

// placesOf returns the first of a project's places that fit into the tokens. One that holds a secret is left out.
func (r *run) placesOf(root string, tokens int) []string {
	redactor, err := r.Loader.Redactor(r.projects[root])
	if err != nil || r.Places == nil || !r.ModelOptions.ProjectContext {
		return nil
	}
	places := slices.DeleteFunc(r.Places(r.projects[root]), func(place string) bool { return len(place) > longestPlace || redactor.Redact(place).String() != place })
	for len(places) > 0 && placeTokens(places) > tokens {
		places = places[:len(places)-1]
	}
	return places
}

func placeTokens(places []string) int {
	if len(places) == 0 {
		return 0
	}
	return agentsmd.Tokens(prompt.PlaceInstructions + strings.Join(places, "\n[p99] "))
}

// callFor returns the next call of a round, or nil if the cap does not allow it.
func (s *consolidation) callFor(ctx context.Context, r round) *call {
	room := s.caller.room(s.instructions)
	pg := s.nextPage(r, s.caller.callTokens)
	input := pg.Input()
	if agentsmd.Tokens(input) > room-min(placeTokens(pg.Places), agentsmd.Tokens(prompt.PlaceInstructions)) {
		// Fewer proposals may fit, but all that is known must: a round cannot be resumed.
		pg = s.nextPage(r, room)
		if input = pg.Input(); !pg.last || agentsmd.Tokens(input) > room {
			s.caller.use.Capped = true
			return nil
		}
	}
	instructions := s.instructions
	if len(pg.Places) > 0 {
		instructions += prompt.PlaceInstructions
	}
	return &call{
		project: r.project, instructions: instructions, input: input,
		accept: func(answer string) error {
			groups, err := pg.Check(answer)
			if err != nil {
				return err
			}
			if len(groups) == 0 && len(pg.New) > 1 {
				s.report.Warnings = append(s.report.Warnings, fmt.Errorf("%s did not compare its proposals, so some may repeat each other", s.caller.use.Name))
			}
			return s.accept(ctx, pg, groups)
		},
		recover: func(failure error) (bool, error) {
			switch {
			case errors.Is(failure, agent.ErrRefused):
				warning := fmt.Errorf("%s refused to compare its proposals, so some may repeat each other: %w", s.caller.use.Name, failure)
				return true, errors.Join(s.note(&s.report.Warnings, s.projects[r.project], warning), s.accept(ctx, pg, nil))
			case errors.Is(failure, agent.ErrTooLarge) && len(pg.items) > 2 && s.caller.shrink(input):
				s.waiting = append(s.waiting, r)
			case errors.Is(failure, agent.ErrUnfinished) && r.most == mostNewItems:
				s.waiting = append(s.waiting, round{project: r.project, most: max(1, len(pg.New)/2)})
			default:
				return false, nil
			}
			return true, nil
		},
	}
}

// accept stores an answer, and queues the project's next call.
func (s *consolidation) accept(ctx context.Context, pg page, groups []prompt.Group) error {
	redactor, err := s.Loader.Redactor(s.projects[pg.project])
	if err != nil {
		return err
	}
	var wordings []string
	for _, group := range groups {
		wordings = append(wordings, redactor.Redact(group.Rule).String())
	}
	updated, err := s.update(ctx, func(p *candidateSet) { p.apply(pg, groups, redactor) }, wordings...)
	if err != nil {
		return err
	}
	s.candidates = updated
	switch {
	case !pg.last:
		s.waiting = append(s.waiting, pg.round)
	case len(updated.unrated(pg.project)) > 0:
		s.waiting = append(s.waiting, round{project: pg.project, most: pg.most})
	default:
		s.done++
	}
	return nil
}
