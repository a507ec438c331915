package opencode

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hmem-import/internal/lazy"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/textfile"
)

// userSettings is what we need of opencode.json. Each file is laid over the last.
type userSettings struct {
	Model        any                     `json:"model"`
	DefaultAgent string                  `json:"default_agent"`
	Agent        map[string]agentEntry   `json:"agent"`
	Agents       map[string]agentEntry   `json:"agents"`
	Provider     map[string]providerInfo `json:"provider"`
	Providers    map[string]providerInfo `json:"providers"`
	Enabled      []string                `json:"enabled_providers"`
	Disabled     []string                `json:"disabled_providers"`
	MCP          map[string]any          `json:"mcp"`
}

type agentEntry struct {
	Model any `json:"model"`
}

// providerInfo has the address under "options" in version 1, and "settings" in version 2.
type providerInfo struct {
	Options  endpoint `json:"options"`
	Settings endpoint `json:"settings"`
}

type endpoint struct {
	BaseURL string `json:"baseURL"`
}

func settingsFiles(dirs ...string) (files []string) {
	for _, dir := range dirs {
		if dir != "" {
			files = append(files, filepath.Join(dir, "opencode.json"), filepath.Join(dir, "opencode.jsonc"))
		}
	}
	return files
}

// readSettings reads all that applies outside a project, in OpenCode's order.
func readSettings() (*userSettings, error) {
	settings := &userSettings{}
	for _, path := range slices.Concat(
		[]string{filepath.Join(ConfigDir(), "config.json")}, settingsFiles(ConfigDir()),
		[]string{os.Getenv("OPENCODE_CONFIG")}, settingsFiles(project.ExpandHome("~/.opencode"), os.Getenv("OPENCODE_CONFIG_DIR")),
	) {
		if err := agent.ReadSettings(path, settings); err != nil {
			return nil, err
		}
	}
	inline, err := textfile.ParseJSONC("OPENCODE_CONFIG_CONTENT", []byte(os.Getenv("OPENCODE_CONFIG_CONTENT")))
	if err != nil {
		return nil, err
	}
	return settings, inline.Unmarshal(settings)
}

// model returns the one that a new session starts with, as PROVIDER/MODEL.
func (s *userSettings) model() string {
	name := cmp.Or(s.DefaultAgent, "build")
	return cmp.Or(modelName(s.Agents[name].Model), modelName(s.Agent[name].Model), modelName(s.Model))
}

func modelName(value any) string {
	if parts, ok := value.(map[string]any); ok {
		return fmt.Sprintf("%v/%v", parts["providerID"], cmp.Or(parts["model"], parts["modelID"], parts["id"]))
	}
	name, _ := value.(string)
	return expandEnv(name)
}

var envReference = lazy.Regexp(`\{env:[^}]+\}`)

func expandEnv(text string) string {
	return envReference.ReplaceAllStringFunc(text, func(match string) string { return os.Getenv(match[len("{env:") : len(match)-1]) })
}

func (m *model) Provider() (agent.Provider, error) {
	settings, err := readSettings()
	if err != nil {
		return agent.Provider{}, err
	}
	name := cmp.Or(m.opts.Model, settings.model())
	if name == "" {
		var picked struct {
			Recent []any `json:"recent"`
		}
		state := cmp.Or(os.Getenv("XDG_STATE_HOME"), project.ExpandHome("~/.local/state"))
		if err := agent.ReadSettings(filepath.Join(state, "opencode", "model.json"), &picked); err != nil || len(picked.Recent) == 0 {
			return agent.Provider{}, err
		}
		name = modelName(picked.Recent[0])
	}
	provider, model, _ := strings.Cut(name, "/")
	if provider == "" || model == "" {
		return agent.Provider{}, fmt.Errorf("write the model %q as PROVIDER/MODEL", name)
	}
	address := cmp.Or(settings.Providers[provider].Settings.BaseURL, settings.Provider[provider].Options.BaseURL)
	return agent.Provider{Name: provider, Model: model, Address: agent.WithoutSecrets(expandEnv(address))}, nil
}

func (m *model) Objection(checkout, provider string) (string, error) {
	for _, file := range settingsFiles(checkout, filepath.Join(checkout, ".opencode")) {
		var settings userSettings
		if err := agent.ReadSettings(file, &settings); err != nil {
			return "", err
		}
		chosen, _, _ := strings.Cut(settings.model(), "/")
		if cmp.Or(chosen, provider) != provider || slices.Contains(settings.Disabled, provider) ||
			settings.Enabled != nil && !slices.Contains(settings.Enabled, provider) {
			return file, nil
		}
	}
	return "", nil
}
