package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"hmem-import/cmd/internal/app"
	"hmem-import/cmd/internal/consent"
	"hmem-import/cmd/internal/hooks"
	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
)

// siteFlags choose the folders that hook install and uninstall work on.
type siteFlags struct {
	agentFlag
	Scope string `enum:"user,repo" default:"user" help:"Whose agent folders: user, or repo for this repository's."`
	dryRunFlag
}

// sites returns a folder for each agent that was named, or else for each that fallback admits.
func (f siteFlags) sites(a *env, fallback func(agent.Agent) bool) ([]hooks.Site, error) {
	repo := ""
	if f.Scope == "repo" {
		current, err := a.Project()
		if err != nil {
			return nil, err
		}
		if repo = current.Checkout; repo == "" {
			return nil, app.UsageErrorf("--scope repo needs a git repository, and %s is not in one", current.Dir)
		}
	}
	var sites []hooks.Site
	for _, each := range app.Agents {
		if slices.Contains(f.Agents, each.Agent()) || len(f.Agents) == 0 && fallback(each) {
			sites = append(sites, hooks.Site{Agent: each, Repo: repo})
		}
	}
	return sites, nil
}

type hookInstallCmd struct {
	siteFlags
	Extractor string `placeholder:"NAME" help:"Distil with a model: pi, copilot, opencode or openai; none for no model. The default is your earlier choice, or else distill.extractor, or else your kept answer."`
	Model     string `placeholder:"NAME" help:"The model, as the extractor names it."`
	Thinking  string `placeholder:"LEVEL" help:"The model's reasoning level."`
	BaseURL   string `name:"base-url" placeholder:"URL" help:"The extractor's OpenAI-compatible server."`
}

func (*hookInstallCmd) Help() string {
	return `Adds a few files of our own to each agent that is found, or to those named, and changes no other file. On a terminal it asks whether your own agent may be the model; none is used unless you choose one. Running it again is safe, and brings the files up to date.

Examples:

  hmem-import hook install
  hmem-import hook install --agent pi --extractor pi --model openai/gpt-5.4
  hmem-import hook install --scope repo --dry-run`
}

type hookInstallReport struct {
	Files []hooks.Change `json:"files"`
	// Extractors names the model for each agent's sessions, or "none".
	Extractors  map[transcripts.Agent]string `json:"extractors"`
	Import      bool                         `json:"import"`
	DailyTokens int                          `json:"daily_tokens"`

	destinations map[transcripts.Agent]agent.Destination
}

func (c *hookInstallCmd) Run(ctx context.Context, a *env) error {
	state, err := app.HookState()
	if err != nil {
		return err
	}
	sites, err := c.sites(a, hooks.Found)
	if err != nil {
		return err
	}
	if len(sites) == 0 {
		return fmt.Errorf("found none of %s, on PATH or by their folders: name yours with --agent", english.WordSeries(app.Agents.Names(), "and"))
	}
	if c.Extractor == "" && c.Model+c.Thinking+c.BaseURL != "" {
		return app.UsageErrorf("--model, --thinking and --base-url need --extractor")
	}
	if c.Extractor == "" && a.mayAsk(c.DryRun) {
		if err := a.askForHookModel(ctx, state, sites); err != nil {
			return err
		}
	}
	report, err := c.plan(ctx, a, state, sites)
	if err != nil {
		return err
	}
	if !c.DryRun {
		if err := c.install(ctx, a, state, sites); err != nil {
			return err
		}
	}
	if err := a.report(report, func(w io.Writer) { report.write(w, c.DryRun) }); err != nil {
		return err
	}
	c.advise(a, sites)
	return refusals(report.Files)
}

func (c *hookInstallCmd) choice() hooks.Choice {
	address := cmp.Or(c.BaseURL, os.Getenv(app.AgentInfo(c.Extractor).AddressVariable))
	return hooks.Choice{Extractor: c.Extractor, Model: c.Model, Thinking: c.Thinking, BaseURL: address}
}

func (c *hookInstallCmd) install(ctx context.Context, a *env, state hooks.State, sites []hooks.Site) error {
	for _, site := range sites {
		choice := c.choice()
		earlier, err := state.Choice(site.Name())
		if err != nil {
			return err
		}
		if choice.Extractor+earlier.Extractor == "" {
			choice.BaseURL = os.Getenv(a.unsetAddressVariable())
		}
		if err := state.Install(ctx, []hooks.Site{site}, choice); err != nil {
			return err
		}
	}
	return nil
}

// askForHookModel asks about the agents for whose sessions nothing has been chosen or agreed.
func (a *env) askForHookModel(ctx context.Context, state hooks.State, sites []hooks.Site) error {
	kept, err := consent.Load()
	settings, settingsErr := a.Settings()
	if err := cmp.Or(err, settingsErr); err != nil || kept.Extractor == consent.No {
		return err
	}
	q := modelQuestion{kept: kept, wanted: consent.Answer{Hook: true}}
	for _, site := range sites {
		choice, err := state.Choice(site.Name())
		if err != nil {
			return err
		}
		if !a.choosesExtractor(a.extractorFlagsOf(choice)) {
			q.wanted.Agents = append(q.wanted.Agents, site.Name())
		}
	}
	if len(q.wanted.Agents) == 0 {
		return nil
	}
	if kept.IsYes() {
		if _, q.reason = a.agreedExtractor(ctx, kept, extractorFlags{}, q.wanted.Agents); q.reason == "" {
			return nil
		}
	}
	names := namesOf(q.wanted.Agents)
	var unusable []string
	if q.offers, unusable = a.offers(ctx, extractorFlags{}, append([]string{kept.Extractor}, names...)...); len(q.offers) == 0 {
		a.explainNoOffer(unusable)
		return nil
	}
	q.sent = fmt.Sprintf("your messages in each %s session that you quit from now on", strings.Join(names, " or "))
	q.cost = fmt.Sprintf("about 2 calls a session, and at most %s a day", count(settings.Hook.DailyTokens, "token"))
	_, err = a.askForModel(ctx, q)
	return err
}

func (c *hookInstallCmd) plan(ctx context.Context, a *env, state hooks.State, sites []hooks.Site) (*hookInstallReport, error) {
	settings, err := a.Settings()
	if err != nil {
		return nil, err
	}
	report := &hookInstallReport{
		Files: state.PlanInstall(sites), Extractors: map[transcripts.Agent]string{}, destinations: map[transcripts.Agent]agent.Destination{},
		Import: settings.Hook.Import, DailyTokens: settings.Hook.DailyTokens,
	}
	for _, site := range sites {
		var model *extractor
		var refusal string
		if c.Extractor != "" {
			model, err = a.extractor(a.extractorFlagsOf(c.choice()))
		} else {
			model, refusal, err = a.hookExtractor(ctx, state, site.Name())
		}
		if err != nil {
			return nil, err
		}
		if refusal != "" {
			a.warnf("no model is used for %s, since %s", site.Name(), refusal)
		}
		report.Extractors[site.Name()] = "none"
		if model != nil {
			report.Extractors[site.Name()] = model.Name()
			report.destinations[site.Name()] = model.Destination()
		}
	}
	return report, nil
}

func (r *hookInstallReport) write(w io.Writer, dryRun bool) {
	writeChanges(w, r.Files, dryRun)
	fmt.Fprintln(w)
	var free []string
	for _, name := range app.Agents.Names() {
		agent := transcripts.Agent(name)
		switch model, chosen := r.Extractors[agent]; {
		case model == "none":
			free = append(free, string(agent))
		case chosen:
			fmt.Fprintf(w, "Sessions of %s will be distilled by a model (%s), for at most %s a day, with %s.\n",
				agent, model, count(r.DailyTokens, "token"), r.destinations[agent])
		}
	}
	if len(free) > 0 {
		fmt.Fprintf(w, "Sessions of %s will be distilled without a model, at no cost; --extractor chooses one, which finds several times as many rules.\n", strings.Join(free, ", "))
	}
	if r.Import {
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

func (c *hookInstallCmd) advise(a *env, sites []hooks.Site) {
	current, _ := a.Project()
	for _, site := range sites {
		if finder, ok := site.Agent.(agent.ConflictFinder); ok {
			if conflict := finder.HookConflict(current.Checkout); conflict != "" {
				a.warnf("%s", conflict)
			}
		}
		if note := site.Agent.Hook(site.Repo).Note; note != "" {
			a.hintf("%s", note)
		}
	}
	if _, err := exec.LookPath("hmem-import"); err != nil {
		a.hintf("hmem-import is not on PATH, so the agents will use this very file. If you move it, install again.")
	}
	if !c.DryRun {
		a.hintf("Restart any agent that is running. /memory-review then shows what waits.")
	}
}

func refusals(changes []hooks.Change) error {
	var refused []error
	for _, change := range changes {
		if change.Action == hooks.Refused {
			refused = append(refused, fmt.Errorf("%s: %s", tilde(change.Path), change.Reason))
		}
	}
	if len(refused) > 0 && len(refused) < len(changes) {
		return app.PartialErrorf("%w", errors.Join(refused...))
	}
	return errors.Join(refused...)
}
