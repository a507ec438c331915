package project

import (
	"path/filepath"
	"strings"
)

// reflog is the start of the main checkout's record of where its HEAD has been.
type reflog string

func readReflog(common string) reflog {
	return reflog(firstLine(filepath.Join(common, "logs", "HEAD")))
}

// firstCommit is the commit that was checked out first.
func (r reflog) firstCommit() string {
	if fields := strings.Fields(string(r)); len(fields) > 1 {
		return fields[1]
	}
	return ""
}
