package safefile

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// ErrLocked means that another process holds the lock.
var ErrLocked = errors.New("another hmem-import holds the lock")

const lockPollInterval = 20 * time.Millisecond

// Lock waits for the lock on a side file, which it creates along with its
// folder. The file is never removed: two processes could then lock two
// different files of one name.
func Lock(ctx context.Context, path string) (unlock func(), err error) {
	return acquire(path, func(lock *flock.Flock) (bool, error) { return lock.TryLockContext(ctx, lockPollInterval) })
}

// TryLock is [Lock] without the wait. It fails with [ErrLocked].
func TryLock(path string) (unlock func(), err error) {
	return acquire(path, (*flock.Flock).TryLock)
}

func acquire(path string, try func(*flock.Flock) (bool, error)) (func(), error) {
	if err := os.MkdirAll(filepath.Dir(path), PrivateDir); err != nil {
		return nil, err
	}
	lock := flock.New(path, flock.SetPermissions(PrivateFile))
	held, err := try(lock)
	if err == nil && !held {
		err = ErrLocked
	}
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	// Should unlocking fail, the kernel still releases the lock at exit.
	return func() { _ = lock.Unlock() }, nil
}
