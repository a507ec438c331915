package turns

import (
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestCountCharacters(t *testing.T) {
	for seed := range 200 {
		text := rapid.String().Example(seed) + "Zoë, 株式会社 🧾"
		if got, want := countCharacters(text), utf8.RuneCountInString(text); got != want {
			t.Fatalf("%q has %d characters, counted %d", text, want, got)
		}
	}
}
