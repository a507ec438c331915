package agentsmd

import (
	"os"
	"path/filepath"
	"strings"

	"hmem-import/transcripts/agent"
)

// inUse returns the installed agents. With none, any of them may come.
func inUse(agents agent.List) agent.List {
	if installed := agents.Filter(agent.Used); len(installed) > 0 {
		return installed
	}
	return agents
}

func userHome() string {
	dir, err := os.UserHomeDir()
	if err != nil {
		return os.DevNull // nothing exists, or can be made, below it
	}
	return dir
}

// ShortPath writes the user's home directory as "~".
func ShortPath(path string) string {
	if rest, ok := strings.CutPrefix(path, userHome()+string(filepath.Separator)); ok {
		return "~/" + filepath.ToSlash(rest)
	}
	return path
}

// SameFile reports whether two paths name one file, through links or on a
// file system that ignores case.
func SameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return a == b || (errA == nil && errB == nil && os.SameFile(infoA, infoB))
}
