package shared_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hmem-import/internal/testkit"
	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/claude"
	"hmem-import/transcripts/codex"
	"hmem-import/transcripts/copilot"
	"hmem-import/transcripts/gemini"
	"hmem-import/transcripts/opencode"
	"hmem-import/transcripts/pi"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/redact"
	"hmem-import/transcripts/shared"
)

var agents = agent.List{pi.New(), copilot.New(), opencode.New(), claude.New(), codex.New(), gemini.New()}

const (
	branch = "refs/heads/entire/checkpoints/v1"
	ann    = "Ann Reed <ann@example.com>"
	bob    = "Bob Hale <bob@example.com>"
)

// clone is a checkout whose commits are made with git fast-import.
type clone struct {
	*testing.T
	dir     string
	commits int
}

func newFolder(t *testing.T) string {
	return filepath.Dir(testkit.WriteFile(t, filepath.Join(testkit.Home(t), "shop", "README"), ""))
}

func newClone(t *testing.T, options ...string) *clone {
	c := &clone{T: t, dir: newFolder(t)}
	c.git("", append([]string{"init", "-q", "-b", "main"}, options...)...)
	return c
}

func (c *clone) git(input string, args ...string) string {
	c.Helper()
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Stdin = c.dir, strings.NewReader(input)
	out, err := cmd.CombinedOutput()
	if err != nil {
		c.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// commit takes pairs of a path and its content. An empty content removes the path.
func (c *clone) commit(ref, author string, files ...string) {
	c.Helper()
	c.commits++
	script := fmt.Sprintf("commit %s\ncommitter %s %d +0000\ndata 0\n", ref, author, 1_770_000_000+c.commits)
	if _, err := os.Stat(filepath.Join(c.dir, ".git", ref)); err == nil {
		script += "from " + ref + "^0\n"
	}
	for pair := range slices.Chunk(files, 2) {
		if pair[1] == "" {
			script += "D " + pair[0] + "\n"
		} else {
			script += fmt.Sprintf("M 100644 inline %s\ndata %d\n%s\n", pair[0], len(pair[1]), pair[1])
		}
	}
	c.git(script, "fast-import", "--quiet")
}

func (c *clone) write(path, content string) string {
	return testkit.WriteFile(c.T, filepath.Join(c.dir, path), content)
}

// checkpoint returns the files of a session in a checkpoint.
func checkpoint(folder, id, transcript string) []string {
	return []string{folder + "metadata.json", fmt.Sprintf(`{"session_id": %q}`, id), folder + "full.jsonl", transcript}
}

// log is a Claude Code session in which each prompt is "MINUTE text".
func log(id string, prompts ...string) string {
	var lines strings.Builder
	parent := "null"
	for _, prompt := range prompts {
		minute, text, _ := strings.Cut(prompt, " ")
		const line = `{"type":%q,"sessionId":%q,"uuid":%q,"parentUuid":%s,"cwd":"/elsewhere/shop","timestamp":"2026-03-01T09:%s:%sZ","message":{"content":%q}}` + "\n"
		fmt.Fprintf(&lines, line, "user", id, "u"+minute, parent, minute, "05", text)
		fmt.Fprintf(&lines, line, "assistant", id, "a"+minute, `"u`+minute+`"`, minute, "30", "Done.")
		parent = `"a` + minute + `"`
	}
	return lines.String()
}

func (c *clone) finder() *shared.Finder {
	resolver := project.NewResolver(nil)
	return &shared.Finder{Agents: agents, Projects: resolver, Project: resolver.Resolve(c.dir), Index: shared.OpenIndex(filepath.Join(os.Getenv("HOME"), "index"), c.dir)}
}

func (c *clone) list() *shared.Listing {
	finder := c.finder()
	finder.AddProject(c.Context(), finder.Project)
	return finder.List(c.Context())
}

// expect compares each session, as "id by name: prompt | prompt", and then each that was skipped.
func (c *clone) expect(listing *shared.Listing, want ...string) {
	c.Helper()
	var got []string
	loader := transcripts.Loader{Redactor: func(project.Project) (*redact.Redactor, error) { return redact.New(nil) }}
	for _, placed := range transcripts.Place(listing.Refs, project.NewResolver(nil)) {
		session, err := loader.Load(c.Context(), placed)
		if err != nil {
			c.Fatal(err)
		}
		if !placed.Shared || placed.Project.Root != c.dir || placed.ForkedFrom != "" || placed.Started.IsZero() {
			c.Errorf("%s is not a shared session of the project alone: %+v", placed.ID, placed.Ref)
		}
		var said []string
		for _, entry := range session.Entries {
			if entry.Kind == transcripts.User && !entry.Text.IsEmpty() {
				said = append(said, entry.Text.String()+map[bool]string{true: " (abandoned)"}[entry.Abandoned])
			}
		}
		name := placed.Author.Name
		if placed.Author.IsUser {
			name = "the user"
		}
		got = append(got, fmt.Sprintf("%s by %s: %s", placed.ID, name, strings.Join(said, " | ")))
	}
	for _, skipped := range listing.Skipped {
		got = append(got, skipped.Session+": "+skipped.Reason)
	}
	if !slices.Equal(got, want) || listing.Errors != nil {
		c.Errorf("errors: %v\ngot:\n%s\nwant:\n%s", listing.Errors, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}
