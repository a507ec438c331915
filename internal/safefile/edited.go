package safefile

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// Editors ignore our locks, and can save between any check and the rename that
// follows it. So the file is taken from its name first, and checked afterwards.

// ErrChanged means that somebody else wrote the file first. Their content stands.
var ErrChanged = errors.New("the file changed while it was being rewritten; run the command again")

var errOpenElsewhere = errors.New("another program keeps it open for writing; close it there, and run the command again")

// saveTimeout is the longest wait for an editor that is in the middle of a save.
const saveTimeout = time.Second

// Read is [os.ReadFile] that first lets a save in progress finish.
func Read(path string) ([]byte, error) {
	waitForWriters(path)
	return os.ReadFile(path)
}

// waitForWriters reports whether all have closed the file in time.
func waitForWriters(path string) bool {
	for deadline := time.Now().Add(saveTimeout); isOpenForWriting(path); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// ReplaceIf is [Replace] for a file that people edit. It fails with [ErrChanged]
// unless the file still holds old. A missing file counts as empty.
func ReplaceIf(path string, old, data []byte, perm fs.FileMode) error {
	err := replace(path, data, perm, func(finished, path string) error {
		switch _, err := check(path, old); {
		case errors.Is(err, fs.ErrNotExist) && len(old) == 0:
			return publishNew(finished, path)
		case err != nil:
			return err
		}
		return publishOver(finished, path, old, data)
	})
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}

// check returns what a file holds, with an error unless that is want and will stay so.
func check(path string, want []byte) ([]byte, error) {
	closed := waitForWriters(path)
	got, err := os.ReadFile(path)
	switch {
	case !closed:
		return got, errOpenElsewhere
	case len(want) > 0 && errors.Is(err, fs.ErrNotExist), err == nil && !bytes.Equal(got, want):
		return got, ErrChanged
	}
	return got, err
}

// publishOver swaps the two files, and back again if a save came in between.
func publishOver(finished, path string, old, data []byte) error {
	if err := swap(finished, path); errors.Is(err, fs.ErrNotExist) {
		return ErrChanged // some editors move the old file away before they write the new
	} else if err != nil {
		return err
	}
	// The slow sync comes after the check: until a save is back, its editor could read our text in its place.
	saved, refusal := check(finished, old)
	if refusal == nil {
		return syncDir(filepath.Dir(path))
	}
	// Each swap may bring out a still later save, which then goes back in its turn.
	for {
		if err := swap(finished, path); errors.Is(err, fs.ErrNotExist) {
			return errors.Join(refusal, publishNew(finished, path))
		} else if err != nil {
			return errors.Join(err, rename(finished, path))
		}
		later, err := check(finished, data)
		if !errors.Is(err, ErrChanged) {
			return errors.Join(refusal, syncDir(filepath.Dir(path)))
		}
		data, saved = saved, later
	}
}

// publishNew is [Publish] that fails with [ErrChanged] if the name is taken.
func publishNew(finished, path string) error {
	if renameNoReplace(finished, path) == nil {
		return syncDir(filepath.Dir(path))
	}
	if _, err := os.Lstat(path); err == nil {
		return ErrChanged
	}
	return Publish(finished, path) // the system cannot do both in one step
}

// RemoveIf removes a file, or fails with [ErrChanged] unless it still holds old.
func RemoveIf(path string, old []byte) error {
	if _, err := check(path, old); err != nil {
		return fmt.Errorf("remove %s: %w", path, err)
	}
	aside, err := createNeighbour(path)
	if err != nil {
		return err
	}
	defer os.Remove(aside.Name())
	if err := errors.Join(aside.Close(), rename(path, aside.Name())); err != nil {
		return err
	}
	if _, err := check(aside.Name(), old); err != nil {
		return fmt.Errorf("remove %s: %w", path, errors.Join(err, publishNew(aside.Name(), path)))
	}
	return nil
}

// swapFiles gives each of two files the other's name. Where the system cannot do
// that in one step, a hard link holds on to the file that is replaced.
func swapFiles(finished, path string) error {
	if err := exchange(finished, path); err == nil || errors.Is(err, fs.ErrNotExist) {
		return err
	}
	aside, err := createNeighbour(path)
	if err != nil {
		return err
	}
	defer os.Remove(aside.Name())
	if err := errors.Join(aside.Close(), os.Remove(aside.Name())); err != nil {
		return err
	}
	if os.Link(path, aside.Name()) != nil {
		data, err := os.ReadFile(path)
		if err == nil {
			err = os.WriteFile(aside.Name(), data, PrivateFile)
		}
		if err != nil {
			return err
		}
	}
	if err := rename(finished, path); err != nil {
		return err
	}
	return rename(aside.Name(), finished)
}
