package llm

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"
)

// A Destination is where a client's calls go. An empty field is not known, and is left to the agent.
type Destination struct {
	Provider string `json:"provider"`
	Model    string `json:"model,omitempty"`
	// Address has no password and no query.
	Address string `json:"address,omitempty"`
}

// serverAt describes a provider that has no name but its address.
func serverAt(address, model string) Destination {
	address = withoutSecrets(address)
	return Destination{Provider: address, Model: model, Address: address}
}

func withoutSecrets(address string) string {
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

// Destination returns where calls go, as far as the options and settings say.
func (c *Client) Destination() Destination { return c.to }

// UseModel replaces the agent's default by another model of the same provider. Call it before [Client.Ask].
func (c *Client) UseModel(model string) {
	if c.opts.Model == "" {
		c.to.Model = model
	}
}

// Installed reports whether an agent's program is found. command is as in [Options].
func Installed(agent, command string) bool {
	_, err := findProgram(cmp.Or(command, agent))
	return err == nil
}

// Locate makes sure that the agent is installed and that its provider is known. It may
// start the agent, but asks no model. Call it before [Client.Ask].
func (c *Client) Locate(ctx context.Context) error {
	_, err := findProgram(c.opts.program())
	if agent, ok := c.backend.(locator); ok && err == nil {
		ctx, cancel := context.WithTimeout(ctx, c.opts.Timeout)
		defer cancel()
		c.to, err = agent.locate(ctx, c.to)
	}
	if err == nil && c.to.Provider == "" {
		err = fmt.Errorf("%w: its settings name no model", ErrUnusable)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", c.Name(), err)
	}
	return nil
}

// A locator is an agent that can be asked which model it would use.
type locator interface {
	locate(ctx context.Context, to Destination) (Destination, error)
}

// CheckProject fails if the agent, when run in the checkout, would use another provider
// than its default, to which the calls go. A model that the user named is not in doubt.
func (c *Client) CheckProject(checkout string) error {
	agent, ok := c.backend.(projectChecker)
	if !ok || c.opts.Model != "" || checkout == "" {
		return nil
	}
	file, err := agent.objection(checkout, c.to.Provider)
	if file != "" && err == nil {
		return fmt.Errorf("%s chooses another provider than %s's default (%s), so this project's history is not sent: name a model with --extractor %[2]s --model PROVIDER/MODEL",
			file, c.opts.Extractor, c.to)
	}
	return err
}

// A projectChecker is an agent whose provider a project's file can choose.
type projectChecker interface {
	// objection returns the file in the checkout that rules out the provider, if one does.
	objection(checkout, provider string) (file string, err error)
}
