package opencode_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/rogpeppe/go-internal/txtar"

	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/histtest"
	"hmem-import/transcripts/opencode"
	"hmem-import/transcripts/project"
)

// expected is what OpenCode itself makes of a session.
type expected struct {
	name      string
	SessionID string `json:"session_id"`
	Directory string `json:"directory"`
	ParentID  string `json:"parent_id"`
	Title     string `json:"title"`
	Messages  []struct {
		histtest.Message
		IsSummary bool `json:"compaction_summary"`
	} `json:"messages"`
}

func eachExpected(t *testing.T, version string, test func(*testing.T, expected)) {
	t.Helper()
	archive := txtar.Parse(histtest.ReadFile(t, filepath.Join(fixtures, version, "expected.txtar")))
	if len(archive.Files) == 0 {
		t.Fatalf("%s has no expected files", version)
	}
	for _, file := range archive.Files {
		want := expected{name: version + "/" + strings.TrimSuffix(file.Name, ".expected.json")}
		check(t, json.Unmarshal(file.Data, &want))
		t.Run(want.name, func(t *testing.T) { test(t, want) })
	}
}

// sources names the fixtures that hold the session.
func (e expected) sources() []string {
	version, name, _ := strings.Cut(e.name, "/")
	scenario, _, _ := strings.Cut(name, ".")
	switch {
	case scenario == "step1-1":
		return []string{e.name + ".sql"}
	case scenario == "step2-mixed":
		return []string{"upgrade/step2-mixed.sql", "upgrade/storage.txtar"}
	case version != legacy:
		return []string{version + "/" + scenario + ".sql"}
	case strings.HasSuffix(scenario, "-before"):
		return []string{e.name + ".txtar"}
	}
	return []string{legacy + "/storage.txtar"}
}

func (e expected) check(t *testing.T, ref transcripts.Ref, transcript *transcripts.Transcript) {
	t.Helper()
	if ref.ID != e.SessionID || ref.Dir != e.Directory || ref.SubagentOf != e.ParentID || ref.Started.IsZero() || ref.Fingerprint == "" {
		t.Errorf("listed as %+v", ref)
	}
	if e.Title != "" && !strings.HasPrefix(e.Title, "New session") && transcript.Title != e.Title {
		t.Errorf("title %q, want %q", transcript.Title, e.Title)
	}
	// In three cases we differ from OpenCode on purpose.
	switch e.name {
	case legacy + "/abort-error-before": // the reply is still streaming
		e.Messages = e.Messages[:1]
	case "upgrade/migrated.revert-pending": // the migration forgot the undo
		e.Messages = e.Messages[:2]
	case "upgrade/migrated.attachments-shell": // the migration added a note
		e.Messages[0].Text, _, _ = strings.Cut(e.Messages[0].Text, "\n\n[Attachment unavailable")
	}
	var prose []histtest.Message
	for _, m := range e.Messages {
		isOurs := func(r transcripts.Record) bool { return r.Kind == transcripts.Summary && r.Text == m.Text }
		if !m.IsSummary {
			prose = append(prose, m.Message)
		} else if !slices.ContainsFunc(transcript.Records, isOurs) {
			t.Errorf("no summary %q", m.Text)
		}
	}
	if got := histtest.Prose(transcript, transcript.Current); !slices.Equal(got, prose) {
		t.Errorf("read\n%q\nwant\n%q", got, prose)
	}
	if leaves := histtest.Leaves(transcript); len(leaves) != 1 || len(transcript.Problems) > 0 {
		t.Errorf("%d branches, problems %v", len(leaves), transcript.Problems)
	}
}

func TestFixtures(t *testing.T) {
	const checkout = "/home/dev/src/fleet"
	// The oldest version names a project by its first commit, and later ones by a hash of its remote.
	ids := []project.ID{"commit:d52999e7683235fef932dfdb78fb13c904434dbf", "commit:749b7aac98fcd025f3c348ce6d32252daa6a06c7"}
	for _, version := range []string{legacy, v1, v2, "upgrade"} {
		eachExpected(t, version, func(t *testing.T, want expected) {
			ref := install(t, want.sources()...).session(want.SessionID)
			stored := read(t, ref)
			want.check(t, ref, stored)
			if strings.HasPrefix(ref.Dir, checkout) != (ref.Repository == checkout) || ref.Repository == "/" {
				t.Errorf("a session in %s has the repository %q", ref.Dir, ref.Repository)
			}
			if (ref.Repository == checkout) != slices.Contains(ids, ref.RepositoryID) || ref.Repository == "" && ref.RepositoryID != "" {
				t.Errorf("a session in %s has the repository id %q", ref.Dir, ref.RepositoryID)
			}

			export, _ := filepath.Abs(filepath.Join(fixtures, want.name+".export.json"))
			if _, err := os.Stat(export); err == nil {
				ref, exported := histtest.Read(t, opencode.New(), transcripts.Input{Path: export}, transcripts.ReadOptions{})
				want.check(t, ref, exported)
				wantKeys(t, keyed(exported), keyed(stored))
			}
		})
	}
}

// keyed lists what goes into the keys of the current branch.
func keyed(transcript *transcripts.Transcript) []string {
	var keys []string
	for _, record := range histtest.Branch(transcript, transcript.Current) {
		if record.Kind != transcripts.Other && record.Kind != transcripts.Injected {
			keys = append(keys, fmt.Sprint(record.Kind, " ", record.Time.UnixMilli(), " ", cmp.Or(record.Identity, record.Text)))
		}
	}
	return keys
}

func wantKeys(t *testing.T, got, want []string) {
	t.Helper()
	if len(got) == 0 || !slices.Equal(got, want) {
		t.Errorf("keyed by\n%q\nwant\n%q", got, want)
	}
}

func TestMigrationKeepsKeys(t *testing.T) {
	before := install(t, "upgrade/migrated.sql")
	before.exec("DELETE FROM session_v2; DELETE FROM session_message")
	refs := before.refs()
	after := install(t, "upgrade/migrated.sql")
	after.exec("DELETE FROM session WHERE revert IS NULL")
	for _, ref := range refs {
		wantKeys(t, keyed(read(t, after.session(ref.ID))), keyed(read(t, ref)))
	}
}

func TestGrowthKeepsKeysAndChangesTheFingerprint(t *testing.T) {
	for _, states := range [][2]string{
		{legacy + "/grown-before.txtar", legacy + "/storage.txtar"},
		{legacy + "/abort-error-before.txtar", legacy + "/storage.txtar"},
		{v1 + "/grown-before.sql", v1 + "/grown-after.sql"},
		{v1 + "/abort-error-before.sql", v1 + "/abort-error.sql"},
		{v2 + "/grown-before.sql", v2 + "/grown-after.sql"},
		{v2 + "/abort-error-before.sql", v2 + "/abort-error.sql"},
		{v2 + "/tool-running-before.sql", v2 + "/tool-running-after.sql"},
	} {
		t.Run(states[0], func(t *testing.T) {
			f := install(t, states[0])
			before := f.only()
			if again := f.only(); again.Fingerprint != before.Fingerprint {
				t.Error("the fingerprint changed by itself")
			}
			after := install(t, states[1]).session(before.ID)
			was, is := keyed(read(t, before)), keyed(read(t, after))
			if len(is) <= len(was) || before.Fingerprint == after.Fingerprint {
				t.Fatalf("%d records, then %d; fingerprint %s, then %s", len(was), len(is), before.Fingerprint, after.Fingerprint)
			}
			wantKeys(t, is[:len(was)], was)
		})
	}
}

func TestToolsAndInterruptions(t *testing.T) {
	for _, version := range []string{v1, v2} {
		ref := install(t, version+"/linear.sql").only()
		var calls, failures []string
		for _, record := range read(t, ref).Records {
			switch {
			case record.Kind == transcripts.ToolCall && record.Text != "":
				calls = append(calls, filepath.Base(record.Text))
			case record.Kind == transcripts.ToolResult && record.Failed:
				failures = append(failures, record.Text)
			case record.Kind == transcripts.ToolResult:
				t.Errorf("%s: output that nobody asked for: %q", version, record.Text)
			}
		}
		if want := []string{"retry.go", "missing.md", "retry.go", "check.sh", "git push --dry-run . main"}; !slices.Equal(calls, want) {
			t.Errorf("%s: calls %q", version, calls)
		}
		if len(failures) != 3 || !strings.Contains(failures[0], "missing.md") || !strings.Contains(failures[1], "FLEET_TZ is not set") {
			t.Errorf("%s: failures %q", version, failures)
		}
		full, err := ref.Read(t.Context(), transcripts.ReadOptions{ToolOutput: true})
		check(t, err)
		if !slices.ContainsFunc(full.Records, func(r transcripts.Record) bool { return strings.Contains(r.Text, "package dispatch") }) {
			t.Errorf("%s: no tool output", version)
		}

		aborted := read(t, install(t, version+"/abort-error.sql").only())
		if kind := aborted.Records[2].Kind; kind != transcripts.Interruption {
			t.Errorf("%s: the aborted reply is followed by kind %d", version, kind)
		}
	}
}
