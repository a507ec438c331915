package app

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"sync"

	"hmem-import/cmd/internal/config"
	"hmem-import/importer"
	"hmem-import/importer/bank"
	"hmem-import/importer/hindsight"
	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
)

// Routing overrides where memories go. The zero value follows the plugins and settings.
type Routing struct {
	Server string
	Bank   string
	// Like routes every session as this agent's plugin would.
	Like transcripts.Agent
}

// router returns a router for the user's settings and routing.
func (a *App) router(routing Routing) (*bank.Router, error) {
	settings, err := a.settingsFor(project.Project{})
	if err != nil {
		return nil, err
	}
	if _, err := bank.NormalizeServer(routing.Server); err != nil && routing.Server != "" {
		return nil, UsageErrorf("--server: %w", err)
	}
	if err := bank.CheckName(routing.Bank); err != nil && routing.Bank != "" {
		return nil, UsageErrorf("--bank: %w", err)
	}
	fromFile := func(key, value string) bank.Setting { return bank.Setting{Value: value, Source: settings.Origin(key)} }
	options := bank.Options{
		ServerFlag:     bank.Setting{Value: routing.Server, Source: "--server"},
		Server:         fromFile("server", string(settings.URL)),
		Key:            configuredKey(settings),
		Bank:           fromFile("bank", settings.Bank),
		UserBank:       fromFile("user_bank", settings.UserBank),
		Like:           transcripts.Agent(cmp.Or(string(routing.Like), settings.Like)),
		Plugins:        settings.Plugins.Chosen(),
		TrustedServers: config.Strings(settings.TrustedServers),
		AllowPlainHTTP: settings.AllowPlainHTTP,
		Preferences:    a.preferencesFor,
		FormerPlaces:   a.formerPlaces,
		RootOf:         a.rootOf,
		UsedBanks:      sync.OnceValue(a.usedBanks),
	}
	if routing.Bank != "" {
		options.Bank, options.UserBank = bank.Setting{Value: routing.Bank, Source: "--bank"}, bank.Setting{}
	}
	return bank.NewRouter(options), nil
}

// askingRouter is router for a command that may use the network, unless contact forbids it.
func (a *App) askingRouter(ctx context.Context, routing Routing, contact importer.Contact) (*bank.Router, error) {
	router, err := a.router(routing)
	if err == nil && contact != importer.Never {
		router.AskServers(importer.NewBankFinder(ctx, a.clientFor))
	}
	return router, err
}

func configuredKey(settings *config.Settings) bank.Secret {
	if settings.KeyEnv != "" {
		return bank.Secret{
			Key:    bank.NewKey(os.Getenv(string(settings.KeyEnv))),
			Source: fmt.Sprintf("$%s (api_key_env in %s)", settings.KeyEnv, settings.Origin("api_key_env")),
		}
	}
	return bank.Secret{Key: bank.NewKey(settings.Key), Source: settings.Origin("api_key")}
}

func (a *App) preferencesFor(p project.Project) (bank.Preferences, error) {
	settings, err := a.settingsFor(p)
	if err != nil {
		return bank.Preferences{}, err
	}
	content := settings.Content
	return bank.Preferences{
		Tags:     settings.Tags,
		Entities: settings.Entities,
		Content: bank.ContentChoice{
			Roles: content.Roles, ToolCalls: content.ToolCalls, ToolResults: bank.ToolResults(content.ToolResults),
			Tools: bank.ToolFilter{Include: content.IncludeTools, Exclude: content.ExcludeTools},
		},
		ExcludePaths:    config.Strings(settings.Exclude.Paths),
		ExcludeSessions: settings.Exclude.Sessions,
	}, nil
}

// clientFor returns a client for a route's server.
func (a *App) clientFor(route bank.Route) (*hindsight.Client, error) {
	redactor, err := a.redactor()
	if err != nil {
		return nil, err
	}
	return hindsight.NewClient(route.Server, route.Key.Reveal(), redactor), nil
}

// isChosen is false of our default server, which may well not exist.
func isChosen(route bank.Route) bool {
	return route.Plugin != "" || route.ServerSource != bank.DefaultSource
}

func (a *App) warnOfRoute(route bank.Route) {
	for _, warning := range route.Warnings {
		a.warnf("%s", warning)
	}
}

// agentsInUse returns the agents that the user named or, failing that, those with
// a plugin or with sessions here. Others' default server was never asked for.
func (a *App) agentsInUse(ctx context.Context, router *bank.Router, p project.Project, named AgentFilter) []transcripts.Agent {
	var all, served []transcripts.Agent
	for _, agent := range bank.Agents() {
		if plugins, err := router.Plugins(p, agent); named.Admits(agent) {
			all = append(all, agent)
			if err != nil || len(plugins) > 0 {
				served = append(served, agent)
			}
		}
	}
	if len(named) > 0 || len(served) == 0 || len(served) == len(all) {
		return all
	}
	h, err := a.findHistory(ctx, Selection{}, nil)
	if err != nil {
		return served
	}
	return slices.DeleteFunc(all, func(agent transcripts.Agent) bool {
		return !slices.Contains(served, agent) && !slices.ContainsFunc(h.Sessions, func(s transcripts.Placed) bool { return s.Agent == agent })
	})
}

// keyFor finds the key for a server on record: that of a plugin or setting which
// names this server today, or else what --server would send.
func (a *App) keyFor(server string, agent transcripts.Agent, dir string) (bank.Key, error) {
	own := a.resolver.Resolve(dir)
	router, err := a.router(Routing{})
	if err != nil {
		return bank.Key{}, err
	}
	agents := []transcripts.Agent{agent}
	for _, source := range sources() {
		agents = append(agents, source.Agent())
	}
	for _, candidate := range agents {
		if route, err := router.Note(own, candidate, false); err == nil && route.Server == server {
			return route.Key, nil
		}
	}
	if router, err = a.router(Routing{Server: server, Bank: "any"}); err != nil {
		return bank.Key{}, err
	}
	route, err := router.Note(own, agent, false)
	return route.Key, err
}
