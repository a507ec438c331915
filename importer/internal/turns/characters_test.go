package turns

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestCountCharacters(t *testing.T) {
	for seed := range 200 {
		text := rapid.String().Example(seed) + "Zoë, 株式会社 🧾"
		if got, want := countCharacters([]byte(text)), utf8.RuneCountInString(text); got != want {
			t.Fatalf("%q has %d characters, counted %d", text, want, got)
		}
	}
}

func TestAPieceEndsAtTheCharacterThatWouldNotFit(t *testing.T) {
	units, widths := []string{"x", "é", "🧾", `"`, `\`, "\t"}, []int{1, 1, 1, 2, 2, 2}
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var text strings.Builder
		want := 0
		for width, total := 0, maxPiece-5+random.IntN(10); width < total; {
			i := random.IntN(len(units))
			text.WriteString(units[i])
			if width += widths[i]; width <= maxPiece {
				want = text.Len()
			}
		}
		if got := pieceEnd(text.String()); got != want {
			t.Fatalf("the piece ends at %d of %d, want %d", got, text.Len(), want)
		}
	}
}
