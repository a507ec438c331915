package cli

import (
	"fmt"
	"slices"
	"strings"

	"hmem-import/manifest"
	"hmem-import/transcripts"
)

// globalFlags apply to every command.
type globalFlags struct {
	Dir    string            `short:"C" name:"directory" placeholder:"DIR" help:"Act as if started in DIR."`
	JSON   bool              `help:"Print the result as one JSON object."`
	Yes    bool              `short:"y" help:"Answer yes to every question."`
	Assign map[string]string `placeholder:"OLD=DIR" mapsep:"none" help:"Count sessions recorded under the path OLD, or the one with no directory and the id OLD, as run in DIR."`
}

// dryRunFlag is embedded by every command that changes something.
type dryRunFlag struct {
	DryRun bool `short:"n" help:"Show what would happen, and change nothing."`
}

// manifestMode lets a dry run use the real logic on a copy in memory.
func (f dryRunFlag) manifestMode() manifest.Mode {
	if f.DryRun {
		return manifest.Rehearsal
	}
	return manifest.ReadWrite
}

// agentFlag narrows a command to some agents.
type agentFlag struct {
	Agents []agentName `name:"agent" placeholder:"NAME" help:"Only these agents: pi, copilot, opencode."`
}

func (f agentFlag) admits(agent transcripts.Agent) bool {
	return len(f.Agents) == 0 || slices.Contains(f.Agents, agentName(agent))
}

type agentName transcripts.Agent

// UnmarshalText accepts the agents that have a reader.
func (n *agentName) UnmarshalText(text []byte) error {
	if !slices.Contains(agentNames(), string(text)) {
		return fmt.Errorf("unknown agent %q: choose from %s", text, strings.Join(agentNames(), ", "))
	}
	*n = agentName(text)
	return nil
}

// selectionFlags choose sessions.
type selectionFlags struct {
	agentFlag
	AllProjects bool     `xor:"scope" help:"Take the sessions of every project."`
	ExactCwd    bool     `xor:"scope" help:"Take only sessions that ran in this very directory."`
	Sessions    []string `name:"session" placeholder:"ID" help:"Only these sessions: an id, or a unique part of one."`
	Since       moment   `placeholder:"WHEN" help:"Only sessions active at or after WHEN: 2026-03-01, an RFC 3339 time, or an age such as 36h, 30d or 8w."`
	Until       moment   `placeholder:"WHEN" help:"Only sessions active at or before WHEN. A date includes its whole day."`
}

func (f selectionFlags) window() (transcripts.Window, error) {
	window := transcripts.Window{Since: f.Since.start, Until: f.Until.end}
	if !window.Until.IsZero() && window.Until.Before(window.Since) {
		return window, usageErrorf("--until lies before --since, so no session can match")
	}
	return window, nil
}
