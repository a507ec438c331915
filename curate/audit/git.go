package audit

import (
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"hmem-import/internal/git"
)

// commit is when a line was written or a file deleted.
type commit struct {
	ID   string
	Time time.Time
	// Shallow marks the oldest commit of a shallow clone, which seems to have written every older line.
	Shallow bool
}

const idLength = 10

// gitBlame returns the commit that last changed each line of a file as committed,
// under the line's text without the white space around it.
func gitBlame(ctx context.Context, path string) map[string]commit {
	out := git.Output(ctx, filepath.Dir(path), "",
		"-c", "blame.showRoot=false", "blame", "--line-porcelain", "-w", "-M", "--no-textconv", "--no-ignore-revs-file", "HEAD", "--", filepath.Base(path))
	shallow := out != "" && git.Output(ctx, filepath.Dir(path), "", "rev-parse", "--is-shallow-repository") == "true\n"
	lines := map[string]commit{}
	var c commit
	for line := range strings.Lines(out) {
		field, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch {
		case line[0] == '\t':
			text := strings.TrimSpace(line)
			if older, seen := lines[text]; !seen || c.Time.Before(older.Time) {
				lines[text] = c
			}
			c = commit{}
		case c.ID == "":
			c.ID = field[:min(len(field), idLength)]
		case field == "author-time":
			c.Time = unix(value)
		case field == "boundary":
			c.Shallow = shallow
		}
	}
	return lines
}

// recentHistory bounds the wait in a long history.
var recentHistory = []string{"log", "--no-renames", "--no-show-signature", "--no-color", "--format=%x01%H %at", "--ignore-missing", "HEAD", "^HEAD~5000"}

// gitLog calls fn for each line that git log prints below a commit, the latest commit first.
func gitLog(ctx context.Context, checkout string, args []string, fn func(c commit, line string)) {
	var current commit
	for line := range strings.Lines(git.Output(ctx, checkout, "", slices.Concat(recentHistory, args)...)) {
		line = strings.TrimSuffix(line, "\n")
		if header, ok := strings.CutPrefix(line, "\x01"); ok {
			id, at, _ := strings.Cut(header, " ")
			current = commit{ID: id[:min(len(id), idLength)], Time: unix(at)}
		} else if line != "" {
			fn(current, line)
		}
	}
}

// gitFiles lists the files below dir that are tracked, or new and not ignored: all, or those
// that the patterns match. Some may since have been deleted.
func gitFiles(ctx context.Context, dir string, patterns ...string) []string {
	out := git.Output(ctx, dir, "", append([]string{"ls-files", "-z", "--cached", "--others", "--exclude-standard", "--"}, patterns...)...)
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
}

// gitIgnores reports whether the checkout's ignore rules match any of the paths.
func gitIgnores(ctx context.Context, checkout string, paths ...string) bool {
	return git.Output(ctx, checkout, strings.Join(paths, "\x00"), "check-ignore", "-z", "--no-index", "--stdin") != ""
}

func unix(seconds string) time.Time {
	n, err := strconv.ParseInt(seconds, 10, 64)
	if err != nil {
		return time.Time{}
	}
	return time.Unix(n, 0).UTC()
}
