package relate

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
)

var (
	extraPairs = flag.String("pairs", "", "also score this file of labelled pairs (.jsonl or .txt)")
	showMisses = flag.Bool("misses", false, "list the pairs of -pairs that Compare gets wrong")
)

type pair struct {
	A        string   `json:"a"`
	B        string   `json:"b"`
	Relation Relation `json:"relation"`
}

func readPairs(t testing.TB, name string) []pair {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	relations := map[string]Relation{"d": Duplicate, "c": Conflict, "x": Distinct}
	var pairs []pair
	for line := range strings.Lines(string(data)) {
		var p pair
		switch fields := strings.Split(strings.TrimSpace(line), " | "); {
		case line[0] == '#':
			continue
		case len(fields) == 3:
			p = pair{A: fields[1], B: fields[2], Relation: relations[fields[0]]}
		default:
			if err := json.Unmarshal([]byte(line), &p); err != nil {
				t.Fatalf("%s: %q: %v", name, line, err)
			}
		}
		pairs = append(pairs, p)
	}
	return pairs
}

func byCompare(a, b string) Relation { return Compare(Parse(a), Parse(b)).Relation }

// byThresholds is the second baseline: the lexicon, with set thresholds in place of weights.
func byThresholds(a, b string) Relation {
	al := align(Parse(a), Parse(b))
	switch differ := al.features()[bothDiffer]; {
	case differ > 0.9 || al.elsewhere || al.shared < asideShare:
		return Distinct
	case al.clashes():
		return Conflict
	case !al.grazed && al.b.covered() >= 0.6:
		return Duplicate
	}
	return Distinct
}

type score struct{ pairs, right, conflicts, swallowed, falseDuplicates int }

func scorePairs(pairs []pair, method func(a, b string) Relation) score {
	s := score{pairs: len(pairs)}
	for _, p := range pairs {
		got := method(p.A, p.B)
		s.right += int(bit(got == p.Relation))
		s.conflicts += int(bit(p.Relation == Conflict))
		s.swallowed += int(bit(p.Relation == Conflict && got == Duplicate))
		s.falseDuplicates += int(bit(p.Relation == Distinct && got == Duplicate))
	}
	return s
}

// report logs each method's figures and returns those of Compare.
func report(t *testing.T, pairs []pair) (s score) {
	t.Helper()
	for _, m := range []struct {
		name   string
		method func(a, b string) Relation
	}{{"stem overlap", byOverlap}, {"lexicon, thresholds", byThresholds}, {"lexicon, weights", byCompare}} {
		s = scorePairs(pairs, m.method)
		t.Logf("%-20s %d of %d right; taken for duplicates: %d of %d conflicts, %d distinct",
			m.name, s.right, s.pairs, s.swallowed, s.conflicts, s.falseDuplicates)
	}
	return s
}

func TestPairs(t *testing.T) {
	if *extraPairs != "" {
		pairs := readPairs(t, *extraPairs)
		report(t, pairs)
		for _, p := range pairs {
			if got := byCompare(p.A, p.B); *showMisses && got != p.Relation {
				t.Logf("%s, not %s: %s | %s\n%+v", p.Relation, got, p.A, p.B, align(Parse(p.A), Parse(p.B)))
			}
		}
		return
	}
	s := report(t, readPairs(t, "testdata/heldout.txt"))
	if s.right*100 < s.pairs*70 || s.swallowed*100 > s.conflicts*5 {
		t.Errorf("want 70%% right and at most 5%% of conflicts taken for duplicates, got %+v", s)
	}
}
