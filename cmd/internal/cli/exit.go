package cli

import (
	"context"
	"errors"
	"fmt"
)

// Exit codes.
const (
	exitDone        = 0
	exitFailed      = 1
	exitUsage       = 2
	exitPartial     = 3
	exitInterrupted = 130
)

// usageError is a mistake in the command line.
type usageError struct{ error }

func usageErrorf(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// partialError means that some sessions, documents or entries failed while the
// rest were done.
type partialError struct{ error }

func partialErrorf(format string, args ...any) error {
	return partialError{fmt.Errorf(format, args...)}
}

func (a *app) exitCode(ctx context.Context, err error) int {
	if err == nil {
		return exitDone
	}
	if ctx.Err() != nil || errors.Is(err, context.Canceled) {
		a.hintf("Interrupted. Nothing is lost: run the same command to continue.")
		return exitInterrupted
	}
	a.hintf("hmem-import: %v", err)
	if _, ok := errors.AsType[usageError](err); ok {
		if a.command == nil {
			a.hintf("`hmem-import --help` lists the commands.")
		} else {
			a.hintf("`hmem-import %s --help` shows the usage.", nameOf(a.command))
		}
		return exitUsage
	}
	if _, ok := errors.AsType[partialError](err); ok {
		return exitPartial
	}
	return exitFailed
}
