package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"

	"github.com/dustin/go-humanize/english"

	"hmem-import/cmd/internal/hooks"
	"hmem-import/curate/agentsmd"
	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
)

// HookOptions choose the agent folders to work on and, for an installation, the model.
type HookOptions struct {
	Agents AgentFilter
	// Repo takes this repository's folders in place of the user's.
	Repo   bool
	DryRun bool
	hooks.ModelSettings
	Ask AskModel
}

// HookInstallReport is what was installed, and what the hook will do.
type HookInstallReport struct {
	Files []hooks.Change `json:"files"`
	// Extractors names the model for each agent's sessions, or "none".
	Extractors  map[transcripts.Agent]string         `json:"extractors"`
	Import      bool                                 `json:"import"`
	DailyTokens int                                  `json:"daily_tokens"`
	Providers   map[transcripts.Agent]agent.Provider `json:"-"`
	// Advice is what the user should know next.
	Advice []string `json:"-"`
}

// InstallHooks adds our files to each agent that is found or named.
func (a *App) InstallHooks(ctx context.Context, options HookOptions) (*HookInstallReport, error) {
	if err := hooks.Unsupported(runtime.GOOS); err != nil {
		return nil, err
	}
	sites, err := a.hookSites(options, hooks.Found)
	if err != nil {
		return nil, err
	}
	if len(sites) == 0 {
		return nil, fmt.Errorf("found none of %s, on PATH or by their folders: name yours with --agent", english.WordSeries(Agents.Names(), "and"))
	}
	if options.Extractor == "" && options.Model+options.Thinking+options.BaseURL != "" {
		return nil, UsageErrorf("--model, --thinking and --base-url need --extractor")
	}
	if options.Extractor == "" && options.Ask != nil {
		if err := a.askForHookModel(ctx, options.Ask, sites); err != nil {
			return nil, err
		}
	}
	report, err := a.planHooks(ctx, options, sites)
	if err != nil {
		return nil, err
	}
	report.Advice = a.hookAdvice(sites)
	if options.DryRun {
		return report, report.outcome()
	}
	for _, site := range sites {
		choice := options.choice()
		earlier, err := a.hooks.ModelFor(site.Name())
		if err != nil {
			return nil, err
		}
		if choice.Extractor+earlier.Extractor == "" {
			choice.BaseURL = os.Getenv(a.unsetAddressVariable())
		}
		if err := a.hooks.Install(ctx, []hooks.Site{site}, choice); err != nil {
			return nil, err
		}
	}
	return report, report.outcome()
}

// UninstallHooks removes what InstallHooks added.
func (a *App) UninstallHooks(ctx context.Context, options HookOptions) ([]hooks.Change, error) {
	sites, err := a.hookSites(options, func(agent.Agent) bool { return true })
	if err != nil {
		return nil, err
	}
	changes := a.hooks.PlanUninstall(sites)
	if !options.DryRun {
		err = a.hooks.Uninstall(ctx, sites)
	}
	return changes, err
}

// hookSites returns a folder for each agent that was named, or else for each that fallback admits.
func (a *App) hookSites(options HookOptions, fallback func(agent.Agent) bool) ([]hooks.Site, error) {
	repo := ""
	if options.Repo {
		current, err := a.project()
		if err != nil {
			return nil, err
		}
		if repo = current.Checkout; repo == "" {
			return nil, UsageErrorf("--scope repo needs a git repository, and %s is not in one", current.Dir)
		}
	}
	var sites []hooks.Site
	for _, each := range Agents {
		if slices.Contains(options.Agents, each.Agent()) || len(options.Agents) == 0 && fallback(each) {
			sites = append(sites, hooks.Site{Agent: each, Repo: repo})
		}
	}
	return sites, nil
}

// choice keeps the address that the extractor's variable has now, since the hook may run without it.
func (o HookOptions) choice() hooks.ModelSettings {
	o.BaseURL = cmp.Or(o.BaseURL, os.Getenv(agentInfo(o.Extractor).AddressVariable))
	return o.ModelSettings
}

func (a *App) planHooks(ctx context.Context, options HookOptions, sites []hooks.Site) (*HookInstallReport, error) {
	_, settings, err := a.here()
	if err != nil {
		return nil, err
	}
	report := &HookInstallReport{
		Files: a.hooks.PlanInstall(sites), Extractors: map[transcripts.Agent]string{}, Providers: map[transcripts.Agent]agent.Provider{},
		Import: settings.Hook.Import, DailyTokens: settings.Hook.DailyTokens,
	}
	for _, site := range sites {
		if site.Obstacle() != "" {
			continue
		}
		var model *Extractor
		var refusal string
		if options.Extractor != "" {
			model, err = a.extractor(a.modelChoiceOf(options.choice()))
		} else {
			model, refusal, err = a.hookExtractor(ctx, site.Name())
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
			report.Providers[site.Name()] = model.Provider()
		}
	}
	return report, nil
}

func (a *App) hookAdvice(sites []hooks.Site) (advice []string) {
	current, _ := a.project()
	for _, site := range sites {
		if finder, ok := site.Agent.(agent.ConflictFinder); ok {
			if conflict := finder.HookConflict(current.Checkout); conflict != "" {
				advice = append(advice, "warning: "+conflict)
			}
		}
		if note := site.Agent.Hook(site.Repo).Note; note != "" && site.Obstacle() == "" {
			advice = append(advice, note)
		}
	}
	if _, err := exec.LookPath("hmem-import"); err != nil {
		advice = append(advice, "hmem-import is not on PATH, so the agents will use this very file. If you move it, install again.")
	}
	return advice
}

// outcome names the files that could not be written.
func (r *HookInstallReport) outcome() error {
	var refused []error
	for _, change := range r.Files {
		if change.Action == hooks.Refused {
			refused = append(refused, fmt.Errorf("%s: %s", agentsmd.ShortPath(change.Path), change.Reason))
		}
	}
	if len(refused) > 0 && len(refused) < len(r.Files) {
		return PartialErrorf("%w", errors.Join(refused...))
	}
	return errors.Join(refused...)
}
