package config

import (
	"time"

	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
)

// Distill says how candidates are found. Only the user's file can choose a model.
type Distill struct {
	Limit            int          `json:"limit" min:"0" project:"allow" help:"The most candidates that one run adds, as --limit; 0 is no limit."`
	RememberPatterns []Pattern    `json:"remember_patterns" project:"add" help:"Regular expressions for your own ways of saying \"remember this\". The first group, if any, is the text."`
	Extractor        string       `json:"extractor" enum:"none,${agents},openai" help:"What finds candidates: none for no model, one of your agents, or an OpenAI-compatible server. If unset, the first run on a terminal asks."`
	Model            string       `json:"model" help:"The model, as the extractor names it; an agent's own default if unset."`
	Thinking         string       `json:"thinking" help:"The model's reasoning level, such as low."`
	Command          string       `json:"command" help:"The path of the agent's program, if it is not on PATH under its own name."`
	BaseURL          string       `json:"base_url" help:"The address of the OpenAI-compatible server, or of your own provider for an agent that takes one."`
	KeyEnv           VariableName `json:"api_key_env" help:"The variable that holds the key for distill.base_url."`
	Prompt           string       `json:"prompt" help:"What the model should look for, in place of the built-in description."`
	Timeout          Duration     `json:"timeout" help:"The time limit of one call."`
	ProjectContext   bool         `json:"project_context" help:"Show the model the rules in force, and the places for new ones."`
	MinUserMessages  int          `json:"min_user_messages" min:"0" help:"A lone session with no compaction and fewer messages of yours is not shown to a model."`
	CallTokens       int          `json:"call_tokens" min:"500" help:"The most tokens of history in one call."`
	MaxTokens        int          `json:"max_tokens" min:"0" help:"The most tokens that one run spends, as --max-tokens; 0 is no cap."`
}

func defaultDistill() Distill {
	return Distill{
		Limit: 10, Extractor: "none", Timeout: Duration(5 * time.Minute),
		ProjectContext: true, MinUserMessages: 1, CallTokens: 16_000,
	}
}

// DistillWith returns the settings for an extractor that a flag may have chosen.
// A model or a program that was set for another extractor does not carry over.
// An [agent.DistillerHost] fills in what our own files leave unset; if its file is
// broken, the error is only a warning and the settings are still good.
func (s *Settings) DistillWith(extractor string) (Distill, error) {
	d := s.Distill
	if d.Extractor != extractor && d.Extractor != "none" {
		d.Model, d.Thinking, d.Command, d.BaseURL, d.KeyEnv = "", "", "", "", ""
	}
	own := func(key string) bool { return s.Origin("distill."+key) != "" }
	d.Extractor = extractor
	a, _ := s.agents.Get(transcripts.Agent(extractor))
	host, ok := a.(agent.DistillerHost)
	if !ok {
		return d, nil
	}
	theirs, err := host.OtherDistiller()
	inherit(&d.Model, theirs.Model, d.Model != "")
	inherit(&d.Thinking, theirs.Thinking, d.Thinking != "")
	inherit(&d.Prompt, theirs.Prompt, own("prompt"))
	inherit(&d.ProjectContext, theirs.ProjectContext, own("project_context"))
	inherit(&d.MinUserMessages, theirs.MinUserMessages, own("min_user_messages"))
	if theirs.TimeoutMs > 0 && !own("timeout") {
		d.Timeout = Duration(time.Duration(theirs.TimeoutMs) * time.Millisecond)
	}
	return d, err
}

func inherit[T any](setting, theirs *T, isSet bool) {
	if theirs != nil && !isSet {
		*setting = *theirs
	}
}
