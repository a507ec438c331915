package audit

import (
	"context"
	"os"
	"strings"
	"sync"
	"time"

	"hmem-import/curate/agentsmd"
	"hmem-import/curate/audit/internal/git"
)

// date finds when each of the rules was written. The files are looked up side
// by side, since git may have a long history to walk for each.
func (r *run) date(ctx context.Context, rules []*Rule) {
	byFile := map[string][]*Rule{}
	for _, rule := range rules {
		if rule.DatedBy == "" {
			byFile[rule.File] = append(byFile[rule.File], rule)
		}
	}
	var group sync.WaitGroup
	for file, undated := range byFile {
		group.Go(func() { dateFromFile(ctx, agentsmd.RealPath(file), undated) })
	}
	group.Wait()
}

func dateFromFile(ctx context.Context, path string, rules []*Rule) {
	saved := time.Now()
	if info, err := os.Stat(path); err == nil {
		saved = info.ModTime()
	}
	content, _ := os.ReadFile(path) // without it, no line is found in the history
	lines, commits := strings.Split(string(content), "\n"), git.Blame(ctx, path)
	for _, rule := range rules {
		rule.Written, rule.DatedBy = saved.UTC(), ByFile
		if len(commits) == 0 || rule.source.EndLine > len(lines) {
			continue
		}
		rule.DatedBy = ByEdit
		if last, committed := lastCommit(lines[rule.Line-1:rule.source.EndLine], commits); committed {
			rule.Written, rule.DatedBy, rule.Commit = last.Time, ByGit, last.ID
		}
	}
}

// lastCommit returns the latest commit among some lines, if all of them are committed.
func lastCommit(lines []string, commits map[string]git.Commit) (last git.Commit, committed bool) {
	for _, line := range lines {
		commit, found := commits[strings.TrimSpace(line)]
		if !found {
			return git.Commit{}, false
		}
		if commit.Time.After(last.Time) {
			last = commit
		}
	}
	return last, true
}
