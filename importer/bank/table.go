package bank

import (
	"fmt"
	"maps"
	"slices"

	"hmem-import/transcripts"
)

// The plugins' names, as previews show them and the "plugins" setting takes them.
const (
	piHindsightName  = "pi-hindsight"
	copilotName      = "hindsight-copilot-cli"
	codexName        = "hindsight-codex"
	openCodeName     = "opencode-hindsight"
	shodocanName     = "shodocan-opencode-hindsight"
	codingAgentsName = "hindsight-coding-agents"
	noPluginName     = "none"
)

// agentPlugins says which memory plugins can serve one agent.
type agentPlugins struct {
	agent transcripts.Agent
	// find returns the traces of installed plugins, the one that takes precedence
	// first. It is nil if no plugin exists for the agent.
	find func(site) ([]trace, error)
	// loaders read the settings of the agent's own plugins, by name.
	// hindsight-coding-agents serves every agent, and needs no entry.
	loaders map[string]loader
	// variants are more values for the "plugins" setting, each NAME:VARIANT.
	variants []string
	// harnesses are hindsight-coding-agents' names for the agent. The first is
	// the usual one, and the default is the agent's own name.
	harnesses []string
	// seesCheckout says that the agent gives a plugin the top of the checkout,
	// not the working directory.
	seesCheckout bool
	// fileHashes, if set, returns the names that a plugin derives from a session's files.
	fileHashes func(transcripts.Placed) []string
}

type loader func(site, trace) (plugin, error)

// pluginTable has one entry for each agent. Notes follow the first by default.
var pluginTable = []agentPlugins{
	{
		agent: transcripts.Pi, find: findPiPlugins, fileHashes: piFileHashes,
		loaders:  map[string]loader{piHindsightName: loadPiHindsight},
		variants: []string{piHindsightName + ":" + piEarly, piHindsightName + ":" + piWorktree, piHindsightName + ":" + piDomain},
	},
	{
		agent: transcripts.Copilot, find: findCopilotPlugins, harnesses: []string{"copilot-cli"},
		loaders: map[string]loader{copilotName: loadCopilot},
	},
	{
		agent: transcripts.OpenCode, find: findOpenCodePlugins, harnesses: []string{"opencode", "opencode2"}, seesCheckout: true,
		loaders: map[string]loader{openCodeName: loadOpenCode, shodocanName: loadShodocan},
	},
	{agent: "codex", find: findCodexPlugins, loaders: map[string]loader{codexName: loadCodex}},
	{
		agent: "claude", find: findClaudePlugins, harnesses: []string{"claude-code"},
		loaders: map[string]loader{claudeMemoryName: loadClaudeMemory},
	},
	{agent: "gemini"},
}

// Agents lists the agents whose plugins are known.
func Agents() []transcripts.Agent {
	agents := make([]transcripts.Agent, len(pluginTable))
	for i, entry := range pluginTable {
		agents[i] = entry.agent
	}
	return agents
}

// PluginNames lists what the "plugins" setting takes for an agent.
func PluginNames(agent transcripts.Agent) []string {
	entry := pluginsOf(agent)
	return slices.Concat(slices.Sorted(maps.Keys(entry.loaders)), entry.variants, []string{codingAgentsName, noPluginName})
}

func pluginsOf(agent transcripts.Agent) agentPlugins {
	found := agentPlugins{agent: agent}
	for _, entry := range pluginTable {
		if entry.agent == agent {
			found = entry
		}
	}
	if found.harnesses == nil {
		found.harnesses = []string{string(agent)}
	}
	return found
}

func (at site) load(found trace) (plugin, error) {
	if found.name == codingAgentsName {
		return loadCodingAgents(at)
	}
	if load, ok := at.loaders[found.name]; ok {
		return load(at, found)
	}
	return nil, fmt.Errorf("%q is not a known plugin", found.name)
}
