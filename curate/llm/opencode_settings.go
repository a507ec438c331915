package llm

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	opencodecli "hmem-import/transcripts/opencode"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/textfile"
)

// opencodeSettings is what we need of opencode.json. Each file is laid over the last.
type opencodeSettings struct {
	Model        any                             `json:"model"`
	DefaultAgent string                          `json:"default_agent"`
	Agent        map[string]opencodeAgentEntry   `json:"agent"`
	Agents       map[string]opencodeAgentEntry   `json:"agents"`
	Provider     map[string]opencodeProviderInfo `json:"provider"`
	Providers    map[string]opencodeProviderInfo `json:"providers"`
	Enabled      []string                        `json:"enabled_providers"`
	Disabled     []string                        `json:"disabled_providers"`
	MCP          map[string]any                  `json:"mcp"`
}

type opencodeAgentEntry struct {
	Model any `json:"model"`
}

// opencodeProviderInfo has the address under "options" in version 1, and "settings" in version 2.
type opencodeProviderInfo struct {
	Options  opencodeEndpoint `json:"options"`
	Settings opencodeEndpoint `json:"settings"`
}

type opencodeEndpoint struct {
	BaseURL string `json:"baseURL"`
}

func opencodeFiles(dirs ...string) (files []string) {
	for _, dir := range dirs {
		if dir != "" {
			files = append(files, filepath.Join(dir, "opencode.json"), filepath.Join(dir, "opencode.jsonc"))
		}
	}
	return files
}

// readOpencodeSettings reads all that applies outside a project, in OpenCode's order.
func readOpencodeSettings() (*opencodeSettings, error) {
	settings := &opencodeSettings{}
	for _, path := range slices.Concat(
		[]string{filepath.Join(opencodecli.ConfigDir(), "config.json")}, opencodeFiles(opencodecli.ConfigDir()),
		[]string{os.Getenv("OPENCODE_CONFIG")}, opencodeFiles(project.ExpandHome("~/.opencode"), os.Getenv("OPENCODE_CONFIG_DIR")),
	) {
		if err := readSettings(path, settings); err != nil {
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
func (s *opencodeSettings) model() string {
	agent := cmp.Or(s.DefaultAgent, "build")
	return cmp.Or(opencodeModelName(s.Agents[agent].Model), opencodeModelName(s.Agent[agent].Model), opencodeModelName(s.Model))
}

func opencodeModelName(value any) string {
	if parts, ok := value.(map[string]any); ok {
		return fmt.Sprintf("%v/%v", parts["providerID"], cmp.Or(parts["model"], parts["modelID"], parts["id"]))
	}
	name, _ := value.(string)
	return opencodeExpand(name)
}

var opencodeVariable = regexp.MustCompile(`\{env:[^}]+\}`)

func opencodeExpand(text string) string {
	return opencodeVariable.ReplaceAllStringFunc(text, func(match string) string { return os.Getenv(match[len("{env:") : len(match)-1]) })
}

func (o *opencode) destination() (Destination, error) {
	settings, err := readOpencodeSettings()
	if err != nil {
		return Destination{}, err
	}
	name := cmp.Or(o.opts.Model, settings.model())
	if name == "" {
		var picked struct {
			Recent []any `json:"recent"`
		}
		state := cmp.Or(os.Getenv("XDG_STATE_HOME"), project.ExpandHome("~/.local/state"))
		if err := readSettings(filepath.Join(state, "opencode", "model.json"), &picked); err != nil || len(picked.Recent) == 0 {
			return Destination{}, err
		}
		name = opencodeModelName(picked.Recent[0])
	}
	provider, model, _ := strings.Cut(name, "/")
	if provider == "" || model == "" {
		return Destination{}, fmt.Errorf("write the model %q as PROVIDER/MODEL", name)
	}
	address := cmp.Or(settings.Providers[provider].Settings.BaseURL, settings.Provider[provider].Options.BaseURL)
	return Destination{Provider: provider, Model: model, Address: withoutSecrets(opencodeExpand(address))}, nil
}

func (o *opencode) objection(checkout, provider string) (string, error) {
	for _, file := range opencodeFiles(checkout, filepath.Join(checkout, ".opencode")) {
		var settings opencodeSettings
		if err := readSettings(file, &settings); err != nil {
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
