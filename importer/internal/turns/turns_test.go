package turns

import (
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"hmem-import/transcripts"
	"hmem-import/transcripts/redact"
)

func render(t *testing.T, texts ...string) ([]Turn, *redact.Redactor) {
	t.Helper()
	redactor, err := redact.New(nil)
	if err != nil {
		t.Fatal(err)
	}
	var w Writer
	var list []Turn
	for _, text := range texts {
		list = w.Append(list, &transcripts.Entry{Kind: transcripts.User, Time: time.UnixMilli(1500), Text: redactor.Redact(text)})
	}
	return list, redactor
}

// Changing these bytes would have every stored document deleted and sent again.
func TestTheFormatIsFixed(t *testing.T) {
	list, redactor := render(t, "a <b> \"é\"\n")
	const want = `[{"role":"user","timestamp":"1970-01-01T00:00:01.500Z","content":"a <b> \"é\"\n"}]`
	_, parsed, err := Parse(want, redactor, nil)
	if Join(list).String() != want || Size(list) != len(want) || err != nil {
		t.Fatalf("got %s of size %d, %v", Join(list), Size(list), err)
	}
	if parsed[0].Digest != list[0].Digest || parsed[0].Stamp != list[0].Stamp || Join(parsed) != Join(list) {
		t.Errorf("read back as %+v, want %+v", parsed[0], list[0])
	}
}

func TestEachPieceOfALongMessageFitsAChunk(t *testing.T) {
	for _, unit := range []string{"x", "日", "\"\n", "a sentence. ", "😀 "} {
		text := strings.Repeat(unit, 7000)
		list, _ := render(t, text)
		var pieces []struct {
			Content string `json:"content"`
		}
		if err := json.Unmarshal([]byte(Join(list).String()), &pieces); err != nil {
			t.Fatal(err)
		}
		joined := ""
		for i, piece := range pieces {
			joined += piece.Content
			if sizes, _ := Chunks(list[i:i+1], 3000, 0); len(sizes) != 1 {
				t.Errorf("%q: piece %d takes %d chunks", unit, i, len(sizes))
			}
		}
		if joined != text {
			t.Errorf("%q: the pieces do not add up", unit)
		}
	}
}

func TestChunksThatGrowthLeavesAloneAreKept(t *testing.T) {
	// Two of these fill a chunk.
	turn := strings.Repeat("x", 1300)
	for _, c := range []struct{ turns, firstChanged, chunks, kept int }{
		{1, 0, 1, 0}, {2, 1, 1, 0}, {3, 2, 2, 0}, {4, 3, 2, 1}, {5, 4, 3, 2}, {6, 3, 3, 1}, {5, 5, 3, 3},
	} {
		list, _ := render(t, strings.Fields(strings.Repeat(turn+" ", c.turns))...)
		if sizes, kept := Chunks(list, 3000, c.firstChanged); len(sizes) != c.chunks || kept != c.kept {
			t.Errorf("%+v: got %d chunks, %d kept", c, len(sizes), kept)
		}
	}
}
