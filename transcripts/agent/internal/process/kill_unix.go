//go:build unix

package process

import (
	"os/exec"
	"syscall"
)

// KillWithChildren makes cancelling end the whole process group. Each agent is a
// launcher, so ending only that would leave the program that spends money running.
func KillWithChildren(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
