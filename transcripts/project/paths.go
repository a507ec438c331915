package project

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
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

// GoneFolderNamed returns the highest folder at or above dir that has the name and does not exist, or "".
func GoneFolderNamed(dir, name string) string {
	end := 0
	for element := range strings.SplitSeq(strings.ReplaceAll(dir, `\`, "/"), "/") {
		if end += len(element) + 1; element == name && !exists(dir[:end-1]) {
			return dir[:end-1]
		}
	}
	return ""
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

// fold gives one spelling to the names that macOS takes for the same.
func fold(name string) string { return norm.NFC.String(strings.ToLower(name)) }

// DiskSpelling returns an absolute path with each name as its folder lists it. On
// macOS "cd ~/code" also enters "Code", and the shell keeps what was typed.
func DiskSpelling(dir string) string {
	rest, isUnix := strings.CutPrefix(dir, "/")
	if !isUnix || rest == "" {
		return dir
	}
	return "/" + spellingIn(os.DirFS("/"), rest)
}

func spellingIn(files fs.FS, dir string) string {
	parent := "."
	for name := range strings.SplitSeq(dir, "/") {
		parent = path.Join(parent, listedName(files, parent, name))
	}
	return parent
}

func listedName(files fs.FS, parent, name string) string {
	other := strings.ToUpper(name)
	if other == name {
		other = norm.NFD.String(strings.ToLower(name))
	}
	// Only a file system that ignores spelling finds the other one, so most are never listed.
	if other == name && norm.NFC.IsNormalString(name) {
		return name
	}
	if _, err := fs.Lstat(files, path.Join(parent, other)); err != nil {
		return name
	}
	entries, _ := fs.ReadDir(files, parent) // in a folder that cannot be listed, the name stays
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name }) {
		return name
	}
	if _, err := fs.Lstat(files, path.Join(parent, name)); err != nil {
		return name
	}
	for _, entry := range entries {
		if fold(entry.Name()) == fold(name) {
			return entry.Name()
		}
	}
	return name
}
