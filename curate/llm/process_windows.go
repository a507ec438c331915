package llm

import (
	"os/exec"
	"strconv"
)

// killWithChildren makes cancelling end the whole tree of processes.
func killWithChildren(cmd *exec.Cmd) {
	cmd.Cancel = func() error { return exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(cmd.Process.Pid)).Run() }
}
