package safefile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/windows"
)

// renameFile waits a little for other programs to close either file, which Windows
// requires. Virus scanners open every new file for a moment.
func renameFile(from, to string) error {
	for deadline := time.Now().Add(saveTimeout); ; time.Sleep(10 * time.Millisecond) {
		err := os.Rename(from, to)
		if !errors.Is(err, windows.ERROR_ACCESS_DENIED) && !errors.Is(err, windows.ERROR_SHARING_VIOLATION) {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("it is read-only or open in another program; close it there, and run the command again: %w", err)
		}
	}
}

// HasHardLinks reports false: here a file's information has no count of links.
func HasHardLinks(fs.FileInfo) bool { return false }

// syncDirectory does nothing: Windows cannot sync a directory.
func syncDirectory(string) error { return nil }
