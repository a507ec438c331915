// Package cli is the command line. Each command is a struct of flags, whose Run
// calls one use case of package app and prints its report.
//
// Results go to stdout, as text or as one JSON object. Progress, warnings and
// hints go to stderr. Bars, colour and questions appear only on a terminal.
package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"reflect"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"
	"github.com/dustin/go-humanize/english"

	"hmem-import/cmd/internal/app"
	"hmem-import/transcripts"
	"hmem-import/transcripts/scrub"
)

const description = `Gets decisions and corrections back out of your coding agents' histories (${titles}): into AGENTS.md, and into a Hindsight memory server.

Run "hmem-import" alone in a project: it says what it finds there, and the next step.`

// env is what a command runs with: the terminal and the use cases.
type env struct {
	console
	*app.App
	// command is the one that runs; nil until the line names one.
	command *kong.Node
}

// exitRequest unwinds from kong, which would otherwise end the process itself.
type exitRequest int

// Main runs one command and returns its exit code.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) (code int) {
	defer func() {
		recovered := recover()
		if request, ok := recovered.(exitRequest); ok {
			code = int(request)
		} else if recovered != nil {
			panic(recovered)
		}
	}()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// After the first Ctrl-C a second one ends the process at once.
	context.AfterFunc(ctx, stop)

	a := &env{console: console{stdin: stdin, stdout: stdout, stderr: stderr}}
	a.App = &app.App{Stdin: stdin, Notify: a.hint, Progress: a.progressBars()}
	defer a.Close()
	return a.exitCode(ctx, a.run(ctx, args))
}

// exampleAgent is the agent that the examples in help name.
var exampleAgent = app.Agents.Names()[0]

func newParser(grammar any, stdout, stderr io.Writer) *kong.Kong {
	return kong.Must(grammar,
		kong.Name("hmem-import"),
		kong.Description(description),
		kong.Vars{
			"agents": strings.Join(app.Agents.Names(), ", "), "one_agent": english.WordSeries(app.Agents.Names(), "or"),
			"titles": strings.Join(app.Agents.Titles(), ", "), "scrubbed": scrub.Titles(app.Agents),
		},
		kong.Writers(stdout, stderr),
		kong.Exit(func(code int) { panic(exitRequest(code)) }),
		kong.KindMapper(reflect.Uint, kong.MapperFunc(decodeCount)),
		kong.TypeMapper(reflect.TypeFor[transcripts.Agent](), kong.MapperFunc(decodeAgent)),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true, WrapUpperBound: 100}),
	)
}

func (a *env) run(ctx context.Context, args []string) error {
	if len(args) == 0 {
		args = []string{"overview"}
	}
	switch args[0] {
	case "help":
		args = append(args[1:], "--help")
	case "version":
		args = []string{"--version"}
	}
	grammar, flags := grammarFor(args)
	parser := newParser(grammar, a.stdout, a.stderr)
	if args[0] == completeCommand {
		complete(a.stdout, parser.Model.Node, args[1:])
		return nil
	}
	command, err := parser.Parse(args)
	if err != nil {
		a.command, err = explainParseError(err)
		return app.UsageErrorf("%w", err)
	}
	a.command, a.globalFlags = command.Selected(), *flags
	a.Dir, a.Assign = flags.Dir, flags.Assign
	if err := a.Open(); err != nil {
		return err
	}
	command.BindTo(ctx, (*context.Context)(nil))
	return command.Run(a)
}

// Exit codes.
const (
	exitDone        = 0
	exitFailed      = 1
	exitUsage       = 2
	exitPartial     = 3
	exitInterrupted = 130
)

func (a *env) exitCode(ctx context.Context, err error) int {
	if err == nil {
		return exitDone
	}
	if ctx.Err() != nil || errors.Is(err, context.Canceled) {
		a.hintf("Interrupted. Nothing is lost: run the same command to continue.")
		return exitInterrupted
	}
	a.hintf("hmem-import: %v", err)
	if _, ok := errors.AsType[app.UsageError](err); ok {
		if a.command == nil {
			a.hintf("`hmem-import --help` lists the commands.")
		} else {
			a.hintf("`hmem-import %s --help` shows the usage.", nameOf(a.command))
		}
		return exitUsage
	}
	if _, ok := errors.AsType[app.PartialError](err); ok {
		return exitPartial
	}
	return exitFailed
}
