package project

import (
	"os"
	"path"
	"path/filepath"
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
	rest, found := strings.CutPrefix(dir, "~")
	if !found || (rest != "" && !os.IsPathSeparator(rest[0])) {
		return dir
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return dir
	}
	return filepath.Join(home, rest)
}

// RealPath resolves the symlinks in as much of path as exists, and spells it as the disk does.
func RealPath(path string) string {
	_, whole := resolveExisting(filepath.Clean(path))
	return whole
}

// below returns the part of dir that follows parent.
func below(dir, parent string) (rest string, ok bool) {
	if dir == "" || parent == "" {
		return "", false
	}
	dir, parent = cleanForeign(dir), strings.TrimSuffix(cleanForeign(parent), "/")
	windows := IsWindowsPath(parent)
	if len(dir) < len(parent) {
		return "", false
	}
	head, rest := dir[:len(parent)], dir[len(parent):]
	same := head == parent || (windows && strings.EqualFold(head, parent))
	return rest, same && (rest == "" || rest[0] == '/')
}

// IsWindowsPath reports whether dir starts with a drive or a server, on any system.
func IsWindowsPath(dir string) bool {
	if strings.HasPrefix(dir, `\\`) || strings.HasPrefix(dir, "//") {
		return true
	}
	hasDrive := len(dir) >= 2 && dir[1] == ':' && 'a' <= dir[0]|0x20 && dir[0]|0x20 <= 'z'
	return hasDrive && (len(dir) == 2 || dir[2] == '/' || dir[2] == '\\')
}

// cleanForeign gives one spelling to a path of any system. Agents on Windows
// disagree about slashes and the case of the drive letter.
func cleanForeign(dir string) string {
	if !IsWindowsPath(dir) {
		return path.Clean(dir)
	}
	dir = strings.ReplaceAll(strings.TrimPrefix(dir, `\\?\`), `\`, "/")
	if strings.HasPrefix(dir, "//") {
		return "/" + path.Clean(dir)
	}
	return path.Clean(strings.ToUpper(dir[:min(1, len(dir))]) + dir[min(1, len(dir)):])
}

func baseName(dir string) string { return path.Base(cleanForeign(dir)) }

// resolveExisting resolves the symlinks in as much of path as still exists.
// It returns that part, and the whole path.
func resolveExisting(path string) (present, whole string) {
	for prefix := path; ; prefix = filepath.Dir(prefix) {
		resolved, err := filepath.EvalSymlinks(prefix)
		if err == nil {
			rest, _ := filepath.Rel(prefix, path) // prefix is a part of path
			resolved = DiskSpelling(resolved)
			return resolved, filepath.Join(resolved, rest)
		}
		if prefix == filepath.Dir(prefix) {
			return prefix, path
		}
	}
}

func isHome(dir string) bool {
	home, err := os.UserHomeDir()
	return err == nil && dir == RealPath(home)
}
