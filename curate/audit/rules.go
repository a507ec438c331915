package audit

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"hmem-import/curate/agentsmd"
	"hmem-import/curate/audit/internal/lazy"
	"hmem-import/curate/internal/relate"
)

// sentence is the unit of comparison: one rule may hold several instructions.
type sentence struct {
	// id is its place in the index.
	id   int
	rule *Rule
	text string
	// spoken is parsed without its label, as a user would say it.
	parsed, spoken relate.Rule
}

// sentenceIndex finds the sentences that may bear on a text.
type sentenceIndex struct {
	index relate.Index
	all   []*sentence // by id in the index
}

func (ix *sentenceIndex) add(s *sentence) {
	s.id = ix.index.Add(s.parsed)
	ix.all = append(ix.all, s)
}

func (ix *sentenceIndex) near(text relate.Rule) []*sentence {
	ids := ix.index.Near(text)
	near := make([]*sentence, len(ids))
	for i, id := range ids {
		near[i] = ix.all[id]
	}
	return near
}

// sources returns the rules that some agent loads, and those in files that none does.
func (r *run) sources() []agentsmd.Rule {
	rules, err := agentsmd.InForce(r.Project.Dir)
	r.noteProblem(err)
	isNew := func(file agentsmd.File) bool {
		if slices.ContainsFunc(r.files, func(known agentsmd.File) bool { return agentsmd.SameFile(known.Path, file.Path) }) {
			return false
		}
		r.files = append(r.files, file)
		return true
	}
	for _, agent := range agentsmd.Agents {
		for _, file := range agentsmd.Chain(agent, r.Project.Dir) {
			isNew(file)
		}
	}
	include := func(file agentsmd.File, loadedBy []string) {
		if !isNew(file) {
			return
		}
		more, err := agentsmd.ReadRules(file.Path)
		if !errors.Is(err, fs.ErrNotExist) {
			r.noteProblem(err)
		}
		for _, rule := range more {
			rule.Global, rule.Agents = file.Global, loadedBy
			rules = append(rules, rule)
		}
	}
	if r.ChosenFile != "" {
		include(agentsmd.File{Path: r.ChosenFile}, agentsmd.Agents)
	}
	for _, file := range agentsmd.Unloaded(r.Project.Dir) {
		include(file, nil)
	}
	return rules
}

func (r *run) readRules() {
	r.report.Rules = r.parseRules(r.sources())
	for _, rule := range r.report.Rules {
		for _, s := range rule.sentences {
			r.sentences.add(s)
		}
	}
}

func (r *run) parseRules(sources []agentsmd.Rule) []*Rule {
	var rules []*Rule
	leadIn := ""
	for i, source := range sources {
		if i == 0 || !source.Bullet || source.Section != sources[i-1].Section || source.File != sources[i-1].File {
			leadIn = source.Section
		}
		if !includesFile().MatchString(source.Text) {
			rules = append(rules, r.parseRule(source, leadIn))
		}
		if introducesList().MatchString(source.Text) || !source.Bullet && boldHeading().MatchString(source.Text) {
			leadIn = r.Redactor.Redact(source.Text).String()
		}
	}
	return rules
}

func (r *run) noteProblem(err error) {
	if err != nil {
		r.report.Problems = append(r.report.Problems, strings.Split(err.Error(), "\n")...)
	}
}

var (
	includesFile   = lazy.Regexp(`^@\S+$`)
	introducesList = lazy.Regexp(`:[*_]*$`)
	boldHeading    = lazy.Regexp(`^\*\*[^*]*[^*.!]\*\*$`)
	// forbidsList matches a heading under which "Use npm" means the opposite.
	forbidsList = lazy.Regexp(`(?i)^\W*((what|things) )?(you )?(must |should |to )?(never|don'?ts?|do not|not|avoid|forbidden|prohibited|anti-?patterns?|bad|common (mistakes|pitfalls))` +
		`( to)?( do)?( any of)?( this| these| the following)?\W*$`)
	crossedOut = lazy.Regexp(`^[*_]*(❌|🚫|✗|⛔|(?i:bad|wrong)[*_]*:)`)
	prohibits  = lazy.Regexp(`(?i)\b(never|not|no|don'?t|avoid|forbidden|banned)\b`)
	// label is the likes of "**Testing**:" and "Important:" before the rule proper.
	label = lazy.Regexp(`^(\*\*[^*]{1,40}(:\*\*|\*\*\s*[:–—-])|(?i:important|note|critical):)\s+`)
)

func (r *run) parseRule(source agentsmd.Rule, leadIn string) *Rule {
	lines, unmarked := r.layoutOf(source.File), ignoreMark().ReplaceAllString(source.Text, "")
	rule := &Rule{
		Text: r.Redactor.Redact(unmarked), File: source.File, Line: source.Line, Global: source.Global, LoadedBy: source.Agents,
		Ignored: unmarked != source.Text || ignoreMark().MatchString(lines.line(source.EndLine)) || lines.ignoredFrom(source.Line),
		source:  source, leadIn: leadIn, step: lines.isStep(source.Line),
	}
	forbidden := source.Bullet && forbidsList().MatchString(leadIn) || crossedOut().MatchString(source.Text)
	for _, text := range (agentsmd.Rule{Text: rule.Text.String()}).Sentences() {
		meaning := text
		if forbidden && len(rule.sentences) == 0 && !prohibits().MatchString(text) {
			meaning = "Never " + crossedOut().ReplaceAllString(text, "")
		}
		rule.addSentence(text, meaning)
	}
	return rule
}

func (r *Rule) addSentence(text, meaning string) {
	s := &sentence{rule: r, text: text, parsed: relate.Parse(meaning)}
	s.spoken = s.parsed
	if rest := label().ReplaceAllString(meaning, ""); rest != meaning {
		s.spoken = relate.Parse(rest)
	}
	r.sentences = append(r.sentences, s)
}

// sharesAgent reports whether one of the agents loads both rules.
func sharesAgent(a, b *Rule, agents []string) bool {
	return a.File == b.File || slices.ContainsFunc(agents, func(agent string) bool {
		return slices.Contains(a.LoadedBy, agent) && slices.Contains(b.LoadedBy, agent)
	})
}
