// Command eval scores distill on whole labelled histories.
//
//	eval [-v] [DISTILL FLAG...] NAME.messages.jsonl...
//
// Flags such as "--extractor openai" are passed to distill, and -v lists each
// candidate and each missed rule. With a flag for distill, your own settings, global
// instructions and agent's login are used; the inbox and manifest are scratch ones.
//
// # Files
//
// A history is all that people typed in one project; testdata/eval has a small invented
// one. NAME.messages.jsonl has one message a line, in order. prev_assistant, the reply
// that the message answers, may be left out.
//
//	{"id": "m2", "session": "s1", "time": "2026-03-02T09:05:00Z", "text": "Store all times in UTC.", "prev_assistant": "I used local time."}
//
// NAME.rules.json, beside it, lists each rule with every message that states it, and the
// messages that could be read either way. A rule is something that should hold in later
// sessions too, or a way of working that the developer keeps asking for.
//
//	{"rules": [{"rule": "Store all times in UTC.", "messages": ["m2", "m14"]}], "unsure": ["m11"]}
//
// # Scores
//
// Candidates are graded in the order listed, by the messages that they quote. Their
// wording is not judged.
//
//   - right: at least half of the messages state a rule, and no earlier candidate found it.
//   - repeat: the same, but its rules were found already. It counts as wrong.
//   - noise: fewer than half state a rule.
//   - unsure: it quotes only unsure messages, and is left out.
//
// Precision is the share of candidates that are right, and "first ten" the same among each
// history's first ten. Recall is the share of rules found, and F1 its harmonic mean with precision.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
)

func main() {
	if err := run(os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "eval:", err)
		os.Exit(1)
	}
}

func run(args []string, out io.Writer) error {
	var histories []*history
	var flags []string
	details := io.Discard
	for _, arg := range args {
		switch {
		case arg == "-v":
			details = out
		case strings.HasSuffix(arg, rulesSuffix): // a pattern such as DIR/* names both files
		case strings.HasSuffix(arg, ".jsonl"):
			h, err := readHistory(arg)
			if err != nil {
				return err
			}
			histories = append(histories, h)
		default:
			flags = append(flags, arg)
		}
	}
	if len(histories) == 0 {
		return errors.New("name a labelled history: eval [-v] [DISTILL FLAG...] NAME" + messagesSuffix)
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "history\tmessages\trules\tlisted\tfirst ten\tprecision\trecall\tF1\tcalls\ttokens a message")
	var total score
	for _, h := range histories {
		report, err := distill(h, flags)
		if err != nil {
			return fmt.Errorf("%s: %w", h.name, err)
		}
		s, err := h.score(report, details)
		if err != nil {
			return fmt.Errorf("%s: %w", h.name, err)
		}
		total.add(s)
		fmt.Fprintf(table, "%s\t%s\n", h.name, s)
	}
	fmt.Fprintf(table, "all\t%s\n", total)
	return table.Flush()
}
