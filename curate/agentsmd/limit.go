package agentsmd

import (
	"fmt"
	"slices"

	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/project"
)

// CheckLimits fails if an agent in use would cut off the project files among which it loads path.
func CheckLimits(agents agent.List, disk agent.Files, path string, dirs ...string) error {
	for _, a := range inUse(agents) {
		for _, dir := range dirs {
			loaded := a.Instructions(disk, dir)
			if loaded.ProjectLimit == 0 {
				continue
			}
			files := slices.DeleteFunc(chainOn(disk, a, dir), func(f File) bool { return f.Global })
			if size := Size(files); size > loaded.ProjectLimit && holds(files, project.RealPath(path)) {
				return fmt.Errorf("%s loads only %d bytes of a project's instructions, and with this change to %s there would be %d: shorten them, or raise %s",
					a.Info().Title, loaded.ProjectLimit, ShortPath(path), size, loaded.LimitSetting)
			}
		}
	}
	return nil
}
