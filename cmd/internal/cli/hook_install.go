package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"hmem-import/cmd/internal/app"
	"hmem-import/cmd/internal/hooks"
	"hmem-import/transcripts"
)

// siteFlags choose the folders that hook install and uninstall work on.
type siteFlags struct {
	agentFlag
	Scope string `enum:"user,repo" default:"user" help:"Whose agent folders: user, or repo for this repository's."`
	dryRunFlag
}

func (f siteFlags) options() app.HookOptions {
	return app.HookOptions{Agents: f.Agents, Repo: f.Scope == "repo", DryRun: f.DryRun}
}

type hookInstallCmd struct {
	siteFlags
	Extractor string `placeholder:"NAME" help:"Distill with a model: ${agents} or openai; none for no model. The default is your earlier choice, or else distill.extractor, or else your kept answer."`
	Model     string `placeholder:"NAME" help:"The model, as the extractor names it."`
	Thinking  string `placeholder:"LEVEL" help:"The model's reasoning level."`
	BaseURL   string `name:"base-url" placeholder:"URL" help:"The extractor's OpenAI-compatible server."`
}

func (*hookInstallCmd) Help() string {
	return `Adds a few files of our own to each agent that is found, or to those named. Where an agent keeps hooks in a shared settings file, it adds entries there and leaves the rest as it is. On a terminal it asks whether your own agent may be the model; none is used unless you choose one. Running it again is safe, and brings the files up to date.

Examples:

  hmem-import hook install
  hmem-import hook install --agent ` + exampleAgent + ` --extractor ` + exampleAgent + ` --model openai/gpt-5.4
  hmem-import hook install --scope repo --dry-run`
}

func (c *hookInstallCmd) Run(ctx context.Context, a *env) error {
	options := c.options()
	options.ModelSettings = hooks.ModelSettings{Extractor: c.Extractor, Model: c.Model, Thinking: c.Thinking, BaseURL: c.BaseURL}
	options.Ask = a.modelAsker(c.DryRun)
	report, err := a.InstallHooks(ctx, options)
	return present(a, report, err, c.write, func(*app.HookInstallReport) {
		for _, advice := range report.Advice {
			a.hintf("%s", advice)
		}
		if !c.DryRun && len(report.Extractors) > 0 {
			a.hintf("Restart any agent that is running. /memory-review then shows what waits.")
		}
	})
}

func (c *hookInstallCmd) write(w io.Writer, r *app.HookInstallReport) {
	writeChanges(w, r.Files, c.DryRun)
	fmt.Fprintln(w)
	var free []string
	for _, name := range app.Agents.Names() {
		agent := transcripts.Agent(name)
		switch model, chosen := r.Extractors[agent]; {
		case model == "none":
			free = append(free, string(agent))
		case chosen:
			fmt.Fprintf(w, "Sessions of %s will be distilled by a model (%s), for at most %s a day, with %s.\n",
				agent, model, count(r.DailyTokens, "token"), r.Providers[agent])
		}
	}
	if len(free) > 0 {
		fmt.Fprintf(w, "Sessions of %s will be distilled without a model, at no cost; --extractor chooses one, which finds several times as many rules.\n", strings.Join(free, ", "))
	}
	if r.Import && len(r.Extractors) > 0 {
		fmt.Fprintln(w, "They will also be imported into Hindsight (hook.import).")
	}
}

func writeChanges(w io.Writer, changes []hooks.Change, dryRun bool) {
	done := map[hooks.Action]string{hooks.Add: "added", hooks.Update: "updated", hooks.Remove: "removed"}
	table(w, func(w io.Writer) {
		for _, change := range changes {
			verb, changed := done[change.Action]
			switch {
			case !changed:
				verb = string(change.Action)
			case dryRun:
				verb = "would " + string(change.Action)
			}
			fmt.Fprintf(w, "%s\t%s\t%s\n", change.Agent, verb, tilde(change.Path))
		}
	})
}

type hookUninstallCmd struct{ siteFlags }

func (*hookUninstallCmd) Help() string {
	return `Removes only the files and entries that install wrote, and the folders made for them. The inbox and the manifest stay.

Example:

  hmem-import hook uninstall --agent ` + exampleAgent
}

func (c *hookUninstallCmd) Run(ctx context.Context, a *env) error {
	changes, err := a.UninstallHooks(ctx, c.options())
	if err != nil {
		return err
	}
	return a.report(map[string]any{"files": changes}, func(w io.Writer) {
		writeChanges(w, changes, c.DryRun)
		if len(changes) == 0 {
			fmt.Fprintf(w, "Nothing of ours is installed with --scope %s.\n", c.Scope)
		}
	})
}
