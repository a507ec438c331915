package jsonl

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func TestValuesAreLenient(t *testing.T) {
	v, err := Parse([]byte(`{"n":12.9,"s":"a` + "\xff" + `\q\ud83e","iso":"2026-01-02T04:04:05.006+01:00","ms":1767323045006,"far":1e17,` +
		`"spaced":"2026-01-02 04:04:05.006+0100"}`))
	if err != nil {
		t.Fatal(err)
	}
	if got := v.Get("s").Str(); got != "a\ufffd\\q\ufffd" {
		t.Errorf("Str() = %q", got)
	}
	if v.Get("n").Int() != 12 || v.Get("n").Str() != "" || v.Get("s").Int() != 0 || v.Get("no").Get("such").Exists() {
		t.Error("a value of another kind must read as zero")
	}
	want := time.Date(2026, 1, 2, 3, 4, 5, 6e6, time.UTC)
	for name, want := range map[string]time.Time{"iso": want, "ms": want, "spaced": want, "far": {}, "s": {}, "absent": {}} {
		if got := v.Get(name).Time(); !got.Equal(want) {
			t.Errorf("%s: Time() = %v, want %v", name, got, want)
		}
	}
}

func TestParseNamesTheLine(t *testing.T) {
	if _, err := Parse([]byte("{\n\"a\": 1,\n}")); err == nil || !strings.HasPrefix(err.Error(), "line 3:") {
		t.Errorf("got %v, want an error on line 3", err)
	}
}

func TestUsualTimeAgreesWithTheLibrary(t *testing.T) {
	random, taken := rand.New(rand.NewPCG(1, 2)), 0
	for range 50_000 {
		text := time.UnixMilli(random.Int64N(5e12)).UTC().AppendFormat(nil, "2006-01-02T15:04:05.000Z")
		for range random.IntN(3) {
			text[random.IntN(len(text))] = []byte{byte(random.IntN(256)), '0' + byte(random.IntN(11))}[random.IntN(2)]
		}
		if got, ok := usualTime(text); ok {
			var want time.Time
			if taken++; want.UnmarshalText(text) != nil || !got.Equal(want) {
				t.Fatalf("%q gave %v, want %v", text, got, want)
			}
		}
	}
	if taken < 10_000 {
		t.Errorf("only %d times took the quick way", taken)
	}
}
