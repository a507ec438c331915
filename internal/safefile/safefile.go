// Package safefile holds the only ways in which hmem-import writes a file: a
// durable replace, a durable append, and a lock that the kernel releases.
package safefile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// Modes for state that is private to the user.
const (
	PrivateFile fs.FileMode = 0o600
	PrivateDir  fs.FileMode = 0o700
)

// file is the part of [os.File] that tests replace to fill the disk.
type file interface {
	io.WriteCloser
	Sync() error
}

// These are variables so that tests can watch the order of writes.
var (
	wrap    = func(f *os.File) file { return f }
	rename  = renameFile
	swap    = swapFiles
	syncDir = syncDirectory
)

// Replace gives the file new content, whole or not at all. A link is followed
// and stays a link. An existing file keeps its mode; a new one gets perm.
func Replace(path string, data []byte, perm fs.FileMode) error {
	if err := replace(path, data, perm, Publish); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}

// replace writes data to a temporary neighbour, which publish moves to path.
func replace(path string, data []byte, perm fs.FileMode, publish func(finished, path string) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	} else if _, linkErr := os.Lstat(path); linkErr == nil {
		return errors.New("it is a link to a file that does not exist")
	}
	if info, err := os.Stat(path); err == nil {
		perm = info.Mode().Perm()
	}
	temporary, err := createNeighbour(path)
	if err != nil {
		return err
	}
	defer os.Remove(temporary.Name())
	if err := errors.Join(temporary.Chmod(perm), writeAndClose(wrap(temporary), data)); err != nil {
		return err
	}
	return publish(temporary.Name(), path)
}

func createNeighbour(path string) (*os.File, error) {
	return os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*.tmp")
}

// Publish moves a finished, synced file to its name, durably.
func Publish(finished, path string) error {
	if err := rename(finished, path); err != nil {
		return err
	}
	return syncDir(filepath.Dir(path))
}

// Append adds data to the end of a file, which is created with perm if missing.
// A failure can leave part of the data behind.
func Append(path string, data []byte, perm fs.FileMode) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, perm)
	if err == nil {
		err = writeAndClose(wrap(f), data)
	}
	if err == nil {
		err = syncDir(filepath.Dir(path))
	}
	if err != nil {
		return fmt.Errorf("append to %s: %w", path, err)
	}
	return nil
}

func writeAndClose(f file, data []byte) error {
	_, err := f.Write(data)
	if err == nil {
		err = f.Sync()
	}
	// Some file systems report a full disk only on close.
	return errors.Join(err, f.Close())
}

// Sweep removes the temporary neighbours that a killed [Replace] of path has
// left. The caller must hold the lock that all writers of the file take.
func Sweep(path string) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	ours := regexp.MustCompile(`^\.` + regexp.QuoteMeta(strings.ToValidUTF8(filepath.Base(path), "\uFFFD")) + `\.\d+\.tmp$`)
	// What cannot be removed now is tried again by the next call.
	neighbours, _ := os.ReadDir(filepath.Dir(path))
	for _, neighbour := range neighbours {
		if ours.MatchString(neighbour.Name()) {
			_ = os.Remove(filepath.Join(filepath.Dir(path), neighbour.Name()))
		}
	}
}
