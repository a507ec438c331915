package project

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"hmem-import/internal/testkit"
)

func TestAPatternCoversAFolderInAnySpelling(t *testing.T) {
	home := filepath.Join(RealPath(t.TempDir()), "home [1]")
	testkit.UseHome(t, home)
	for _, dir := range []string{"Clients/café/api", "disk/acme/private", "links", "twin", "Twin", "My Work", "open"} {
		if err := os.MkdirAll(filepath.Join(home, dir), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(os.Symlink(home+"/Clients", home+"/c"), os.Symlink(home+"/disk/acme", home+"/links/a")); err != nil {
		t.Fatal(err)
	}
	const api = "~/Clients/café/api"
	for dir, patterns := range map[string][]string{
		api: {
			"~/Clients", "~/Clients/", "~/clients", "~/c", "~/c/*", "~/c/café", "~/Clients/cafe\u0301", "~/c/CAFE\u0301/api",
			"/**/api", "~/**/café", "~/**/café/**", "~/*/*/api", "~/{Clients,other}", "~/open/../Clients", "~", "/",
			api + "/**", api + "/*", api + "/**/*", "~/c/*/api/**", "/**/api/**", "~/{open,Clients/café/api/**}",
		},
		api + "/deleted":          {"~/c", "~/clients", "~/c/*/api/deleted", "/**/deleted"},
		"~/CLIENTS/gone":          {"~/Clients"},
		"~/disk/acme/private":     {"~/links/*", "~/links/*/private", "~/links/*/**/priv*", "~/l*/a"},
		"~/My Work":               {`~/My\ Work`},
		"~/gone [old]/x":          {"~/gone [old]"},
		`C:\Users\me\Clients\api`: {`c:\users\me\clients`, `C:\Users\*\Clients`, "/**/api"},
	} {
		for _, pattern := range patterns {
			if !NewPattern(pattern).Covers(ExpandHome(dir)) {
				t.Errorf("%s does not cover %s", pattern, dir)
			}
		}
	}
	// On macOS the two are usually one folder.
	if _, err := os.Stat(home + "/TWIN"); NewPattern("~/twin").Covers(home+"/Twin") != (err == nil) {
		t.Errorf("~/twin must cover ~/Twin only on a disk that ignores case; TWIN: %v", err)
	}
	for dir, patterns := range map[string][]string{
		api: {"", "~/Client", "~/open", "~/*/api", "/**/ap", "~/Clients/cafe", api + "/web", "~/[", "~/links/*", api + "/*-private", api + "/*/*", api + "/web/**"},
	} {
		for _, pattern := range patterns {
			if NewPattern(pattern).Covers(ExpandHome(dir)) {
				t.Errorf("%s covers %s", pattern, dir)
			}
		}
	}
}

// caseless finds a name in any spelling, as macOS does by default.
type caseless struct{ files fstest.MapFS }

func (c caseless) Open(name string) (fs.File, error) {
	depth := strings.Count(name, "/") + 1
	for stored := range c.files {
		if elements := strings.Split(stored, "/"); len(elements) >= depth && fold(strings.Join(elements[:depth], "/")) == fold(name) {
			name = strings.Join(elements[:depth], "/")
		}
	}
	return c.files.Open(name)
}

func TestAPathGetsTheSpellingOnDisk(t *testing.T) {
	const stored = "Users/me/Code/cafe\u0301/\u304b\u3099/2026"
	files := fstest.MapFS{stored + "/x": {}}
	for _, typed := range []string{stored, "users/ME/code/CAFÉ/\u304c/2026"} {
		if got := spellingIn(caseless{files}, typed+"/Gone"); got != stored+"/Gone" {
			t.Errorf("%s is spelled %s", typed, got)
		}
	}
	files = fstest.MapFS{"CODE/x": {}}
	if got := spellingIn(files, "code/x"); got != "code/x" {
		t.Errorf("where case matters, code/x is spelled %s", got)
	}
}
