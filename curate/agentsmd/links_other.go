//go:build !unix

package agentsmd

import "io/fs"

// Here a file's information has no count of links.
func hasHardLinks(fs.FileInfo) bool { return false }
