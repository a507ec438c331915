package cli

import (
	"cmp"
	"fmt"
	"os"

	"hmem-import/cmd/internal/config"
	"hmem-import/importer/bank"
	"hmem-import/importer/hindsight"
	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
)

// routeFlags override where memories go.
type routeFlags struct {
	Server string    `placeholder:"URL" help:"The Hindsight server, in place of the plugin's or the configured one."`
	Bank   string    `placeholder:"ID" help:"The bank, in place of the one that the plugin reads."`
	Like   agentName `placeholder:"AGENT" help:"Route every session as the plugin of AGENT would, so that it recalls them."`
}

// router returns a router for the user's settings and flags.
func (a *app) router(flags routeFlags) (*bank.Router, error) {
	settings, err := a.settingsFor(project.Project{})
	if err != nil {
		return nil, err
	}
	if _, err := bank.NormalizeServer(flags.Server); err != nil && flags.Server != "" {
		return nil, usageErrorf("--server: %w", err)
	}
	if err := bank.CheckName(flags.Bank); err != nil && flags.Bank != "" {
		return nil, usageErrorf("--bank: %w", err)
	}
	fromFile := func(key, value string) bank.Setting { return bank.Setting{Value: value, Source: settings.Origin(key)} }
	options := bank.Options{
		ServerFlag: bank.Setting{Value: flags.Server, Source: "--server"},
		Server:     fromFile("server", string(settings.URL)),
		Key:        configuredKey(settings),
		Bank:       fromFile("bank", settings.Bank),
		UserBank:   fromFile("user_bank", settings.UserBank),
		Like:       transcripts.Agent(cmp.Or(string(flags.Like), settings.Like)),
		Plugins: map[transcripts.Agent]string{
			transcripts.Pi: settings.Plugins.Pi, transcripts.Copilot: settings.Plugins.Copilot, transcripts.OpenCode: settings.Plugins.OpenCode,
		},
		TrustedServers: config.Strings(settings.TrustedServers),
		AllowPlainHTTP: settings.AllowPlainHTTP,
		Preferences:    a.preferencesFor,
	}
	if flags.Bank != "" {
		options.Bank, options.UserBank = bank.Setting{Value: flags.Bank, Source: "--bank"}, bank.Setting{}
	}
	return bank.NewRouter(options), nil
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

func (a *app) preferencesFor(p project.Project) (bank.Preferences, error) {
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

// optOutOf is router.OptOut for admit. It also reports each broken settings
// file once, as a failure of the run.
func (a *app) optOutOf(router *bank.Router, h *history) func(transcripts.Placed) string {
	reported := map[string]bool{}
	return func(session transcripts.Placed) string {
		reason, err := router.CheckOptOut(session)
		if err != nil && !reported[err.Error()] {
			reported[err.Error()] = true
			a.fail(h, err)
		}
		return reason
	}
}

// clientFor returns a client for a route's server.
func (a *app) clientFor(route bank.Route) (*hindsight.Client, error) {
	redactor, err := a.redactor()
	if err != nil {
		return nil, err
	}
	return hindsight.NewClient(route.Server, route.Key.Reveal(), redactor), nil
}
