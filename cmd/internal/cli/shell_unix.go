//go:build unix

package cli

import "os/exec"

const defaultEditor = "vi"

// shellCommand runs script with path as its last argument, which is never part of the script.
func shellCommand(script, path string) *exec.Cmd {
	return exec.Command("sh", "-c", script+` "$@"`, "sh", path)
}
