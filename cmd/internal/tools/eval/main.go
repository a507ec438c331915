// Command eval scores distill on whole labelled histories.
//
//	eval [-v] [DISTILL FLAG...] NAME.messages.jsonl...
//
// Flags such as "--extractor openai" are passed to distill, and -v lists each
// candidate and each missed rule. docs/evaluation.md describes the files.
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
