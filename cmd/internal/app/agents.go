package app

import (
	"slices"

	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/claude"
	"hmem-import/transcripts/codex"
	"hmem-import/transcripts/copilot"
	"hmem-import/transcripts/gemini"
	"hmem-import/transcripts/opencode"
	"hmem-import/transcripts/pi"
)

// Agents are the supported agents.
var Agents = agent.List{
	pi.New(),
	copilot.New(),
	opencode.New(),
	claude.New(),
	codex.New(),
	gemini.New(),
}

// sources returns each agent's reader.
func sources() []transcripts.Source { return Agents.Sources() }

// AgentNames returns the names that --agent accepts.
func AgentNames() []string { return Agents.Names() }

// AgentFilter narrows a use case to some agents. An empty one admits all.
type AgentFilter []transcripts.Agent

// Admits reports whether the filter lets an agent through.
func (f AgentFilter) Admits(agent transcripts.Agent) bool {
	return len(f) == 0 || slices.Contains(f, agent)
}

// agentInfo describes the agent of that name. It is zero for an extractor that is no agent.
func agentInfo[Name ~string](name Name) agent.Info {
	if a, err := Agents.Get(transcripts.Agent(name)); err == nil {
		return a.Info()
	}
	return agent.Info{}
}
