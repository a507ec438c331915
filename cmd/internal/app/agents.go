package app

import (
	"slices"

	"hmem-import/transcripts"
	"hmem-import/transcripts/copilot"
	"hmem-import/transcripts/opencode"
	"hmem-import/transcripts/pi"
)

// Agents are the supported agents.
var Agents = []transcripts.Source{pi.New(), copilot.New(), opencode.New()}

// Sources returns each agent's reader.
func Sources() []transcripts.Source { return Agents }

// AgentNames returns the names that --agent accepts.
func AgentNames() []string {
	var names []string
	for _, source := range Sources() {
		names = append(names, string(source.Agent()))
	}
	return names
}

// AgentFilter narrows a use case to some agents. An empty one admits all.
type AgentFilter []transcripts.Agent

// Admits reports whether the filter lets an agent through.
func (f AgentFilter) Admits(agent transcripts.Agent) bool {
	return len(f) == 0 || slices.Contains(f, agent)
}
