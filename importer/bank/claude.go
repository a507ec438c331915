package bank

import (
	"bytes"
	"cmp"
	"path/filepath"
	"strings"
	"time"

	"hmem-import/transcripts/claude"
	"hmem-import/transcripts/project"
)

const claudeMemoryName = "hindsight-memory"

// claudeMemory is hindsight-memory, Hindsight's own plugin for Claude Code.
type claudeMemory struct {
	project  string
	endpoint endpoint
	bank     dynamicBank
	tags     []string
	base     Route
}

// claudeSettings returns Claude Code's settings files, of which the last wins.
func claudeSettings(at site) []layer {
	files := []layer{{doc: at.disk.read(filepath.Join(claude.Home(), "settings.json"))}}
	for _, name := range []string{"settings.json", "settings.local.json"} {
		for _, dir := range distinct([]string{at.project.Checkout, at.project.Dir}) {
			if path := inCheckout(dir, ".claude", name); path != "" && path != files[0].doc.path {
				files = append(files, layer{doc: at.disk.read(path), inCheckout: true})
			}
		}
	}
	return files
}

func findClaudePlugins(at site) (traces []trace, err error) {
	enabled, hooked := map[string]string{}, map[string]string{}
	for _, file := range claudeSettings(at) {
		err = cmp.Or(err, at.disk.relevantError(file.doc))
		for name, on := range file.doc.at("enabledPlugins").members() {
			if name, _, _ = strings.Cut(name, "@"); on.is('f') {
				delete(enabled, name)
			} else {
				enabled[name] = on.place()
			}
		}
		// Both plugins' installers write hooks that name the plugin's folder or program.
		if hooks := file.doc.at("hooks"); hooks.value != nil {
			for word, name := range map[string]string{
				claudeMemoryName + "/": claudeMemoryName, "coding-agents": codingAgentsName, "hindsight-claude-": codingAgentsName,
			} {
				if bytes.Contains(hooks.raw(), []byte(word)) && bytes.Contains(hooks.raw(), []byte("hindsight")) {
					hooked[name] = hooks.place()
				}
			}
		}
	}
	for _, name := range []string{claudeMemoryName, codingAgentsName} {
		if evidence := cmp.Or(enabled[name], hooked[name]); evidence != "" {
			traces = append(traces, trace{name: name, evidence: evidence})
		}
	}
	return traces, err
}

func loadClaudeMemory(at site, _ trace) (plugin, error) {
	variables := perAgentVariables()
	variables["recallTagsMatch"] = []string{"HINDSIGHT_RECALL_TAGS_MATCH"}
	var settings layers
	settings.add(layer{doc: at.disk.read(inHome(".hindsight", "claude-code.json"))})
	settings.add(layer{variables: variables})
	for _, file := range claudeSettings(at) { // Claude Code gives its hooks the variables in "env"
		settings.add(layer{variables: variables, env: file.doc.at("env"), inCheckout: file.inCheckout})
	}

	c := &claudeMemory{
		project:  folderName(at.project.Dir),
		endpoint: settings.endpoint("hindsightApiUrl", "hindsightApiToken", daemonServer(get(&settings, "apiPort", daemonPort))),
		bank:     readDynamicBank(&settings, "claude-code"),
		tags:     get(&settings, "retainTags", []string{"{session_id}"}),
		base:     perAgentRoute(&settings),
	}
	if at.project.CommonDir != "" && get(&settings, "resolveWorktrees", true) {
		c.project = folderName(filepath.Dir(at.project.CommonDir))
	}
	if c.bank.id.Source == "" {
		c.bank.id.Value = "claude_code"
	}
	mapped, from := lookup[map[string]string](&settings, "directoryBankMap", nil)
	for dir, bank := range mapped {
		if filepath.IsAbs(dir) && project.RealPath(dir) == project.RealPath(at.project.Dir) {
			c.bank.id, c.bank.fields = Setting{bank, from.source}, nil
		}
	}
	c.base.Recall.Types = get(&settings, "recallTypes", []string{"observation"})
	// What lacks the recall tags would never be found.
	if c.base.Recall.Tags = get[[]string](&settings, "recallTags", nil); len(c.base.Recall.Tags) > 0 {
		c.base.Recall.TagsMatch, c.base.Tags = get(&settings, "recallTagsMatch", "any"), c.base.Recall.Tags
	}
	if c.base.Content.ToolCalls = get(&settings, "retainToolCalls", false); !c.base.Content.ToolCalls {
		c.base.Content.ToolResults = NoResults
	}
	c.base.Content = c.base.Content.with(ContentChoice{Roles: get[[]string](&settings, "retainRoles", nil)})
	return c, settings.err
}

func (c *claudeMemory) optOut(subject) optOut { return optOut{} }

func (c *claudeMemory) draft(what subject) (draft, error) {
	d := draft{Route: c.base, endpoint: &c.endpoint}
	c.bank.name(&d, map[string]string{"project": c.project, "session": what.session, "channel": channel()})
	d.finish = func(route *Route) {
		values := map[string]string{
			"session_id": what.session, "bank_id": route.Bank, "timestamp": what.timestamp(time.RFC3339), "user_id": fromEnv("HINDSIGHT_USER_ID").Value,
		}
		var tags []string
		for _, template := range c.tags {
			tag := fill(template, values, func(literal string) string { return literal })
			if !strings.HasSuffix(tag, ":") && (!what.isNote() || !mentionsSession(template)) {
				tags = append(tags, tag)
			}
		}
		route.Tags = distinct(route.Tags, tags)
	}
	return d, nil
}
