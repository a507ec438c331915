// Package planted builds projects and agent histories whose outcomes are known,
// to test `audit`, `why` and `status` through the real command line.
package planted

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"hmem-import/cmd/internal/cli"
	"hmem-import/internal/testkit"
)

// Day returns noon of a day of the history, which is in the past.
func Day(n int) time.Time { return time.Date(2025, 3, 1+n, 12, 0, 0, 0, time.UTC) }

// Scene is a scratch home directory with a git repository in it.
type Scene struct {
	Home, Repo string
	tb         testing.TB
	sessions   int
}

// NewScene makes one, and points the process's environment at it.
func NewScene(tb testing.TB) *Scene {
	tb.Helper()
	home := testkit.Home(tb)
	s := &Scene{Home: home, Repo: filepath.Join(home, "shop"), tb: tb}
	s.check(os.Mkdir(s.Repo, 0o700))
	s.Git(time.Now(), "init", "-q")
	return s
}

func (s *Scene) check(err error) {
	s.tb.Helper()
	if err != nil {
		s.tb.Fatal(err)
	}
}

// Write saves a file, named from the top of the repository.
func (s *Scene) Write(name, content string) {
	s.tb.Helper()
	testkit.WriteFile(s.tb, filepath.Join(s.Repo, name), content)
}

// Read returns a file, named from the top of the repository.
func (s *Scene) Read(name string) string {
	s.tb.Helper()
	content, err := os.ReadFile(filepath.Join(s.Repo, name))
	s.check(err)
	return string(content)
}

// Git runs git in the repository, as if at a given time.
func (s *Scene) Git(at time.Time, args ...string) {
	s.tb.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.invalid"}, args...)...)
	date := at.Format(time.RFC3339)
	cmd.Dir, cmd.Env = s.Repo, append(os.Environ(), "GIT_AUTHOR_DATE="+date, "GIT_COMMITTER_DATE="+date, "GIT_CONFIG_NOSYSTEM=1")
	if out, err := cmd.CombinedOutput(); err != nil {
		s.tb.Fatalf("git %v: %v\n%s", args, err, out)
	}
}

// Commit commits everything.
func (s *Scene) Commit(at time.Time) {
	s.tb.Helper()
	s.Git(at, "add", "-A")
	s.Git(at, "commit", "-qm", "Change")
}

// Try runs hmem-import in the repository.
func (s *Scene) Try(args ...string) (stdout, stderr string, code int) {
	var out, errs bytes.Buffer
	code = cli.Main(append([]string{"-C", s.Repo}, args...), strings.NewReader(""), &out, &errs)
	return out.String(), errs.String(), code
}

// Run is Try for a command that must succeed.
func (s *Scene) Run(args ...string) string {
	s.tb.Helper()
	stdout, stderr, code := s.Try(args...)
	if code != 0 {
		s.tb.Fatalf("hmem-import %v: exit code %d\n%s%s", args, code, stdout, stderr)
	}
	return stdout
}

// JSON runs a command with --json and decodes its result.
func (s *Scene) JSON(result any, args ...string) {
	s.tb.Helper()
	s.check(json.Unmarshal([]byte(s.Run(append(args, "--json")...)), result, json.MatchCaseInsensitiveNames(true)))
}

func (s *Scene) newID() string {
	s.sessions++
	return fmt.Sprintf("%08x-0000-4000-8000-000000000000", uint32(s.sessions)*2654435761)
}

// Session is a conversation as it was saved.
type Session struct {
	ID, Agent string
	Start     time.Time
	Said      []string
}

// Say saves a session of pi or copilot in which the user says some things, a minute apart.
func (s *Scene) Say(agent string, start time.Time, said ...string) Session {
	s.tb.Helper()
	session := Session{ID: s.newID(), Agent: agent, Start: start}
	s.Resay(session, said...)
	session.Said = said
	return session
}

// Resay saves a session again with other words, as after a rewind.
func (s *Scene) Resay(session Session, said ...string) {
	s.tb.Helper()
	saved := testkit.Said(session.ID, s.Repo, session.Start, said...)
	if session.Agent == "copilot" {
		s.check(testkit.WriteCopilot(filepath.Join(s.Home, ".copilot"), saved))
		return
	}
	s.check(testkit.WritePi(s.piDir(), saved))
}

// Fork saves a fork of a Pi session: a copy of it, and then more.
func (s *Scene) Fork(parent Session, at time.Time, said ...string) {
	s.tb.Helper()
	fork := testkit.Said(s.newID(), s.Repo, parent.Start, slices.Concat(parent.Said, said)...)
	fork.Started, fork.ForkedFrom = at, testkit.PiPath(s.piDir(), testkit.Said(parent.ID, s.Repo, parent.Start))
	s.check(testkit.WritePi(s.piDir(), fork))
}

func (s *Scene) piDir() string { return filepath.Join(s.Home, ".pi", "agent") }
