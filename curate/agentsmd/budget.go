package agentsmd

import (
	"slices"

	"hmem-import/transcripts/project"
)

// DefaultBudget is the most bytes that one agent's chain of files should hold.
// Some agents cut longer instructions off, and new rules are at the end.
const DefaultBudget = 32 << 10

// Tokens estimates what text costs in a prompt, at four bytes a token.
func Tokens(text string) int { return (len(text) + 3) / 4 }

// Size returns the bytes in a chain of files.
func Size(chain []File) int {
	size := 0
	for _, file := range chain {
		size += file.Size
	}
	return size
}

// LargestChain returns the heaviest chain that holds path, among those that
// the agents in use load in any of dirs. sizes gives, by real path, the sizes
// of files whose changes are not yet written.
func LargestChain(path string, sizes map[string]int, dirs ...string) (agent string, chain []File) {
	resolved := project.RealPath(path)
	chain = []File{{Path: path, Real: resolved, Size: sizes[resolved]}}
	for _, a := range inUse() {
		for _, dir := range dirs {
			files := disk(sizes).chain(a, dir)
			holds := slices.ContainsFunc(files, func(f File) bool { return f.Real == resolved })
			if holds && (agent == "" || Size(files) > Size(chain)) {
				agent, chain = a, files
			}
		}
	}
	return agent, chain
}
