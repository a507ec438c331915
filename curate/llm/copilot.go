package llm

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"

	copilotcli "hmem-import/transcripts/copilot"
)

// copilot has no flag to skip saving a session or firing hooks, so it runs in
// a home folder of its own that is deleted afterwards.
type copilot struct{ opts Options }

func (c copilot) ask(ctx context.Context, instructions, input string) (string, error) {
	provider, err := c.providerEnv()
	if err != nil {
		return "", err
	}
	return inScratchDir(func(dir string) (string, error) {
		home := filepath.Join(dir, "copilot")
		if err := prepareCopilotHome(home); err != nil {
			return "", err
		}
		args := []string{
			"--silent", "--no-custom-instructions", "--disable-builtin-mcps", "--no-ask-user",
			"--available-tools=none", // a name that no tool has; an empty list leaves them all on
		}
		args = withOption(args, "--model", c.opts.Model)
		args = withOption(args, "--reasoning-effort", c.opts.Thinking)
		env := append([]string{"COPILOT_HOME=" + home, "COPILOT_AUTO_UPDATE=false"}, provider...)
		// There is no system prompt to replace, so the instructions follow the input.
		return worker{program: c.opts.program(), args: args, env: env, dir: dir, stdin: input + "\n\n" + instructions}.run(ctx)
	})
}

// providerEnv points Copilot at the user's own provider. Copilot hides that
// address from its hooks, and a worker started by one must not fall back to
// GitHub's models unasked.
func (c copilot) providerEnv() ([]string, error) {
	if c.opts.BaseURL != "" {
		return []string{
			"COPILOT_OFFLINE=true",
			"COPILOT_PROVIDER_BASE_URL=" + c.opts.BaseURL,
			"COPILOT_PROVIDER_API_KEY=" + c.opts.APIKey,
		}, nil
	}
	if os.Getenv("COPILOT_PROVIDER_BASE_URL") != "" {
		return nil, nil
	}
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "COPILOT_PROVIDER_") && value != "" {
			return nil, fmt.Errorf("%w: %s is set but the provider's address is not; set distill.base_url", ErrUnusable, name)
		}
	}
	return nil, nil
}

// prepareCopilotHome makes a home that has the user's login and choice of
// model, and none of their hooks, plugins or trusted folders.
func prepareCopilotHome(home string) error {
	if err := os.Mkdir(home, 0o700); err != nil {
		return err
	}
	source := copilotcli.Home()
	for _, name := range []string{"config.json", "settings.json"} {
		if err := copyLogin(filepath.Join(source, name), filepath.Join(home, name)); err != nil {
			return fmt.Errorf("%w: read Copilot's %s: %w", ErrUnusable, filepath.Join(source, name), err)
		}
	}
	return nil
}

func copyLogin(from, to string) error {
	data, err := os.ReadFile(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if data, err = hujson.Standardize(data); err != nil {
		return err
	}
	var settings map[string]jsontext.Value
	if err := json.Unmarshal(data, &settings); err != nil {
		return err
	}
	maps.DeleteFunc(settings, func(key string, _ jsontext.Value) bool {
		// Releases differ between snake_case and camelCase.
		switch strings.ToLower(strings.ReplaceAll(key, "_", "")) {
		case "loggedinusers", "lastloggedinuser", "copilottokens", "storetokenplaintext", "model":
			return false
		}
		return true
	})
	if data, err = json.Marshal(settings); err != nil {
		return err
	}
	return os.WriteFile(to, data, 0o600)
}
