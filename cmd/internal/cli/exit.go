package cli

import (
	"context"
	"errors"

	"hmem-import/cmd/internal/app"
)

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
