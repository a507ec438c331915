package audit

import (
	"context"
	"fmt"
	"path/filepath"

	"hmem-import/curate/audit/internal/stale"
)

// findStale reports the rules that name what the repository lacks, or whose evidence is undone.
func (r *run) findStale(ctx context.Context) {
	var rules []*Rule
	var texts []stale.Rule
	for _, rule := range r.report.Rules {
		if len(rule.undone) > 0 && len(rule.Quotes) == 0 {
			finding := rule.report(Stale, "all that it was promoted from has since been rewound or abandoned")
			finding.Quotes, finding.remedy = rule.undone, retire(rule)
		}
		// A file outside the checkout speaks of other projects too.
		dir, err := filepath.Rel(r.report.top, filepath.Dir(rule.File))
		if rule.Global || err != nil || !filepath.IsLocal(dir) {
			continue
		}
		text := stale.Rule{Dir: filepath.ToSlash(dir), LeadIn: rule.leadIn}
		for _, s := range rule.sentences {
			text.Sentences = append(text.Sentences, s.text)
		}
		rules, texts = append(rules, rule), append(texts, text)
	}
	for i, all := range stale.Check(ctx, r.report.top, texts) {
		for _, missing := range all {
			detail := fmt.Sprintf("`%s` %s", missing.Name, missing.Reason)
			if missing.MovedTo != "" {
				detail += fmt.Sprintf("; there is a `%s`", missing.MovedTo)
			}
			rules[i].report(Stale, detail).remedy = mend(rules[i], all)
		}
	}
}
