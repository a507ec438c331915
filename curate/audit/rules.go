package audit

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"hmem-import/curate/agentsmd"
	"hmem-import/curate/internal/compare"
	"hmem-import/inbox/markdown"
)

// statement is what a rule says: all of it, or one of its sentences.
type statement struct {
	rule *Rule
	text string
	// sentence is the part as written, and is empty for the whole rule.
	sentence string
}

// sources returns the rules that some agent loads, and those in files that none does.
func (r *run) sources() []agentsmd.Rule {
	rules, err := agentsmd.InForce(r.Agents, r.Project.Dir)
	r.noteProblem(err)
	isNew := func(file agentsmd.File) bool {
		if slices.ContainsFunc(r.files, func(known agentsmd.File) bool { return agentsmd.SameFile(known.Path, file.Path) }) {
			return false
		}
		r.files = append(r.files, file)
		return true
	}
	for _, a := range r.Agents {
		for _, file := range agentsmd.Chain(a, r.Project.Dir) {
			if file.IsProse() {
				isNew(file)
			}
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
		include(agentsmd.File{Path: r.ChosenFile}, r.Agents.Names())
	}
	for _, file := range agentsmd.Unloaded(r.Agents, r.Project.Dir) {
		include(file, nil)
	}
	return rules
}

func (r *run) readRules() {
	r.report.Rules, r.index = r.parseRules(r.sources()), compare.NewIndex(r.verdicts)
	for _, rule := range r.report.Rules {
		sentences := append([]string{""}, rule.source.Sentences()...)
		for i, text := range rule.statements {
			r.index.Add(text)
			r.statements = append(r.statements, statement{rule, text, sentences[i]})
			rule.Judged = rule.Judged || r.verdicts.Judged(r.Project.Root, text)
		}
	}
}

func (r *run) parseRules(sources []agentsmd.Rule) []*Rule {
	var rules []*Rule
	var intro *Rule
	for i, source := range sources {
		if i > 0 && (source.Section != sources[i-1].Section || source.File != sources[i-1].File) {
			intro = nil
		}
		rule := r.parseRule(source)
		if rule.intro, rules = intro, append(rules, rule); !source.Bullet {
			intro = rule
		}
	}
	return rules
}

func (r *run) parseRule(source agentsmd.Rule) *Rule {
	lines, unmarked := r.layoutOf(source.File), ignoreMark().ReplaceAllString(source.Text, "")
	first := lines.line(source.Line)
	rule := &Rule{
		Text: r.Redactor.Redact(unmarked), File: source.File, Line: source.Line, Global: source.Global, LoadedBy: source.Agents,
		Ignored: unmarked != source.Text || ignoreMark().MatchString(lines.line(source.EndLine)) || lines.ignoredFrom(source.Line),
		source:  source, step: numbered().MatchString(first) || checkbox().MatchString(first), midList: lines.numberFollows(source),
	}
	if !source.IsLeadIn() {
		for _, text := range source.Statements() {
			rule.statements = append(rule.statements, r.Redactor.Redact(ignoreMark().ReplaceAllString(text, "")).String())
		}
	}
	return rule
}

func (r *run) noteProblem(err error) {
	if err != nil {
		r.report.Problems = append(r.report.Problems, strings.Split(err.Error(), "\n")...)
	}
}

// layout is an instruction file as written, for what the text of its rules does not tell.
type layout struct{ *markdown.Source }

// layoutOf reads a file once a run. One that cannot be read is empty, and is reported with its rules.
func (r *run) layoutOf(file string) layout {
	if known, ok := r.layouts[file]; ok {
		return known
	}
	data, _ := os.ReadFile(file)
	source, err := markdown.Decode(data)
	if err != nil {
		source = &markdown.Source{}
	}
	r.layouts[file] = layout{source}
	return r.layouts[file]
}

// line returns the text of a line, counted from 1, without the white space around it.
func (l layout) line(n int) string {
	if n < 1 || n > len(l.Lines) {
		return ""
	}
	return strings.TrimSpace(l.Lines[n-1])
}

// IgnoreMark keeps a rule out of the findings. It goes at the end of the rule or on the line before it.
const IgnoreMark = "<!-- hmem ignore -->"

var (
	ignoreMark = lazyRegexp(`(?i)\s*<!--\s*hmem(-import)?[\s:-]*ignore\b.*?-->`)
	numbered   = lazyRegexp(`^[>\s]*(\d+)[.)]\s`)
	checkbox   = lazyRegexp(`^[-*+]\s+\[[ xX]\]\s`)
)

// ignoredFrom reports whether the mark stands by itself above a line.
func (l layout) ignoredFrom(n int) bool {
	above := l.line(n - 1)
	if above == "" { // a formatter puts a blank line after a comment
		above = l.line(n - 2)
	}
	return above != "" && ignoreMark().ReplaceAllString(above, "") == ""
}

// numberFollows reports whether a rule is a numbered item, and the next numbered item
// at its depth has another number than 1.
func (l layout) numberFollows(rule agentsmd.Rule) bool {
	indent := func(n int) int { return len(l.Lines[n-1]) - len(strings.TrimLeft(l.Lines[n-1], "> \t")) }
	if !numbered().MatchString(l.line(rule.Line)) {
		return false
	}
	for n := rule.EndLine + 1; n <= len(l.Lines); n++ {
		// One column more is the "9." that is aligned with "10.".
		if next := numbered().FindStringSubmatch(l.line(n)); next != nil && indent(n) <= indent(rule.Line)+1 {
			return next[1] != "1"
		}
	}
	return false
}
