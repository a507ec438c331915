package cli

import (
	"fmt"

	"hmem-import/cmd/internal/app"
	"hmem-import/cmd/internal/config"
	"hmem-import/cmd/internal/hooks"
	"hmem-import/transcripts"
)

// callerFlag is embedded by the commands that an agent calls.
type callerFlag struct {
	Agent transcripts.Agent `required:"" placeholder:"NAME" help:"The agent that calls: pi, copilot or opencode."`
}

func (f callerFlag) agent() transcripts.Agent { return transcripts.Agent(f.Agent) }

func hookState() (hooks.State, error) {
	dir, err := config.StateDir()
	if err != nil {
		return hooks.State{}, fmt.Errorf("find the state folder: %w", err)
	}
	return hooks.In(dir, app.Agents), nil
}

func startHookWorker(state hooks.State) error { return state.StartWorker("hook", "work") }
