package pi_test

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/histtest"
	"hmem-import/transcripts/pi"
)

const fixtures = "../../testdata/pi"

// expected is what Pi itself makes of a file.
type expected struct {
	Name           string `json:"name"`
	File           string `json:"file"`
	SessionID      string `json:"sessionId"`
	Cwd            string `json:"cwd"`
	ParentSession  string `json:"parentSession"`
	BranchedFrom   string `json:"branchedFrom"`
	SessionName    string `json:"sessionName"`
	MalformedLines []int  `json:"malformedLines"`
	CurrentLeafID  string `json:"currentLeafId"`
	Leaves         []struct {
		ID              string   `json:"id"`
		ContextEntryIDs []string `json:"contextEntryIds"`
		Messages        []struct {
			ID string `json:"id"`
			histtest.Message
		} `json:"messages"`
	} `json:"leaves"`
}

// edited has the messages that we do not take as stored: a skill's arguments,
// and what a context edit left.
var edited = map[string]string{
	"735a5d54": "for version 0.4, keep it short",
	"abfa5779": "Use the staging token [removed] for the smoke test.",
}

func (e expected) branches() (all [][]histtest.Message, current []histtest.Message) {
	for _, leaf := range e.Leaves {
		var branch []histtest.Message
		for _, message := range leaf.Messages {
			hidden := e.Name == "errors-unicode" && !slices.Contains(leaf.ContextEntryIDs, message.ID)
			if message.Text = cmp.Or(edited[message.ID], message.Text); message.Text != "" && !hidden {
				branch = append(branch, message.Message)
			}
		}
		if all = append(all, branch); leaf.ID == e.CurrentLeafID {
			current = branch
		}
	}
	return all, current
}

func readFixture(t *testing.T, file string) (transcripts.Ref, *transcripts.Transcript) {
	t.Helper()
	path := histtest.Glob(t, filepath.Join(fixtures, file))[0]
	return histtest.Read(t, pi.New(), transcripts.Input{Path: path}, transcripts.ReadOptions{})
}

func TestFixtures(t *testing.T) {
	histtest.Expected(t, fixtures+"/expected", func(t *testing.T, want expected) {
		ref, transcript := readFixture(t, want.File)
		if ref.ID != want.SessionID || ref.Dir != want.Cwd || ref.ForkedFrom != want.ParentSession+want.BranchedFrom || ref.Started.IsZero() {
			t.Errorf("listed as %+v", ref)
		}
		if want.SessionName != "" && transcript.Title != want.SessionName {
			t.Errorf("title %q, want %q", transcript.Title, want.SessionName)
		}
		if got := histtest.ProblemLines(transcript); !slices.Equal(got, want.MalformedLines) {
			t.Errorf("problems %v, want them on lines %v", transcript.Problems, want.MalformedLines)
		}

		wantAll, wantCurrent := want.branches()
		// In these two, Pi loses history that is in the file.
		switch want.Name {
		case "clone-0.73-orphan":
			wantCurrent = slices.Concat(wantAll...)
			wantAll = [][]histtest.Message{wantCurrent}
		case "v1-cli-fork":
			_, parent := readFixture(t, "before/*/*90e6fe91*")
			wantCurrent = append(histtest.Prose(parent, parent.Current), wantCurrent...)
			wantAll = [][]histtest.Message{wantCurrent}
		}
		var all [][]histtest.Message
		for _, leaf := range histtest.Leaves(transcript) {
			all = append(all, histtest.Prose(transcript, leaf))
		}
		if !slices.EqualFunc(all, wantAll, slices.Equal) {
			t.Errorf("branches\n%q\nwant\n%q", all, wantAll)
		}
		if got := histtest.Prose(transcript, transcript.Current); !slices.Equal(got, wantCurrent) {
			t.Errorf("current branch\n%q\nwant\n%q", got, wantCurrent)
		}
	})
}

// keyed lists what goes into the keys of the current branch.
func keyed(transcript *transcripts.Transcript) []string {
	var keys []string
	for _, record := range histtest.Branch(transcript, transcript.Current) {
		if record.Kind != transcripts.Other && record.Kind != transcripts.Injected {
			keys = append(keys, fmt.Sprint(record.Kind, record.Time.UnixMilli(), cmp.Or(record.Identity, record.Text)))
		}
	}
	return keys
}

func TestGrowthAndMigrationKeepKeys(t *testing.T) {
	for _, path := range histtest.Glob(t, fixtures+"/before/*/*.jsonl") {
		_, before := readFixture(t, "before/*/"+filepath.Base(path))
		_, after := readFixture(t, "sessions/*/"+filepath.Base(path))
		was, is := keyed(before), keyed(after)
		if len(was) == 0 || len(is) <= len(was) || !slices.Equal(is[:len(was)], was) {
			t.Errorf("%s was\n%q\nand is\n%q", path, was, is)
		}
	}
}

func TestFileCutAtEveryByte(t *testing.T) {
	whole := string(histtest.ReadFile(t, histtest.Glob(t, fixtures+"/before/*/*90e6fe91*")[0]))
	all := keyed(readPiped(t, whole))
	for cut := strings.Index(whole, "\n"); cut < len(whole); cut++ {
		transcript := readPiped(t, whole[:cut])
		got, torn := keyed(transcript), whole[cut] != '\n' && whole[cut-1] != '\n'
		if !slices.Equal(got, all[:len(got)]) || (len(transcript.Problems) == 1) != torn {
			t.Fatalf("cut at %d: read %q with %v", cut, got, transcript.Problems)
		}
	}
}

func FuzzRead(f *testing.F) {
	histtest.Fuzz(f, pi.New(), fixtures+"/*/*/*.jsonl")
}
