package agentsmd

import (
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"hmem-import/inbox/markdown"
)

func TestRulesAfterAnEditAreThoseOfAFreshReading(t *testing.T) {
	line := rapid.Map(rapid.SampledFrom([]string{
		"", "", "- Use npm.", "- Be brief.", "- [ ] Test it.", "- Never:", "  - Push.", "    - Force.", "1. Build.", "Don't:", "Prose.", "and more", "| a | b |", "|-|-|",
		"# Title", "## Avoid", "## Billing", "```",
	}), func(text string) string { return text + "\n" })
	rapid.Check(t, func(t *rapid.T) {
		d := &Draft{source: &markdown.Source{Lines: rapid.SliceOfN(line, 4, 16).Draw(t, "file")}}
		for range 5 {
			want := rulesOf("", (&markdown.Source{Lines: d.source.Lines}).Blocks())
			if got := d.Rules(); len(got)+len(want) > 0 && !reflect.DeepEqual(got, want) {
				t.Fatalf("%q has\n%+v, want\n%+v", d.source.Lines, got, want)
			}
			from := rapid.IntRange(0, len(d.source.Lines)).Draw(t, "from")
			to := rapid.IntRange(from, min(from+1, len(d.source.Lines))).Draw(t, "to")
			d.source.Lines = slices.Replace(d.source.Lines, from, to, rapid.SliceOfN(line, 0, 2).Draw(t, "new")...)
		}
	})
}
