package cli

import (
	"cmp"
	"errors"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"hmem-import/cmd/internal/app"
	"hmem-import/cmd/internal/config"
	"hmem-import/curate/distill"
	"hmem-import/curate/llm"
	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/project"
)

const (
	openAIAddress = "https://api.openai.com/v1"
	// Ollama cuts a prompt to its context, 4,096 tokens by default, without a word.
	ollamaCallTokens = 2500
)

var extractorNames = append(app.Agents.Names(), llm.OpenAI, "none")

// extractorFlags choose a model. What they leave out comes from the settings.
type extractorFlags struct {
	Extractor string `placeholder:"NAME" help:"Find candidates with a model: pi, copilot, opencode or openai; none for no model. The default is distill.extractor, or else your kept answer."`
	Model     string `placeholder:"NAME" help:"The model, as the extractor names it."`
	Thinking  string `placeholder:"LEVEL" help:"The model's reasoning level."`
	BaseURL   string `name:"base-url" placeholder:"URL" help:"The OpenAI-compatible server, such as http://localhost:11434/v1."`
	MaxTokens *uint  `placeholder:"N" help:"Stop before the run has spent about N tokens; the next run continues."`
}

// An extractor is a model, and how to use it.
type extractor struct {
	*llm.Client
	name    string
	options distill.ModelOptions
}

// choosesExtractor reports whether a flag or the user's settings say which model to use, or that none is to be.
func (a *env) choosesExtractor(flags extractorFlags) bool {
	settings, err := a.SettingsFor(project.Project{})
	return err != nil || flags.Extractor != "" || settings.Origin("distill.extractor") != ""
}

// extractor returns the model that the flags and settings choose, or nil if there is none.
func (a *env) extractor(flags extractorFlags) (*extractor, error) {
	settings, err := a.SettingsFor(project.Project{})
	if err != nil {
		return nil, err
	}
	name := cmp.Or(flags.Extractor, settings.Distill.Extractor)
	takesAddress := slices.Contains(addressExtractors(), name)
	switch {
	case !slices.Contains(extractorNames, name):
		return nil, app.UsageErrorf("--extractor cannot be %q: choose from %s", name, strings.Join(extractorNames, ", "))
	case flags.BaseURL != "" && !takesAddress:
		return nil, app.UsageErrorf("--base-url needs --extractor %s", strings.Join(addressExtractors(), " or "))
	case name == "none" && flags.Model+flags.Thinking != "":
		return nil, app.UsageErrorf("--model and --thinking need --extractor")
	case name == "none":
		return nil, nil
	}
	d, err := settings.DistillWith(name)
	if err != nil {
		a.warnf("%v; its settings are not used", err)
	}
	options := llm.Options{
		Extractor: name, Model: cmp.Or(flags.Model, d.Model), Thinking: cmp.Or(flags.Thinking, d.Thinking),
		Timeout: time.Duration(d.Timeout), Command: project.ExpandHome(d.Command), AllowPlainHTTP: settings.AllowPlainHTTP,
	}
	if takesAddress {
		options.BaseURL, options.APIKey = modelServer(flags.BaseURL, d)
	}
	client, err := llm.New(app.Agents, options)
	if errors.Is(err, agent.ErrUnusable) {
		return nil, err
	} else if err != nil {
		return nil, app.UsageErrorf("%w", err)
	}
	model := &extractor{Client: client, name: name, options: distill.ModelOptions{
		Prompt: d.Prompt, ProjectContext: d.ProjectContext, MinUserMessages: d.MinUserMessages,
		CallTokens: d.CallTokens, MaxTokens: d.MaxTokens,
	}}
	if client.Destination().IsOllama() {
		// It answers one call at a time, and those that wait would run out of time.
		model.options.Parallel = 1
		if settings.Origin("distill.call_tokens") == "" {
			model.options.CallTokens = ollamaCallTokens
		}
	}
	if flags.MaxTokens != nil {
		model.options.MaxTokens = int(*flags.MaxTokens)
	}
	return model, nil
}

// allowedPart returns the history without the projects whose own agent settings
// rule out the model's provider, and an error for each of those.
func (e *extractor) allowedPart(h *app.History) (allowed *app.History, objections []error) {
	barred, checked := map[string]bool{}, map[string]bool{}
	for i := range h.Sessions {
		p := h.Sessions[i].Project
		for _, dir := range []string{p.Root, p.Checkout, p.Dir} {
			if checked[dir] || barred[p.Root] {
				continue
			}
			checked[dir] = true
			if err := e.CheckProject(dir); err != nil {
				barred[p.Root], objections = true, append(objections, err)
			}
		}
	}
	part := *h
	part.Sessions = slices.DeleteFunc(slices.Clone(h.Sessions), func(s transcripts.Placed) bool { return barred[s.Project.Root] })
	return &part, objections
}

// addressExtractors are those that --base-url applies to.
func addressExtractors() []string {
	return append([]string{llm.OpenAI}, app.Agents.Filter(func(a agent.Agent) bool { return a.Info().AddressVariable != "" }).Names()...)
}

// modelServer returns the address to call, and the key that was set for it, if any.
func modelServer(flag string, d config.Distill) (address, key string) {
	standard := ""
	switch {
	case d.Extractor != llm.OpenAI:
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
