package cues

import (
	"testing"

	"hmem-import/curate/internal/detect/internal/prose"
)

func TestClassesFitInASet(t *testing.T) {
	if n := len(load().names); n > 64 {
		t.Errorf("cues.txt has %d classes, and a Set holds 64", n)
	}
}

func TestTag(t *testing.T) {
	for _, c := range []struct{ text, has, lacks string }{
		{"never mind", "once", "never"}, // the longest phrase wins
		{"ok, please don't", "dont", "ask"},
		{"they don’t", "not", "dont"}, // not at the start of a clause
		{"write tests", "craft", "particular"},
		{"write the unit tests", "particular", "craft"},
		{"you are NOT listening", "shouted", "once"},
		{"store it as UTC", "style", "shouted"},
		{"请以后注意", "future", "once"},
	} {
		if got := All(Tag(prose.Words(c.text))); !got.Has(Named(c.has)) || got.Has(Named(c.lacks)) {
			t.Errorf("%q should be %s and not %s", c.text, c.has, c.lacks)
		}
	}
}
