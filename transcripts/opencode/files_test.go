package opencode_test

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"

	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/histtest"
	"hmem-import/transcripts/opencode"
)

func fixture(t testing.TB, name string) string {
	return string(histtest.ReadFile(t, filepath.Join(fixtures, name)))
}

func recognize(t *testing.T, input transcripts.Input) transcripts.Listing {
	t.Helper()
	listing, ok := opencode.New().Recognize(t.Context(), input)
	if !ok {
		t.Fatalf("%s was not recognised", input.Path)
	}
	return listing
}

func compact(t testing.TB, text string) string {
	value := jsontext.Value(text)
	check(t, value.Compact())
	return string(value)
}

func TestExportsAsPeopleSaveThem(t *testing.T) {
	for _, version := range []string{legacy, v1, v2} {
		export := fixture(t, version+"/revert-pending.export.json")
		utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(export)
		check(t, err)
		var zipped bytes.Buffer
		writer := gzip.NewWriter(&zipped)
		_, err = writer.Write([]byte(export))
		check(t, err)
		check(t, writer.Close())
		for name, saved := range map[string]string{
			"one line": compact(t, export), "UTF-16": utf16, "gzip": zipped.String(), "twice": export + export,
			"BOM and CRLF": "\ufeff" + strings.ReplaceAll(export, "\n", "\r\n"),
			"status line":  "Exporting session: ses_x\n" + export,
			"same line":    "Exporting session: ses_x" + export,
		} {
			t.Run(version+"/"+name, func(t *testing.T) {
				_, transcript := histtest.Read(t, opencode.New(), histtest.Piped(saved), transcripts.ReadOptions{})
				wantTexts(t, transcript, tuesday, tuesdayNoted)
			})
		}
	}
}

func TestSeveralExportsInOneFile(t *testing.T) {
	listing := recognize(t, histtest.Piped("["+fixture(t, v1+"/revert-pending.export.json")+","+fixture(t, v2+"/revert-pending.export.json")+"]"))
	if len(listing.Refs) != 2 {
		t.Fatalf("%+v", listing)
	}
	for _, ref := range listing.Refs {
		wantTexts(t, read(t, ref), tuesday, tuesdayNoted)
	}
}

func TestCutOffExportSaysWhatToDo(t *testing.T) {
	export := fixture(t, v1+"/linear.export.json")
	for _, whole := range []string{export, compact(t, export)} {
		for cut := 100; cut < len(whole)-2; cut += 997 {
			wantError(t, recognize(t, histtest.Piped(whole[:cut])).Errors, "standard input", "cut short", "export the session again")
		}
	}
}

func TestRunOutput(t *testing.T) {
	for _, version := range []string{legacy, v1, v2} {
		listing := recognize(t, histtest.Piped(fixture(t, version+"/grown-before.run.jsonl")+fixture(t, version+"/grown-after.run.jsonl")))
		if len(listing.Refs) != 1 || listing.Refs[0].Dir != "" || len(listing.Warnings) != 1 || !strings.Contains(listing.Warnings[0].Message, "lacks the user's prompts") {
			t.Fatalf("%s: %+v", version, listing)
		}
		stored := version + "/grown-after.sql"
		if version == legacy {
			stored = legacy + "/storage.txtar"
		}
		whole := read(t, install(t, stored).session(listing.Refs[0].ID))
		replies := slices.DeleteFunc(histtest.Prose(whole, whole.Current), func(m histtest.Message) bool { return m.Role == "user" })
		run := read(t, listing.Refs[0])
		if got := histtest.Prose(run, run.Current); len(got) == 0 || !slices.Equal(got, replies) {
			t.Errorf("%s: read %q, want %q", version, got, replies)
		}
		if version == v1 {
			wantKeys(t, keyed(run), slices.DeleteFunc(keyed(whole), func(key string) bool { return strings.HasPrefix(key, "1 ") }))
		}
	}
}

func TestNamedFoldersAndFiles(t *testing.T) {
	f := install(t, "upgrade/step2-mixed.sql", "upgrade/storage.txtar")
	sessionFile := histtest.Glob(t, filepath.Join(f.dir, "storage/session/*/*.json"))[0]
	for path, want := range map[string]int{f.dir: 5, f.database(): 4, filepath.Join(f.dir, "storage"): 2, sessionFile: 1} {
		listing := recognize(t, transcripts.Input{Path: path, IsDir: filepath.Ext(path) == ""})
		if len(listing.Refs) != want || len(listing.Errors) > 0 {
			t.Errorf("%s: %d sessions, want %d; errors %v", path, len(listing.Refs), want, listing.Errors)
		}
	}
	wantError(t, recognize(t, histtest.Piped(string(histtest.ReadFile(t, f.database())))).Errors, "give its path")
	for _, foreign := range []string{"", "hello\n", `{"info":{"title":"an API"}}`, `{"type":"session","id":"x","timestamp":"2026-01-01T00:00:00Z"}`} {
		if _, ok := opencode.New().Recognize(t.Context(), histtest.Piped(foreign)); ok {
			t.Errorf("claimed %q", foreign)
		}
	}
}

func TestDamagedLegacyFiles(t *testing.T) {
	f := install(t, legacy+"/revert-committed-before.txtar")
	ref := f.only()
	whole := histtest.Texts(read(t, ref))
	firstPart := histtest.Glob(t, filepath.Join(f.dir, "storage/part/*/*.json"))[0]
	check(t, os.Truncate(firstPart, 40))
	transcript := read(t, ref)
	wantTexts(t, transcript, whole[1:]...)
	if p := transcript.Problems; len(p) != 1 || p[0].Path != firstPart {
		t.Errorf("problems %v", p)
	}

	check(t, os.Truncate(ref.Path, 0))
	listing := f.find()
	if len(listing.Refs) != 1 || listing.Refs[0].ID != ref.ID || len(listing.Warnings) != 1 || listing.Warnings[0].Path != ref.Path {
		t.Fatalf("%+v", listing)
	}
	if got := histtest.Texts(read(t, listing.Refs[0])); !slices.Contains(got, whole[1]) {
		t.Errorf("read %q", got)
	}
}

func TestEarlierLayoutIsNamed(t *testing.T) {
	f := install(t)
	histtest.WriteFile(t, filepath.Join(f.dir, "project/shop/storage/session/info/ses_1.json"), "{}")
	wantError(t, f.find().Errors, "unknown OpenCode layout")
}

// Exports carry the same messages and parts as rows and legacy files do, so this covers their decoding too.
func FuzzRead(f *testing.F) {
	for _, name := range []string{"revert-pending", "compaction-auto", "abort-error", "subagent.child", "synthetic"} {
		f.Add([]byte(compact(f, fixture(f, v1+"/"+name+".export.json"))))
		f.Add([]byte(compact(f, fixture(f, v2+"/"+name+".export.json")) + compact(f, fixture(f, v2+"/revert-pending.export.json"))))
	}
	histtest.Fuzz(f, opencode.New(), fixtures+"/*/*.run.jsonl")
}
