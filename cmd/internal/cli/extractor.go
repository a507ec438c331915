package cli

import (
	"cmp"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"hmem-import/cmd/internal/config"
	"hmem-import/curate/distill"
	"hmem-import/curate/llm"
	"hmem-import/transcripts/project"
)

const (
	openAIAddress = "https://api.openai.com/v1"
	// Ollama cuts a prompt to its context, 4,096 tokens by default, without a word.
	ollamaPort       = "11434"
	ollamaCallTokens = 2500
)

var extractorNames = []string{"pi", "copilot", "opencode", "openai", "none"}

// extractorFlags choose a model. What they leave out comes from the settings.
type extractorFlags struct {
	Extractor string `placeholder:"NAME" help:"Find candidates with a model: pi, copilot, opencode or openai. The default is none."`
	Model     string `placeholder:"NAME" help:"The model, as the extractor names it."`
	Thinking  string `placeholder:"LEVEL" help:"The model's reasoning level."`
	BaseURL   string `name:"base-url" placeholder:"URL" help:"The OpenAI-compatible server, such as http://localhost:11434/v1."`
	MaxTokens *uint  `placeholder:"N" help:"Stop before the run has spent about N tokens; the next run continues."`
}

// model returns the chosen model, or nil if there is none, and how to use it.
func (a *app) model(flags extractorFlags) (llm.Model, distill.ModelOptions, error) {
	var none distill.ModelOptions
	settings, err := a.settingsFor(project.Project{})
	if err != nil {
		return nil, none, err
	}
	extractor := cmp.Or(flags.Extractor, settings.Distill.Extractor)
	switch {
	case !slices.Contains(extractorNames, extractor):
		return nil, none, usageErrorf("--extractor cannot be %q: choose from %s", extractor, strings.Join(extractorNames, ", "))
	case flags.BaseURL != "" && extractor != "openai" && extractor != "copilot":
		return nil, none, usageErrorf("--base-url needs --extractor openai or copilot")
	case extractor == "none" && flags.Model+flags.Thinking != "":
		return nil, none, usageErrorf("--model and --thinking need --extractor")
	case extractor == "none":
		return nil, none, nil
	}
	d, err := settings.DistillWith(extractor)
	if err != nil {
		a.warnf("%v; its settings are not used", err)
	}
	options := llm.Options{
		Extractor: extractor, Model: cmp.Or(flags.Model, d.Model), Thinking: cmp.Or(flags.Thinking, d.Thinking),
		Timeout: time.Duration(d.Timeout), Command: project.ExpandHome(d.Command), AllowPlainHTTP: settings.AllowPlainHTTP,
	}
	options.BaseURL, options.APIKey = modelServer(flags.BaseURL, d)
	model, err := llm.New(options)
	if err != nil {
		return nil, none, usageError{err}
	}
	if server, err := url.Parse(options.BaseURL); err == nil && server.Port() == ollamaPort && settings.Origin("distill.call_tokens") == "" {
		d.CallTokens = ollamaCallTokens
	}
	if flags.MaxTokens != nil {
		d.MaxTokens = int(*flags.MaxTokens)
	}
	return model, distill.ModelOptions{
		Prompt: d.Prompt, ProjectContext: d.ProjectContext, MinUserMessages: d.MinUserMessages,
		CallTokens: d.CallTokens, MaxTokens: d.MaxTokens,
	}, nil
}

// modelServer returns the address to call, and the key that was set for it, if any.
func modelServer(flag string, d config.Distill) (address, key string) {
	standard := ""
	switch {
	case d.Extractor == "copilot":
		if address = cmp.Or(flag, d.BaseURL); address == "" {
			return "", ""
		}
	case os.Getenv("OPENAI_API_KEY") != "":
		standard = cmp.Or(os.Getenv("OPENAI_BASE_URL"), openAIAddress)
	default:
		standard = os.Getenv("OPENAI_BASE_URL")
	}
	address = cmp.Or(flag, d.BaseURL, standard)
	switch {
	case d.KeyEnv != "" && sameServer(address, cmp.Or(d.BaseURL, standard, address)):
		key = os.Getenv(string(d.KeyEnv))
	case sameServer(address, standard):
		key = os.Getenv("OPENAI_API_KEY")
	}
	return address, strings.TrimSpace(key)
}

func sameServer(a, b string) bool {
	first, err1 := url.Parse(a)
	second, err2 := url.Parse(b)
	return err1 == nil && err2 == nil && first.Scheme == second.Scheme && strings.EqualFold(first.Host, second.Host)
}
