package safefile

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// Sweep removes the temporary neighbours that a killed [Replace] of path has
// left. The caller must hold the lock that all writers of the file take.
func Sweep(path string) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	ours := regexp.MustCompile(`^\.` + regexp.QuoteMeta(strings.ToValidUTF8(filepath.Base(path), "\uFFFD")) + `\.\d+\.tmp$`)
	// A leftover does no harm beyond being there, so errors are not worth a report.
	neighbours, _ := os.ReadDir(filepath.Dir(path))
	for _, neighbour := range neighbours {
		if ours.MatchString(neighbour.Name()) {
			_ = os.Remove(filepath.Join(filepath.Dir(path), neighbour.Name()))
		}
	}
}
