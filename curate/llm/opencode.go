package llm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"
)

const opencodeAgent = "hmem-worker"

// opencode serves versions 1 and 2, which install under the same name.
type opencode struct {
	opts Options

	mu    sync.Mutex
	major int // 0 until the program has been asked

	// The way in which the model has been reached, once it has.
	inMemory, throughServer atomic.Bool
}

func (o *opencode) ask(ctx context.Context, to Destination, instructions, input string) (string, error) {
	return inScratchDir(func(dir string) (string, error) {
		major, err := o.majorVersion(ctx, dir)
		if err != nil {
			return "", err
		}
		config, err := opencodeConfig(major, instructions)
		if err != nil {
			return "", err
		}
		w := worker{program: o.opts.program(), dir: dir, env: []string{
			"OPENCODE_CONFIG_CONTENT=" + config, "OPENCODE_DISABLE_AUTOUPDATE=1",
			"OPENCODE_DISABLE_PROJECT_CONFIG=1", // anyone may leave a file above the scratch folder
		}}
		if to.Provider == "" {
			// Where it finds no login, OpenCode would choose a free hosted model.
			w.env = append(w.env, "OPENCODE_DISABLE_FREE_MODELS=1")
		}
		if !o.throughServer.Load() {
			answer, err := o.runInMemory(ctx, w, o.args(major, to), instructions, input)
			if reachedProvider(err) {
				o.inMemory.Store(true)
			}
			// Version 2 keeps logins in the database that this run went without.
			if o.inMemory.Load() || major < 2 || ctx.Err() != nil || !hasOpencodeDatabase() {
				return answer, err
			}
		}
		answer, err := o.generate(ctx, w, to, input+"\n\n"+instructions)
		if reachedProvider(err) {
			o.throughServer.Store(true)
		}
		return answer, err
	})
}

// reachedProvider reports whether a call got past the login.
func reachedProvider(err error) bool {
	_, limited := errors.AsType[*RateLimitError](err)
	return err == nil || limited || errors.Is(err, ErrTooLarge) || errors.Is(err, ErrUnfinished) || errors.Is(err, ErrRefused)
}

func (o *opencode) runInMemory(ctx context.Context, w worker, args []string, instructions, input string) (string, error) {
	w.args, w.stdin, w.env = args, input, append(slices.Clip(w.env), "OPENCODE_DB=:memory:")
	events, runErr := w.run(ctx)
	answer, err := opencodeAnswer(events, instructions+input)
	// A reported error says more than the exit status does.
	return answer, cmp.Or(err, runErr)
}

func (o *opencode) args(major int, to Destination) []string {
	// A title saves the model call that would make one up.
	args := []string{"run", "--agent", opencodeAgent, "--title", opencodeAgent, "--format", "json"}
	// A default that is unavailable gives way to another provider's model. A named one fails.
	model := ""
	if to.Provider != "" {
		model = to.Provider + "/" + to.Model
	}
	if major < 2 {
		args = withOption(append(args, "--pure"), "--variant", o.opts.Thinking)
		return withOption(args, "--model", model)
	}
	if model != "" && o.opts.Thinking != "" {
		model, _, _ = strings.Cut(model, "#")
		model += "#" + o.opts.Thinking
	}
	// Without --standalone the shared service would run the session, and store it.
	return withOption(append(args, "--standalone"), "--model", model)
}

var versionNumber = regexp.MustCompile(`(\d+)\.\d+\.\d+`)

func (o *opencode) majorVersion(ctx context.Context, dir string) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.major != 0 {
		return o.major, nil
	}
	printed, err := worker{program: o.opts.program(), args: []string{"--version"}, dir: dir}.run(ctx)
	if err != nil {
		return 0, err
	}
	// Version 1 is the safe guess: version 2 refuses its flags.
	o.major = 1
	if match := versionNumber.FindStringSubmatch(printed); match != nil && match[1] != "0" {
		o.major, err = strconv.Atoi(match[1])
	}
	return o.major, err
}

// opencodeConfig adds a tool-less agent to whatever configuration the user
// already passes in the environment, which may define their provider.
func opencodeConfig(major int, instructions string) (string, error) {
	config := map[string]any{}
	if inherited := os.Getenv("OPENCODE_CONFIG_CONTENT"); inherited != "" {
		data, err := hujson.Standardize([]byte(inherited))
		if err == nil {
			err = json.Unmarshal(data, &config)
		}
		if err != nil || config == nil {
			return "", fmt.Errorf("%w: OPENCODE_CONFIG_CONTENT is not a JSON object", ErrUnusable)
		}
	}
	config["snapshot"] = false
	config["share"] = "disabled"
	// Compaction would answer an overflow with further calls, and perhaps by another model.
	config["compaction"] = map[string]bool{"auto": false}
	config["agent"] = map[string]any{opencodeAgent: map[string]any{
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
		settings, err := readOpencodeSettings()
		if err != nil {
			return "", fmt.Errorf("%w: %w", ErrUnusable, err)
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

// opencodeAnswer joins the text parts of the events that `run` printed.
func opencodeAnswer(events, prompt string) (string, error) {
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
			lastStep = cmp.Or(checkFinish(part.Reason), checkPromptRead(prompt, read))
		case "error":
			f := cmp.Or(event.Error.Data, event.Error.failure)
			return "", classify(cmp.Or(f.Status, f.StatusCode), errors.New(lastLines(cmp.Or(f.Message, line)+" "+event.Error.Type)))
		}
	}
	return answer.String(), lastStep
}
