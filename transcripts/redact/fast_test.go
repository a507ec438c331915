package redact

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

// Each of these reads eight bytes at a time, or stops early, and must agree with the plain way.
func TestFastPathsAgreeWithPlainOnes(t *testing.T) {
	pieces := []string{"a", "word", "two words", "a long run of plain text", " ", "  ", "\n", "\t", `"`, `\`, "é", "日", "🧾", "\u00a0", "\u2028", "<"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 30_000 {
		s := ""
		for range random.IntN(12) {
			if s += pieces[random.IntN(len(pieces))]; random.IntN(6) == 0 {
				s += string([]byte{byte(random.IntN(256))})
			}
		}
		from := random.IntN(len(s) + 1)
		if got, want := skipPrintable(s, from), printable.skip(s, from); got != want {
			t.Fatalf("skipPrintable(%q, %d) = %d, want %d", s, from, got, want)
		}
		text := Text{strings.ToValidUTF8(s, "")}
		var quoted Builder
		quoted.WriteJSONString(text)
		if want, _ := jsontext.AppendQuote(nil, text.s); quoted.Text().s != string(want) {
			t.Fatalf("quoted %s, want %s", quoted.Text(), want)
		}
		line, limit := Text{strings.Join(strings.Fields(text.s), " ")}, random.IntN(20)
		if text.OneLine() != line || text.ShortLine(limit) != line.Truncate(limit) {
			t.Fatalf("%q gave %q, and %q within %d", text, text.OneLine(), text.ShortLine(limit), limit)
		}
	}
}
