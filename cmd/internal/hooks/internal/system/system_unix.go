//go:build unix

package system

import (
	"math"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// Detach makes cmd start in a session of its own, with none of our open files.
func Detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// An agent that has leaked a pipe to its hook would wait for the worker to close it.
	open, _ := os.ReadDir("/dev/fd")
	for _, entry := range open {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
}

// IsRunning reports whether this user has a process with that id.
func IsRunning(pid int) bool { return pid > 0 && syscall.Kill(pid, 0) == nil }

// Room returns the bytes that can still be written to a folder, or why none can.
func Room(dir string) (uint64, error) {
	if err := unix.Access(dir, unix.W_OK); err != nil {
		return 0, err
	}
	var disk unix.Statfs_t
	// Some network file systems give no size at all.
	if unix.Statfs(dir, &disk) != nil || disk.Blocks == 0 {
		return math.MaxUint64, nil
	}
	return disk.Bavail * uint64(disk.Bsize), nil
}
