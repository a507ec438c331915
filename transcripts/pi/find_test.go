package pi_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hmem-import/internal/testkit"
	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/histtest"
	"hmem-import/transcripts/pi"
)

// newHome gives the test an empty home, and a function that writes a file there.
func newHome(t *testing.T) (home string, write func(path, content string)) {
	t.Helper()
	home = testkit.Home(t)
	return home, func(path, content string) { histtest.WriteFile(t, filepath.Join(home, path), content) }
}

func ids(listing transcripts.Listing) string {
	var found []string
	for _, ref := range listing.Refs {
		found = append(found, ref.ID)
	}
	slices.Sort(found)
	return strings.Join(found, " ")
}

func TestFindSearchesEveryPlaceOnce(t *testing.T) {
	home, write := newHome(t)
	here, other := filepath.Join(home, "here"), filepath.Join(home, "other")
	t.Setenv("PI_CODING_AGENT_DIR", "~/agent")
	t.Setenv("PI_CODING_AGENT_SESSION_DIR", "~/by-variable")
	write("agent/settings.json", "\ufeff"+`{"sessionDir": "relative"}`)
	write("here/.pi/settings.json", `{"sessionDir": "../by-project"}`)
	write("other/.pi/settings.json", `{"sessionDir": "~/by-other"}`)
	write("agent/stray.jsonl", header("stray", here))
	write("agent/log.jsonl", "{}\n")
	write("agent/sessions/--x--/any name.jsonl", header("default", other))
	write("elsewhere/a.jsonl", header("linked", here))
	for _, dir := range []string{"by-variable", "by-project", "by-other", "here/relative"} {
		write(dir+"/a.jsonl", header(filepath.Base(dir), here))
	}
	for link, target := range map[string]string{"--linked--": "elsewhere", "--twice--": "by-variable"} {
		if err := os.Symlink(filepath.Join(home, target), filepath.Join(home, "agent/sessions", link)); err != nil {
			t.Fatal(err)
		}
	}
	listing := pi.New().Find(t.Context(), transcripts.Search{Dirs: []string{here}})
	if want := "by-other by-project by-variable default linked relative stray"; ids(listing) != want {
		t.Errorf("found %q, want %q", ids(listing), want)
	}
	if len(listing.Errors)+len(listing.Warnings) > 0 {
		t.Error(listing.Errors, listing.Warnings)
	}
}

func TestFindSaysWhereItLooked(t *testing.T) {
	home, _ := newHome(t)
	want := []transcripts.Location{{Agent: transcripts.Pi, Path: filepath.Join(home, ".pi/agent/sessions")}}
	if listing := pi.New().Find(t.Context(), transcripts.Search{}); !slices.Equal(listing.Places, want) || len(listing.Errors) > 0 {
		t.Errorf("got %+v, want places %v", listing, want)
	}
}

func TestFindSkipsNothingSilently(t *testing.T) {
	_, write := newHome(t)
	const dir = ".pi/agent/sessions/--p--/2026-01-01T00-00-00-000Z_"
	write(dir+"headless.jsonl", header("s", "/p")[:40]+"\n"+said("a", ""))
	write(dir+"future.jsonl", strings.Replace(header("s", "/p"), `"version":3`, `"version":4`, 1))
	write(dir+"garbage.jsonl", "not\njson\n")
	write(dir+"new.jsonl", header("s", "/p")[:40])
	write(".pi/agent/sessions/--p--/notes.jsonl", `{"note":1}`+"\n")
	write(".pi/agent/settings.json", "{\n,")
	listing := pi.New().Find(t.Context(), transcripts.Search{})
	if ids(listing) != "headless" || listing.Refs[0].Dir != "" {
		t.Errorf("found %+v, want the session without a header, unplaced", listing.Refs)
	}
	for got, wants := range map[string][]string{
		fmt.Sprint(listing.Errors):   {"future.jsonl has version 4", "garbage.jsonl is named like"},
		fmt.Sprint(listing.Warnings): {"new.jsonl: passed over", "notes.jsonl: passed over", "settings.json: line 2"},
	} {
		for _, want := range wants {
			if !strings.Contains(got, want) {
				t.Errorf("%s lacks %q", got, want)
			}
		}
	}
}

func TestFingerprintFollowsTheFile(t *testing.T) {
	_, write := newHome(t)
	fingerprint := func() string { return pi.New().Find(t.Context(), transcripts.Search{}).Refs[0].Fingerprint }
	write(".pi/agent/sessions/p/s.jsonl", header("s", "/p"))
	first, again := fingerprint(), fingerprint()
	write(".pi/agent/sessions/p/s.jsonl", header("s", "/p")+said("a", ""))
	if first == "" || first != again || first == fingerprint() {
		t.Errorf("fingerprints %q, %q, then %q", first, again, fingerprint())
	}
}
