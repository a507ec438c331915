package bank

import (
	"path/filepath"
	"regexp"

	"hmem-import/transcripts/codex"
)

// codexCommands find each plugin's entries in hooks.json, which other tools write to as well.
var codexCommands = []struct {
	plugin  string
	command *regexp.Regexp
}{
	{codexName, regexp.MustCompile(`hindsight[^"]*[/\\]codex[/\\]+scripts[/\\]`)},
	{codingAgentsName, regexp.MustCompile(`coding-agents[/\\][^"]*codex-(\w+-)?hook|hindsight-codex-(\w+-)?hook`)},
}

func loadCodex(at site, _ trace) (plugin, error) {
	return loadHookPlugin(at, "codex", inHome(".hindsight", "codex"))
}

func findCodexPlugins(at site) ([]trace, error) {
	var traces []trace
	for _, path := range []string{
		filepath.Join(codex.Home(), "hooks.json"),
		inHome(".codex", "hooks.json"), // the installers ignore $CODEX_HOME
		inCheckout(at.project.Checkout, ".codex", "hooks.json"),
	} {
		if at.disk.firstExisting(path) == "" {
			continue
		}
		hooks, err := at.disk.readStart(path)
		if err != nil {
			return traces, err
		}
		for _, each := range codexCommands {
			if each.command.Match(hooks) {
				traces = append(traces, trace{name: each.plugin, evidence: path})
			}
		}
	}
	return traces, nil
}
