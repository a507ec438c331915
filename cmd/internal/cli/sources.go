package cli

import (
	"hmem-import/transcripts"
	"hmem-import/transcripts/copilot"
	"hmem-import/transcripts/opencode"
	"hmem-import/transcripts/pi"
)

// sources are the readers, one for each agent.
func sources() []transcripts.Source {
	return []transcripts.Source{pi.New(), copilot.New(), opencode.New()}
}

func agentNames() []string {
	var names []string
	for _, source := range sources() {
		names = append(names, string(source.Agent()))
	}
	return names
}
