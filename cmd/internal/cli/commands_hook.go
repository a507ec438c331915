package cli

import (
	"fmt"

	"hmem-import/cmd/internal/config"
	"hmem-import/cmd/internal/hooks"
	"hmem-import/transcripts"
)

type hookCommands struct {
	Hook struct {
		Install   hookInstallCmd   `cmd:"" help:"Distil each session when its agent quits, and add /memory-review."`
		Uninstall hookUninstallCmd `cmd:"" help:"Remove what install added."`
		Run       hookRunCmd       `cmd:"" help:"Queue the sessions that an agent names on standard input. Agents call this."`
		Retry     hookRetryCmd     `cmd:"" help:"Work off the sessions that wait or have failed, now."`

		// Only the installed files and `hook run` call these.
		Work       hookWorkCmd       `cmd:"" hidden:"" help:"Be the background worker."`
		Notice     hookNoticeCmd     `cmd:"" hidden:"" help:"Print the line that an agent shows at its start."`
		Candidates hookCandidatesCmd `cmd:"" hidden:"" help:"Print the candidates for /memory-review."`
	} `cmd:"" help:"Distil on quit, and review inside the agent."`
}

// callerFlag is embedded by the commands that an agent calls.
type callerFlag struct {
	Agent agentName `required:"" placeholder:"NAME" help:"The agent that calls: pi, copilot or opencode."`
}

func (f callerFlag) agent() transcripts.Agent { return transcripts.Agent(f.Agent) }

func hookState() (hooks.State, error) {
	dir, err := config.StateDir()
	if err != nil {
		return hooks.State{}, fmt.Errorf("find the state folder: %w", err)
	}
	return hooks.In(dir), nil
}

func startHookWorker(state hooks.State) error { return state.StartWorker("hook", "work") }
