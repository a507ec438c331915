package project

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Within reports whether dir is parent or lies below it. It compares whole
// path elements, so "app-old" is not within "app". Windows paths are compared
// without regard to case or the kind of slash, on any system.
func Within(dir, parent string) bool {
	_, ok := below(dir, parent)
	return ok
}

// ExpandHome replaces a leading "~" with the user's home directory.
func ExpandHome(dir string) string {
	if dir != "~" && !strings.HasPrefix(dir, "~/") {
		return dir
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return dir
	}
	return filepath.Join(home, dir[1:])
}

// below returns the part of dir that follows parent.
func below(dir, parent string) (rest string, ok bool) {
	if dir == "" || parent == "" {
		return "", false
	}
	dir, parent = cleanForeign(dir), strings.TrimSuffix(cleanForeign(parent), "/")
	windows := isWindowsPath(parent)
	if len(dir) < len(parent) {
		return "", false
	}
	head, rest := dir[:len(parent)], dir[len(parent):]
	same := head == parent || (windows && strings.EqualFold(head, parent))
	return rest, same && (rest == "" || rest[0] == '/')
}

func isWindowsPath(dir string) bool {
	if strings.HasPrefix(dir, `\\`) || strings.HasPrefix(dir, "//") {
		return true
	}
	hasDrive := len(dir) >= 2 && dir[1] == ':' && 'a' <= dir[0]|0x20 && dir[0]|0x20 <= 'z'
	return hasDrive && (len(dir) == 2 || dir[2] == '/' || dir[2] == '\\')
}

// cleanForeign gives one spelling to a path of any system. Agents on Windows
// disagree about slashes and the case of the drive letter.
func cleanForeign(dir string) string {
	if !isWindowsPath(dir) {
		return path.Clean(dir)
	}
	dir = strings.ReplaceAll(strings.TrimPrefix(dir, `\\?\`), `\`, "/")
	if strings.HasPrefix(dir, "//") {
		return "/" + path.Clean(dir)
	}
	return path.Clean(strings.ToUpper(dir[:min(1, len(dir))]) + dir[min(1, len(dir)):])
}

func baseName(dir string) string { return path.Base(cleanForeign(dir)) }

// assignments rewrite recorded directories, longest prefix first.
type assignments []assignment

type assignment struct{ from, to string }

func newAssignments(assigned map[string]string) assignments {
	var list assignments
	for from, to := range assigned {
		to = ExpandHome(to)
		if absolute, err := filepath.Abs(to); err == nil {
			to = absolute
		}
		list = append(list, assignment{cleanForeign(ExpandHome(from)), to})
	}
	slices.SortFunc(list, func(a, b assignment) int {
		return cmp.Or(len(b.from)-len(a.from), strings.Compare(a.from, b.from), strings.Compare(a.to, b.to))
	})
	return list
}

func (list assignments) apply(dir string) string {
	for _, a := range list {
		// A checkout moved into a subfolder of its old place must not move again.
		if Within(a.to, a.from) && Within(dir, a.to) {
			return dir
		}
		if rest, ok := below(dir, a.from); ok {
			return filepath.Join(a.to, filepath.FromSlash(rest))
		}
	}
	return dir
}
