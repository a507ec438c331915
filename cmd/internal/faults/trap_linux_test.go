package faults

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"golang.org/x/sys/unix"
)

// A trap acts on a process when inotify reports a certain change to a file. The process runs
// on meanwhile, so the trap strikes at that change or a little later, or comes too late.
type trap struct {
	// The trap springs at the nth change whose description matches the pattern,
	// such as "write /home/shop/AGENTS.md" or "rename to /home/shop/AGENTS.md".
	pattern string
	nth     int
	act     func(*os.Process) error
}

func killAt(pattern string, nth int) trap {
	return trap{pattern, nth, (*os.Process).Kill}
}

// fillDiskAt makes later writes fail from the given offset of their file on.
func fillDiskAt(pattern string, nth, offset int) trap {
	return trap{pattern, nth, func(p *os.Process) error {
		return unix.Prlimit(p.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: uint64(offset), Max: uint64(offset)}, nil)
	}}
}

const blockSize = 512

// withRoom makes writes fail from the given block of their file on, from the very start.
func (p *process) withRoom(blocks int) *process {
	return p.through(fmt.Sprint("ulimit -f ", blocks))
}

// runInto runs the process, and reports whether it failed after the trap had sprung.
func (p *process) runInto(t trap) (r result, struck bool) {
	m := p.machine
	m.t.Helper()
	changes := m.watchFolders(m.shop, m.state, filepath.Join(m.state, "hook"))
	defer unix.Close(changes.fd)
	m.must(p.Start())
	exited, err := unix.PidfdOpen(p.Process.Pid, 0)
	m.must(err)
	defer unix.Close(exited)
	pattern, sprung := regexp.MustCompile(t.pattern), false
	for running := true; running; {
		ready := []unix.PollFd{{Fd: int32(changes.fd), Events: unix.POLLIN}, {Fd: int32(exited), Events: unix.POLLIN}}
		_, _ = unix.Poll(ready, -1) // After a signal, the loop comes here again.
		running = ready[1].Revents == 0
		for _, change := range changes.take() {
			p.changes = append(p.changes, change)
			if !running || !pattern.MatchString(change) {
				continue
			}
			if t.nth--; t.nth == 0 {
				// The process has not been waited for, so its id is still its own.
				sprung = t.act(p.Process) == nil
				m.notef("the trap springs at: %s", change)
			}
		}
	}
	r = p.wait()
	return r, sprung && r.code != 0
}

// watcher reports writes and renames in some folders.
type watcher struct {
	fd      int
	folders map[uint32]string
}

func (m *machine) watchFolders(folders ...string) watcher {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	m.must(err)
	w := watcher{fd, map[uint32]string{}}
	for _, folder := range folders {
		m.must(os.MkdirAll(folder, 0o700))
		id, err := unix.InotifyAddWatch(fd, folder, unix.IN_MODIFY|unix.IN_MOVED_TO)
		m.must(err)
		w.folders[uint32(id)] = folder
	}
	return w
}

// take describes the changes since the last call. Writes in a row to one file may come as one.
func (w watcher) take() (changes []string) {
	buffer := make([]byte, 16<<10)
	for {
		n, err := unix.Read(w.fd, buffer)
		if err != nil {
			return changes
		}
		for events := buffer[:n]; len(events) > 0; {
			field := func(i int) uint32 { return binary.NativeEndian.Uint32(events[4*i:]) }
			folder, mask, end := w.folders[field(0)], field(1), unix.SizeofInotifyEvent+field(3)
			verb := "write "
			if mask&unix.IN_MOVED_TO != 0 {
				verb = "rename to "
			}
			name := bytes.TrimRight(events[unix.SizeofInotifyEvent:end], "\x00")
			changes, events = append(changes, verb+filepath.Join(folder, string(name))), events[end:]
		}
	}
}
