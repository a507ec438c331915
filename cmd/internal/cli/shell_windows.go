package cli

import (
	"cmp"
	"os"
	"os/exec"
	"syscall"
)

const defaultEditor = "notepad"

// shellCommand runs script with path as its last argument. The path goes through a
// variable, since cmd.exe would expand a "%" in it.
func shellCommand(script, path string) *exec.Cmd {
	command := exec.Command(cmp.Or(os.Getenv("ComSpec"), "cmd.exe"))
	command.Env = append(os.Environ(), "HMEM_EDITED_FILE="+path)
	command.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /d /v:off /s /c "` + script + ` "%HMEM_EDITED_FILE%""`}
	return command
}
