//go:build unix

package safefile

import (
	"io/fs"
	"syscall"
)

// HasHardLinks reports whether a file has other names, which [Replace] would
// leave with the old content.
func HasHardLinks(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && stat.Nlink > 1
}
