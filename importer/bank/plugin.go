package bank

import (
	"time"

	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
)

// The plugins' names, as previews show them and the "plugins" setting takes them.
const (
	piHindsightName  = "pi-hindsight"
	copilotName      = "hindsight-copilot-cli"
	openCodeName     = "opencode-hindsight"
	shodocanName     = "shodocan-opencode-hindsight"
	codingAgentsName = "hindsight-coding-agents"
	noPluginName     = "none"
)

// plugin is a live plugin's settings as they apply in one directory.
type plugin interface {
	// draft says where the plugin would look for the subject.
	draft(subject) (draft, error)
	// optOut says whether the user has told the plugin to keep out.
	optOut(subject) optOut
}

// site is one agent in one directory.
type site struct {
	agent   transcripts.Agent
	project project.Project
	disk    *disk
}

// subject is the session or note to be routed.
type subject struct {
	// agent and session are empty for a note.
	agent   transcripts.Agent
	session string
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
