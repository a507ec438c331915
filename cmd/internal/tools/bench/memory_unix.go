//go:build unix

package main

import (
	"os"
	"runtime"
	"syscall"
)

func peakMegabytes(state *os.ProcessState) float64 {
	peak := float64(state.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS != "darwin" { // the others count in KiB
		peak *= 1024
	}
	return peak / 1e6
}
