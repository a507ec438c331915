package claude

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"hmem-import/internal/safehttp"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/internal/jsonl"
)

// clouds are the providers that CLAUDE_CODE_USE_NAME chooses, with the variable of each one's address.
var clouds = []struct{ name, provider, address string }{
	{"BEDROCK", "Amazon Bedrock", "ANTHROPIC_BEDROCK_BASE_URL"},
	{"MANTLE", "Amazon Bedrock Mantle", "ANTHROPIC_BEDROCK_MANTLE_BASE_URL"},
	{"VERTEX", "Google Vertex AI", "ANTHROPIC_VERTEX_BASE_URL"},
	{"FOUNDRY", "Microsoft Foundry", "ANTHROPIC_FOUNDRY_BASE_URL"},
	{"ANTHROPIC_AWS", "Anthropic on AWS", "ANTHROPIC_AWS_BASE_URL"},
	{"ANTHROPIC_GOOGLE_CLOUD", "Anthropic on Google Cloud", "ANTHROPIC_GOOGLE_CLOUD_BASE_URL"},
}

// model takes no address of ours, because Claude Code would send the user's login there.
type model struct{ opts agent.ModelOptions }

func (source) Model(options agent.ModelOptions) agent.Model { return model{opts: options} }

func (m model) Provider() (agent.Provider, error) { return m.providerFor("") }

func (m model) providerFor(projectFile string) (agent.Provider, error) {
	found, err := readSettings(projectFile)
	if err != nil {
		return agent.Provider{}, err
	}
	to := agent.Provider{Model: cmp.Or(m.opts.Model, found.variable("ANTHROPIC_MODEL"), found.Model)}
	variable := "ANTHROPIC_BASE_URL"
	for _, cloud := range clouds {
		if !slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(strings.TrimSpace(found.variable("CLAUDE_CODE_USE_"+cloud.name)))) {
			continue
		}
		if to.Name != "" {
			return agent.Provider{}, fmt.Errorf("both %s and %s are chosen: unset one of the CLAUDE_CODE_USE_ variables", to.Name, cloud.provider)
		}
		to.Name, variable = cloud.provider, cloud.address
	}
	address := found.variable(variable)
	if to.Address = agent.WithoutSecrets(address); to.Address == "" && address != "" {
		return agent.Provider{}, fmt.Errorf("%s is not an address: correct or unset it", variable)
	}
	to.Name = cmp.Or(to.Name, to.Address, "Anthropic")
	return to, nil
}

func (m model) Objection(checkout, _ string) (string, error) {
	usual, err := m.Provider()
	for _, file := range agent.Join(filepath.Join(checkout, ".claude"), "settings.local.json", "settings.json") {
		if there, thereErr := m.providerFor(file); cmp.Or(err, thereErr) != nil {
			return "", cmp.Or(err, thereErr)
		} else if !there.SameParty(usual) {
			return file, nil
		}
	}
	return "", nil
}

func (m model) Ask(ctx context.Context, to agent.Provider, instructions, input string) (string, error) {
	if now, err := m.Provider(); err != nil || !now.SameParty(to) {
		return "", fmt.Errorf("%w: %w", agent.ErrUnusable, cmp.Or(err, fmt.Errorf("its settings now choose %s: run distill again", now)))
	}
	return agent.InScratchDir(func(dir string) (string, error) {
		// As settings, so that they beat the user's own.
		worker, _ := json.Marshal(map[string]any{"env": workerVariables(to)}) // Strings cannot fail.
		promptFile := filepath.Join(dir, "instructions.md")
		if err := os.WriteFile(promptFile, []byte(instructions), 0o600); err != nil {
			return "", err
		}
		args := []string{
			"--print", "--safe-mode", "--tools", "", "--strict-mcp-config", "--no-session-persistence", "--setting-sources", "user",
			"--settings", string(worker), "--system-prompt-file", promptFile, "--output-format", "json",
		}
		args = agent.WithOption(agent.WithOption(args, "--model", to.Model), "--effort", m.opts.Thinking)
		if strings.HasPrefix(strings.TrimSpace(input), "/") { // it would be run as a command
			input = "Input:\n" + input
		}
		return answerIn(agent.Command{Program: m.opts.Program, Args: args, Dir: dir, Stdin: input}.Run(ctx))
	})
}

func workerVariables(to agent.Provider) map[string]string {
	variables := map[string]string{
		// Otherwise each @path in the history sends that file along, unredacted.
		"CLAUDE_CODE_DISABLE_ATTACHMENTS":          "1",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
		"CLAUDE_CODE_ENABLE_TELEMETRY":             "0",
		// An overflow or a rate limit is reported, and not worked around.
		"CLAUDE_CODE_MAX_RETRIES": "0",
		"DISABLE_COMPACT":         "1",
	}
	if server, err := url.Parse(to.Address); err == nil && safehttp.IsLoopback(server.Hostname()) {
		// What is meant for this machine must not leave it through the user's proxy.
		direct := strings.TrimPrefix(cmp.Or(os.Getenv("NO_PROXY"), os.Getenv("no_proxy"))+","+server.Hostname(), ",")
		variables["NO_PROXY"], variables["no_proxy"] = direct, direct
	}
	return variables
}

// answerIn reads the program's report, in which it also puts a provider's errors.
func answerIn(output string, runErr error) (string, error) {
	report, _ := jsonl.Parse([]byte(output)) // without one there is no result
	// The setting "verbose" lists every message, and the report last.
	if messages := slices.Collect(report.All()); report.IsArray() && len(messages) > 0 {
		report = messages[len(messages)-1]
	}
	result := report.Get("result")
	switch text := result.Str(); {
	case runErr != nil && strings.Contains(runErr.Error(), "unknown option"):
		return "", fmt.Errorf("%w: update Claude Code: %w", agent.ErrUnusable, runErr)
	case !result.IsString():
		return "", cmp.Or(runErr, fmt.Errorf("%w: Claude Code reported no result", agent.ErrUnfinished))
	case report.Get("stop_reason").Is("refusal"):
		return "", agent.CheckFinish("content_filter")
	case !report.Get("is_error").IsTrue():
		return text, runErr
	case strings.Contains(text, "output token maximum"):
		return "", agent.CheckFinish("length")
	case strings.Contains(text, "/login"):
		return "", fmt.Errorf("%w: log in to Claude Code: %s", agent.ErrUnusable, agent.LastLines(text))
	default:
		return "", agent.Classify(int(report.Get("api_error_status").Int()), errors.New(agent.LastLines(text)))
	}
}
