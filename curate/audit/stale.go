package audit

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"hmem-import/curate/agentsmd"
	"hmem-import/curate/audit/internal/git"
	"hmem-import/curate/audit/internal/lazy"
	"hmem-import/curate/audit/internal/stale"
)

// findStale reports the rules that name what the repository lacks, or whose evidence is undone.
func (r *run) findStale(ctx context.Context) {
	for _, rule := range r.report.Rules {
		if len(rule.undone) > 0 && len(rule.Quotes) == 0 {
			finding := rule.report(Stale, "all that it was promoted from has since been rewound or abandoned")
			finding.Quotes, finding.remedy = rule.undone, retire(rule)
		}
	}
	var rules []*Rule
	var texts []stale.Rule
	for _, rule := range slices.Concat(r.report.Rules, r.asides(ctx)) {
		// A file outside the checkout speaks of other projects too.
		dir, err := filepath.Rel(r.report.top, filepath.Dir(rule.File))
		if rule.Global || rule.Ignored || err != nil || !filepath.IsLocal(dir) {
			continue
		}
		text := stale.Rule{Dir: filepath.ToSlash(dir), LeadIn: rule.leadIn, Shell: rule.shell}
		for _, s := range rule.sentences {
			text.Sentences = append(text.Sentences, s.text)
		}
		rules, texts = append(rules, rule), append(texts, text)
	}
	for i, all := range stale.Check(ctx, r.report.top, texts) {
		rule := rules[i]
		for _, missing := range all {
			detail := fmt.Sprintf("`%s` %s", missing.Name, missing.Reason)
			if missing.MovedTo != "" {
				detail += fmt.Sprintf("; there is a `%s`", missing.MovedTo)
			}
			if finding := rule.report(Stale, detail); !rule.aside {
				finding.remedy = mend(rule, all)
			}
		}
		if rule.aside && len(all) > 0 {
			r.report.insert(rule)
		}
	}
}

// asides returns what can go stale and is no rule in force here: the rules of
// subfolders' own files, and the commands in shell blocks.
func (r *run) asides(ctx context.Context) []*Rule {
	var asides []*Rule
	files := slices.Clone(r.files)
	for _, file := range r.filesBelow(ctx) {
		sources, err := agentsmd.ReadRules(file)
		r.noteProblem(err)
		asides, files = append(asides, r.parseRules(sources)...), append(files, agentsmd.File{Path: file})
	}
	for _, file := range files {
		for _, line := range r.layoutOf(file.Path).shellLines(file.Path) {
			if advisesAgainst().MatchString(line.comment) || forbidsList().MatchString(line.leadIn) || crossedOut().MatchString(line.leadIn) {
				continue
			}
			rule := &Rule{
				Text: r.Redactor.Redact(line.Text), File: line.File, Line: line.Line, Global: file.Global, Ignored: line.ignored,
				source: line.Rule, leadIn: line.leadIn, shell: true,
			}
			rule.sentences = []*sentence{{rule: rule, text: strings.ReplaceAll(line.comment, "`", "") + " " + rule.Text.String()}}
			asides = append(asides, rule)
		}
	}
	for _, rule := range asides {
		rule.aside = true
	}
	return asides
}

var (
	advisesAgainst = lazy.Regexp(`(?i)❌|🚫|✗|⛔|\b(wrong|bad|never|don'?t|do not|avoid|incorrect)\b`)
	// foreignFolder holds instructions that were written for another repository.
	foreignFolder = lazy.Regexp(`(?i)(^|/)(\.[^/]*|vendor|third[_-]?party|external|node_modules|testdata|_*fixtures?_*|[^/]*templates?|examples?|samples?|skills|archived?)/`)
)

// filesBelow lists the AGENTS.md files in the working directory's subfolders.
func (r *run) filesBelow(ctx context.Context) []string {
	var files []string
	for _, name := range git.Files(ctx, r.Project.Dir, ":(glob)**/AGENTS.md") {
		file := filepath.Join(r.Project.Dir, name)
		known := slices.ContainsFunc(r.files, func(f agentsmd.File) bool { return agentsmd.SameFile(f.Path, file) })
		if path.Dir(name) != "." && !foreignFolder().MatchString(name) && !known && len(r.layoutOf(file).Lines) > 0 {
			files = append(files, file)
		}
	}
	return files
}

// insert adds a rule at its place among those of its file.
func (r *Report) insert(rule *Rule) {
	at := len(r.Rules)
	for i, other := range r.Rules {
		if other.File == rule.File {
			if at = i; other.Line > rule.Line {
				break
			}
			at++
		}
	}
	r.Rules = slices.Insert(r.Rules, at, rule)
}
