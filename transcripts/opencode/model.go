package opencode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"

	"hmem-import/internal/lazy"
	"hmem-import/transcripts/agent"
)

const workerAgent = "hmem-worker"

// model serves versions 1 and 2, which install under the same name.
type model struct {
	opts agent.ModelOptions

	mu    sync.Mutex
	major int // 0 until the program has been asked

	// The way in which the model has been reached, once it has.
	inMemory, throughServer atomic.Bool
}

func (source) Model(options agent.ModelOptions) agent.Model { return &model{opts: options} }

func (m *model) Ask(ctx context.Context, to agent.Provider, instructions, input string) (string, error) {
	return agent.InScratchDir(func(dir string) (string, error) {
		major, err := m.majorVersion(ctx, dir)
		if err != nil {
			return "", err
		}
		config, err := workerConfig(major, instructions)
		if err != nil {
			return "", err
		}
		command := agent.Command{Program: m.opts.Program, Dir: dir, Env: []string{
			"OPENCODE_CONFIG_CONTENT=" + config, "OPENCODE_DISABLE_AUTOUPDATE=1",
			"OPENCODE_DISABLE_PROJECT_CONFIG=1", // anyone may leave a file above the scratch folder
		}}
		if to.Name == "" {
			// Where it finds no login, OpenCode would choose a free hosted model.
			command.Env = append(command.Env, "OPENCODE_DISABLE_FREE_MODELS=1")
		}
		if !m.throughServer.Load() {
			answer, err := m.runInMemory(ctx, command, m.args(major, to), instructions, input)
			if reachedProvider(err) {
				m.inMemory.Store(true)
			}
			// Version 2 keeps logins in the database that this run went without.
			if m.inMemory.Load() || major < 2 || ctx.Err() != nil || !hasDatabase() {
				return answer, err
			}
		}
		answer, err := m.generate(ctx, command, to, input+"\n\n"+instructions)
		if reachedProvider(err) {
			m.throughServer.Store(true)
		}
		return answer, err
	})
}

// reachedProvider reports whether a call got past the login.
func reachedProvider(err error) bool {
	_, limited := errors.AsType[*agent.RateLimitError](err)
	return err == nil || limited || errors.Is(err, agent.ErrTooLarge) || errors.Is(err, agent.ErrUnfinished) || errors.Is(err, agent.ErrRefused)
}

func (m *model) runInMemory(ctx context.Context, command agent.Command, args []string, instructions, input string) (string, error) {
	command.Args, command.Stdin, command.Env = args, input, append(slices.Clip(command.Env), "OPENCODE_DB=:memory:")
	events, runErr := command.Run(ctx)
	answer, err := parseAnswer(events, instructions+input)
	// A reported error says more than the exit status does.
	return answer, cmp.Or(err, runErr)
}

func (m *model) args(major int, to agent.Provider) []string {
	// A title saves the model call that would make one up.
	args := []string{"run", "--agent", workerAgent, "--title", workerAgent, "--format", "json"}
	// A default that is unavailable gives way to another provider's model. A named one fails.
	model := ""
	if to.Name != "" {
		model = to.Name + "/" + to.Model
	}
	if major < 2 {
		args = agent.WithOption(append(args, "--pure"), "--variant", m.opts.Thinking)
		return agent.WithOption(args, "--model", model)
	}
	if model != "" && m.opts.Thinking != "" {
		model, _, _ = strings.Cut(model, "#")
		model += "#" + m.opts.Thinking
	}
	// Without --standalone the shared service would run the session, and store it.
	return agent.WithOption(append(args, "--standalone"), "--model", model)
}

var versionNumber = lazy.Regexp(`(\d+)\.\d+\.\d+`)

func (m *model) majorVersion(ctx context.Context, dir string) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.major != 0 {
		return m.major, nil
	}
	printed, err := agent.Command{Program: m.opts.Program, Args: []string{"--version"}, Dir: dir}.Run(ctx)
	if err != nil {
		return 0, err
	}
	// Version 1 is the safe guess: version 2 refuses its flags.
	m.major = 1
	if match := versionNumber.FindStringSubmatch(printed); match != nil && match[1] != "0" {
		m.major, err = strconv.Atoi(match[1])
	}
	return m.major, err
}

// workerConfig adds a tool-less agent to whatever configuration the user
// already passes in the environment, which may define their provider.
func workerConfig(major int, instructions string) (string, error) {
	config := map[string]any{}
	if inherited := os.Getenv("OPENCODE_CONFIG_CONTENT"); inherited != "" {
		data, err := hujson.Standardize([]byte(inherited))
		if err == nil {
			err = json.Unmarshal(data, &config)
		}
		if err != nil || config == nil {
			return "", fmt.Errorf("%w: OPENCODE_CONFIG_CONTENT is not a JSON object", agent.ErrUnusable)
		}
	}
	config["snapshot"] = false
	config["share"] = "disabled"
	// Compaction would answer an overflow with further calls, and perhaps by another model.
	config["compaction"] = map[string]bool{"auto": false}
	config["agent"] = map[string]any{workerAgent: map[string]any{
		"mode": "primary",
		// OpenCode would replace {file:…} and {env:…} with what they name.
		"prompt":     strings.NewReplacer("{file:", "{ file:", "{env:", "{ env:").Replace(instructions),
		"permission": map[string]string{"*": "deny"},
	}}
	if major >= 2 {
		// There is no --pure. Drop every plugin, bring back OpenCode's own, and
		// drop those of them that offer tools or add instruction files.
		config["plugins"] = []string{"-*", "opencode.*", "-opencode.tool.*", "-opencode.config.mcp", "-opencode.config.instruction"}
	} else {
		// There is no switch for all MCP servers.
		settings, err := readSettings()
		if err != nil {
			return "", fmt.Errorf("%w: %w", agent.ErrUnusable, err)
		}
		servers := map[string]any{}
		for name := range settings.MCP {
			servers[name] = map[string]bool{"enabled": false}
		}
		config["mcp"] = servers
	}
	data, err := json.Marshal(config, json.Deterministic(true))
	return string(data), err
}

// parseAnswer joins the text parts of the events that `run` printed.
func parseAnswer(events, prompt string) (string, error) {
	type failure struct {
		Message    string `json:"message"`
		Status     int    `json:"status"`
		StatusCode int    `json:"statusCode"`
	}
	var answer strings.Builder
	var lastStep error
	for line := range strings.Lines(events) {
		var event struct {
			Type string `json:"type"`
			Part struct {
				Text   string `json:"text"`
				Reason string `json:"reason"`
				Tokens struct {
					Input int            `json:"input"`
					Cache map[string]int `json:"cache"`
				} `json:"tokens"`
			} `json:"part"`
			Error struct {
				failure
				Type string  `json:"type"`
				Data failure `json:"data"` // version 1
			} `json:"error"`
		}
		if json.Unmarshal([]byte(line), &event, jsontext.AllowInvalidUTF8(true)) != nil {
			continue // a notice, not an event
		}
		switch part := event.Part; event.Type {
		case "text":
			answer.WriteString(part.Text)
		case "step_finish":
			read := part.Tokens.Input + part.Tokens.Cache["read"] + part.Tokens.Cache["write"]
			lastStep = cmp.Or(agent.CheckFinish(part.Reason), agent.CheckPromptRead(prompt, read))
		case "error":
			f := cmp.Or(event.Error.Data, event.Error.failure)
			return "", agent.Classify(cmp.Or(f.Status, f.StatusCode), errors.New(agent.LastLines(cmp.Or(f.Message, line)+" "+event.Error.Type)))
		}
	}
	return answer.String(), lastStep
}
