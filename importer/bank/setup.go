package bank

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
)

// Agents lists the agents whose plugins are known.
func Agents() []transcripts.Agent {
	return []transcripts.Agent{transcripts.Pi, transcripts.Copilot, transcripts.OpenCode}
}

// setup is the plugins of one agent in one directory.
type setup struct {
	site
	// active are those of installed that the user has not ruled out.
	installed, active []installation
	// closedBank is why the default bank takes no sessions.
	closedBank string
	err        error
}

type setupKey struct {
	agent transcripts.Agent
	dir   string
}

// installation is a plugin with the trace that gave it away.
type installation struct {
	plugin
	trace
}

func (r *Router) setupOf(agent transcripts.Agent, p project.Project) *setup {
	key := setupKey{agent, p.Dir}
	if known, ok := r.setups[key]; ok {
		return known
	}
	s := &setup{site: site{agent: agent, project: p, disk: r.disk}}
	r.setups[key] = s

	chosen, generation, _ := strings.Cut(r.options.Plugins[agent], ":")
	var traces []trace
	traces, s.err = findPlugins(s.site)
	if chosen != "" && chosen != noPluginName {
		traces = append(traces, trace{name: chosen, evidence: `"plugins" in your settings`})
	}
	for _, found := range traces {
		if slices.ContainsFunc(s.installed, func(each installation) bool { return each.name == found.name }) {
			continue
		}
		loaded, err := load(s.site, found, generation)
		s.err = cmp.Or(s.err, err)
		s.installed = append(s.installed, installation{loaded, found})
		if chosen == "" || chosen == found.name {
			s.active = append(s.active, installation{loaded, found})
		}
	}
	if len(s.active) == 0 {
		s.closedBank = closedDefaultBank(s.site)
	}
	return s
}

func load(at site, found trace, piGeneration string) (plugin, error) {
	switch found.name {
	case piHindsightName:
		return loadPiHindsight(at, found, piGeneration)
	case copilotName:
		return loadCopilot(at)
	case openCodeName:
		return loadOpenCode(at, found)
	case shodocanName:
		return loadShodocan(at)
	case codingAgentsName:
		return loadCodingAgents(at)
	}
	return nil, fmt.Errorf("%q is not a known plugin", found.name)
}

func (s *setup) follows(name string) bool {
	return slices.ContainsFunc(s.active, func(each installation) bool { return each.name == name })
}

func (s *setup) conflict() error {
	first, second := s.active[0], s.active[1]
	return fmt.Errorf("two memory plugins serve %s: %s (%s) and %s (%s): remove one, "+
		`or choose in your settings with "plugins": {%[1]q: %[2]q}, or pass --server and --bank`,
		s.agent, first.name, first.evidence, second.name, second.evidence)
}

// Plugin describes an installed plugin.
type Plugin struct {
	Agent transcripts.Agent `json:"agent"`
	Name  string            `json:"name"`
	// Evidence is the file that shows it to be installed.
	Evidence string `json:"evidence"`
	// Followed is false when the user's settings choose another.
	Followed bool    `json:"followed"`
	Queues   []Queue `json:"queues"`
	// Problems name the records of the plugin that could not be read.
	Problems []string `json:"problems"`
}

// Plugins lists the plugins that serve agent in p. The error names a broken
// file, and does not empty the list.
func (r *Router) Plugins(p project.Project, agent transcripts.Agent) ([]Plugin, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	served := r.setupOf(agent, p)
	var plugins []Plugin
	for _, each := range served.installed {
		described := Plugin{Agent: agent, Name: each.name, Evidence: each.evidence, Followed: served.follows(each.name)}
		if pi, ok := each.plugin.(*piHindsight); ok {
			described.Queues, described.Problems = pi.records().queues, pi.records().problems
		}
		plugins = append(plugins, described)
	}
	return plugins, served.err
}
