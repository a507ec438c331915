package recalled

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"hmem-import/transcripts"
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

// AgentNear returns the id of an agent's process that runs in one of the
// session's directories or names the session, or 0. isAgent is given the name of
// each program, or of the script that it runs.
func AgentNear(ref transcripts.Ref, running []Process, isAgent func(program string) bool) int {
	var dirs []string
	for _, dir := range append([]string{ref.Dir}, ref.MovedTo...) {
		if resolved, err := filepath.EvalSymlinks(dir); err == nil {
			dirs = append(dirs, resolved)
		}
	}
	namesSession := func(arg string) bool {
		return arg == ref.ID || strings.HasSuffix(arg, "="+ref.ID) || filepath.Base(arg) == filepath.Base(ref.Path)
	}
	for _, p := range running {
		runsScript := slices.Contains([]string{"node", "bun"}, filepath.Base(p.Args[0]))
		if (isAgent(p.Args[0]) || (runsScript && slices.ContainsFunc(p.Args[1:], isAgent))) &&
			(slices.Contains(dirs, p.Dir) || slices.ContainsFunc(p.Args, namesSession)) {
			return p.ID
		}
	}
	return 0
}
