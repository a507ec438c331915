package project_test

import (
	"crypto/sha1"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hmem-import/transcripts/project"
)

func projectAt(home, folder string) project.Project {
	return project.NewResolver(nil).Resolve(filepath.Join(home, folder))
}

func firstCommitOf(t *testing.T, home, folder string) string {
	t.Helper()
	run(t, home, "git -C "+folder+" rev-list --max-parents=0 main > first")
	commit, err := os.ReadFile(filepath.Join(home, "first"))
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(commit))
}

func TestID(t *testing.T) {
	home := workspace(t, `
		repo hosted; git -C hosted remote add origin https://ana:s3cret@Example.com/Acme/App.git
		git clone -q hosted clone-of-hosted
		repo renamed; git -C renamed remote add hub git@example.com:acme/app
		repo alias; git -C alias remote add origin ex:acme/app; git config --global url.https://example.com/.insteadOf ex:
		GIT_COMMITTER_DATE=2020-01-01T00:00:00Z repo local; git -C local commit -q --allow-empty -m second
		git clone -q local clone; git clone -q --depth 1 "file://$HOME/local" shallow
		git clone -q local orphan; git -C orphan checkout -q --orphan pages; git -C orphan commit -q --allow-empty -m pages
		git clone -q local lost; git -C lost remote set-url origin "$HOME/absent"
		git init -q empty; mkdir notes`)
	commit := "commit:" + firstCommitOf(t, home, "local")
	for folder, want := range map[string]string{
		"hosted": "example.com/acme/app", "clone-of-hosted": "example.com/acme/app", "renamed": "example.com/acme/app", "alias": "example.com/acme/app",
		"local": commit, "clone": commit, "orphan": commit, "lost": commit,
		"shallow": "path:" + home + "/shallow", "empty": "path:" + home + "/empty", "notes": "path:" + home + "/notes",
	} {
		if p := projectAt(home, folder); string(p.ID()) != want || !p.Is(p.ID()) {
			t.Errorf("%s: got %q, want %q", folder, p.ID(), want)
		}
	}
}

func TestIsTellsClonesAndMovesFromNamesakes(t *testing.T) {
	home := workspace(t, `
		repo a/api; git -C a/api remote add origin git@example.com:acme/api.git
		repo clone/api; git -C clone/api remote add origin https://example.com/Acme/api
		repo fork/api; git -C fork/api remote add origin git@example.com:ana/api.git
		git -C fork/api remote add upstream git@example.com:acme/api.git
		git clone -q a/api stranger/api; git -C stranger/api remote set-url origin git@example.com:other/api.git
		git -C stranger/api remote add reference git@example.com:acme/api.git
		repo local/api; git clone -q local/api second/api; cp -R local twin; repo unrelated/api`)
	check := func(id project.ID, want map[string]bool) {
		t.Helper()
		for folder, same := range want {
			if projectAt(home, folder+"/api").Is(id) != same {
				t.Errorf("%s is %s: want %t", folder, id, same)
			}
		}
	}
	check(projectAt(home, "a/api").ID(), map[string]bool{"a": true, "clone": true, "fork": true, "stranger": false, "local": false})
	local := projectAt(home, "local/api").ID()
	check(local, map[string]bool{"local": true, "second": true, "unrelated": false, "a": false})

	formatOne := project.ID("local:" + firstCommitOf(t, home, "local/api") + ":" + home + "/local/api")
	check(formatOne, map[string]bool{"local": true, "second": true, "twin": false, "unrelated": false, "a": false})
	check("example.com/Acme/api", map[string]bool{"a": true, "fork": true, "stranger": false})
	check(project.ID(home+"/local/api"), map[string]bool{"local": true, "second": true, "unrelated": false})

	run(t, home, "mv local moved; git -C moved/api remote add origin git@example.com:acme/new.git")
	check(local, map[string]bool{"moved": true, "unrelated": false})
	check(formatOne, map[string]bool{"moved": true, "unrelated": false})
}

func TestPartialCloneWithAMissingCommitFetchesNothing(t *testing.T) {
	home := workspace(t, `
		repo source; git -C source commit -q --allow-empty -m second; cp -R source partial; cd partial
		git remote add origin "$HOME/source"; git config remote.origin.promisor true
		git config remote.origin.uploadpack "touch $HOME/fetched; git-upload-pack"; git config protocol.file.allow always
		rm -f .git/objects/$(git rev-parse HEAD~ | sed 's|..|&/|')`)
	if id := projectAt(home, "partial").ID(); string(id) != "path:"+home+"/partial" {
		t.Errorf("got %q", id)
	}
	if _, err := os.Stat(home + "/fetched"); err == nil {
		t.Error("git fetched")
	}
}

func TestFirstCommitPlacesAGoneDirectoryUnlessATemplateMayExplainIt(t *testing.T) {
	home := workspace(t, `repo local; repo other; git clone -q local hosted; git -C hosted remote set-url origin git@example.com:acme/hosted`)
	id := project.CommitID(firstCommitOf(t, home, "local"))
	for _, c := range []struct {
		here, recorded string
		placed         bool
	}{{"local", "/elsewhere/any", true}, {"other", "/elsewhere/other", false}, {"hosted", "/elsewhere/hosted", true}, {"hosted", "/elsewhere/any", false}} {
		resolver := project.NewResolver(nil)
		resolver.Follow(project.Records{}, filepath.Join(home, c.here))
		got := resolver.ResolveIn(project.Session{Dir: c.recorded, Repository: c.recorded, ID: id}, c.recorded)
		if (got.Root == filepath.Join(home, c.here)) != c.placed {
			t.Errorf("%+v: got %s", c, got.Root)
		}
	}
}

func TestOpenCodesHashOfTheRemotePlacesAGoneDirectory(t *testing.T) {
	home := workspace(t, `repo shop; git -C shop remote add origin git@example.com:Acme/Shop.git`)
	for remote, placed := range map[string]bool{"example.com/Acme/Shop": true, "example.com/acme/shop": true, "example.com/client/shop": false} {
		resolver := project.NewResolver(nil)
		resolver.Follow(project.Records{}, filepath.Join(home, "shop"))
		id := project.CommitID(fmt.Sprintf("%x", sha1.Sum([]byte("git-remote:"+remote))))
		if got := resolver.ResolveIn(project.Session{Dir: "/elsewhere/shop", ID: id}, "/elsewhere/shop"); got.Guessed() == placed {
			t.Errorf("%s: got %s", remote, got.Root)
		}
	}
}
