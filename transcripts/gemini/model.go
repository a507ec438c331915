package gemini

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hmem-import/internal/lazy"
	"hmem-import/internal/safehttp"
	"hmem-import/transcripts/agent"
)

// loginFiles hold what `gemini` saves when the user signs in.
var loginFiles = []string{"oauth_creds.json", "google_accounts.json", "gemini-credentials.json"}

// quotaWords are Google's for a rate limit. The events leave out its status.
var quotaWords = lazy.Regexp(`(?i)quota|resource.{0,12}exhausted`)

// model has no flag to skip saving a session, firing hooks or loading GEMINI.md, so it
// runs in a home folder of its own that is deleted afterwards.
type model struct{ options agent.ModelOptions }

func (source) Model(options agent.ModelOptions) agent.Model { return model{options} }

func (m model) Provider() (agent.Provider, error) {
	r, err := findRoute(m.options)
	if err != nil {
		return agent.Provider{}, err
	}
	return r.provider(), nil
}

func (m model) Ask(ctx context.Context, to agent.Provider, instructions, input string) (string, error) {
	r, err := findRoute(m.options)
	if err == nil && !r.provider().SameParty(to) {
		err = fmt.Errorf("the settings of Gemini CLI now name %s: run the command again", r.provider())
	}
	if err != nil {
		return "", fmt.Errorf("%w: %w", agent.ErrUnusable, err)
	}
	return agent.InScratchDir(func(dir string) (string, error) {
		// The working directory stays empty, since an @path in the input attaches any file in it.
		command := agent.Command{
			Program: m.options.Program, Dir: filepath.Join(dir, "work"), Stdin: input, Env: m.environment(r, dir),
			Args: agent.WithOption([]string{"--extensions", "none", "--allowed-mcp-server-names", "none", "--output-format", "stream-json"}, "--model", to.Model),
		}
		if err := cmp.Or(os.Mkdir(command.Dir, 0o700), m.prepareHome(filepath.Join(dir, folderName), r, instructions)); err != nil {
			return "", fmt.Errorf("%w: %w", agent.ErrUnusable, err)
		}
		return readAnswer(command.Run(ctx))
	})
}

// environment also sets what must stay empty, which keeps a .env file from setting it.
func (m model) environment(r route, dir string) []string {
	env := []string{
		"GEMINI_CLI_HOME=" + dir, "GEMINI_SYSTEM_MD=" + filepath.Join(dir, folderName, "system.md"),
		"TMPDIR=" + dir, "TEMP=" + dir, // the second is for Windows
		"GEMINI_CLI_TRUST_WORKSPACE=true", "GEMINI_CLI_NO_RELAUNCH=true", "GEMINI_SANDBOX=false", "NO_BROWSER=true",
		"GEMINI_TELEMETRY_ENABLED=false", "GEMINI_DEBUG_LOG_FILE=", "GEMINI_WRITE_SYSTEM_MD=", "GEMINI_CLI_AUTH_OVERRIDE=",
		"GEMINI_CLI_IDE_WORKSPACE_PATH=", "GOOGLE_GEMINI_BASE_URL=", "GOOGLE_VERTEX_BASE_URL=",
	}
	if r.address != "" || r.auth == authLogin || r.auth == authCompute {
		env = append(env, providers[r.auth].addressVariable+"="+cmp.Or(r.address, "https://cloudcode-pa.googleapis.com"))
	}
	if r.foreign {
		env = append(env, "GEMINI_API_KEY=none", "GOOGLE_API_KEY=", "GEMINI_CLI_CUSTOM_HEADERS=")
	}
	if m.options.BaseURL != "" && m.options.APIKey != "" {
		env = append(env, "GEMINI_API_KEY="+m.options.APIKey)
	}
	if server, err := url.Parse(r.address); err == nil && safehttp.IsLoopback(server.Hostname()) {
		// What is meant for this machine must not leave it through the user's proxy.
		env = append(env, "HTTPS_PROXY=", "https_proxy=", "HTTP_PROXY=", "http_proxy=")
	}
	return env
}

// prepareHome makes a settings folder that has the user's login, and nothing else of theirs.
func (m model) prepareHome(folder string, r route, instructions string) error {
	ours, err := json.Marshal(m.settings(r.auth), json.Deterministic(true))
	if err != nil {
		return err
	}
	// Even an empty .env ends the search for one, which would go on in the shared folder above.
	files := map[string][]byte{settingsFile: ours, "system.md": []byte(instructions), ".env": nil}
	if !r.foreign {
		files[".env"] = readEnvironment().file
		for _, file := range loginFiles {
			if data, err := os.ReadFile(filepath.Join(home(), file)); err == nil {
				files[file] = data
			} else if !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	err = os.Mkdir(folder, 0o700)
	for file, data := range files {
		err = cmp.Or(err, os.WriteFile(filepath.Join(folder, file), data, 0o600))
	}
	return err
}

func (m model) settings(auth string) map[string]any {
	type object = map[string]any
	values := object{
		"security":     object{"auth": object{"selectedType": auth, "useExternal": auth == authGateway}},
		"tools":        object{"core": []string{}, "useRipgrep": false},
		"hooksConfig":  object{"enabled": false},
		"skills":       object{"enabled": false},
		"experimental": object{"enableAgents": false},
		"context":      object{"includeDirectoryTree": false},
		"privacy":      object{"usageStatisticsEnabled": false},
		"model":        object{"disableLoopDetection": true},
		// Our caller decides when to try again.
		"general": object{"enableAutoUpdate": false, "maxAttempts": 1},
	}
	if m.options.Thinking != "" {
		thinking := object{"thinkingLevel": strings.ToUpper(m.options.Thinking)}
		if budget, err := strconv.Atoi(m.options.Thinking); err == nil {
			thinking = object{"thinkingBudget": budget}
		}
		values["modelConfigs"] = object{"customOverrides": []object{{
			"match": object{"overrideScope": "core"}, "modelConfig": object{"generateContentConfig": object{"thinkingConfig": thinking}},
		}}}
	}
	return values
}

// readAnswer joins the pieces of the reply in the program's events.
func readAnswer(output string, exit error) (string, error) {
	var answer strings.Builder
	var failure string
	for line := range strings.Lines(output) {
		var event struct {
			Type    string `json:"type"`
			Role    string `json:"role"`
			Content string `json:"content"`
			Message string `json:"message"`
			Error   struct {
				Message string `json:"message"`
			} `json:"error"`
		}
		if json.Unmarshal([]byte(line), &event) != nil {
			continue
		}
		if event.Type == "message" && event.Role == "assistant" {
			answer.WriteString(event.Content)
		}
		failure = cmp.Or(event.Error.Message, event.Message, failure)
	}
	switch text := answer.String(); {
	case failure != "" && (exit != nil || text == ""):
		status := 0
		if quotaWords.MatchString(failure) {
			status = http.StatusTooManyRequests
		}
		return "", agent.Classify(status, errors.New(agent.LastLines(failure)))
	case exit != nil:
		return "", exit
	case isCutOff(text):
		return "", agent.CheckFinish("length")
	}
	return answer.String(), nil
}

// isCutOff reports whether an answer ends inside its JSON. The events do not say why it ended.
func isCutOff(answer string) bool {
	_, rest, opens := strings.Cut(answer, "{")
	_, err := jsontext.NewDecoder(strings.NewReader("{" + rest)).ReadValue()
	return opens && errors.Is(err, io.ErrUnexpectedEOF)
}
