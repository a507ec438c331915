// Package git asks a repository's history the few questions that an audit has.
//
// Every answer is optional. Without git, outside a repository or on any failure
// it is empty, and the audit claims less. The commands only read: they start no
// filter, hook or monitor that the repository configures, and fetch nothing.
package git

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Commit is when a line was written or a file deleted.
type Commit struct {
	ID   string
	Time time.Time
	// Shallow marks the oldest commit of a shallow clone, which seems to have written every older line.
	Shallow bool
}

const idLength = 10

// Blame returns the commit that last changed each line of a file as committed,
// under the line's text without the white space around it.
func Blame(ctx context.Context, path string) map[string]Commit {
	out := run(ctx, filepath.Dir(path), "",
		"-c", "blame.showRoot=false", "blame", "--line-porcelain", "-w", "-M", "--no-textconv", "--no-ignore-revs-file", "HEAD", "--", filepath.Base(path))
	shallow := out != "" && run(ctx, filepath.Dir(path), "", "rev-parse", "--is-shallow-repository") == "true\n"
	lines := map[string]Commit{}
	var commit Commit
	for line := range strings.Lines(out) {
		field, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch {
		case line[0] == '\t':
			text := strings.TrimSpace(line)
			if older, seen := lines[text]; !seen || commit.Time.Before(older.Time) {
				lines[text] = commit
			}
			commit = Commit{}
		case commit.ID == "":
			commit.ID = field[:min(len(field), idLength)]
		case field == "author-time":
			commit.Time = unix(value)
		case field == "boundary":
			commit.Shallow = shallow
		}
	}
	return lines
}

// Deleted returns the files that were once deleted from a checkout and hold any of the
// names in their paths, each with its latest deletion. It looks 5,000 commits back, so
// that a long history costs no more than a short wait.
func Deleted(ctx context.Context, checkout string, names []string) map[string]Commit {
	// Git is not given the names: with patterns to match, it takes ten times as long.
	args := []string{"log", "--diff-filter=D", "--no-renames", "--no-show-signature", "--name-only", "--format=%x01%H %at",
		"--ignore-missing", "HEAD", "^HEAD~5000", "--"}
	deleted := map[string]Commit{}
	var commit Commit
	for line := range strings.Lines(run(ctx, checkout, "", args...)) {
		line = strings.TrimSuffix(line, "\n")
		if header, ok := strings.CutPrefix(line, "\x01"); ok {
			id, at, _ := strings.Cut(header, " ")
			commit = Commit{ID: id[:min(len(id), idLength)], Time: unix(at)}
		} else if _, seen := deleted[line]; !seen && slices.ContainsFunc(names, func(name string) bool { return strings.Contains(line, name) }) {
			deleted[line] = commit
		}
	}
	return deleted
}

// Files lists the files below dir that are tracked, or new and not ignored: all, or those
// that the patterns match. Some may since have been deleted.
func Files(ctx context.Context, dir string, patterns ...string) []string {
	return fields(run(ctx, dir, "", append([]string{"ls-files", "-z", "--cached", "--others", "--exclude-standard", "--"}, patterns...)...))
}

// Ignored returns those of the paths that the checkout's ignore rules match.
func Ignored(ctx context.Context, checkout string, paths []string) []string {
	return fields(run(ctx, checkout, strings.Join(paths, "\x00"), "check-ignore", "-z", "--no-index", "--stdin"))
}

func run(ctx context.Context, dir, input string, args ...string) string {
	cmd := exec.CommandContext(ctx, "git", append([]string{"-c", "core.fsmonitor=false", "-c", "core.quotePath=false", "-c", "protocol.allow=never"}, args...)...)
	cmd.Dir, cmd.Stdin = dir, strings.NewReader(input)
	// Inside a git hook these would point at another repository than dir's.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return name == "GIT_DIR" || name == "GIT_WORK_TREE" || name == "GIT_INDEX_FILE"
	})
	cmd.Env = append(cmd.Env, "GIT_OPTIONAL_LOCKS=0", "GIT_NO_LAZY_FETCH=1")
	out, _ := cmd.Output() // what was printed before a failure still holds
	return string(out)
}

func fields(out string) []string {
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
}

func unix(seconds string) time.Time {
	n, err := strconv.ParseInt(seconds, 10, 64)
	if err != nil {
		return time.Time{}
	}
	return time.Unix(n, 0).UTC()
}
