package distill

import (
	"cmp"
	"context"

	"hmem-import/curate/agentsmd"
	"hmem-import/curate/internal/compare"
	"hmem-import/internal/git"
	"hmem-import/manifest"
)

// rule is a rule in force, redacted: people keep secrets in instruction files too.
type rule struct {
	place manifest.Related
	// statements holds the whole rule, and then each of its sentences if it has several.
	statements []string
	// scope holds the headings that may narrow where it applies.
	scope  string
	global bool
}

// rulesOf reads a project's rules once in a run.
func (r *run) rulesOf(root string) ([]rule, error) {
	if rules, known := r.inForce[root]; known {
		return rules, nil
	}
	p := r.projects[root]
	redactor, err := r.Loader.Redactor(p)
	if err != nil {
		return nil, err
	}
	found, err := agentsmd.InForce(r.Agents, cmp.Or(p.Checkout, p.Root))
	if err != nil {
		r.report.Warnings = append(r.report.Warnings, err)
	}
	var rules []rule
	for _, f := range found {
		if f.IsLeadIn() {
			continue
		}
		statements := f.Statements()
		for i := range statements {
			statements[i] = redactor.Redact(statements[i]).String()
		}
		rules = append(rules, rule{manifest.Related{Text: redactor.Redact(f.Text), File: f.File, Line: f.Line}, statements, redactor.Redact(f.Scope).String(), f.Global})
	}
	r.inForce[root] = rules
	return rules, nil
}

// ignoredFiles asks git about each file once.
func ignoredFiles(ctx context.Context) func(string) bool {
	ignored := map[string]bool{}
	return func(file string) bool {
		if _, known := ignored[file]; !known {
			ignored[file] = git.Ignores(ctx, file)
		}
		return ignored[file]
	}
}

// ruleIndex finds the rules of one project that a text bears on. A nil one has none.
type ruleIndex struct {
	rules    []rule
	verdicts *compare.Verdicts
	// isIgnored reports whether git leaves a file out of the repository.
	isIgnored func(file string) bool
	index     *compare.Index // built on first use
	owners    []*rule
}

func (x *ruleIndex) each(text string, fn func(*rule, manifest.Relation)) {
	if x == nil || len(x.rules) == 0 {
		return
	}
	if x.index == nil {
		x.index = compare.NewIndex(x.verdicts)
		for i := range x.rules {
			for _, statement := range x.rules[i].statements {
				x.index.Add(statement)
				x.owners = append(x.owners, &x.rules[i])
			}
		}
	}
	for _, match := range x.index.Related(text) {
		fn(x.owners[match.ID], match.Relation)
	}
}

// relate prefers a duplicate: where the files disagree among themselves, saying
// one of them again is no news.
func (x *ruleIndex) relate(c *candidate) (relation manifest.Relation, place manifest.Related) {
	relation = manifest.Distinct
	x.each(c.Text.String(), func(r *rule, found manifest.Relation) {
		if found == manifest.Duplicate && c.saidByTeammate() && (r.global || x.isIgnored(r.place.File)) {
			return // no teammate's agent loads it
		}
		if relation != manifest.Duplicate && relation != found {
			relation, place = found, r.place
		}
	})
	return relation, place
}
