package curate

import (
	"fmt"
	"path/filepath"
	"slices"

	"hmem-import/curate/agentsmd"
	"hmem-import/inbox"
	"hmem-import/manifest"
	"hmem-import/transcripts/project"
)

// bringHere points the rows that were written in another clone at this clone's
// files. It changes none of them unless the whole promotion has arrived here.
func (r *promoter) bringHere(rows []*manifest.Promotion, entry *PlannedEntry) error {
	places := map[*manifest.Promotion]string{}
	for _, row := range rows {
		if row.Destination != string(inbox.AgentsMD) || row.Action == manifest.MergeRule || row.Project != r.Here.Root {
			continue
		}
		there := r.Projects.Resolve(filepath.Dir(row.Place))
		if there.Root != r.Here.Root || there.Clone().Root == r.Here.Clone().Root {
			continue
		}
		file := project.RealPath(r.projectAt(row.Project).inCheckout(row.Place))
		rules, _ := agentsmd.ReadRules(file) // a file that cannot be read has no rule to take back
		has := func(text string) bool {
			return slices.ContainsFunc(rules, func(rule agentsmd.Rule) bool { return rule.Says(text) })
		}
		removed := row.Action == manifest.RemoveRule
		if removed && has(row.Replaced.String()) || !removed && !has(leftBy(row)) {
			return fmt.Errorf("it was written to %s, in another clone, and this one does not have that change: run `hmem-import undo %s` there",
				agentsmd.ShortPath(row.Place), row.Candidate)
		}
		places[row] = file
	}
	for _, row := range rows {
		if file := places[row]; file != "" {
			entry.warnf("%s, in the clone where it was promoted, is left as it is", agentsmd.ShortPath(row.Place))
			row.Place = file
		}
	}
	return nil
}
