package opencode_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/histtest"
	"hmem-import/transcripts/opencode"
	"hmem-import/transcripts/opencode/opencodetest"
)

const (
	fixtures = "../../testdata/opencode"
	legacy   = "legacy-1.1.65"
	v1       = "sqlite-1.19.5"
	v2       = "sqlite-2.2.5"
)

// A folder is the data folder that the source will find.
type folder struct {
	t   *testing.T
	dir string
}

func install(t *testing.T, names ...string) folder {
	t.Helper()
	t.Setenv("XDG_DATA_HOME", t.TempDir())
	t.Setenv("OPENCODE_DB", "")
	f := folder{t, opencode.DataDir()}
	for _, name := range names {
		check(t, opencodetest.Install(f.dir, filepath.Join(fixtures, name)))
	}
	return f
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (f folder) database() string { return filepath.Join(f.dir, "opencode.db") }

func (f folder) exec(statements string, args ...any) {
	f.t.Helper()
	check(f.t, opencodetest.Exec(f.database(), statements, args...))
}

func (f folder) find() transcripts.Listing {
	return opencode.New().Find(f.t.Context(), transcripts.Search{})
}

// refs lists the sessions of a folder that has nothing wrong with it.
func (f folder) refs() []transcripts.Ref {
	f.t.Helper()
	listing := f.find()
	if len(listing.Errors)+len(listing.Warnings) > 0 {
		f.t.Fatal(listing.Errors, listing.Warnings)
	}
	return listing.Refs
}

func (f folder) only() transcripts.Ref {
	f.t.Helper()
	refs := f.refs()
	if len(refs) != 1 {
		f.t.Fatalf("found %d sessions, want 1", len(refs))
	}
	return refs[0]
}

func (f folder) session(id string) transcripts.Ref {
	f.t.Helper()
	refs := slices.DeleteFunc(f.refs(), func(ref transcripts.Ref) bool { return ref.ID != id })
	if len(refs) != 1 {
		f.t.Fatalf("session %s was found %d times", id, len(refs))
	}
	return refs[0]
}

func read(t *testing.T, ref transcripts.Ref) *transcripts.Transcript {
	t.Helper()
	transcript, err := ref.Read(t.Context(), transcripts.ReadOptions{})
	check(t, err)
	return transcript
}

func wantTexts(t *testing.T, transcript *transcripts.Transcript, want ...string) {
	t.Helper()
	if got := histtest.Texts(transcript); !slices.Equal(got, want) {
		t.Errorf("read\n%q\nwant\n%q", got, want)
	}
}

func wantError(t *testing.T, errs []error, parts ...string) {
	t.Helper()
	if len(errs) != 1 || errs[0] == nil {
		t.Fatalf("errors %v, want one with %q", errs, parts)
	}
	for _, part := range parts {
		if !strings.Contains(errs[0].Error(), part) {
			t.Errorf("%q lacks %q", errs[0], part)
		}
	}
}
