package app

import (
	"cmp"
	"errors"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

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

// ExtractorNames are the values of --extractor.
var ExtractorNames = append(Agents.Names(), llm.OpenAI, "none")

// ModelChoice chooses a model. What it leaves out comes from the settings.
type ModelChoice struct {
	Extractor, Model, Thinking, BaseURL string
	MaxTokens                           *int
}

// An Extractor is a model, and how to use it.
type Extractor struct {
	*llm.Client
	// Kind is one of ExtractorNames.
	Kind    string
	options distill.ModelOptions
}

// choosesExtractor reports whether a flag or the user's settings say which model to use, or that none is to be.
func (a *App) choosesExtractor(choice ModelChoice) bool {
	settings, err := a.settingsFor(project.Project{})
	return err != nil || choice.Extractor != "" || settings.Origin("distill.extractor") != ""
}

// extractor returns the model that the choice and the settings choose, or nil if there is none.
func (a *App) extractor(choice ModelChoice) (*Extractor, error) {
	settings, err := a.settingsFor(project.Project{})
	if err != nil {
		return nil, err
	}
	name := cmp.Or(choice.Extractor, settings.Distill.Extractor)
	takesAddress := slices.Contains(addressExtractors(), name)
	switch {
	case !slices.Contains(ExtractorNames, name):
		return nil, UsageErrorf("--extractor cannot be %q: choose from %s", name, strings.Join(ExtractorNames, ", "))
	case choice.BaseURL != "" && !takesAddress:
		return nil, UsageErrorf("--base-url needs --extractor %s", strings.Join(addressExtractors(), " or "))
	case name == "none" && choice.Model+choice.Thinking != "":
		return nil, UsageErrorf("--model and --thinking need --extractor")
	case name == "none":
		return nil, nil
	}
	d, err := settings.DistillWith(name)
	if err != nil {
		a.warnf("%v; its settings are not used", err)
	}
	options := llm.Options{
		Extractor: name, Model: cmp.Or(choice.Model, d.Model), Thinking: cmp.Or(choice.Thinking, d.Thinking),
		Timeout: time.Duration(d.Timeout), Command: project.ExpandHome(d.Command), AllowPlainHTTP: settings.AllowPlainHTTP,
	}
	if takesAddress {
		options.BaseURL, options.APIKey = modelServer(choice.BaseURL, d)
	}
	client, err := llm.New(Agents, options)
	if errors.Is(err, agent.ErrUnusable) {
		return nil, err
	} else if err != nil {
		return nil, UsageErrorf("%w", err)
	}
	model := &Extractor{Client: client, Kind: name, options: distill.ModelOptions{
		Prompt: d.Prompt, ProjectContext: d.ProjectContext, MinUserMessages: d.MinUserMessages,
		CallTokens: d.CallTokens, MaxTokens: d.MaxTokens,
	}}
	if client.Provider().IsOllama() {
		// It answers one call at a time, and those that wait would run out of time.
		model.options.Parallel = 1
		if settings.Origin("distill.call_tokens") == "" {
			model.options.CallTokens = ollamaCallTokens
		}
	}
	if choice.MaxTokens != nil {
		model.options.MaxTokens = *choice.MaxTokens
	}
	return model, nil
}

// allowedPart returns the history without the projects whose own agent settings
// rule out the model's provider, and an error for each of those.
func (e *Extractor) allowedPart(h *history) (allowed *history, objections []error) {
	barred, checked := map[string]bool{}, map[string]bool{}
	for i := range h.Sessions {
		p := h.Sessions[i].Project
		for _, dir := range []string{p.Clone().Root, p.Checkout, p.Dir} {
			if checked[dir] || barred[p.Root] {
				continue
			}
			checked[dir] = true
			if err := e.CheckProject(dir); err != nil {
				barred[p.Root], objections = true, append(objections, err)
			}
		}
	}
	if len(barred) == 0 {
		return h, nil
	}
	part := *h
	part.Sessions = slices.DeleteFunc(slices.Clone(h.Sessions), func(s transcripts.Placed) bool { return barred[s.Project.Root] })
	return &part, objections
}

// addressExtractors are those that --base-url applies to.
func addressExtractors() []string {
	return append([]string{llm.OpenAI}, Agents.Filter(func(a agent.Agent) bool { return a.Info().AddressVariable != "" }).Names()...)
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
