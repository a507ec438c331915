package curate

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"hmem-import/curate/agentsmd"
	"hmem-import/inbox"
	"hmem-import/internal/testkit"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/copilot"
	"hmem-import/transcripts/opencode"
	"hmem-import/transcripts/pi"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/redact"
)

// fixture is a user's home directory, with a project "shop" and an inbox.
type fixture struct {
	testing.TB
	*Inbox
	ctx      context.Context
	home     string
	settings PromoteSettings
	server   *folderServer
	said     int
	force    bool
}

func newFixture(t testing.TB) *fixture {
	d := openFixture(t, project.RealPath(t.TempDir()))
	d.write("shop/.git/HEAD", "ref: refs/heads/main\n")
	d.enter("shop")
	return d
}

func openFixture(t testing.TB, home string) *fixture {
	testkit.UseHome(t, home)
	d := &fixture{TB: t, ctx: t.Context(), home: home, server: &folderServer{dir: filepath.Join(home, "server")}}
	d.settings = PromoteSettings{Heading: "Rules", Redactor: &redact.Redactor{}}
	m, err := manifest.Open(d.ctx, d.path("state/manifest.db"), manifest.ReadWrite)
	d.check(err)
	t.Cleanup(func() { d.check(m.Close()) })
	d.Inbox = NewInbox(InboxOptions{
		Agents: agent.List{pi.New(), copilot.New(), opencode.New()},
		Path:   d.path("inbox.md"), Manifest: m, Servers: map[inbox.Choice]Destination{inbox.Hindsight: d.server},
		Settings: func(project.Project) (PromoteSettings, error) { return d.settings, nil },
	})
	d.now = func() time.Time { return time.Date(2026, 12, 25, 12, 0, 0, 0, time.UTC) }
	d.enter("shop")
	return d
}

func (d *fixture) enter(dir string) {
	d.Projects = project.NewResolver(nil)
	d.Here = d.Projects.Resolve(d.path(dir))
}

func (d *fixture) check(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d *fixture) path(name string) string { return filepath.Join(d.home, name) }

func (d *fixture) write(name, text string) {
	d.check(os.MkdirAll(filepath.Dir(d.path(name)), 0o755))
	d.check(os.WriteFile(d.path(name), []byte(text), 0o644))
}

const noFile = "(no file)"

func (d *fixture) read(name string) string {
	data, err := os.ReadFile(d.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return noFile
	}
	d.check(err)
	return string(data)
}

func (d *fixture) expect(name, want string) {
	d.Helper()
	if got := d.read(name); got != want {
		d.Fatalf("%s holds\n%s\nwant\n%s", name, got, want)
	}
}

// edit replaces the first old in a file, as a user would.
func (d *fixture) edit(name, old, with string) {
	d.Helper()
	if !strings.Contains(d.read(name), old) {
		d.Fatalf("%s lacks %q:\n%s", name, old, d.read(name))
	}
	d.write(name, strings.Replace(d.read(name), old, with, 1))
}

// entry returns an entry's text in the inbox, up to the next heading or marker.
func (d *fixture) entry(id string) string {
	text := d.read("inbox.md")
	at := strings.Index(text, "<!-- hmem "+id)
	from, to := strings.LastIndex(text[:at], "## "), len(text)
	for _, next := range []string{"\n#", "\n<!-- hmem batch"} {
		if i := strings.Index(text[at:], next); i >= 0 {
			to = min(to, at+i+1)
		}
	}
	return text[from:to]
}

func (d *fixture) editEntry(id, old, with string) {
	d.edit("inbox.md", d.entry(id), strings.Replace(d.entry(id), old, with, 1))
}

// found stores waiting candidates, as distilling would, and returns their ids.
func (d *fixture) found(texts ...string) []string {
	candidates, ids := make([]manifest.Candidate, len(texts)), make([]string, len(texts))
	taken, err := d.Manifest.CandidateIDs(d.ctx)
	d.check(err)
	for i, text := range texts {
		ids[i] = manifest.CandidateID(filepath.Base(d.Here.Root), text, func(id string) bool { return taken[id] })
		taken[ids[i]] = true
		candidates[i] = manifest.Candidate{
			ID: ids[i], Project: d.Here.Root, Scope: manifest.ScopeProject, Text: d.settings.Redactor.Redact(text),
			FoundBy: manifest.FoundByRules, State: manifest.CandidateWaiting,
		}
	}
	d.check(d.Manifest.AddCandidates(d.ctx, candidates...))
	return ids
}

func (d *fixture) listed(texts ...string) []string {
	ids := d.found(texts...)
	_, err := d.Add(d.ctx, ids...)
	d.check(err)
	return ids
}

// say gives each candidate one more quote, from a session of its own.
func (d *fixture) say(quote string, ids ...string) {
	var readings []manifest.Reading
	owners := map[transcripts.Key]string{}
	for _, id := range ids {
		d.said++
		name, text := fmt.Sprintf("session-%d", d.said), d.settings.Redactor.Redact(quote)
		sum := sha256.Sum256([]byte(name))
		key := transcripts.Key(sum[:16])
		owners[key] = id
		readings = append(readings, manifest.Reading{
			DistilledSession: manifest.DistilledSession{Identity: transcripts.Identity{Agent: transcripts.Pi, ID: name, Dir: d.Here.Root}, Project: d.Here.Root},
			Messages:         []manifest.SpokenMessage{{Key: key, Time: d.now().AddDate(0, -1, d.said%20), Text: text}},
			Sightings:        []manifest.Sighting{{Key: key, Quote: text, Wording: text, Score: 1, After: d.settings.Redactor.Redact("npm test")}},
		})
	}
	d.check(d.Manifest.SaveReadings(d.ctx, readings))
	evidence, err := d.Manifest.Unattached(d.ctx, manifest.ChangeLog{})
	d.check(err)
	var update manifest.CandidateUpdate
	for _, e := range evidence {
		if id := owners[e.Key]; id != "" {
			update.Attached = append(update.Attached, manifest.Attached{Sighting: e.ID, Candidate: id})
		}
	}
	d.check(d.Manifest.UpdateCandidates(d.ctx, update))
}

func (d *fixture) sync() *Listing {
	d.Helper()
	listing, err := d.Sync(d.ctx)
	d.check(err)
	return listing
}

func (d *fixture) expectOpen(ids ...string) {
	d.Helper()
	var open []string
	for _, item := range d.sync().Items {
		open = append(open, item.ID)
	}
	ids = slices.Sorted(slices.Values(ids))
	if slices.Sort(open); !slices.Equal(open, ids) || strings.Count(d.read("inbox.md"), "<!-- hmem c-") != len(ids) {
		d.Fatalf("open: %v, want %v, in\n%s", open, ids, d.read("inbox.md"))
	}
}

func (d *fixture) candidate(id string) manifest.Candidate {
	found, err := d.Manifest.CandidatesByID(d.ctx, id)
	d.check(err)
	return found[0]
}

func (d *fixture) approve(id string, choices ...inbox.Choice) {
	d.Helper()
	_, err := d.Approve(d.ctx, []string{id}, choices...)
	d.check(err)
}

func (d *fixture) promoteTicks() *Plan {
	d.Helper()
	plan, err := d.Plan(d.ctx, PromoteRequest{Force: d.force})
	d.check(err)
	result, err := d.Promote(d.ctx, plan)
	d.check(err)
	return result
}

// hand files a rule as a person writing in the inbox would, so that it is related to those in force.
func (d *fixture) hand(text string) string {
	_, err := d.Prepare(d.ctx)
	d.check(err)
	heading := "(`" + agentsmd.ShortPath(d.Here.Root) + "`)\n"
	d.edit("inbox.md", heading, heading+"\n## "+text+"\n- [ ] Reject\n")
	items := d.sync().Items
	return items[slices.IndexFunc(items, func(i Item) bool { return i.Text.String() == text })].ID
}

// attempt promotes one new rule, and returns what became of it.
func (d *fixture) attempt(text string, choices ...inbox.Choice) PlannedEntry {
	d.Helper()
	id := d.hand(text)
	d.approve(id, choices...)
	entries := d.promoteTicks().Entries
	return entries[slices.IndexFunc(entries, func(e PlannedEntry) bool { return e.ID == id })]
}

func (d *fixture) promoted(text string, choices ...inbox.Choice) string {
	d.Helper()
	entry := d.attempt(text, choices...)
	if entry.Error != "" {
		d.Fatal(entry.Error)
	}
	return entry.ID
}

// takeBack returns why an undo left something in place, if it did.
func (d *fixture) takeBack(id string) string {
	d.Helper()
	plan, err := d.Undo(d.ctx, "", id)
	d.check(err)
	return plan.Entries[0].Error
}

func (d *fixture) undone(ids ...string) {
	d.Helper()
	for _, id := range ids {
		if problem := d.takeBack(id); problem != "" {
			d.Fatal(problem)
		}
	}
}

func (d *fixture) expectText(text string, parts ...string) {
	d.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			d.Fatalf("%q is missing from: %s", part, text)
		}
	}
}

// folderServer keeps each note in a file, so that it outlives a killed process.
type folderServer struct {
	dir    string
	fault  error
	stores int
}

func (*folderServer) Describe(p project.Project, global bool) (string, string, bool) {
	if global {
		return "bank", "user", true
	}
	return "bank", p.Name, true
}

func (s *folderServer) Store(_ context.Context, note Note) (Receipt, error) {
	if s.stores++; s.fault != nil {
		return Receipt{}, s.fault
	}
	_, bank, _ := s.Describe(note.Project, note.Global)
	err := errors.Join(os.MkdirAll(s.dir, 0o755), os.WriteFile(filepath.Join(s.dir, note.ID), []byte(note.Text.String()), 0o644))
	if note.Replaces != nil {
		err = errors.Join(err, os.RemoveAll(filepath.Join(s.dir, note.Replaces.ID)))
	}
	return Receipt{Place: bank, Document: note.ID}, err
}

func (s *folderServer) Withdraw(_ context.Context, note Note) (Receipt, error) {
	return note.Stored, os.RemoveAll(filepath.Join(s.dir, note.ID))
}
