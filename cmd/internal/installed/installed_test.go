//go:build e2e

// Package installed tests what users get from `make install` and `make dist`, once the source is gone.
package installed

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"

	"hmem-import/cmd/internal/app"
	"hmem-import/internal/testkit"
)

func TestCloneAndArchive(t *testing.T) {
	scratch := filepath.Join(t.TempDir(), "with space")
	clone, prefix := cloneWorkingTree(t, scratch), filepath.Join(scratch, "prefix")
	// The caller's own make variables would otherwise move the installation.
	builder := shell{t, clone, append(os.Environ(), "MAKEFLAGS=", "DESTDIR=")}
	builder.run("make", "install", "dist", "PREFIX="+prefix, "VERSION=9.8.7")

	archives, _ := fs.Glob(os.DirFS(filepath.Join(clone, "dist")), "hmem-import_9.8.7_*.tar.gz")
	if len(archives) != 1 {
		t.Fatalf("archives = %q, want one", archives)
	}
	sum := fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(read(t, clone, "dist", archives[0]))), archives[0])
	if got := read(t, clone, "dist", "SHA256SUMS"); got != sum {
		t.Errorf("SHA256SUMS = %q, want %q", got, sum)
	}
	builder.run("tar", "-xzf", filepath.Join("dist", archives[0]), "-C", scratch)
	unpacked := filepath.Join(scratch, strings.TrimSuffix(archives[0], ".tar.gz"))
	check(t, os.RemoveAll(clone))

	t.Run("clone", func(t *testing.T) { runMainJob(t, filepath.Join(prefix, "bin", "hmem-import")) })
	t.Run("archive", func(t *testing.T) { runMainJob(t, filepath.Join(unpacked, "hmem-import")) })
	t.Run("manual", func(t *testing.T) {
		pages, _ := fs.Glob(os.DirFS(unpacked), "docs/*.md")
		completions, _ := fs.Glob(os.DirFS(unpacked), "completions/*")
		if len(pages) == 0 || len(completions) == 0 {
			t.Errorf("the archive has %d pages and %d completion scripts", len(pages), len(completions))
		}
		for _, page := range append(pages, "README.md", "CHANGELOG.md") {
			checkLinks(t, unpacked, page)
		}
	})
}

// cloneWorkingTree commits the files as they are now to a scratch repository, and clones
// that. A clone of the checkout itself would lack whatever is not yet committed.
func cloneWorkingTree(t *testing.T, scratch string) string {
	root, err := filepath.Abs("../../..")
	check(t, err)
	origin, clone := filepath.Join(scratch, "origin.git"), filepath.Join(scratch, "clone")
	git := shell{t, root, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + scratch, "GIT_CONFIG_NOSYSTEM=1"}}
	git.run("git", "init", "--bare", origin)
	git.run("git", "--git-dir", origin, "--work-tree", root, "add", "--all")
	git.run("git", "--git-dir", origin, "--work-tree", root, "-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-qm", "The working tree")
	git.run("git", "clone", (&url.URL{Scheme: "file", Path: origin}).String(), clone)
	return clone
}

func runMainJob(t *testing.T, program string) {
	const rule = "Always use pnpm in this project, never npm."
	home := testkit.Home(t)
	shop := filepath.Join(home, "shop")
	testkit.WriteFile(t, filepath.Join(shop, ".git", "HEAD"), "ref: refs/heads/main\n")
	for day, id := range []string{"first", "second"} {
		session := testkit.Said(id, shop, time.Date(2026, 1, 1+day, 9, 0, 0, 0, time.UTC), rule)
		testkit.WriteFile(t, filepath.Join(home, ".pi/agent/sessions/shop", id+".jsonl"), string(testkit.PiFile(session)))
	}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("unexpected request for %s", r.URL) }))
	defer server.Close()
	// With no PATH, no agent on this machine is found, and nothing but the program itself is needed.
	user := shell{t, shop, []string{"HOME=" + home, "HINDSIGHT_API_URL=" + server.URL}}

	if version := user.run(program, "--version"); !strings.Contains(version, "9.8.7") {
		t.Errorf("--version = %q", version)
	}
	user.run(program, "distill")
	var inbox struct {
		Candidates []struct{ ID string }
	}
	check(t, json.Unmarshal([]byte(user.run(program, "inbox", "list", "--json")), &inbox))
	if len(inbox.Candidates) != 1 {
		t.Fatalf("the inbox has %+v, want one candidate", inbox)
	}
	user.run(program, "inbox", "approve", inbox.Candidates[0].ID, "--to", "agents-md")
	user.run(program, "promote", "--yes")
	if got := read(t, shop, "AGENTS.md"); !strings.Contains(got, rule) {
		t.Errorf("AGENTS.md = %q", got)
	}

	for _, name := range app.Agents.Names() {
		var report struct{ Files []struct{ Path string } }
		check(t, json.Unmarshal([]byte(user.run(program, "hook", "install", "--agent", name, "--json")), &report))
		if len(report.Files) == 0 {
			t.Errorf("no file was installed for %s", name)
		}
		for _, file := range report.Files {
			if content := read(t, file.Path); !strings.Contains(content, "hmem-import") {
				t.Errorf("%s = %q", file.Path, content)
			}
		}
	}
	// Hooks fall back on this link when the program is not on PATH.
	user.run(filepath.Join(home, ".local/share/hmem-import/hook/hmem-import"), "--version")
}

var notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)

// parsePage returns a page's links, and its headings' anchors as GitHub spells them.
func parsePage(t *testing.T, path string) (links, anchors []string) {
	source := []byte(read(t, path))
	check(t, ast.Walk(goldmark.DefaultParser().Parse(text.NewReader(source)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Link:
			links = append(links, string(node.Destination))
		case *ast.Image:
			links = append(links, string(node.Destination))
		case *ast.Heading:
			title := strings.ToLower(string(node.Lines().Value(source)))
			anchors = append(anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(title, ""), " ", "-"))
		}
		return ast.WalkContinue, nil
	}))
	return links, anchors
}

func checkLinks(t *testing.T, root, page string) {
	links, _ := parsePage(t, filepath.Join(root, page))
	for _, link := range links {
		address, err := url.Parse(link)
		check(t, err)
		if address.IsAbs() {
			continue
		}
		target := page
		if address.Path != "" {
			target = filepath.Join(filepath.Dir(page), address.Path)
		}
		if _, err := fs.Stat(os.DirFS(root), target); err != nil {
			t.Errorf("%s links to %s, which is not in the archive", page, link)
		} else if _, anchors := parsePage(t, filepath.Join(root, target)); address.Fragment != "" && !slices.Contains(anchors, address.Fragment) {
			t.Errorf("%s links to %s, and there is no such heading", page, link)
		}
	}
}

type shell struct {
	t   *testing.T
	dir string
	env []string
}

// run returns the standard output of a command that must succeed.
func (s shell) run(program string, args ...string) string {
	s.t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = s.dir, s.env, &stderr
	stdout, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("%s: %v\n%s%s", cmd, err, stdout, &stderr)
	}
	return string(stdout)
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	check(t, err)
	return string(content)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
