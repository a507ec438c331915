// Command eval scores labelled messages or rule pairs through the command line's
// own code, beside simple baselines.
//
//	eval [-v] [DISTILL FLAG...] FILE.jsonl...
//
// Flags such as "--extractor openai" are passed to distill, and -v lists the
// mistakes. docs/detection.md describes the files.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

func main() {
	if err := run(os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "eval:", err)
		os.Exit(1)
	}
}

// evaluation holds what is the same for every file.
type evaluation struct {
	out          io.Writer
	verbose      bool
	distillFlags []string
}

func run(args []string, out io.Writer) error {
	e := evaluation{out: out}
	var files []string
	for i, arg := range args {
		followsFlag := i > 0 && strings.HasPrefix(args[i-1], "--") && !strings.Contains(args[i-1], "=")
		switch {
		case arg == "-v":
			e.verbose = true
		case strings.HasPrefix(arg, "-"), followsFlag && !strings.HasSuffix(arg, ".jsonl"):
			e.distillFlags = append(e.distillFlags, arg)
		default:
			files = append(files, arg)
		}
	}
	if len(files) == 0 {
		return errors.New("name a labelled file: eval [-v] [DISTILL FLAG...] FILE.jsonl")
	}
	for _, file := range files {
		if err := e.scoreFile(file); err != nil {
			return err
		}
	}
	return nil
}

func (e evaluation) scoreFile(path string) error {
	rows, err := readRows(path)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(rows, func(r row) bool { return r.isPair() != rows[0].isPair() }) {
		return fmt.Errorf("%s mixes messages and pairs: put them in separate files", path)
	}
	// A model extractor needs the user's settings and their agent's login.
	box, err := newSandbox(len(e.distillFlags) > 0 && !rows[0].isPair())
	if err != nil {
		return err
	}
	defer box.Close()
	fmt.Fprintf(e.out, "%s\n\n", path)
	defer fmt.Fprintln(e.out)
	if rows[0].isPair() {
		return e.scorePairs(box, rows)
	}
	return e.scoreMessages(box, rows)
}
