package llm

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

	picli "hmem-import/transcripts/pi"
)

// piWorkerSettings make Pi report an overflow or a rate limit, and not work around it.
const piWorkerSettings = `{"compaction": {"enabled": false}, "retry": {"enabled": false, "provider": {"maxRetries": 0}}}`

// pi runs without extensions. If one of them provides the model, Pi would take
// any other that it has, so the provider is named wherever it is known.
type pi struct {
	opts Options

	mu      sync.Mutex
	located Destination // for a model that was named without its provider
}

type piSettings struct {
	Provider string   `json:"defaultProvider"`
	Model    string   `json:"defaultModel"`
	Enabled  []string `json:"enabledModels"`
}

func readPiSettings() (settings piSettings, err error) {
	err = readSettings(filepath.Join(picli.AgentDir(), "settings.json"), &settings)
	return settings, err
}

func (p *pi) destination() (Destination, error) {
	settings, err := readPiSettings()
	if err != nil {
		return Destination{}, err
	}
	model := p.opts.Model
	switch {
	case model != "":
	case settings.Provider != "" && settings.Model != "":
		return piDestination(settings.Provider, settings.Model)
	case len(settings.Enabled) > 0:
		if model = settings.Enabled[0]; strings.ContainsAny(model, "*?[") {
			return Destination{}, errors.New("its settings have enabledModels and no default model: name one with --model PROVIDER/MODEL")
		}
	}
	if provider, id, named := strings.Cut(model, "/"); named {
		return piDestination(provider, id)
	}
	return Destination{Model: model}, nil
}

func piDestination(provider, model string) (Destination, error) {
	var models struct {
		Providers map[string]struct {
			BaseURL string `json:"baseUrl"`
		} `json:"providers"`
	}
	err := readSettings(filepath.Join(picli.AgentDir(), "models.json"), &models)
	return Destination{Provider: provider, Model: model, Address: withoutSecrets(models.Providers[provider].BaseURL)}, err
}

func (p *pi) objection(checkout, provider string) (string, error) {
	var settings piSettings
	file := filepath.Join(checkout, ".pi", "settings.json")
	if err := readSettings(file, &settings); err != nil || cmp.Or(settings.Provider, provider) == provider {
		return "", err
	}
	return file, nil
}

func (p *pi) ask(ctx context.Context, to Destination, instructions, input string) (string, error) {
	if to.Provider == "" && to.Model != "" {
		var err error
		if to, err = p.locateOnce(ctx, to); err != nil {
			return "", err
		}
	}
	return inScratchDir(func(dir string) (string, error) {
		// Pi takes --system-prompt as a path if there is such a file and as text
		// if not. A real file leaves nothing to guess.
		promptFile, settings := filepath.Join(dir, "instructions.md"), filepath.Join(dir, ".pi")
		if err := cmp.Or(
			os.WriteFile(promptFile, []byte(instructions), 0o600),
			os.Mkdir(settings, 0o700),
			os.WriteFile(filepath.Join(settings, "settings.json"), []byte(piWorkerSettings), 0o600),
		); err != nil {
			return "", err
		}
		// Text mode, because with --mode json a model error exits with 0.
		args := append([]string{
			"--print", "--system-prompt", promptFile,
			"--append-system-prompt", "", // else APPEND_SYSTEM.md is added
		}, piArgs(to)...)
		args = withOption(args, "--thinking", p.opts.Thinking)
		w := worker{program: p.opts.program(), args: append(args, "--approve"), dir: dir, stdin: input}
		answer, err := w.run(ctx)
		if err != nil && strings.Contains(err.Error(), "Unknown option: --approve") {
			w.args = args // before 0.79, Pi reads a folder's settings unasked
			return w.run(ctx)
		}
		return answer, err
	})
}

func piArgs(to Destination) []string {
	args := []string{
		"--no-session", "--no-tools", "--no-skills", "--no-extensions",
		"--no-prompt-templates", "--no-themes", "--no-context-files", "--offline",
	}
	if to.Provider == "" {
		return withOption(args, "--model", to.Model)
	}
	if to.Provider == "llama.cpp" {
		args = append(args, "--extension", "builtin:llama.cpp")
	}
	// Without --provider, a router's model whose id is PROVIDER/MODEL would do as well.
	return append(args, "--provider", to.Provider, "--model", to.Provider+"/"+to.Model)
}

func (p *pi) locateOnce(ctx context.Context, to Destination) (_ Destination, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.located.Provider == "" {
		p.located, err = p.locate(ctx, to)
	}
	return p.located, err
}

func (p *pi) locate(ctx context.Context, to Destination) (Destination, error) {
	replies, err := inScratchDir(func(dir string) (string, error) {
		args := append([]string{"--mode", "rpc"}, piArgs(to)...)
		return worker{program: p.opts.program(), args: args, dir: dir, stdin: `{"type": "get_state"}` + "\n"}.run(ctx)
	})
	settings, settingsErr := readPiSettings()
	if err := cmp.Or(err, settingsErr); err != nil {
		return Destination{}, err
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
		case to.Provider != "":
			return to, nil
		case to.Model == "" || to.Model == found.ID || strings.HasPrefix(to.Model, found.ID+":"):
			return piDestination(found.Provider, cmp.Or(to.Model, found.ID))
		case found.Provider == settings.Provider:
			return piDestination(found.Provider, to.Model)
		default:
			return Destination{}, fmt.Errorf("%w: %q is only part of a name, and Pi would take %s/%s for it: write the model as PROVIDER/MODEL",
				ErrUnusable, to.Model, found.Provider, found.ID)
		}
	}
	return Destination{}, fmt.Errorf("%w: it has no model: log in with Pi's /login", ErrUnusable)
}
