package cli

import (
	"hmem-import/cmd/internal/hooks"
	"hmem-import/transcripts"
)

// callerFlag is embedded by the commands that an agent calls.
type callerFlag struct {
	Agent transcripts.Agent `required:"" placeholder:"NAME" help:"The agent that calls: pi, copilot or opencode."`
}

func (f callerFlag) agent() transcripts.Agent { return transcripts.Agent(f.Agent) }

func startHookWorker(state hooks.State) error { return state.StartWorker("hook", "work") }
