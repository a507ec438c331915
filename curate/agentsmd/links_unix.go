//go:build unix

package agentsmd

import (
	"io/fs"
	"syscall"
)

func hasHardLinks(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && stat.Nlink > 1
}
