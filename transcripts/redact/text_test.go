package redact_test

import (
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"hmem-import/transcripts/redact"
)

func text(s string) redact.Text { return new(redact.Redactor).Redact(s) }

func TestCuttingKeepsCharactersWhole(t *testing.T) {
	word := text("añejo")
	for i, c := range []struct {
		got  redact.Text
		want string
	}{
		{word.Slice(1, 4), "ñe"}, {word.Slice(2, 4), "e"}, {word.Slice(-1, 2), "a"}, {word.Slice(4, 99), "jo"}, {word.Slice(9, 3), ""},
		{word.Truncate(5), "añejo"}, {word.Truncate(3), "añ…"}, {word.Truncate(0), ""},
		{text(" a\n\tb\u2028c ").OneLine(), "a b c"},
	} {
		if c.got.String() != c.want {
			t.Errorf("case %d: got %q, want %q", i, c.got, c.want)
		}
	}
}

func TestBuilder(t *testing.T) {
	var b redact.Builder
	b.WriteJSONString(text("say \"<é>\"\n"))
	b.WriteLiteral(" at ")
	b.WriteTime(time.Date(2026, 1, 2, 4, 4, 5, 0, time.FixedZone("", 3600)))
	b.WriteText(text("!"))
	if want := `"say \"<é>\"\n" at 2026-01-02T03:04:05.000Z!`; b.Text().String() != want || b.Len() != len(want) {
		t.Errorf("got %s", b.Text())
	}
}

func TestTextInJSONAndSQL(t *testing.T) {
	if out, err := json.Marshal(text("a")); err != nil || string(out) != `"a"` {
		t.Errorf("got %s, %v", out, err)
	}
	var read redact.Text
	if json.Unmarshal([]byte(`"raw"`), &read) == nil {
		t.Error("JSON input must not become a Text")
	}
	column, _ := text("a").Value()
	if err := read.Scan(column); err != nil || read != text("a") {
		t.Errorf("got %q, %v", read, err)
	}
	if read.Scan(1) == nil {
		t.Error("a number was accepted")
	}
}
