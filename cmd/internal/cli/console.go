package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"hmem-import/cmd/internal/app"
)

// console is the user's three streams, and the flags that govern them.
type console struct {
	globalFlags
	stdin          io.Reader
	stdout, stderr io.Writer
}

// report prints a command's result: value with --json, else what render writes.
// Control characters in rendered text are made harmless.
func (c *console) report(value any, render func(w io.Writer)) error {
	out := bufio.NewWriter(c.stdout)
	if !c.JSON {
		render(inert{out})
		return out.Flush()
	}
	err := json.MarshalWrite(out, value, json.Deterministic(true), jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	fmt.Fprintln(out)
	return out.Flush()
}

// present prints a use case's report, if it made one, and then calls advise, if it
// is set. outcome is the use case's error, which may come with a report.
func present[R any](a *env, report *R, outcome error, write func(io.Writer, *R), advise func(*R)) error {
	if report == nil {
		return outcome
	}
	if err := a.report(report, func(w io.Writer) { write(w, report) }); err != nil {
		return err
	}
	if advise != nil {
		advise(report)
	}
	return outcome
}

// hintf prints a line of progress or advice on stderr.
func (c *console) hintf(format string, args ...any) {
	fmt.Fprintf(inert{c.stderr}, format+"\n", args...)
}

// hint prints text as hintf does, unless it is empty.
func (c *console) hint(text string) {
	if text != "" {
		c.hintf("%s", text)
	}
}

// warnf prints a warning on stderr.
func (c *console) warnf(format string, args ...any) { c.hintf("warning: "+format, args...) }

// interactive reports whether a person is there to answer a question.
func (c *console) interactive() bool { return isTerminal(c.stdin) && isTerminal(c.stderr) }

// colourful reports whether stdout may be coloured.
func (c *console) colourful() bool {
	return isTerminal(c.stdout) && !c.JSON && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// confirm asks on a terminal. With --yes, or off a terminal, the answer is yes.
func (c *console) confirm(ctx context.Context, question string) (bool, error) {
	if c.Yes || !c.interactive() {
		return true, nil
	}
	answer, err := c.ask(ctx, question+" [y/N]")
	return answer == "y" || answer == "yes", err
}

// ask returns the line that the user types, in lower case.
func (c *console) ask(ctx context.Context, question string) (string, error) {
	fmt.Fprintf(inert{c.stderr}, "%s ", question)
	answers := make(chan string, 1)
	go func() {
		// The end of input is an empty answer.
		line, _ := bufio.NewReader(c.stdin).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		return answer, nil
	case <-ctx.Done():
		fmt.Fprintln(c.stderr)
		return "", ctx.Err()
	}
}

// confirmLoss is confirm for what cannot be taken back: off a terminal it needs --yes.
func (c *console) confirmLoss(ctx context.Context, question string) (bool, error) {
	if !c.Yes && !c.interactive() {
		return false, app.UsageErrorf("%s There is no terminal to ask on: add --yes, or --dry-run to see what would happen", question)
	}
	return c.confirm(ctx, question)
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// inert keeps paths, ids and servers' replies from driving the terminal.
type inert struct{ w io.Writer }

func (i inert) Write(text []byte) (int, error) {
	_, err := io.WriteString(i.w, strings.Map(func(r rune) rune {
		if (r < ' ' && r != '\n' && r != '\t') || (r >= 0x7f && r <= 0x9f) {
			return '\uFFFD'
		}
		return r
	}, string(text)))
	return len(text), err
}

// progressBars returns a function that draws one bar for each step, on a terminal.
// It ignores errors: a bar that cannot be drawn must not stop the work.
func (c *console) progressBars() func(step string, done, total int) {
	var bar *progressbar.ProgressBar
	var current string
	return func(step string, done, total int) {
		if step != current && bar != nil {
			_ = bar.Finish()
			bar = nil
		}
		if current = step; bar == nil && total > 0 && isTerminal(c.stderr) {
			bar = progressbar.NewOptions(total,
				progressbar.OptionSetWriter(c.stderr), progressbar.OptionSetDescription(step), progressbar.OptionShowCount(),
				progressbar.OptionSetWidth(30), progressbar.OptionSetRenderBlankState(true),
				progressbar.OptionThrottle(50*time.Millisecond), progressbar.OptionClearOnFinish(),
			)
		}
		if bar != nil {
			_ = bar.Set(done)
		}
	}
}
