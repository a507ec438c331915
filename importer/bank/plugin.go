package bank

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
)

// plugin is a live plugin's settings as they apply in one directory.
type plugin interface {
	// draft says where the plugin would look for the subject.
	draft(subject) (draft, error)
	// optOut says whether the user has told the plugin to keep out.
	optOut(subject) optOut
}

// queueingPlugin is a plugin that keeps undelivered writes on disk.
type queueingPlugin interface {
	queues() (queues []Queue, problems []string)
}

// trace is a sign that a plugin is installed.
type trace struct {
	name     string
	evidence string
	// folder is where the plugin's code may be.
	folder string
	// options are those given in the agent's own settings.
	options layer
	// generation is what follows ":" in the user's "plugins" setting.
	generation string
}

// site is one agent in one directory.
type site struct {
	agentPlugins
	project project.Project
	disk    *disk
}

// subject is the session or note to be routed.
type subject struct {
	// agent and session are empty for a note.
	agent   transcripts.Agent
	session string
	// harness is hindsight-coding-agents' name for the agent.
	harness string
	// personal marks a note that holds in every project.
	personal bool
	// parent is the session that started this one as a subagent.
	parent  string
	persona string
	started time.Time
	copies  Copies
}

func (s subject) isNote() bool { return s.agent == "" }

// timestamp stands in for the time of writing, which would change the tags on every run.
func (s subject) timestamp(layout string) string {
	if s.started.IsZero() {
		return unknown
	}
	return s.started.UTC().Format(layout)
}

// draft is a plugin's route before the user's own settings apply.
type draft struct {
	Route
	endpoint *endpoint
	// perProject says that the plugin reads the bank in this project only, and
	// personal that it is the plugin's bank for the user.
	perProject, personal bool
	// onRecord says that the default bank is one that the project has used.
	onRecord bool
	// aliases are the plugin's short names for banks, which --bank accepts too.
	aliases map[string]string
	// needsBank is why the plugin has no bank yet.
	needsBank error
	// finish adds what depends on the bank finally chosen.
	finish func(*Route)
}

// optOut is a wish to keep a session out of memory. The zero value is none.
type optOut struct {
	reason string
	// everywhere marks a switch for the whole plugin, not for one session or repository.
	everywhere bool
	// noRecall says that the plugin then recalls nothing either.
	noRecall bool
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
	p = p.Clone() // to a plugin, each clone is a repository of its own
	key := setupKey{agent, p.Dir}
	if known, ok := r.setups[key]; ok {
		return known
	}
	s := &setup{site: site{agentPlugins: pluginsOf(agent), project: p, disk: r.disk}}
	r.setups[key] = s

	chosen, generation, _ := strings.Cut(r.options.Plugins[agent], ":")
	var traces []trace
	if s.find != nil {
		traces, s.err = s.find(s.site)
	}
	if chosen != "" && chosen != noPluginName {
		traces = append(traces, trace{name: chosen, evidence: `"plugins" in your settings`})
	}
	for _, found := range traces {
		if slices.ContainsFunc(s.installed, func(each installation) bool { return each.name == found.name }) {
			continue
		}
		found.generation = generation
		loaded, err := s.load(found)
		s.err = cmp.Or(s.err, err)
		s.installed = append(s.installed, installation{loaded, found})
		if chosen == "" || chosen == found.name {
			s.active = append(s.active, installation{loaded, found})
		}
	}
	if len(s.active) == 0 {
		own, _ := r.defaultBank(p)
		s.closedBank = cmp.Or(closedDefaultBank(s.site, folderBank(p.Root)), closedDefaultBank(s.site, own))
	}
	return s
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
		if queueing, ok := each.plugin.(queueingPlugin); ok {
			described.Queues, described.Problems = queueing.queues()
		}
		plugins = append(plugins, described)
	}
	return plugins, served.err
}
