package recalled

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Process is a running program, as far as this user may see it.
type Process struct {
	ID   int
	Args []string
	Dir  string
}

// Running lists the other processes. It reports false on a system without /proc.
func Running() ([]Process, bool) {
	commandLines, _ := filepath.Glob("/proc/[0-9]*/cmdline") // the pattern is well formed
	var running []Process
	for _, path := range commandLines {
		id, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
		// A process that has ended, or is another user's, leaves these empty.
		args, _ := os.ReadFile(path)
		dir, _ := os.Readlink(filepath.Join(filepath.Dir(path), "cwd"))
		if id != os.Getpid() && len(args) > 0 {
			running = append(running, Process{ID: id, Args: strings.Split(strings.TrimRight(string(args), "\x00 "), "\x00"), Dir: dir})
		}
	}
	return running, len(commandLines) > 0
}

// HasOpen reports whether the process has a descriptor for the file at path,
// which must be absolute and free of links.
func (p Process) HasOpen(path string) bool {
	descriptors, _ := filepath.Glob("/proc/" + strconv.Itoa(p.ID) + "/fd/*")
	for _, descriptor := range descriptors {
		if target, _ := os.Readlink(descriptor); target == path {
			return true
		}
	}
	return false
}
