package cli

import (
	"cmp"
	"fmt"
	"runtime/debug"

	"github.com/alecthomas/kong"
)

// The Makefile sets these at link time.
var version, commit string

type versionFlag bool

// BeforeReset prints the version before kong asks for a command.
func (versionFlag) BeforeReset(parser *kong.Kong) error {
	fmt.Fprintln(parser.Stdout, "hmem-import", versionText())
	parser.Exit(exitDone)
	return nil
}

func versionText() string {
	revision := commit
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				revision = cmp.Or(revision, setting.Value)
			}
		}
	}
	return fmt.Sprintf("%s (commit %s)", cmp.Or(version, "dev"), cmp.Or(revision, "unknown"))
}
