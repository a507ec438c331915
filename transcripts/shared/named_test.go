package shared_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// open returns each session as "id in folder", with a mark if it is shared, and then the warnings.
func (c *clone) open(names ...string) (got []string) {
	c.Helper()
	finder, paths := c.finder(), make([]string, len(names))
	for i, name := range names {
		paths[i] = filepath.Join(c.dir, name)
	}
	listing := finder.Open(c.Context(), names, paths, nil)
	if listing.Add(finder.List(c.Context()).Listing); listing.Errors != nil {
		c.Errorf("%v: %v", names, listing.Errors)
	}
	for _, ref := range listing.Refs {
		got = append(got, map[bool]string{true: "shared "}[ref.Shared]+ref.ID+" in "+filepath.Base(ref.Dir))
	}
	for _, warning := range listing.Warnings {
		message, _, _ := strings.Cut(warning.Message, ",")
		got = append(got, message)
	}
	return got
}

func (c *clone) expectOpened(name string, want ...string) {
	c.Helper()
	if got := c.open(strings.Fields(name)...); !slices.Equal(got, want) {
		c.Errorf("%s gave %q, want %q", name, got, want)
	}
}

func (c *clone) neighbor(name string) *clone {
	c.git("", "init", "-q", "-b", "main", "../"+name)
	return &clone{T: c.T, dir: filepath.Join(filepath.Dir(c.dir), name)}
}

// ranInDiary is a session that records another project's directory.
func ranInDiary(id string) string {
	return strings.ReplaceAll(log(id, "01 hello"), "/elsewhere/shop", "/elsewhere/diary")
}

func TestANamedSourceBelongsToTheProjectThatSharesIt(t *testing.T) {
	c := newClone(t)
	blog, store := c.neighbor("blog"), c.neighbor("store")
	blog.commit("refs/heads/main", ann, "main.go", "package main")
	blog.commit(branch, ann, slices.Concat(checkpoint("aa/1/0/", "a", ranInDiary("a")), checkpoint("aa/2/0/", "b", ranInDiary("b")))...)
	blog.write(".specstory/history/m.md", markdown("m", "U:one"))
	store.commit(branch, ann, checkpoint("aa/1/0/", "s", ranInDiary("s"))...)
	c.write("../notes/.specstory/history/n.md", markdown("n", "U:one"))
	c.write("../loose/l.md", markdown("l", "U:one"))
	const ref = "../blog@entire/checkpoints/v1:"

	c.expectOpened("../blog", "shared a in blog", "shared b in blog", "shared m in blog")
	c.expectOpened(ref+"aa/1 "+ref+"aa/2", "shared a in blog", "shared b in blog")
	c.expectOpened("../blog/.specstory/history/m.md ../notes", "shared m in blog", "shared n in notes")
	c.expectOpened("../store ../loose/l.md", "shared s in shop", "shared l in shop")
}

func TestTheUsersOwnFilesAreStillFoundWhereTranscriptsAreShared(t *testing.T) {
	c := newClone(t)
	c.commit("refs/heads/main", ann, "testdata/fixture.jsonl", ranInDiary("fixture"))
	c.commit(branch, ann, checkpoint("aa/1/0/", "a", ranInDiary("a"))...)
	c.git("", "checkout", "-qf")
	c.write("exports/full.jsonl", ranInDiary("mine"))
	c.write("../out/full.jsonl", ranInDiary("b"))
	c.write("../out/metadata.json", `{"session_id": "b"}`)

	c.expectOpened(".", "mine in diary", "shared a in shop", "files passed over as not transcripts: 1", "committed transcripts that were passed over: 1")
	c.expectOpened("testdata exports/full.jsonl", "fixture in diary", "mine in diary")
	c.expectOpened("../out/full.jsonl", "shared b in shop")
}

func TestFilesAreReadWithoutGit(t *testing.T) {
	c := newClone(t)
	c.write(".specstory/history/m.md", markdown("m", "U:one"))
	t.Setenv("PATH", t.TempDir())
	c.expectOpened(".specstory", "shared m in shop")
	c.expectOpened(".", "shared m in shop", "files passed over as not transcripts: 1")
	if listing := c.list(); len(listing.Refs) != 1 || len(listing.Errors) != 1 || !strings.Contains(listing.Errors[0].Error(), "git is not installed") {
		t.Errorf("the project's listing is %+v", listing)
	}
}
