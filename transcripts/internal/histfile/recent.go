package histfile

import (
	"os"
	"time"

	"hmem-import/transcripts"
)

// coarsestTime is how far some file systems round a time down.
const coarsestTime = 2 * time.Second

// IsOld reports whether a search may pass over a file. Trouble with it is left to whoever opens it.
func IsOld(search transcripts.Search, path string) bool {
	if search.Since.IsZero() {
		return false
	}
	info, err := os.Stat(path)
	return err == nil && info.ModTime().Add(coarsestTime).Before(search.Since)
}

// Recent returns the paths that are not old.
func Recent(search transcripts.Search, paths []string) (recent []string) {
	for _, path := range paths {
		if !IsOld(search, path) {
			recent = append(recent, path)
		}
	}
	return recent
}
