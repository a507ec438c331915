package main

import (
	"fmt"
	"regexp"
	"slices"
	"text/tabwriter"
)

// top is how many candidates count as the head of the inbox.
const top = 20

var baselines = []struct {
	name    string
	pattern *regexp.Regexp
}{
	{"keywords", regexp.MustCompile(`(?i)\b(always|never|don['’]?t|do not|prefer\w*)\b`)},
	{"trigger words", regexp.MustCompile(`(?i)\b(remember|save this|don['’]?t forget)\b`)},
}

type candidate struct {
	Text     string `json:"text"`
	Scope    string `json:"scope"`
	Relation string `json:"relation"`
	Evidence []struct {
		Session string `json:"session"`
	} `json:"evidence"`
}

// confusion counts a detector's answers against the labels.
type confusion struct{ hits, falseAlarms, misses int }

func count(rows []row, inSet func(row) bool, flagged func(int) bool) confusion {
	var c confusion
	for i, r := range rows {
		switch {
		case r.unsure() || !inSet(r):
		case flagged(i) && r.durable():
			c.hits++
		case flagged(i):
			c.falseAlarms++
		case r.durable():
			c.misses++
		}
	}
	return c
}

func (c confusion) String() string {
	return fmt.Sprintf("%d\t%d\t%d\t%.2f\t%.2f\t%.2f", c.hits, c.falseAlarms, c.misses,
		ratio(c.hits, c.hits+c.falseAlarms), ratio(c.hits, c.hits+c.misses), ratio(2*c.hits, 2*c.hits+c.falseAlarms+c.misses))
}

func ratio(part, whole int) float64 { return float64(part) / float64(max(whole, 1)) }

// scoreMessages counts a message as flagged if a candidate quotes it.
func (e evaluation) scoreMessages(box *sandbox, rows []row) error {
	dir, err := box.writeSessions(rows)
	if err != nil {
		return err
	}
	var report struct {
		Candidates []candidate `json:"candidates"`
	}
	if err := box.command(&report, slices.Concat([]string{"distill", "--limit", "0"}, e.distillFlags, []string{dir})...); err != nil {
		return err
	}
	quotedBy := map[string]*candidate{}
	for i, c := range slices.Backward(report.Candidates) {
		for _, evidence := range c.Evidence {
			quotedBy[evidence.Session] = &report.Candidates[i]
		}
	}
	if err := e.printDetectors(rows, func(i int) bool { return quotedBy[sessionID(i)] != nil }); err != nil {
		return err
	}
	right, judged := judgeTop(rows, report.Candidates)
	fmt.Fprintf(e.out, "\nTop candidates right: %d of %d\n", right, judged)
	e.printDetails(rows, quotedBy)
	return nil
}

func (e evaluation) printDetectors(rows []row, flagged func(int) bool) error {
	table := tabwriter.NewWriter(e.out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "Rows\tDetector\tTP\tFP\tFN\tPrecision\tRecall\tF1")
	for _, set := range []string{"all", "natural"} {
		inSet := func(r row) bool { return set == "all" || r.Sampled == set }
		if !slices.ContainsFunc(rows, inSet) {
			continue
		}
		fmt.Fprintf(table, "%s\tdistill\t%v\n", set, count(rows, inSet, flagged))
		for _, b := range baselines {
			fmt.Fprintf(table, "%s\t%s\t%v\n", set, b.name, count(rows, inSet, func(i int) bool { return b.pattern.MatchString(rows[i].Text) }))
		}
	}
	return table.Flush()
}

// judgeTop takes a candidate for right if it quotes a durable message, and
// passes over one that quotes only unsure ones.
func judgeTop(rows []row, candidates []candidate) (right, judged int) {
	bySession := map[string]row{}
	for i, r := range rows {
		bySession[sessionID(i)] = r
	}
	for _, c := range candidates {
		durable, sure := false, false
		for _, evidence := range c.Evidence {
			r := bySession[evidence.Session]
			durable, sure = durable || r.durable(), sure || !r.unsure()
		}
		if sure && judged < top {
			judged++
			if durable {
				right++
			}
		}
	}
	return right, judged
}

func (e evaluation) printDetails(rows []row, quotedBy map[string]*candidate) {
	right, scoped := 0, 0
	for i, r := range rows {
		c := quotedBy[sessionID(i)]
		switch {
		case c != nil && r.durable() && r.Scope != "":
			scoped++
			if c.Scope == r.Scope {
				right++
			}
		case !e.verbose:
		case c == nil && r.durable():
			fmt.Fprintf(e.out, "missed: %.200q\n", r.Text)
		case c != nil && r.Durable == false:
			fmt.Fprintf(e.out, "wrong:  %.200q\n", c.Text)
		}
	}
	fmt.Fprintf(e.out, "Scopes right: %d of %d\n", right, scoped)
}
