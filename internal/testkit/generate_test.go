package testkit_test

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"testing"

	"hmem-import/internal/testkit"
	"hmem-import/transcripts"
	"hmem-import/transcripts/claude"
	"hmem-import/transcripts/codex"
	"hmem-import/transcripts/copilot"
	"hmem-import/transcripts/opencode"
	"hmem-import/transcripts/pi"
)

func TestSeedDecidesAll(t *testing.T) {
	session := func(seed uint64) testkit.Session { return testkit.NewGenerator(seed).Session("/p", 20_000) }
	if first, again, other := session(1), session(1), session(2); !reflect.DeepEqual(first, again) || reflect.DeepEqual(first, other) {
		t.Error("sessions must be equal for one seed, and differ between two")
	}
}

func TestSizeIsAboutRight(t *testing.T) {
	const size = 2_000_000
	dir, session := t.TempDir(), testkit.NewGenerator(1).Session("/p", size)
	if err := testkit.WritePi(dir, session); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(testkit.PiPath(dir, session)); err != nil || info.Size() < size*0.9 || info.Size() > size*1.1 {
		t.Errorf("wrote %+v, %v", info, err)
	}
}

// said lists a session's prose, tool calls and failures.
func said(s testkit.Session) (texts []string) {
	for _, turn := range s.Turns {
		texts = append(texts, turn.Prompt)
		for _, step := range turn.Steps {
			texts = append(texts, step.Text)
			if call := step.Call; call != nil {
				if texts = append(texts, call.Target); call.Failed {
					texts = append(texts, call.Output)
				}
			}
		}
	}
	return slices.DeleteFunc(texts, func(text string) bool { return text == "" })
}

func TestEveryReaderReadsWhatWasWritten(t *testing.T) {
	g := testkit.NewGenerator(1)
	first := g.Session("/p", 100_000)
	grown, fork := g.Grow(first, 200_000), g.Grow(g.Fork(first, 1), 0)
	dir := testkit.Home(t)
	db, err := testkit.OpenOpenCode(dir + "/opencode")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	for _, s := range []testkit.Session{first, grown, fork} {
		if err := errors.Join(testkit.WritePi(dir+"/pi", s), testkit.WriteCopilot(dir+"/copilot", s), db.Write(s),
			testkit.WriteClaude(dir+"/claude", s), testkit.WriteCodex(dir+"/codex", s)); err != nil {
			t.Fatal(err)
		}
	}
	for _, source := range []transcripts.Source{pi.New(), copilot.New(), opencode.New(), claude.New(), codex.New()} {
		listing := transcripts.Open(t.Context(), []transcripts.Source{source}, []string{fmt.Sprint(dir, "/", source.Agent())}, nil)
		if len(listing.Refs) != 2 {
			t.Fatalf("%s: %+v", source.Agent(), listing)
		}
		slices.SortFunc(listing.Refs, func(a, b transcripts.Ref) int { return a.Started.Compare(b.Started) })
		for i, want := range []testkit.Session{grown, fork} {
			transcript, err := listing.Refs[i].Read(t.Context(), transcripts.ReadOptions{})
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, record := range transcript.Records {
				if record.Text != "" {
					got = append(got, record.Text)
				}
			}
			if !slices.Equal(got, said(want)) || len(transcript.Problems) > 0 {
				t.Errorf("%s: read %d texts with %v, want the %d written", source.Agent(), len(got), transcript.Problems, len(said(want)))
			}
		}
	}
}
