package config

import (
	"errors"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
)

// EnsureHome sets HOME, if it is missing, to the account's folder, where the agents
// then look too. Without it "~" would name a folder in the working directory, and
// the opt-outs in the user's files would go unread.
func EnsureHome() error { return ensureHome(user.Current) }

func ensureHome(account func() (*user.User, error)) error {
	home, _ := os.UserHomeDir()
	if filepath.IsAbs(home) {
		return nil
	}
	if home == "" && runtime.GOOS != "windows" {
		if known, err := account(); err == nil && filepath.IsAbs(known.HomeDir) {
			return os.Setenv("HOME", known.HomeDir)
		}
	}
	return errors.New("the home directory is unknown: set HOME (on Windows, USERPROFILE) to its absolute path")
}
