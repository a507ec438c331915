package codex

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hmem-import/internal/lazy"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/internal/jsonl"
)

// plainSettings turn off what Codex adds to a prompt or does around one.
var plainSettings = []string{
	`approval_policy="never"`, `web_search="disabled"`, `developer_instructions=""`, "notify=[]", "agents.enabled=false",
	"project_doc_max_bytes=0", "project_root_markers=[]", "skills.include_instructions=false",
	"include_environment_context=false", "include_permissions_instructions=false",
	"tools.experimental_request_user_input.enabled=false", "otel.log_user_prompt=false",
}

// unwantedFeatures are on by default, and bring tools, hooks or endless retries.
var unwantedFeatures = []string{
	"apps", "goals", "hooks", "image_generation", "memories", "multi_agent", "plugins", "shell_snapshot", "shell_tool",
	"sleep_tool", "tool_suggest", "unbounded_connection_retries", "view_image",
}

// connectionFeature matches those of the user's features that the provider may need.
var connectionFeature = lazy.Regexp(`auth|identity|proxy|websocket|compression`)

// model runs `codex exec` in the user's own home, since a copy of the login would
// go stale when Codex renews it.
type model struct {
	opts agent.ModelOptions

	mu      sync.Mutex
	catalog []byte
}

func (codex) Model(options agent.ModelOptions) agent.Model { return &model{opts: options} }

func (m *model) Provider() (agent.Provider, error) {
	settings, err := readConfig()
	profile := settings.Profiles[settings.Profile]
	to := agent.Provider{
		Name: cmp.Or(profile.Provider, settings.Provider, "openai"), Model: cmp.Or(m.opts.Model, profile.Model, settings.Model),
	}
	address := settings.Providers[to.Name].URL
	switch to.Name {
	case "openai":
		address = cmp.Or(settings.OpenAIURL, os.Getenv("OPENAI_BASE_URL"))
	case "ollama", "lmstudio":
		address = os.Getenv("CODEX_OSS_BASE_URL")
	}
	to.Address = agent.WithoutSecrets(address)
	return to, err
}

func (m *model) Ask(ctx context.Context, to agent.Provider, instructions, input string) (string, error) {
	overrides, err := overridesFor(to)
	if err != nil {
		return "", fmt.Errorf("%w: %w", agent.ErrUnusable, err)
	}
	return agent.InScratchDir(func(dir string) (string, error) {
		models, err := m.catalogWithoutTools(ctx, dir, overrides)
		if err != nil {
			return "", err
		}
		// Some models are sent the system prompt twice, so the instructions go with the input.
		for setting, content := range map[string][]byte{
			"model_instructions_file": []byte("Follow the instructions at the start of the last message."), "model_catalog_json": models,
		} {
			path := filepath.Join(dir, setting)
			if err := os.WriteFile(path, content, 0o600); err != nil {
				return "", err
			}
			overrides = append(overrides, "-c", setting+"="+strconv.Quote(path))
		}
		if m.opts.Thinking != "" {
			overrides = append(overrides, "-c", "model_reasoning_effort="+strconv.Quote(m.opts.Thinking))
		}
		args := slices.Concat([]string{"exec", "--json", "--ephemeral", "--skip-git-repo-check", "--sandbox", "read-only"}, overrides)
		args = append(agent.WithOption(args, "--model", to.Model), "-")
		return answerIn(agent.Command{Program: m.opts.Program, Args: args, Dir: dir, Stdin: instructions + "\n\n" + input}.Run(ctx))
	})
}

// overridesFor returns the flags that leave nothing of the user's settings but the way to a provider.
func overridesFor(to agent.Provider) ([]string, error) {
	user, err := readConfig()
	features := slices.DeleteFunc(slices.Sorted(maps.Keys(user.Features)), connectionFeature.MatchString)
	settings := slices.Clone(plainSettings)
	for _, name := range slices.Concat(unwantedFeatures, features) {
		settings = append(settings, "features."+name+"=false")
	}
	// As a table, because a dotted key cannot hold every name. Codex merges it with the user's.
	var servers []string
	for _, name := range slices.Sorted(maps.Keys(user.Servers)) {
		servers = append(servers, strconv.Quote(name)+"={enabled=false}")
	}
	settings = append(settings, "mcp_servers={"+strings.Join(servers, ",")+"}")
	if to.Name != "" {
		settings = append(settings, "model_provider="+strconv.Quote(to.Name))
	}
	var flags []string
	for _, setting := range settings {
		flags = append(flags, "-c", setting)
	}
	return flags, err
}

// catalogWithoutTools returns Codex's list of models, edited: as it comes, it gives each
// of OpenAI's some tools that no setting takes away.
func (m *model) catalogWithoutTools(ctx context.Context, dir string, overrides []string) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.catalog != nil {
		return m.catalog, nil
	}
	listed, err := agent.Command{Program: m.opts.Program, Args: append([]string{"debug", "models"}, overrides...), Dir: dir}.Run(ctx)
	var list struct {
		Models []map[string]jsontext.Value `json:"models"`
	}
	if errors.Is(err, agent.ErrUnusable) || ctx.Err() != nil {
		return nil, cmp.Or(err, ctx.Err())
	}
	if err = cmp.Or(err, json.Unmarshal([]byte(listed), &list)); err != nil {
		return nil, fmt.Errorf("%w: `codex debug models` failed, so its tools cannot be turned off; check its settings, or update it: %w", agent.ErrUnusable, err)
	}
	for _, each := range list.Models {
		delete(each, "apply_patch_tool_type")
		delete(each, "tool_mode")
		delete(each, "multi_agent_version")
		each["experimental_supported_tools"], each["supports_search_tool"] = jsontext.Value("[]"), jsontext.Value("false")
	}
	m.catalog, err = json.Marshal(list)
	return m.catalog, err
}

// answerIn reads the events that `codex exec --json` prints.
func answerIn(events string, runErr error) (string, error) {
	var answer string
	for line := range strings.Lines(events) {
		event, _ := jsonl.Parse([]byte(line)) // any other line has no type
		switch item := event.Get("item"); {
		case event.Get("type").Is("turn.failed"):
			reason := event.Get("error").Get("message").Str()
			status := 0
			if match := statusInReason.FindStringSubmatch(reason); match != nil {
				status, _ = strconv.Atoi(match[1])
			}
			if strings.Contains(reason, "max_output_tokens") {
				return "", agent.CheckFinish("length")
			}
			if missingKeyOrCredit.MatchString(reason) {
				return "", fmt.Errorf("%w: %s", agent.ErrUnusable, agent.LastLines(reason))
			}
			return "", agent.Classify(status, errors.New(agent.LastLines(reason)))
		case event.Get("type").Is("item.completed") && item.Get("type").Is("agent_message"):
			answer = item.Get("text").Str()
		}
	}
	return answer, runErr
}

var (
	statusInReason     = lazy.Regexp(`status:? ([45]\d\d)\b`)
	missingKeyOrCredit = lazy.Regexp(`(?i)missing environment variable|usage limit|quota exceeded|sign in again`)
)
