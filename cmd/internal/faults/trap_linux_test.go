package faults

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A trap acts on a process at an exact point in its work on files. A seccomp filter holds
// each write, sync and rename until the test has seen it, so the point does not depend on
// the machine's load, and the program needs no hooks for it.
type trap struct {
	// The trap springs just before the nth call whose description matches the pattern,
	// such as "write /home/shop/AGENTS.md" or "rename".
	pattern string
	nth     int
	act     func(call) error
	// full makes every later write fail for lack of space.
	full bool
}

// call is a system call that waits for its answer.
type call struct {
	pid        int
	verb, path string
}

func killAt(pattern string, nth int) trap {
	return trap{pattern: pattern, nth: nth, act: func(c call) error { return unix.Kill(c.pid, unix.SIGKILL) }}
}

// fillDiskAt lets the file of one write grow by room bytes, and nothing be written after that.
func fillDiskAt(pattern string, nth, room int) trap {
	return trap{pattern: "^write .*" + pattern, nth: nth, full: true, act: func(c call) error {
		info, err := os.Stat(c.path)
		if err != nil {
			return err
		}
		size := uint64(info.Size()) + uint64(room)
		return unix.Prlimit(c.pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: size}, nil)
	}}
}

// runInto runs the process, and reports whether it got as far as the trap.
func (p *process) runInto(t trap) (r result, sprung bool) {
	m := p.machine
	m.t.Helper()
	listener, err := p.startFiltered()
	m.must(err)
	defer unix.Close(listener)
	exited, err := unix.PidfdOpen(p.Process.Pid, 0)
	m.must(err)
	defer unix.Close(exited)
	pattern := regexp.MustCompile(t.pattern)
	for {
		ready := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}, {Fd: int32(exited), Events: unix.POLLIN}}
		if _, _ = unix.Poll(ready, -1); ready[1].Revents != 0 {
			return p.wait(), sprung
		}
		// A signal can interrupt each of these steps, and the call then comes again.
		var held notification
		if ready[0].Revents&unix.POLLIN == 0 || ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, &held) != nil {
			continue
		}
		c, onFile := held.describe(p.Process.Pid)
		if onFile {
			p.calls = append(p.calls, c.verb+" "+c.path)
		}
		reply := response{id: held.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
		switch {
		case !onFile:
		case sprung && t.full && c.verb == "write":
			reply = response{id: held.id, errno: -int32(unix.ENOSPC)}
		case !sprung && pattern.MatchString(c.verb+" "+c.path):
			if t.nth--; t.nth == 0 {
				sprung = true
				m.notef("the trap springs at: %s %s", c.verb, c.path)
				m.must(t.act(c))
			}
		}
		_ = ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, &reply)
	}
}

// notification and response are the kernel's seccomp_notif and seccomp_notif_resp.
type notification struct {
	id        uint64
	_, _      uint32
	number, _ uint32
	_         uint64
	args      [6]uint64
}

type response struct {
	id    uint64
	_     int64
	errno int32
	flags uint32
}

func ioctl[T any](fd int, request uintptr, value *T) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(unsafe.Pointer(value))); errno != 0 {
		return errno
	}
	return nil
}

var verbs = map[uint32]string{unix.SYS_WRITE: "write", unix.SYS_PWRITE64: "write", unix.SYS_FSYNC: "sync", unix.SYS_FDATASYNC: "sync", unix.SYS_RENAMEAT: "rename"}

func (n notification) describe(pid int) (c call, onFile bool) {
	c = call{pid: pid, verb: verbs[n.number]}
	if c.verb == "rename" {
		return c, true
	}
	c.path, _ = os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", pid, n.args[0]))
	return c, len(c.path) > 0 && c.path[0] == '/'
}

// startFiltered starts the process from a thread that takes the filter, passes it on and ends.
func (p *process) startFiltered() (listener int, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		if err = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
			return
		}
		instructions := filter()
		program := unix.SockFprog{Len: uint16(len(instructions)), Filter: &instructions[0]}
		fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, uintptr(unsafe.Pointer(&program)))
		if errno != 0 {
			err = fmt.Errorf("a trap needs seccomp notifications (Linux 5.5): %w", errno)
			return
		}
		listener, err = int(fd), p.Start()
	}()
	<-done
	return listener, err
}

func filter() []unix.SockFilter {
	const numberAt, thirdArgumentAt = 0, 32
	load := func(at uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: at}
	}
	ifEqual := func(value uint32, elseSkip uint8) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: value, Jf: elseSkip}
	}
	allow := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}
	hold := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_USER_NOTIF}
	// Go's scheduler wakes itself with writes of 8 bytes, also from the thread that starts the process.
	instructions := []unix.SockFilter{load(numberAt), ifEqual(unix.SYS_WRITE, 4), load(thirdArgumentAt), ifEqual(8, 1), allow, hold}
	for number := range verbs {
		instructions = append(instructions, ifEqual(number, 1), hold)
	}
	return append(instructions, allow)
}
