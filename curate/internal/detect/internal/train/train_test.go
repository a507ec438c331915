package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

func TestEmbeddedWeightsAreCurrent(t *testing.T) {
	examples, err := readExamples(data)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range train(examples) {
		got, err := os.ReadFile(filepath.Join("../model", name))
		if err != nil || len(got) != len(want) {
			t.Fatalf("%s: %d bytes, want %d: %v", name, len(got), len(want), err)
		}
		for i := range got {
			// Processors that fuse multiplication and addition may round the other way.
			if difference := int(int8(got[i])) - int(int8(want[i])); difference < -1 || difference > 1 {
				t.Fatalf("%s is out of date: run go generate ./curate/internal/detect/...", name)
			}
		}
	}
}

func TestLastingMessageGivesItsLikeliestSentence(t *testing.T) {
	got, err := readExamples(fstest.MapFS{"data/a.txt": {Data: []byte("[project]\nFix it. We always use tabs.\n[no]\nFix it.\\nThanks.\n")}})
	if err != nil || len(got) != 3 || got[0].Text != "We always use tabs." || got[0].label != project || got[2].label != passing {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestMessageWithoutLabelIsRefused(t *testing.T) {
	_, err := readExamples(fstest.MapFS{"data/a.txt": {Data: []byte("# comment\nuse tabs\n")}})
	if err == nil || !strings.Contains(err.Error(), "data/a.txt:2") {
		t.Errorf("error %v does not name the line", err)
	}
}

func TestSessionIsLabelledByItsMarks(t *testing.T) {
	got := markedSentences("Fix it. {+ We use tabs. +} Thanks. {* Be brief. *}")
	want := map[string]label{"Fix it.": passing, "Thanks.": passing, "We use tabs.": project, "Be brief.": global}
	if len(got) != len(want) {
		t.Fatalf("got %d sentences, want %d", len(got), len(want))
	}
	for _, e := range got {
		if e.label != want[e.Text] {
			t.Errorf("%q is %s, want %s", e.Text, e.label, want[e.Text])
		}
	}
}
