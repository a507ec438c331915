package project_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"hmem-import/internal/testkit"
	"hmem-import/transcripts/project"
)

// workspace runs a shell script with the real git in an empty home directory,
// which it returns. "repo DIR" makes a repository with one commit.
func workspace(t *testing.T, script string) string {
	t.Helper()
	home := testkit.Home(t)
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(home, ".gitconfig"))
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	run(t, home, "git config --global user.name Dev; git config --global user.email dev@example.com\n"+script)
	return home
}

func run(t *testing.T, dir, script string) {
	t.Helper()
	const repo = `repo() { git init -q -b main "$1"; git -C "$1" commit -q --allow-empty -m "$1"; }` + "\n"
	shell := exec.CommandContext(t.Context(), "sh", "-ec", repo+script)
	shell.Dir = dir
	if out, err := shell.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

func TestLayouts(t *testing.T) {
	home := workspace(t, `
		repo src/app; repo src/app-old; repo lib; mkdir -p src/app/a/b notes
		ln -s src/app current
		git -C src/app worktree add -q ../hotfix; mkdir src/hotfix/docs
		git -C src/app worktree add -q ../deleted; rm -r src/deleted
		git -C src/app worktree add -q ../trees/app/deep; rm -r src/trees/app/deep
		git -C src/app worktree add -q ../pruned; rm -r src/app/.git/worktrees/pruned
		git -C src/app -c protocol.file.allow=always submodule -q add "$HOME/lib" deps/tiny
		git -C src/app/deps/tiny worktree add -q "$HOME/tiny-work"
		for hub in shop blog; do
			git clone -q --bare lib $hub/.bare; echo 'gitdir: ./.bare' > $hub/.git
			git -C $hub worktree add -q main
		done
		git clone -q --bare lib bare/deploy.git; git -C bare/deploy.git worktree add -q ../work
		git init -q --separate-git-dir "$HOME/elsewhere" split`)

	for _, c := range []struct {
		dir, root, name, checkout string
		gone                      bool
	}{
		{"src/app", "src/app", "app", "src/app", false},
		{"src/app/a/b/", "src/app", "app", "src/app", false},
		{"src/app/.git/refs", "src/app", "app", "src/app", false},
		{"src/app-old", "src/app-old", "app-old", "src/app-old", false},
		{"current/a", "src/app", "app", "src/app", false},
		{"current/old/spike", "src/app", "app", "src/app", true},
		{"src/hotfix/docs", "src/app", "app", "src/hotfix", false},
		{"src/deleted/docs", "src/app", "app", "src/deleted", true},
		{"src/trees/app/deep", "src/app", "app", "src/trees/app/deep", true},
		{"src/pruned", "src/app", "app", "src/pruned", false},
		{"src/app/deps/tiny", "src/app/deps/tiny", "tiny", "src/app/deps/tiny", false},
		{"tiny-work", "src/app/deps/tiny", "tiny", "tiny-work", false},
		{"shop", "shop", "shop", "shop", false},
		{"shop/main", "shop", "shop", "shop/main", false},
		{"blog/main", "blog", "blog", "blog/main", false},
		{"bare/work", "bare/deploy.git", "deploy", "bare/work", false},
		{"bare/deploy.git", "bare/deploy.git", "deploy", "bare/deploy.git", false},
		{"split", "split", "split", "split", false},
		{"notes", "notes", "notes", "", false},
		{"src/vanished/sub", "src/vanished/sub", "sub", "", true},
	} {
		got := project.NewResolver(nil).Resolve(home + "/" + c.dir)
		checkout := strings.TrimPrefix(got.Checkout, home+"/")
		if got.Root != home+"/"+c.root || got.Name != c.name || checkout != c.checkout || got.Gone != c.gone {
			t.Errorf("%s: got %+v, want %+v", c.dir, got, c)
		}
		if want := c.gone && c.checkout == ""; got.Guessed() != want {
			t.Errorf("%s: Guessed() = %t", c.dir, got.Guessed())
		}
	}
}

func TestNoDirectoryIsNoProject(t *testing.T) {
	if got := project.NewResolver(nil).Resolve(""); got != (project.Project{}) {
		t.Errorf("got %+v", got)
	}
}

func TestDistantDeletedWorktreeIsPlacedOnceItsRepositoryIsKnown(t *testing.T) {
	home := workspace(t, `repo a/b/app; git -C a/b/app worktree add -q "$HOME/x/y/task"; rm -r x/y/task`)
	resolver := project.NewResolver(nil)
	if got := resolver.Resolve(home + "/x/y/task"); !got.Guessed() {
		t.Fatalf("placed with no evidence: %+v", got)
	}
	app := resolver.Resolve(home + "/a/b/app")
	resolver.Resolve(home + "/x/y/another")
	if got := resolver.Resolve(home + "/x/y/task"); got.Root != app.Root {
		t.Errorf("got %+v", got)
	}
}

func TestRemovedWorktreeIsPlacedByWhatTheAgentRecorded(t *testing.T) {
	home := workspace(t, `mkdir notes
		for dir in app twin/a twin/b; do repo $dir; git -C $dir remote add origin git@example.com:acme/${dir%/*}.git; done`)
	for recorded, want := range map[string]string{
		home + "/app": "app", "Acme/app": "app",
		"acme/twin": "twin/a", "other/app": "gone", home + "/notes": "gone", home + "/app/deleted": "gone", "/": "gone", "": "gone",
	} {
		resolver := project.NewResolver(nil)
		for _, dir := range []string{"gone", "notes", "app", "twin/a", "twin/b"} {
			resolver.Learn(project.Session{Dir: home + "/" + dir, Repository: recorded})
			resolver.Resolve(home + "/" + dir)
		}
		if got := resolver.Resolve(home + "/gone"); got.Root != home+"/"+want || !got.Gone {
			t.Errorf("%q: got %+v, want %s", recorded, got, want)
		}
		if got := resolver.Resolve(home + "/notes"); got.Name != "notes" {
			t.Errorf("%q moved a directory that exists: %+v", recorded, got)
		}
	}
}

func TestDotfilesRepositoryDoesNotAdoptDeletedCheckouts(t *testing.T) {
	home := workspace(t, `repo .`)
	if got := project.NewResolver(nil).Resolve(home + "/src/gone"); got.Root != home+"/src/gone" {
		t.Errorf("got %+v", got)
	}
}

func TestAssignments(t *testing.T) {
	home := workspace(t, `repo src/app; repo src/api; repo mono/old; mkdir src/app/web`)
	resolver := project.NewResolver(map[string]string{
		"/Users/ana/code":      "~/src",
		"/Users/ana/code/old/": "~/src/api",
		`c:\Work\App`:          home + "/src/app",
		`\\nas\share\api`:      home + "/src/api",
		"~/mono":               "~/mono/old",
	})
	for dir, want := range map[string]string{
		"/Users/ana/code/app/web": home + "/src/app",
		"/Users/ana/code/old/x":   home + "/src/api",
		"/Users/ana/code-2/app":   "/Users/ana/code-2/app",
		`C:\work\app\web`:         home + "/src/app",
		"C:/Work/App":             home + "/src/app",
		`\\?\C:\Work\App`:         home + "/src/app",
		`\\NAS\share\api\x`:       home + "/src/api",
		`d:\Other\Tool\`:          "D:/Other/Tool",
		home + "/mono":            home + "/mono/old",
		home + "/mono/old":        home + "/mono/old",
	} {
		if got := resolver.Resolve(dir); got.Root != want || got.Name != filepath.Base(want) {
			t.Errorf("%s: got %+v, want root %s", dir, got, want)
		}
	}
	if got := resolver.Resolve(home + "/mono/old"); got.Gone {
		t.Errorf("assigned twice: %+v", got)
	}
}

func TestRemoteIsNormalisedAndFreeOfCredentials(t *testing.T) {
	home := workspace(t, `git init -q app`)
	for _, url := range []string{
		"git@example.com:acme/app.git",
		"example.com:/acme/app",
		"ssh://git@Example.com:2222/acme/app.git/",
		"https://ana:s3cret@example.com/acme/app.git",
		"https://ana:s3/c#r@t;@example.com:8443/acme/app",
		"https://example.com/acme/app.git?token=s3cret",
	} {
		run(t, home, "git -C app config remote.origin.url '"+url+"'")
		if got := project.NewResolver(nil).Resolve(home + "/app").Remote; got != "example.com/acme/app" {
			t.Errorf("%s: got %q", url, got)
		}
	}
}

func TestGitConfigFollowsIncludes(t *testing.T) {
	home := workspace(t, `git init -q work/app; git init -q own; git init -q local
		git -C local config user.email local@example.com
		printf '\357\273\277[User]\r\n\tEmail = "work@example.com" ; at work\r\n' > .work
		git config --global 'includeIf.gitdir:~/work/.path' .work`)
	for dir, want := range map[string]string{"work/app": "work", "own": "dev", "local": "local"} {
		if got := project.NewResolver(nil).Resolve(home + "/" + dir).GitConfig("user.email"); got != want+"@example.com" {
			t.Errorf("%s: got %q", dir, got)
		}
	}
}

func TestResolveConcurrently(t *testing.T) {
	home := workspace(t, `repo app`)
	resolver := project.NewResolver(nil)
	var group sync.WaitGroup
	for _, sub := range strings.Fields("a b c d e f g h") {
		group.Go(func() {
			if got := resolver.Resolve(home + "/app/" + sub); got.Name != "app" {
				t.Errorf("got %+v", got)
			}
		})
	}
	group.Wait()
}

func TestRealPathKeepsWhatDoesNotExist(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.Symlink(".", "link"); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{"absent/file", "link/absent/file"} {
		if got := project.RealPath(path); got != filepath.Join("absent", "file") {
			t.Errorf("RealPath(%q) = %q", path, got)
		}
	}
}
