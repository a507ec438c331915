package detect

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
)

type labelled struct {
	Text          string `json:"text"`
	PrevAssistant string `json:"prev_assistant"`
	Durable       any    `json:"durable"`
}

func (l labelled) message() Message { return Message{Text: l.Text, PrevAssistant: l.PrevAssistant} }

func readLabelled(t testing.TB, name string) []labelled {
	data, err := os.ReadFile("../../../testdata/eval/" + name)
	if err != nil {
		t.Fatal(err)
	}
	var all []labelled
	for line := range bytes.Lines(data) {
		var l labelled
		if err := json.Unmarshal(line, &l); err != nil {
			t.Fatal(err)
		}
		all = append(all, l)
	}
	return all
}

func TestQualityFloors(t *testing.T) {
	for name, floor := range map[string]float64{"written-dev.jsonl": 0.82, "written-fresh.jsonl": 0.72} {
		var hits, flagged, durable float64
		for _, l := range readLabelled(t, name) {
			strong := best(l.message()).Score >= Strong
			if strong {
				flagged++
			}
			if l.Durable == true {
				durable++
				if strong {
					hits++
				}
			}
		}
		if f1 := 2 * hits / (flagged + durable); !(f1 >= floor) {
			t.Errorf("%s: F1 %.2f is under %.2f; run make eval ARGS=-v", name, f1, floor)
		}
	}
}

// BenchmarkInstructions reports the time for a short message, and for one that
// joins four and then forty of them.
func BenchmarkInstructions(b *testing.B) {
	all := readLabelled(b, "written-dev.jsonl")
	for _, size := range []struct {
		name   string
		joined int
	}{{"short", 1}, {"typical", 4}, {"long", 40}} {
		var messages []Message
		for i := range all {
			var parts []string
			for j := range size.joined {
				parts = append(parts, all[(i+j)%len(all)].Text)
			}
			messages = append(messages, Message{Text: strings.Join(parts, "\n")})
		}
		b.Run(size.name, func(b *testing.B) {
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				new(Detector).Instructions(messages[i%len(messages)])
			}
		})
	}
}
