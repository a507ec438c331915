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
	// Provider reads from the options and the agent's settings where calls go. The
	// user agrees to that provider, so an agent that names none is never offered.
	Provider() (Provider, error)
	// Ask runs the agent once, without tools, hooks or a saved session, and must reach
	// no other provider than to's. It returns soon after ctx ends.
	Ask(ctx context.Context, to Provider, instructions, input string) (string, error)
}

// A Locator is a [Model] whose program can be asked which model it would use.
type Locator interface {
	Locate(ctx context.Context, to Provider) (Provider, error)
}

// A ProjectChecker is a [Model] whose provider a project's file can choose.
type ProjectChecker interface {
	// Objection returns the file in the checkout that rules out the provider, if one does.
	Objection(checkout, provider string) (file string, err error)
}

// A Provider is where a model's calls go. An empty field is not known, and is left to the agent.
type Provider struct {
	Name  string `json:"provider"`
	Model string `json:"model,omitempty"`
	// Address has no password and no query.
	Address string `json:"address,omitempty"`
}

// ServerAt describes a provider that has no name but its address.
func ServerAt(address, model string) Provider {
	address = WithoutSecrets(address)
	return Provider{Name: address, Model: model, Address: address}
}

// WithoutSecrets drops the login and the query from an address.
func WithoutSecrets(address string) string {
	server, err := url.Parse(strings.TrimSpace(address))
	if err != nil || server.Host == "" {
		return ""
	}
	return server.Scheme + "://" + server.Host + strings.TrimRight(server.Path, "/")
}

func (p Provider) String() string {
	provider := cmp.Or(p.Name, "chosen by the agent")
	if p.Address != "" && p.Address != p.Name {
		provider += " at " + p.Address
	}
	return fmt.Sprintf("provider %s, model %s", provider, cmp.Or(p.Model, "its default"))
}

// SameParty reports whether both reach the same party.
func (p Provider) SameParty(other Provider) bool {
	return p.Name == other.Name && p.Address == other.Address
}

// IsOllama goes by the provider's name, or by Ollama's usual port.
func (p Provider) IsOllama() bool {
	server, err := url.Parse(p.Address)
	return err == nil && server.Port() == "11434" || strings.EqualFold(p.Name, "ollama")
}
