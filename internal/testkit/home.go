package testkit

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// ownPrefixes start the variables that steer hmem-import, an agent, a plugin or git.
var ownPrefixes = []string{"XDG", "HMEM", "PI", "COPILOT", "OPENCODE", "CLAUDE", "CODEX", "GEMINI", "HINDSIGHT", "MEMINI", "GIT"}

// Home gives the test an empty home directory, with links resolved, and returns it.
func Home(t testing.TB) string {
	t.Helper()
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	UseHome(t, home)
	return home
}

// UseHome sets HOME until the test ends, and unsets the variables that could lead out of it.
func UseHome(t testing.TB, home string) {
	t.Helper()
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		// HMEM_TOOLS says where the programs for the slow tests are installed.
		if prefix, _, _ := strings.Cut(name, "_"); slices.Contains(ownPrefixes, prefix) && name != "HMEM_TOOLS" {
			t.Setenv(name, "") // so that it is restored
			if err := os.Unsetenv(name); err != nil {
				t.Fatal(err)
			}
		}
	}
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home) // or a test on Windows would use the real one
}

// WriteFile writes a file along with its folders, and returns its path.
func WriteFile(t testing.TB, path, content string) string {
	t.Helper()
	if err := writeFile(path, []byte(content)); err != nil {
		t.Fatal(err)
	}
	return path
}
