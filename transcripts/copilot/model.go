package copilot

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
	"hmem-import/transcripts/agent"
)

const (
	// addressVariable is the variable that names the user's own provider. Copilot hides it from its hooks.
	addressVariable = "COPILOT_PROVIDER_BASE_URL"
	// filteredAnswer is printed as if it were the answer.
	filteredAnswer = "The model returned no content because the response was blocked"
)

// model has no flag to skip saving a session or firing hooks, so it runs in
// a home folder of its own that is deleted afterwards.
type model struct{ opts agent.ModelOptions }

func (source) Model(options agent.ModelOptions) agent.Model { return &model{opts: options} }

func (m model) Provider() (agent.Provider, error) {
	var settings struct {
		Model string `json:"model"`
	}
	home := Home()
	if err := cmp.Or(agent.ReadSettings(filepath.Join(home, "config.json"), &settings), agent.ReadSettings(filepath.Join(home, "settings.json"), &settings)); err != nil {
		return agent.Provider{}, err
	}
	model := cmp.Or(m.opts.Model, os.Getenv("COPILOT_MODEL"))
	if m.keepsProvider() {
		model = cmp.Or(model, os.Getenv("COPILOT_PROVIDER_MODEL_ID"))
	}
	model = cmp.Or(model, settings.Model)
	if address := cmp.Or(m.opts.BaseURL, os.Getenv(addressVariable)); address != "" {
		return agent.ServerAt(address, model), nil
	}
	// Copilot hides the address from its hooks, and a worker started by one must not fall back to GitHub.
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "COPILOT_PROVIDER_") && value != "" {
			return agent.Provider{}, fmt.Errorf("%s is set but the provider's address is not; set distill.base_url", name)
		}
	}
	name, _, own := strings.Cut(model, "/")
	if !own {
		return agent.Provider{Name: "GitHub", Model: model}, nil
	}
	var file struct {
		Providers []struct {
			Name    string `json:"name"`
			BaseURL string `json:"baseUrl"`
		} `json:"providers"`
	}
	err := agent.ReadSettings(providersFile(), &file)
	for _, provider := range file.Providers {
		if provider.Name == name {
			return agent.Provider{Name: name, Model: model, Address: agent.WithoutSecrets(provider.BaseURL)}, nil
		}
	}
	return agent.Provider{}, cmp.Or(err, fmt.Errorf("%s has no provider %q: add it, or name another model with --model", providersFile(), name))
}

func providersFile() string {
	path, _ := filepath.Abs(cmp.Or(strings.TrimSpace(os.Getenv("COPILOT_PROVIDERS_CONFIG")), filepath.Join(Home(), "providers.json")))
	return path
}

// keepsProvider reports whether the inherited variables were set for the provider that is called.
func (m model) keepsProvider() bool {
	return m.opts.BaseURL == "" || strings.TrimRight(m.opts.BaseURL, "/") == strings.TrimRight(os.Getenv(addressVariable), "/")
}

func (m model) Ask(ctx context.Context, to agent.Provider, instructions, input string) (string, error) {
	return agent.InScratchDir(func(dir string) (string, error) {
		home := filepath.Join(dir, "copilot")
		if err := prepareHome(home); err != nil {
			return "", fmt.Errorf("%w: %w", agent.ErrUnusable, err)
		}
		args := []string{
			"--silent", "--no-custom-instructions", "--disable-builtin-mcps", "--no-ask-user",
			"--available-tools=none", // a name that no tool has; an empty list leaves them all on
		}
		// A saved model that is unavailable gives way to GitHub's default. A named one fails.
		args = agent.WithOption(args, "--model", to.Model)
		args = agent.WithOption(args, "--reasoning-effort", m.opts.Thinking)
		// There is no system prompt to replace, so the instructions follow the input.
		command := agent.Command{Program: m.opts.Program, Args: args, Dir: dir, Stdin: input + "\n\n" + instructions, Env: []string{
			"COPILOT_HOME=" + home, "COPILOT_AUTO_UPDATE=false", "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=false",
		}}
		m.setProvider(&command, to)
		answer, err := command.Run(ctx)
		return answer, cmp.Or(err, checkAnswer(answer))
	})
}

func (m model) setProvider(command *agent.Command, to agent.Provider) {
	if to.Name != to.Address && to.Address != "" {
		command.Env = append(command.Env, "COPILOT_PROVIDERS_CONFIG="+providersFile())
	}
	if server, err := url.Parse(to.Address); err == nil && safehttp.IsLoopback(server.Hostname()) {
		// What is meant for this machine must not leave it through the user's proxy.
		direct := strings.TrimPrefix(cmp.Or(os.Getenv("NO_PROXY"), os.Getenv("no_proxy"))+","+server.Hostname(), ",")
		command.Env = append(command.Env, "NO_PROXY="+direct, "no_proxy="+direct)
	}
	if m.opts.BaseURL == "" {
		return
	}
	command.Env = append(command.Env, "COPILOT_OFFLINE=true", addressVariable+"="+m.opts.BaseURL)
	if m.opts.APIKey != "" {
		command.Env = append(command.Env, "COPILOT_PROVIDER_API_KEY="+m.opts.APIKey)
	}
	if m.keepsProvider() {
		return
	}
	command.Unset = "COPILOT_PROVIDER"
	// In a hook the address is hidden, so these may well be meant for it. They hold no secret.
	for _, name := range []string{"COPILOT_PROVIDER_TYPE", "COPILOT_PROVIDER_WIRE_API", "COPILOT_PROVIDER_AZURE_API_VERSION"} {
		if value := os.Getenv(name); value != "" && os.Getenv(addressVariable) == "" {
			command.Env = append(command.Env, name+"="+value)
		}
	}
}

// checkAnswer finds the failures after which Copilot still exits with 0.
func checkAnswer(answer string) error {
	_, rest, _ := strings.Cut(answer, "{")
	_, notJSON := jsontext.NewDecoder(strings.NewReader("{" + rest)).ReadValue()
	switch {
	case strings.HasPrefix(strings.TrimSpace(answer), filteredAnswer):
		return agent.CheckFinish("content_filter")
	case notJSON != nil && strings.Count(answer, "{") > strings.Count(answer, "}"):
		return agent.CheckFinish("length")
	}
	return nil
}

// prepareHome makes a home that has the user's login, proxy and choice of
// model, and none of their hooks, plugins or trusted folders.
func prepareHome(home string) error {
	if err := os.Mkdir(home, 0o700); err != nil {
		return err
	}
	for _, name := range []string{"config.json", "settings.json"} {
		settings := map[string]jsontext.Value{}
		if err := agent.ReadSettings(filepath.Join(Home(), name), &settings); err != nil {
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
