package agent

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"
)

// ModelOptions choose the model that an agent is run with.
type ModelOptions struct {
	Program  string // a name on PATH, or a path
	Model    string // empty for the agent's own default
	Thinking string // a reasoning level, in the agent's own words
	BaseURL  string // see [Info.AddressVariable]
	APIKey   string // sent to BaseURL only
}

// A Model carries prompts to a language model. It is safe for concurrent use.
type Model interface {
	// Destination reads from the options and the agent's settings where calls go. The
	// user agrees to that provider, so an agent that names none is never offered.
	Destination() (Destination, error)
	// Ask runs the agent once, without tools, hooks or a saved session, and must reach
	// no other provider than to's. It returns soon after ctx ends.
	Ask(ctx context.Context, to Destination, instructions, input string) (string, error)
}

// A Locator is a [Model] whose program can be asked which model it would use.
type Locator interface {
	Locate(ctx context.Context, to Destination) (Destination, error)
}

// A ProjectChecker is a [Model] whose provider a project's file can choose.
type ProjectChecker interface {
	// Objection returns the file in the checkout that rules out the provider, if one does.
	Objection(checkout, provider string) (file string, err error)
}

// A Destination is where a model's calls go. An empty field is not known, and is left to the agent.
type Destination struct {
	Provider string `json:"provider"`
	Model    string `json:"model,omitempty"`
	// Address has no password and no query.
	Address string `json:"address,omitempty"`
}

// ServerAt describes a provider that has no name but its address.
func ServerAt(address, model string) Destination {
	address = WithoutSecrets(address)
	return Destination{Provider: address, Model: model, Address: address}
}

// WithoutSecrets drops the login and the query from an address.
func WithoutSecrets(address string) string {
	server, err := url.Parse(strings.TrimSpace(address))
	if err != nil || server.Host == "" {
		return ""
	}
	return server.Scheme + "://" + server.Host + strings.TrimRight(server.Path, "/")
}

func (d Destination) String() string {
	provider := cmp.Or(d.Provider, "chosen by the agent")
	if d.Address != "" && d.Address != d.Provider {
		provider += " at " + d.Address
	}
	return fmt.Sprintf("provider %s, model %s", provider, cmp.Or(d.Model, "its default"))
}

// SameProvider reports whether both reach the same party.
func (d Destination) SameProvider(other Destination) bool {
	return d.Provider == other.Provider && d.Address == other.Address
}

// IsOllama goes by the provider's name, or by Ollama's usual port.
func (d Destination) IsOllama() bool {
	server, err := url.Parse(d.Address)
	return err == nil && server.Port() == "11434" || strings.EqualFold(d.Provider, "ollama")
}
