package faults

import (
	"encoding/binary"
	"errors"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// A trap acts on a process at an exact point in its work on files. The kernel itself
// stops the process at each inotify event, so the point does not depend on the load.
type trap struct {
	// The trap springs at the nth event that concerns a file whose name has this part.
	name string
	nth  int
	act  func(pid int) error
}

func kill(pid int) error { return unix.Kill(pid, unix.SIGKILL) }

// fillDisk makes every write fail that would reach past the first room bytes of its file.
func fillDisk(room int) func(pid int) error {
	return func(pid int) error {
		return unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: uint64(room), Max: uint64(room)}, nil)
	}
}

// runInto runs the process, and reports whether it got as far as the trap.
func (p *process) runInto(t trap) (r result, sprung bool) {
	m := p.machine
	m.t.Helper()
	events := m.watch(m.state, m.state+"/hook/jobs", m.shop)
	defer unix.Close(events)
	m.must(p.through("kill -STOP $$").Start())
	pid := p.Process.Pid
	for started := false; m.awaitStop(pid); started = true {
		if !started {
			m.control(events, unix.F_SETOWN, pid)
			m.control(events, unix.F_SETSIG, int(unix.SIGSTOP))
			m.control(events, unix.F_SETFL, unix.O_ASYNC|unix.O_NONBLOCK)
		}
		if t.nth -= countEvents(events, t.name); t.nth <= 0 && !sprung {
			sprung = true
			m.control(events, unix.F_SETFL, unix.O_NONBLOCK)
			m.must(t.act(pid))
		}
		m.must(unix.Kill(pid, unix.SIGCONT))
	}
	return p.wait(), sprung
}

func (m *machine) watch(dirs ...string) int {
	events, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	m.must(err)
	for _, dir := range dirs {
		m.must(os.MkdirAll(dir, 0o700))
		_, err := unix.InotifyAddWatch(events, dir, unix.IN_OPEN|unix.IN_MODIFY|unix.IN_MOVED_TO|unix.IN_DELETE)
		m.must(err)
	}
	return events
}

func (m *machine) control(fd, command, value int) {
	_, err := unix.FcntlInt(uintptr(fd), command, value)
	m.must(err)
}

// awaitStop reports false once the process has ended, and leaves it to be waited for.
func (m *machine) awaitStop(pid int) bool {
	const stopped = 5 // CLD_STOPPED
	for {
		var info unix.Siginfo
		err := unix.Waitid(unix.P_PID, pid, &info, unix.WSTOPPED|unix.WEXITED|unix.WNOWAIT, nil)
		if !errors.Is(err, unix.EINTR) {
			m.must(err)
			return info.Code == stopped
		}
	}
}

func countEvents(events int, name string) (count int) {
	buffer := make([]byte, 16<<10)
	size, _ := unix.Read(events, buffer) // An error means that there is none.
	for rest := buffer[:max(size, 0)]; len(rest) > 0; {
		end := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(rest[12:]))
		if strings.Contains(string(rest[unix.SizeofInotifyEvent:end]), name) {
			count++
		}
		rest = rest[end:]
	}
	return count
}
