package bank

import (
	"cmp"
	"path/filepath"
	"time"

	"hmem-import/transcripts/copilot"
)

// copilotCLI is hindsight-copilot-cli.
type copilotCLI struct {
	dir      string
	endpoint endpoint
	bank     dynamicBank
	tags     []string
	base     Route
}

// perAgentVariables are read by both the Copilot and the OpenCode plugin.
func perAgentVariables() map[string][]string {
	return map[string][]string{
		"hindsightApiUrl":   {"HINDSIGHT_API_URL"},
		"hindsightApiToken": {"HINDSIGHT_API_TOKEN"},
		"bankId":            {"HINDSIGHT_BANK_ID"},
		"dynamicBankId":     {"HINDSIGHT_DYNAMIC_BANK_ID"},
		"agentName":         {"HINDSIGHT_AGENT_NAME"},
		"bankMission":       {"HINDSIGHT_BANK_MISSION"},
		"apiPort":           {"HINDSIGHT_API_PORT"},
	}
}

// perAgentRoute reads the settings that those two plugins share.
func perAgentRoute(settings *layers) Route {
	return Route{
		Content:  defaultContent(),
		Missions: Missions{Retain: get(settings, "retainMission", ""), Reflect: get(settings, "bankMission", "")},
		Recall:   Filter{Types: get(settings, "recallTypes", []string{"world", "experience"})},
	}
}

func loadCopilot(at site) (plugin, error) {
	var settings layers
	settings.add(layer{doc: at.disk.read(filepath.Join(copilot.Home(), copilotName, "settings.json"))})
	settings.add(layer{doc: at.disk.read(inHome(".hindsight", "copilot-cli.json"))})
	settings.add(layer{variables: perAgentVariables()})

	c := &copilotCLI{
		dir:      at.project.Dir,
		endpoint: settings.endpoint("hindsightApiUrl", "hindsightApiToken", daemonServer(get(&settings, "apiPort", daemonPort))),
		bank:     readDynamicBank(&settings, "copilot-cli"),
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
