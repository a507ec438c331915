package cli

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"hmem-import/cmd/internal/app"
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
		return manifest.InMemoryCopy
	}
	return manifest.ReadWrite
}

// agentFlag narrows a command to some agents.
type agentFlag struct {
	Agents []transcripts.Agent `name:"agent" placeholder:"NAME" help:"Only these agents: pi, copilot, opencode."`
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

// routeFlags override where memories go.
type routeFlags struct {
	Server string            `placeholder:"URL" help:"The Hindsight server, in place of the plugin's or the configured one."`
	Bank   string            `placeholder:"ID" help:"The bank, in place of the one that the plugin reads."`
	Like   transcripts.Agent `placeholder:"AGENT" help:"Route every session as the plugin of AGENT would, so that it recalls them."`
}

func (f selectionFlags) selection() app.Selection {
	return app.Selection{
		Agents: f.Agents, AllProjects: f.AllProjects, ExactCwd: f.ExactCwd, Sessions: f.Sessions,
		Window: transcripts.Window{Since: f.Since.start, Until: f.Until.end},
	}
}

// decodeAgent accepts the registered agents.
func decodeAgent(ctx *kong.DecodeContext, target reflect.Value) error {
	var name string
	if err := ctx.Scan.PopValueInto("value", &name); err != nil {
		return err
	}
	if !slices.Contains(app.AgentNames(), name) {
		return fmt.Errorf("unknown agent %q: choose from %s", name, strings.Join(app.AgentNames(), ", "))
	}
	target.SetString(name)
	return nil
}
