package bank

import (
	"cmp"
	"path/filepath"
	"time"

	"hmem-import/transcripts/copilot"
)

// copilotCLI is hindsight-copilot-cli, or its twin for Codex.
type copilotCLI struct {
	dir      string
	endpoint endpoint
	bank     dynamicBank
	tags     []string
	base     Route
}

func loadCopilot(at site, _ trace) (plugin, error) {
	return loadHookPlugin(at, "copilot-cli", filepath.Join(copilot.Home(), copilotName))
}

// loadHookPlugin reads the plugin in folder, which names its bank and the user's file after name.
func loadHookPlugin(at site, name, folder string) (plugin, error) {
	var settings layers
	settings.add(layer{doc: at.disk.read(filepath.Join(folder, "settings.json"))})
	settings.add(layer{doc: at.disk.read(inHome(".hindsight", name+".json"))})
	settings.add(layer{variables: perAgentVariables()})

	c := &copilotCLI{
		dir:      at.project.Dir,
		endpoint: settings.endpoint("hindsightApiUrl", "hindsightApiToken", daemonServer(get(&settings, "apiPort", daemonPort))),
		bank:     readDynamicBank(&settings, name),
		tags:     get(&settings, "retainTags", []string{"{session_id}"}),
		base:     perAgentRoute(&settings),
	}
	c.base.Content.ToolCalls = get(&settings, "retainToolCalls", true)
	if !c.base.Content.ToolCalls {
		c.base.Content.ToolResults = NoResults
	}
	c.base.Content = c.base.Content.with(ContentChoice{Roles: get[[]string](&settings, "retainRoles", nil)})
	return c, settings.err
}

func (c *copilotCLI) optOut(subject) optOut { return optOut{} }

func (c *copilotCLI) draft(what subject) (draft, error) {
	d := draft{Route: c.base, endpoint: &c.endpoint}
	c.bank.name(&d, map[string]string{"project": folderName(c.dir), "session": what.session})
	d.finish = func(route *Route) {
		values := map[string]string{
			"session_id": cmp.Or(what.session, unknown),
			"bank_id":    route.Bank,
			"timestamp":  what.timestamp(time.RFC3339),
		}
		for _, template := range c.tags {
			if !what.isNote() || !mentionsSession(template) {
				route.Tags = append(route.Tags, fill(template, values, func(literal string) string { return literal }))
			}
		}
	}
	return d, nil
}

func findCopilotPlugins(at site) ([]trace, error) {
	var traces []trace
	for _, name := range []string{copilotName, codingAgentsName} {
		hooks := at.disk.firstExisting(
			filepath.Join(copilot.Home(), "hooks", name+".json"),
			inHome(".copilot", "hooks", name+".json"), // the unified installer ignores $COPILOT_HOME
			inCheckout(at.project.Checkout, ".github", "hooks", name+".json"),
			inCheckout(at.project.Dir, ".github", "hooks", name+".json"),
			inCheckout(at.project.Root, ".github", "hooks", name+".json"),
		)
		if hooks != "" {
			traces = append(traces, trace{name: name, evidence: hooks})
		}
	}
	return traces, nil
}
