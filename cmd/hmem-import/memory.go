package main

import (
	"os"
	"runtime/debug"
)

// ballast counts as live heap but is never touched, so it takes no real memory.
var ballast []byte //nolint:unused // being there is its use

// By default the collector runs each time the heap doubles: every few megabytes
// on a small history, and too late on a large one. With the ballast, it runs
// after about 20 MB plus a third of what is live.
func init() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(30)
		ballast = make([]byte, 64<<20)
	}
}
