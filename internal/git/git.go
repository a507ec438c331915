// Package git asks the git program about a checkout, and changes nothing.
package git

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Output returns nothing outside a repository or on any failure, and the caller then claims less.
// It starts no filter, hook or monitor that the repository configures, and fetches nothing.
func Output(ctx context.Context, dir, input string, args ...string) string {
	cmd := exec.CommandContext(ctx, "git", append([]string{"-c", "core.fsmonitor=false", "-c", "core.quotePath=false"}, args...)...)
	cmd.Dir, cmd.Stdin = dir, strings.NewReader(input)
	// Inside a git hook these would point at another repository than dir's.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_WORK_TREE", "GIT_INDEX_FILE"}, name)
	})
	// Unlike protocol.allow, GIT_ALLOW_PROTOCOL overrides what the repository allows.
	cmd.Env = append(cmd.Env, "GIT_OPTIONAL_LOCKS=0", "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=")
	out, _ := cmd.Output() // what was printed before a failure still holds
	return string(out)
}

// Ignores reports whether a file is ignored and not tracked, so that no commit takes it.
func Ignores(ctx context.Context, path string) bool {
	return Output(ctx, filepath.Dir(path), "./"+filepath.Base(path), "check-ignore", "-z", "--stdin") != ""
}
