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

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"
)

const opencodeAgent = "hmem-worker"

// opencode serves versions 1 and 2, which install under the same name.
type opencode struct {
	opts Options

	// mu lets one call run at a time, since each learns from the last.
	mu    sync.Mutex
	major int           // 0 until the program has been asked
	route opencodeRoute // the zero value is neither
}

// opencodeRoute is the way in which the model was last reached.
type opencodeRoute int

const (
	inMemory opencodeRoute = iota + 1
	throughServer
)

func (o *opencode) ask(ctx context.Context, instructions, input string) (string, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return inScratchDir(func(dir string) (string, error) {
		major, err := o.majorVersion(ctx, dir)
		if err != nil {
			return "", err
		}
		config, err := opencodeConfig(major, instructions)
		if err != nil {
			return "", err
		}
		w := worker{program: o.opts.program(), dir: dir, env: []string{"OPENCODE_CONFIG_CONTENT=" + config, "OPENCODE_DISABLE_AUTOUPDATE=1"}}
		if o.opts.Model == "" {
			// Where it finds no login, OpenCode would choose a free hosted model.
			w.env = append(w.env, "OPENCODE_DISABLE_FREE_MODELS=1")
		}
		if o.route != throughServer {
			answer, err := o.runInMemory(ctx, w, major, input)
			if err == nil {
				o.route = inMemory
			}
			// Version 2 keeps logins in the database that this run went without.
			if o.route == inMemory || major < 2 || ctx.Err() != nil || !hasOpencodeDatabase() {
				return answer, err
			}
		}
		o.route = throughServer
		return o.generate(ctx, w, input+"\n\n"+instructions)
	})
}

func (o *opencode) runInMemory(ctx context.Context, w worker, major int, input string) (string, error) {
	w.args, w.stdin, w.env = o.args(major), input, append(slices.Clip(w.env), "OPENCODE_DB=:memory:")
	events, runErr := w.run(ctx)
	answer, err := opencodeAnswer(events)
	// A reported error says more than the exit status does.
	return answer, cmp.Or(err, runErr)
}

func (o *opencode) args(major int) []string {
	// A title saves the model call that would make one up.
	args := []string{"run", "--agent", opencodeAgent, "--title", opencodeAgent, "--format", "json"}
	if major < 2 {
		args = withOption(append(args, "--pure"), "--variant", o.opts.Thinking)
		return withOption(args, "--model", o.opts.Model)
	}
	// Without --standalone the shared service would run the session, and store it.
	model := o.opts.Model
	if model != "" && o.opts.Thinking != "" {
		model += "#" + o.opts.Thinking
	}
	return withOption(append(args, "--standalone"), "--model", model)
}

var versionNumber = regexp.MustCompile(`(\d+)\.\d+\.\d+`)

func (o *opencode) majorVersion(ctx context.Context, dir string) (int, error) {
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
	}
	data, err := json.Marshal(config, json.Deterministic(true))
	return string(data), err
}

// opencodeAnswer joins the text parts of the events that `run` printed.
func opencodeAnswer(events string) (string, error) {
	var answer strings.Builder
	for line := range strings.Lines(events) {
		var event struct {
			Type string `json:"type"`
			Part struct {
				Text string `json:"text"`
			} `json:"part"`
			Error struct {
				Message string `json:"message"`
				Data    struct {
					Message string `json:"message"`
				} `json:"data"`
			} `json:"error"`
		}
		if json.Unmarshal([]byte(line), &event, jsontext.AllowInvalidUTF8(true)) != nil {
			continue // a notice, not an event
		}
		switch event.Type {
		case "text":
			answer.WriteString(event.Part.Text)
		case "error":
			return "", errors.New(lastLines(cmp.Or(event.Error.Data.Message, event.Error.Message, line)))
		}
	}
	return answer.String(), nil
}
