package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"hmem-import/internal/testkit"
)

// A sharedRepository is a bare remote to which people push rules and Entire's checkpoints.
type sharedRepository struct {
	t        *testing.T
	remote   string
	recorder *computer // has the checkpoints' branch checked out
	sessions int
}

// A computer has its own home, and a clone.
type computer struct {
	t           *testing.T
	home, clone string
	env         []string
}

func newSharedRepository(t *testing.T, files map[string]string) *sharedRepository {
	r := &sharedRepository{t: t, remote: filepath.Join(t.TempDir(), "shop.git")}
	git := exec.CommandContext(t.Context(), "git", "init", "-q", "--bare", "-b", "main", r.remote)
	git.Env = []string{"HOME=" + t.TempDir()}
	if out, err := git.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	r.recorder = r.computer("Mia")
	for name, content := range files {
		testkit.WriteFile(t, filepath.Join(r.recorder.clone, name), content)
	}
	r.recorder.sh(`git add -A; git commit -qm Start --date 2026-01-01T00:00:00Z; git push -q origin HEAD:main; git switch -q --orphan entire/checkpoints/v1`)
	return r
}

// computer makes a fresh clone. Without a user, git has no identity there.
func (r *sharedRepository) computer(user string) *computer { return r.computerAt(r.t.TempDir(), user) }

func (r *sharedRepository) computerAt(home, user string) *computer {
	c := &computer{t: r.t, home: home, clone: home, env: []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "TMPDIR=" + home, "TZ=UTC", "GIT_CONFIG_NOSYSTEM=1", "GORACE=atexit_sleep_ms=0",
	}}
	if user != "" {
		c.sh(`git config --global user.name "$1"; git config --global user.email "$1@example.com"`, user)
	}
	c.sh(`git clone -q "$1" shop`, r.remote)
	c.clone = filepath.Join(home, "shop")
	return c
}

// sh returns the standard output of a script that must succeed.
func (c *computer) sh(script string, args ...string) string {
	c.t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(c.t.Context(), "sh", append([]string{"-ec", script, "sh"}, args...)...)
	cmd.Dir, cmd.Env, cmd.Stderr = c.clone, c.env, &stderr
	out, err := cmd.Output()
	if err != nil {
		c.t.Fatalf("%s: %v\n%s%s", script, err, out, &stderr)
	}
	return string(out)
}

func (r *sharedRepository) nextSession(dir string, messages []string) testkit.Session {
	r.sessions++
	return testkit.Said(fmt.Sprint("session-", r.sessions), dir, time.Date(2026, 3, r.sessions, 9, 0, 0, 0, time.UTC), messages...)
}

// share pushes a checkpoint of a session, a day after the last.
func (r *sharedRepository) share(name string, messages ...string) {
	r.t.Helper()
	session := r.nextSession("/home/somebody/shop", messages)
	id := fmt.Sprintf("%012x", r.sessions)
	folder := id[:2] + "/" + id[2:]
	for file, content := range map[string]string{
		"metadata.json":   fmt.Sprintf(`{"checkpoint_id": %q, "sessions": [{"metadata": "/%s/0/metadata.json", "transcript": "/%[2]s/0/full.jsonl"}]}`, id, folder),
		"0/metadata.json": fmt.Sprintf(`{"checkpoint_id": %q, "session_id": %q, "agent": "Pi", "created_at": %q}`, id, session.ID, session.Started.Format(time.RFC3339)),
		"0/full.jsonl":    string(testkit.PiFile(session)),
	} {
		testkit.WriteFile(r.t, filepath.Join(r.recorder.clone, folder, file), content)
	}
	r.recorder.sh(`git add -A; git commit -qm "Checkpoint: $1" --author "$2 <$3@example.com>"; git push -q origin HEAD`, id, name, strings.Fields(name)[0])
}

// say stores a session in a computer's own history.
func (r *sharedRepository) say(c *computer, messages ...string) {
	r.t.Helper()
	if err := testkit.WritePi(filepath.Join(c.home, ".pi", "agent"), r.nextSession(c.clone, messages)); err != nil {
		r.t.Fatal(err)
	}
}

// expectInOrder checks that text has each part, after the one before.
func expectInOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest, found := text, false
	for _, part := range parts {
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Errorf("%q is missing or out of order in:\n%s", part, text)
			return
		}
	}
}

func expectNone(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%s", part, text)
		}
	}
}
