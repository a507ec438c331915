//go:build e2e

package harness

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
)

// lifeline runs a server beside a watcher that signals their process group when
// standard input closes. The server thus ends with the tests however they end, a
// panic or a kill included.
const lifeline = `signal=$1; shift; exec 3<&0; (read -r _ <&3; kill -s "$signal" 0) & exec "$@" </dev/null 3<&-`

// A daemon is a server that runs until it is stopped or this process ends.
type daemon struct {
	name, log string
	lifeline  io.Closer
	exited    chan struct{}
}

// startDaemon starts cmd with its output in the file log. The signal named stops it.
func startDaemon(cmd *exec.Cmd, log, signal string) (*daemon, error) {
	output, err := os.Create(log)
	if err != nil {
		return nil, err
	}
	defer output.Close()
	d := &daemon{name: cmd.Path, log: log, exited: make(chan struct{})}
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", lifeline, "sh", signal}, cmd.Args...)
	cmd.Stdout, cmd.Stderr = output, output
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid = true
	if d.lifeline, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // A stop by signal is the usual end.
		close(d.exited)
	}()
	return d, nil
}

func (d *daemon) stop() {
	_ = d.lifeline.Close()
	<-d.exited
}

func (d *daemon) running() bool {
	select {
	case <-d.exited:
		return false
	default:
		return true
	}
}

// await waits until the server is ready. If it never is, the error holds its log.
func (d *daemon) await(ready func() bool) error {
	if waitFor(func() bool { return !d.running() || ready() }) && d.running() {
		return nil
	}
	return fmt.Errorf("%s did not start:\n%s", d.name, d.logTail())
}

func (d *daemon) logTail() string {
	const size = 6000
	log, err := os.ReadFile(d.log)
	if err != nil {
		return err.Error()
	}
	return string(log[max(0, len(log)-size):])
}

// triedPorts keeps two tests from getting one port before either's server has started.
var triedPorts sync.Map

// freePort finds a loopback port for a server that cannot be handed a listener. It
// looks below the range that the kernel gives to other sockets, so that none of them
// takes the port while the server starts.
func freePort() (string, error) {
	var err error
	for range 100 {
		port := strconv.Itoa(20000 + rand.IntN(12000))
		if _, tried := triedPorts.LoadOrStore(port, true); tried {
			continue
		}
		var listener net.Listener
		if listener, err = net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			return port, listener.Close()
		}
	}
	return "", err
}
