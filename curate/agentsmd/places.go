package agentsmd

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hmem-import/transcripts/copilot"
	"hmem-import/transcripts/opencode"
	"hmem-import/transcripts/pi"
	"hmem-import/transcripts/project"
)

// installedAgents returns the agents that have a folder of their own on this machine.
func installedAgents() []string {
	return slices.DeleteFunc(slices.Clone(Agents), func(agent string) bool {
		return !isDir(home(agent)) && (agent != OpenCode || !isDir(opencode.DataDir()))
	})
}

// inUse returns the installed agents. With none, any of them may come.
func inUse() []string {
	if installed := installedAgents(); len(installed) > 0 {
		return installed
	}
	return Agents
}

// home returns the folder that holds an agent's global instructions.
func home(agent string) string {
	switch agent {
	case Pi:
		return pi.AgentDir()
	case Copilot:
		return copilot.Home()
	default:
		return opencode.ConfigDir()
	}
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
		return "~/" + rest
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

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func join(dir string, names ...string) []string {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = filepath.Join(dir, name)
	}
	return paths
}

// ancestors returns the directories from top, or else from the root of the
// file system, down to dir.
func ancestors(dir, top string) []string {
	if dir == "" {
		return nil
	}
	dirs := []string{dir}
	for dir != top && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
		dirs = append(dirs, dir)
	}
	slices.Reverse(dirs)
	return dirs
}

// gitRoot returns the top of the working tree that holds dir, if there is one.
func gitRoot(dir string) string {
	for _, ancestor := range slices.Backward(ancestors(dir, "")) {
		if _, err := os.Lstat(filepath.Join(ancestor, ".git")); err == nil {
			return ancestor
		}
	}
	return ""
}

// enclosingCheckout returns the main checkout in which a linked worktree lies.
func enclosingCheckout(worktree string) string {
	if worktree == "" || isDir(filepath.Join(worktree, ".git")) {
		return ""
	}
	if root := project.NewResolver(nil).Resolve(worktree).Root; root != project.RealPath(worktree) {
		return root
	}
	return ""
}
