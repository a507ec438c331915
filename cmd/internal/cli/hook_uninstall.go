package cli

import (
	"context"
	"fmt"
	"io"

	"hmem-import/cmd/internal/app"
	"hmem-import/transcripts/agent"
)

type hookUninstallCmd struct{ siteFlags }

func (*hookUninstallCmd) Help() string {
	return `Removes only the files that install wrote, and the folders made for them. The inbox and the manifest stay.

Example:

  hmem-import hook uninstall --agent copilot`
}

func (c *hookUninstallCmd) Run(ctx context.Context, a *env) error {
	state, err := app.HookState()
	if err != nil {
		return err
	}
	sites, err := c.sites(a, func(agent.Agent) bool { return true })
	if err != nil {
		return err
	}
	changes := state.PlanUninstall(sites)
	if !c.DryRun {
		if err := state.Uninstall(ctx, sites); err != nil {
			return err
		}
	}
	return a.report(map[string]any{"files": changes}, func(w io.Writer) {
		writeChanges(w, changes, c.DryRun)
		if len(changes) == 0 {
			fmt.Fprintf(w, "Nothing of ours is installed with --scope %s.\n", c.Scope)
		}
	})
}
