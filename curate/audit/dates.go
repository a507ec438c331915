package audit

import (
	"context"
	"os"
	"sync"
	"time"

	"hmem-import/transcripts/project"
	"hmem-import/transcripts/redact"
)

// date finds when each rule that was not promoted was written. The files are
// looked up side by side, since git may have a long history to walk for each.
func (r *run) date(ctx context.Context) error {
	byFile := map[string][]*Rule{}
	for _, rule := range r.report.Rules {
		if rule.DatedBy == "" {
			byFile[rule.File] = append(byFile[rule.File], rule)
		}
	}
	var group sync.WaitGroup
	for file, undated := range byFile {
		lines := r.layoutOf(file)
		group.Go(func() { dateFromGit(gitBlame(ctx, project.RealPath(file)), lines, undated) })
	}
	group.Wait()
	for file, rules := range byFile {
		if err := r.dateFromSaves(ctx, project.RealPath(file), rules); err != nil {
			return err
		}
	}
	return nil
}

func dateFromGit(commits map[string]commit, lines layout, rules []*Rule) {
	for _, rule := range rules {
		switch last, committed := lastCommit(rule, lines, commits); {
		case len(commits) == 0:
			rule.DatedBy = ByFile
		case !committed:
			rule.DatedBy = ByEdit
		case last.Shallow:
			rule.Written, rule.DatedBy = last.Time, ByFile
		default:
			rule.Written, rule.DatedBy, rule.Commit = last.Time, ByGit, last.ID
		}
	}
}

// lastCommit returns the latest commit among a rule's lines, if all of them are committed.
func lastCommit(rule *Rule, lines layout, commits map[string]commit) (last commit, committed bool) {
	for n := rule.Line; n <= rule.source.EndLine; n++ {
		c, found := commits[lines.line(n)]
		if !found {
			return commit{}, false
		}
		if c.Time.After(last.Time) {
			last = c
		}
	}
	return last, true
}

// dateFromSaves gives the rules that git could not date the earliest save of their file that is known to have held them.
func (r *run) dateFromSaves(ctx context.Context, file string, rules []*Rule) error {
	saved := time.Now()
	if info, err := os.Stat(file); err == nil {
		saved = info.ModTime()
	}
	var undated []*Rule
	var texts []redact.Text
	for _, rule := range rules {
		if rule.Written.IsZero() {
			rule.Written = saved.UTC()
			undated, texts = append(undated, rule), append(texts, rule.Text)
		}
	}
	if r.Manifest == nil {
		return nil
	}
	seen, err := r.Manifest.FirstSeen(ctx, file, texts, saved)
	for i := range seen {
		undated[i].Written = seen[i].UTC()
	}
	return err
}
