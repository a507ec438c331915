package relate

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// chatter makes n instructions from the words of the tuning pairs, so common words abound.
func chatter(tb testing.TB, n int) []string {
	tb.Helper()
	var words []string
	for _, p := range readPairs(tb, "testdata/tuning.txt") {
		words = append(words, strings.Fields(strings.ReplaceAll(p.A+" "+p.B, ".", ""))...)
	}
	random := rand.New(rand.NewPCG(1, 2))
	texts := make([]string, n)
	for i := range texts {
		for range 4 + random.IntN(10) {
			texts[i] += words[random.IntN(len(words))] + " "
		}
	}
	return texts
}

func TestIndexFindsRelatedRulesInACrowd(t *testing.T) {
	var ix Index
	for _, text := range chatter(t, 5000) {
		ix.Add(Parse(text))
	}
	related, found := 0, 0
	for _, p := range readPairs(t, "testdata/tuning.txt") {
		id := ix.Add(Parse(p.A))
		if !slices.Contains(ix.Near(Parse(p.A)), id) && !ix.Rule(id).Empty() {
			t.Errorf("%q does not find itself", p.A)
		}
		if Match(ix.Rule(id), Parse(p.B)) != Distinct {
			related++
			found += int(bit(slices.Contains(ix.Near(Parse(p.B)), id)))
		}
	}
	t.Logf("found %d of %d related rules", found, related)
	if found*100 < related*85 {
		t.Error("want 85%")
	}
}

// BenchmarkMerge clusters instructions that nearly all differ, which is the worst case.
func BenchmarkMerge(b *testing.B) {
	for _, n := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			texts := chatter(b, n)
			for b.Loop() {
				var ix Index
				for _, text := range texts {
					r := Parse(text)
					if !slices.ContainsFunc(ix.Near(r), func(id int) bool { return SameIdea(ix.Rule(id), r) }) {
						ix.Add(r)
					}
				}
			}
		})
	}
}
