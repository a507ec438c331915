package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"
)

// scorePairs puts each "a" alone in AGENTS.md and asks how "b" relates to it.
func (e evaluation) scorePairs(box *sandbox, rows []row) error {
	var found, baseline []string
	for _, r := range rows {
		if err := os.WriteFile(filepath.Join(box.project, "AGENTS.md"), []byte("- "+r.A+"\n"), 0o600); err != nil {
			return err
		}
		var c candidate
		if err := box.command(&c, "inbox", "add", "--dry-run", "--", r.B); err != nil {
			return err
		}
		found, baseline = append(found, c.Relation), append(baseline, relateByOverlap(r.A, r.B))
		if e.verbose && c.Relation != r.Relation {
			fmt.Fprintf(e.out, "%s taken for %s: %q, %q\n", r.Relation, c.Relation, r.A, r.B)
		}
	}
	table := tabwriter.NewWriter(e.out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "Method\tRight\tConflicts taken for duplicates")
	fmt.Fprintf(table, "inbox add\t%s\n", judgePairs(rows, found))
	fmt.Fprintf(table, "word overlap\t%s\n", judgePairs(rows, baseline))
	return table.Flush()
}

func judgePairs(rows []row, answers []string) string {
	var right, conflicts, swallowed int
	for i, r := range rows {
		if answers[i] == r.Relation {
			right++
		}
		if r.Relation == "conflict" {
			conflicts++
			if answers[i] == "duplicate" {
				swallowed++
			}
		}
	}
	return fmt.Sprintf("%d of %d (%.0f%%)\t%d of %d (%.0f%%)",
		right, len(rows), 100*ratio(right, len(rows)), swallowed, conflicts, 100*ratio(swallowed, conflicts))
}

var word = regexp.MustCompile(`[\pL\pN_]+`)

// relateByOverlap calls two rules duplicates if they share half of their words.
func relateByOverlap(a, b string) string {
	distinctWords := func(text string) int {
		words := word.FindAllString(strings.ToLower(text), -1)
		slices.Sort(words)
		return len(slices.Compact(words))
	}
	union := distinctWords(a + " " + b)
	if shared := distinctWords(a) + distinctWords(b) - union; 2*shared >= union {
		return "duplicate"
	}
	return "distinct"
}
