// Package histtest helps to test the readers of JSONL histories.
package histtest

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/redact"
)

// Message is prose as the expected files give it.
type Message struct {
	Role string `json:"role"`
	Text string `json:"text"`
}

// Expected calls test with each expected file in dir.
func Expected[T any](t *testing.T, dir string, test func(t *testing.T, want T)) {
	t.Helper()
	paths := Glob(t, filepath.Join(dir, "*.expected.json"))
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			var want T
			if err := json.Unmarshal(ReadFile(t, path), &want, jsontext.AllowInvalidUTF8(true)); err != nil {
				t.Fatal(err)
			}
			test(t, want)
		})
	}
}

// Glob returns the files that match, of which there must be some.
func Glob(t testing.TB, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	if err != nil || len(paths) == 0 {
		t.Fatalf("nothing matches %s: %v", pattern, err)
	}
	return paths
}

// ReadFile returns a file's content.
func ReadFile(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// WriteFile writes a file along with its folders, and returns its path.
func WriteFile(t testing.TB, path, content string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// Piped is content as it arrives on standard input.
func Piped(content string) transcripts.Input {
	return transcripts.Input{Path: "standard input", Data: append([]byte{}, content...)}
}

// Read reads the one session in an input.
func Read(t *testing.T, source transcripts.Source, input transcripts.Input, options transcripts.ReadOptions) (transcripts.Ref, *transcripts.Transcript) {
	t.Helper()
	listing, ok := source.Recognize(t.Context(), input)
	if !ok || len(listing.Refs) != 1 || len(listing.Errors) > 0 {
		t.Fatalf("%s: recognised %v, %d sessions, errors %v", input.Path, ok, len(listing.Refs), listing.Errors)
	}
	transcript, err := listing.Refs[0].Read(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	checkShape(t, transcript)
	return listing.Refs[0], transcript
}

// Branch returns the records from the root to leaf.
func Branch(transcript *transcripts.Transcript, leaf int) []transcripts.Record {
	var branch []transcripts.Record
	for ; leaf != transcripts.NoParent; leaf = transcript.Records[leaf].Parent {
		branch = append(branch, transcript.Records[leaf])
	}
	slices.Reverse(branch)
	return branch
}

// Leaves returns the records that have no child.
func Leaves(transcript *transcripts.Transcript) []int {
	isParent := map[int]bool{}
	for _, record := range transcript.Records {
		isParent[record.Parent] = true
	}
	var leaves []int
	for i := range transcript.Records {
		if !isParent[i] {
			leaves = append(leaves, i)
		}
	}
	return leaves
}

// Prose returns what the user and the agent said on the way to leaf.
func Prose(transcript *transcripts.Transcript, leaf int) []Message {
	roles := map[transcripts.Kind]string{transcripts.User: "user", transcripts.Assistant: "assistant"}
	var prose []Message
	for _, record := range Branch(transcript, leaf) {
		if roles[record.Kind] != "" && record.Text != "" {
			prose = append(prose, Message{roles[record.Kind], record.Text})
		}
	}
	return prose
}

// Texts returns the texts of the prose on the current branch.
func Texts(transcript *transcripts.Transcript) []string {
	var texts []string
	for _, message := range Prose(transcript, transcript.Current) {
		texts = append(texts, message.Text)
	}
	return texts
}

// ProblemLines returns the lines on which damage was reported.
func ProblemLines(transcript *transcripts.Transcript) []int {
	var lines []int
	for _, problem := range transcript.Problems {
		lines = append(lines, problem.Line)
	}
	return lines
}

func checkShape(t *testing.T, transcript *transcripts.Transcript) {
	t.Helper()
	if transcript.Current < transcripts.NoParent || transcript.Current >= len(transcript.Records) {
		t.Fatalf("the current record is %d of %d", transcript.Current, len(transcript.Records))
	}
	for i, record := range transcript.Records {
		if record.Parent < transcripts.NoParent || record.Parent >= i {
			t.Fatalf("record %d has parent %d", i, record.Parent)
		}
		if !utf8.ValidString(record.Text + record.Tool + record.Dir) {
			t.Fatalf("record %d is not UTF-8: %+v", i, record)
		}
	}
}

// Fuzz checks that whatever a source recognises, it also reads into a sound
// tree that the loader accepts. The seeds are the patterns' files, with long
// lines dropped so that mutations land on what matters.
func Fuzz(f *testing.F, source transcripts.Source, patterns ...string) {
	f.Helper()
	for _, pattern := range patterns {
		for _, path := range Glob(f, pattern) {
			lines := slices.Collect(bytes.Lines(ReadFile(f, path)))
			f.Add(bytes.Join(slices.DeleteFunc(lines, func(line []byte) bool { return len(line) > 1000 }), nil))
		}
	}
	loader := transcripts.Loader{
		Redactor:   func(project.Project) (*redact.Redactor, error) { return new(redact.Redactor), nil },
		ToolOutput: true, Subagents: true,
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		input := Piped(string(data))
		listing, _ := source.Recognize(t.Context(), input)
		if len(listing.Refs) == 0 {
			return
		}
		ref := listing.Refs[0]
		transcript, err := ref.Read(t.Context(), transcripts.ReadOptions{ToolOutput: true})
		if err != nil {
			if !bytes.HasPrefix(data, []byte("\x1f\x8b")) { // only an archive can be unreadable
				t.Fatal(err)
			}
			return
		}
		checkShape(t, transcript)
		if ref.ID == "" || !utf8.ValidString(ref.ID+ref.Dir) {
			t.Fatalf("session %q in %q", ref.ID, ref.Dir)
		}
		if _, err := loader.Load(t.Context(), transcripts.Placed{Ref: ref}); err != nil {
			t.Fatal(err)
		}
	})
}
