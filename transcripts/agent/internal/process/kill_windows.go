package process

import (
	"os/exec"
	"strconv"
)

// KillWithChildren makes cancelling end the whole tree of processes.
func KillWithChildren(cmd *exec.Cmd) {
	cmd.Cancel = func() error { return exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(cmd.Process.Pid)).Run() }
}
