package pi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"

	"hmem-import/transcripts/agent"
)

// workerSettings make Pi report an overflow or a rate limit, and not work around it.
const workerSettings = `{"compaction": {"enabled": false}, "retry": {"enabled": false, "provider": {"maxRetries": 0}}}`

// model runs without extensions. If one of them provides the model, Pi would take
// any other that it has, so the provider is named wherever it is known.
type model struct {
	opts agent.ModelOptions

	mu      sync.Mutex
	located agent.Provider // for a model that was named without its provider
}

type modelSettings struct {
	Provider string   `json:"defaultProvider"`
	Model    string   `json:"defaultModel"`
	Enabled  []string `json:"enabledModels"`
}

func (source) Model(options agent.ModelOptions) agent.Model { return &model{opts: options} }

func readModelSettings() (settings modelSettings, err error) {
	err = agent.ReadSettings(filepath.Join(AgentDir(), "settings.json"), &settings)
	return settings, err
}

func (m *model) Provider() (agent.Provider, error) {
	settings, err := readModelSettings()
	if err != nil {
		return agent.Provider{}, err
	}
	model := m.opts.Model
	switch {
	case model != "":
	case settings.Provider != "" && settings.Model != "":
		return providerFor(settings.Provider, settings.Model)
	case len(settings.Enabled) > 0:
		if model = settings.Enabled[0]; strings.ContainsAny(model, "*?[") {
			return agent.Provider{}, errors.New("its settings have enabledModels and no default model: name one with --model PROVIDER/MODEL")
		}
	}
	if provider, id, named := strings.Cut(model, "/"); named {
		return providerFor(provider, id)
	}
	return agent.Provider{Model: model}, nil
}

func providerFor(provider, model string) (agent.Provider, error) {
	var models struct {
		Providers map[string]struct {
			BaseURL string `json:"baseUrl"`
		} `json:"providers"`
	}
	err := agent.ReadSettings(filepath.Join(AgentDir(), "models.json"), &models)
	return agent.Provider{Name: provider, Model: model, Address: agent.WithoutSecrets(models.Providers[provider].BaseURL)}, err
}

func (m *model) Objection(checkout, provider string) (string, error) {
	var settings modelSettings
	file := filepath.Join(checkout, ".pi", "settings.json")
	if err := agent.ReadSettings(file, &settings); err != nil || cmp.Or(settings.Provider, provider) == provider {
		return "", err
	}
	return file, nil
}

func (m *model) Ask(ctx context.Context, to agent.Provider, instructions, input string) (string, error) {
	if to.Name == "" && to.Model != "" {
		var err error
		if to, err = m.locateOnce(ctx, to); err != nil {
			return "", err
		}
	}
	return agent.InScratchDir(func(dir string) (string, error) {
		// Pi takes --system-prompt as a path if there is such a file and as text
		// if not. A real file leaves nothing to guess.
		promptFile, settings := filepath.Join(dir, "instructions.md"), filepath.Join(dir, ".pi")
		if err := cmp.Or(
			os.WriteFile(promptFile, []byte(instructions), 0o600),
			os.Mkdir(settings, 0o700),
			os.WriteFile(filepath.Join(settings, "settings.json"), []byte(workerSettings), 0o600),
		); err != nil {
			return "", err
		}
		// Text mode, because with --mode json a model error exits with 0.
		args := append([]string{
			"--print", "--system-prompt", promptFile,
			"--append-system-prompt", "", // else APPEND_SYSTEM.md is added
		}, modelArgs(to)...)
		args = agent.WithOption(args, "--thinking", m.opts.Thinking)
		command := agent.Command{Program: m.opts.Program, Args: append(args, "--approve"), Dir: dir, Stdin: input}
		answer, err := command.Run(ctx)
		if err != nil && strings.Contains(err.Error(), "Unknown option: --approve") {
			command.Args = args // before 0.79, Pi reads a folder's settings unasked
			return command.Run(ctx)
		}
		return answer, err
	})
}

func modelArgs(to agent.Provider) []string {
	args := []string{
		"--no-session", "--no-tools", "--no-skills", "--no-extensions",
		"--no-prompt-templates", "--no-themes", "--no-context-files", "--offline",
	}
	if to.Name == "" {
		return agent.WithOption(args, "--model", to.Model)
	}
	if to.Name == "llama.cpp" {
		args = append(args, "--extension", "builtin:llama.cpp")
	}
	// Without --provider, a router's model whose id is PROVIDER/MODEL would do as well.
	return append(args, "--provider", to.Name, "--model", to.Name+"/"+to.Model)
}

func (m *model) locateOnce(ctx context.Context, to agent.Provider) (_ agent.Provider, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.located.Name == "" {
		m.located, err = m.Locate(ctx, to)
	}
	return m.located, err
}

func (m *model) Locate(ctx context.Context, to agent.Provider) (agent.Provider, error) {
	replies, err := agent.InScratchDir(func(dir string) (string, error) {
		args := append([]string{"--mode", "rpc"}, modelArgs(to)...)
		return agent.Command{Program: m.opts.Program, Args: args, Dir: dir, Stdin: `{"type": "get_state"}` + "\n"}.Run(ctx)
	})
	settings, settingsErr := readModelSettings()
	if err := cmp.Or(err, settingsErr); err != nil {
		return agent.Provider{}, err
	}
	for line := range strings.Lines(replies) {
		var reply struct {
			Data struct {
				Model struct {
					Provider string `json:"provider"`
					ID       string `json:"id"`
				} `json:"model"`
			} `json:"data"`
		}
		_ = json.Unmarshal([]byte(line), &reply) // any other line names no model
		switch found := reply.Data.Model; {
		case found.Provider == "" || found.Provider == "unknown":
		case to.Name != "":
			return to, nil
		case to.Model == "" || to.Model == found.ID || strings.HasPrefix(to.Model, found.ID+":"):
			return providerFor(found.Provider, cmp.Or(to.Model, found.ID))
		case found.Provider == settings.Provider:
			return providerFor(found.Provider, to.Model)
		default:
			return agent.Provider{}, fmt.Errorf("%w: %q is only part of a name, and Pi would take %s/%s for it: write the model as PROVIDER/MODEL",
				agent.ErrUnusable, to.Model, found.Provider, found.ID)
		}
	}
	return agent.Provider{}, fmt.Errorf("%w: it has no model: log in with Pi's /login", agent.ErrUnusable)
}
