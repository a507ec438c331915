package llm

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"

	"hmem-import/transcripts/agent"
)

// Provider returns where calls go, as far as the options and settings say.
func (c *Client) Provider() agent.Provider { return c.to }

// UseModel replaces the agent's default by another model of the same provider. Call it before [Client.Ask].
func (c *Client) UseModel(model string) {
	if c.opts.Model == "" {
		c.to.Model = model
	}
}

// Installed reports whether an agent's program is found. command is as in [Options].
func Installed(name, command string) bool {
	_, err := exec.LookPath(cmp.Or(command, name))
	return err == nil
}

// Locate makes sure that the agent is installed and that its provider is known. It may
// start the agent, but asks no model. Call it before [Client.Ask].
func (c *Client) Locate(ctx context.Context) error {
	_, err := agent.FindProgram(c.opts.program())
	if locator, ok := c.backend.(agent.Locator); ok && err == nil {
		ctx, cancel := context.WithTimeout(ctx, c.opts.Timeout)
		defer cancel()
		c.to, err = locator.Locate(ctx, c.to)
	}
	if err == nil && c.to.Name == "" {
		err = fmt.Errorf("%w: its settings name no model", agent.ErrUnusable)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", c.Name(), err)
	}
	return nil
}

// CheckProject fails if the agent, when run in the checkout, would use another provider
// than its default, to which the calls go. A model that the user named is not in doubt.
func (c *Client) CheckProject(checkout string) error {
	checker, ok := c.backend.(agent.ProjectChecker)
	if !ok || c.opts.Model != "" || checkout == "" {
		return nil
	}
	file, err := checker.Objection(checkout, c.to.Name)
	if file != "" && err == nil {
		return fmt.Errorf("%s chooses another provider than %s's default (%s), so this project's history is not sent: name a model with --extractor %[2]s --model PROVIDER/MODEL",
			file, c.opts.Extractor, c.to)
	}
	return err
}
