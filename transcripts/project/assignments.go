package project

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
)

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
