package markdown

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestBlocksAfterAnEditAreThoseOfAFreshParse(t *testing.T) {
	line := rapid.Map(rapid.SampledFrom([]string{
		"", "", "- a", "- b", "- c", "* d", "1. e", "2. f", "2) g", "-", "  - h", "   - i", "    - j", "  k", "    l", "\tm", "-\tn", "- - o", "- > p", "- # q",
		"text", "# T", "## U", "  ## V", "#", "---", "  ---", "===", "+++", "key: value", "```", "  ```", "~~~", "<!--", "-->", "<div>", "> r", "> - s", "-\u00a0t",
	}), func(text string) string { return text + "\n" })
	numbered := func(blocks []Block) []Block {
		blocks, numbers := slices.Clone(blocks), map[int]int{0: 0}
		for i, b := range blocks {
			if _, known := numbers[b.List]; !known {
				numbers[b.List] = len(numbers)
			}
			blocks[i].List = numbers[b.List]
		}
		return blocks
	}
	rapid.Check(t, func(t *rapid.T) {
		s := &Source{Lines: rapid.SliceOfN(line, 6, 24).Draw(t, "file")}
		for range 6 {
			if got, want := numbered(s.Blocks()), numbered((&Source{Lines: s.Lines}).Blocks()); !reflect.DeepEqual(got, want) {
				t.Fatalf("%q has\n%+v, want\n%+v", s.Lines, got, want)
			}
			from := rapid.IntRange(0, len(s.Lines)).Draw(t, "from")
			to := rapid.IntRange(from, min(from+2, len(s.Lines))).Draw(t, "to")
			s.Lines = slices.Replace(s.Lines, from, to, rapid.SliceOfN(line, 0, 2).Draw(t, "new")...)
		}
	})
}

func TestAnAddedItemCostsTheSameInALongList(t *testing.T) {
	allocations := func(items int) float64 {
		s := Source{Lines: []string{"# Rules\n"}}
		for i := range 2 * items {
			s.Lines = append(s.Lines, fmt.Sprintf("- rule %d\n", i))
		}
		s.Lines[items] = "# More\n"
		s.Blocks()
		return testing.AllocsPerRun(3, func() {
			edited := s
			edited.Lines = slices.Insert(slices.Clone(s.Lines), items, "- new\n")
			edited.Blocks()
		})
	}
	if short, long := allocations(10), allocations(1000); long > 2*short {
		t.Errorf("%v allocations among 1000 items, and %v among 10", long, short)
	}
}
