package safefile

import "io/fs"

// HasHardLinks reports false: here a file's information has no count of links.
func HasHardLinks(fs.FileInfo) bool { return false }

// syncDirectory does nothing: Windows cannot sync a directory.
func syncDirectory(string) error { return nil }
