package project

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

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
