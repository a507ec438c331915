package llm

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hmem-import/internal/safehttp"
	copilotcli "hmem-import/transcripts/copilot"
)

const (
	// CopilotAddress is the variable that names the user's own provider. Copilot hides it from its hooks.
	CopilotAddress = "COPILOT_PROVIDER_BASE_URL"
	// copilotFiltered is printed as if it were the answer.
	copilotFiltered = "The model returned no content because the response was blocked"
)

// copilot has no flag to skip saving a session or firing hooks, so it runs in
// a home folder of its own that is deleted afterwards.
type copilot struct{ opts Options }

func (c copilot) destination() (Destination, error) {
	var settings struct {
		Model string `json:"model"`
	}
	home := copilotcli.Home()
	if err := cmp.Or(readSettings(filepath.Join(home, "config.json"), &settings), readSettings(filepath.Join(home, "settings.json"), &settings)); err != nil {
		return Destination{}, err
	}
	model := cmp.Or(c.opts.Model, os.Getenv("COPILOT_MODEL"))
	if c.keepsProvider() {
		model = cmp.Or(model, os.Getenv("COPILOT_PROVIDER_MODEL_ID"))
	}
	model = cmp.Or(model, settings.Model)
	if address := cmp.Or(c.opts.BaseURL, os.Getenv(CopilotAddress)); address != "" {
		return serverAt(address, model), nil
	}
	// Copilot hides the address from its hooks, and a worker started by one must not fall back to GitHub.
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "COPILOT_PROVIDER_") && value != "" {
			return Destination{}, fmt.Errorf("%s is set but the provider's address is not; set distill.base_url", name)
		}
	}
	name, _, own := strings.Cut(model, "/")
	if !own {
		return Destination{Provider: "GitHub", Model: model}, nil
	}
	var file struct {
		Providers []struct {
			Name    string `json:"name"`
			BaseURL string `json:"baseUrl"`
		} `json:"providers"`
	}
	err := readSettings(copilotProvidersFile(), &file)
	for _, provider := range file.Providers {
		if provider.Name == name {
			return Destination{Provider: name, Model: model, Address: withoutSecrets(provider.BaseURL)}, nil
		}
	}
	return Destination{}, cmp.Or(err, fmt.Errorf("%s has no provider %q: add it, or name another model with --model", copilotProvidersFile(), name))
}

func copilotProvidersFile() string {
	path, _ := filepath.Abs(cmp.Or(strings.TrimSpace(os.Getenv("COPILOT_PROVIDERS_CONFIG")), filepath.Join(copilotcli.Home(), "providers.json")))
	return path
}

// keepsProvider reports whether the inherited variables were set for the provider that is called.
func (c copilot) keepsProvider() bool {
	return c.opts.BaseURL == "" || strings.TrimRight(c.opts.BaseURL, "/") == strings.TrimRight(os.Getenv(CopilotAddress), "/")
}

func (c copilot) ask(ctx context.Context, to Destination, instructions, input string) (string, error) {
	return inScratchDir(func(dir string) (string, error) {
		home := filepath.Join(dir, "copilot")
		if err := prepareCopilotHome(home); err != nil {
			return "", fmt.Errorf("%w: %w", ErrUnusable, err)
		}
		args := []string{
			"--silent", "--no-custom-instructions", "--disable-builtin-mcps", "--no-ask-user",
			"--available-tools=none", // a name that no tool has; an empty list leaves them all on
		}
		// A saved model that is unavailable gives way to GitHub's default. A named one fails.
		args = withOption(args, "--model", to.Model)
		args = withOption(args, "--reasoning-effort", c.opts.Thinking)
		// There is no system prompt to replace, so the instructions follow the input.
		w := worker{program: c.opts.program(), args: args, dir: dir, stdin: input + "\n\n" + instructions, env: []string{
			"COPILOT_HOME=" + home, "COPILOT_AUTO_UPDATE=false", "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=false",
		}}
		c.setProvider(&w, to)
		answer, err := w.run(ctx)
		return answer, cmp.Or(err, checkCopilotAnswer(answer))
	})
}

func (c copilot) setProvider(w *worker, to Destination) {
	if to.Provider != to.Address && to.Address != "" {
		w.env = append(w.env, "COPILOT_PROVIDERS_CONFIG="+copilotProvidersFile())
	}
	if server, err := url.Parse(to.Address); err == nil && safehttp.IsLoopback(server.Hostname()) {
		// What is meant for this machine must not leave it through the user's proxy.
		direct := strings.TrimPrefix(cmp.Or(os.Getenv("NO_PROXY"), os.Getenv("no_proxy"))+","+server.Hostname(), ",")
		w.env = append(w.env, "NO_PROXY="+direct, "no_proxy="+direct)
	}
	if c.opts.BaseURL == "" {
		return
	}
	w.env = append(w.env, "COPILOT_OFFLINE=true", CopilotAddress+"="+c.opts.BaseURL)
	if c.opts.APIKey != "" {
		w.env = append(w.env, "COPILOT_PROVIDER_API_KEY="+c.opts.APIKey)
	}
	if c.keepsProvider() {
		return
	}
	w.unset = "COPILOT_PROVIDER"
	// In a hook the address is hidden, so these may well be meant for it. They hold no secret.
	for _, name := range []string{"COPILOT_PROVIDER_TYPE", "COPILOT_PROVIDER_WIRE_API", "COPILOT_PROVIDER_AZURE_API_VERSION"} {
		if value := os.Getenv(name); value != "" && os.Getenv(CopilotAddress) == "" {
			w.env = append(w.env, name+"="+value)
		}
	}
}

// checkCopilotAnswer finds the failures after which Copilot still exits with 0.
func checkCopilotAnswer(answer string) error {
	_, rest, _ := strings.Cut(answer, "{")
	_, notJSON := jsontext.NewDecoder(strings.NewReader("{" + rest)).ReadValue()
	switch {
	case strings.HasPrefix(strings.TrimSpace(answer), copilotFiltered):
		return checkFinish("content_filter")
	case notJSON != nil && strings.Count(answer, "{") > strings.Count(answer, "}"):
		return checkFinish("length")
	}
	return nil
}

// prepareCopilotHome makes a home that has the user's login, proxy and choice of
// model, and none of their hooks, plugins or trusted folders.
func prepareCopilotHome(home string) error {
	if err := os.Mkdir(home, 0o700); err != nil {
		return err
	}
	for _, name := range []string{"config.json", "settings.json"} {
		settings := map[string]jsontext.Value{}
		if err := readSettings(filepath.Join(copilotcli.Home(), name), &settings); err != nil {
			return err
		}
		maps.DeleteFunc(settings, func(key string, _ jsontext.Value) bool {
			// Releases differ between snake_case and camelCase.
			switch strings.ToLower(strings.ReplaceAll(key, "_", "")) {
			case "loggedinusers", "lastloggedinuser", "copilottokens", "storetokenplaintext", "model", "proxyurl", "proxykerberosserviceprincipal":
				return false
			}
			return true
		})
		if name == "settings.json" {
			// Copilot may otherwise copy the session, and so the history, to GitHub.
			settings["remoteExport"] = jsontext.Value("false")
		}
		data, err := json.Marshal(settings, json.Deterministic(true))
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(home, name), data, 0o600); err != nil {
			return err
		}
	}
	return nil
}
