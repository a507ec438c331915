// Package llm asks a language model one question and returns its answer.
//
// Start with [New]. The model is either the user's own coding agent, run once
// with no tools, no saved session and no hooks, or any server that speaks
// OpenAI's chat completions. Every prompt starts with
// [transcripts.OwnPromptMarker], so that a copy which an agent saves anyway is
// never read back as history. Nothing here trusts or interprets an answer.
package llm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"hmem-import/internal/safehttp"
	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/redact"
)

// defaultTimeout bounds one call unless [Options.Timeout] says otherwise.
const defaultTimeout = 5 * time.Minute

// ErrTimeout marks a call that outlasted its time limit.
var ErrTimeout = errors.New("timed out")

// OpenAI is the extractor that is no agent, but any compatible server.
const OpenAI = "openai"

// Options choose a model. Only Extractor is always required.
type Options struct {
	Extractor string // an agent's name, or OpenAI
	Model     string // empty for the agent's own default
	Thinking  string // a reasoning level, in the extractor's own words
	Timeout   time.Duration
	Command   string // the agent's program, when it is not on PATH under its own name
	BaseURL   string // for OpenAI, and for an agent with a provider of the user's own
	APIKey    string // sent to BaseURL only

	AllowPlainHTTP bool // APIKey may go to another machine in clear text
}

func (o Options) program() string { return cmp.Or(o.Command, o.Extractor) }

// Client is one configured model.
type Client struct {
	opts    Options
	backend agent.Model
	to      agent.Provider
}

var _ Model = (*Client)(nil)

// New checks the options. It starts no program and opens no connection.
func New(agents agent.List, opts Options) (*Client, error) {
	if err := safehttp.CheckKey(opts.BaseURL, opts.APIKey, opts.AllowPlainHTTP); err != nil {
		return nil, err
	}
	if opts.Timeout <= 0 {
		opts.Timeout = defaultTimeout
	}
	client := &Client{opts: opts}
	var err error
	if a, unknown := agents.Get(transcripts.Agent(opts.Extractor)); unknown == nil {
		client.backend = a.Model(agent.ModelOptions{Program: opts.program(), Model: opts.Model, Thinking: opts.Thinking, BaseURL: opts.BaseURL, APIKey: opts.APIKey})
	} else if opts.Extractor == OpenAI {
		client.backend, err = newOpenAI(opts)
	} else {
		err = fmt.Errorf("unknown extractor %q: use %s or %s", opts.Extractor, strings.Join(agents.Names(), ", "), OpenAI)
	}
	if err != nil {
		return nil, err
	}
	if client.to, err = client.backend.Provider(); err != nil {
		return nil, fmt.Errorf("%s: %w: %w", opts.Extractor, agent.ErrUnusable, err)
	}
	return client, nil
}

// Name identifies the extractor and the model that was asked for, such as "openai
// qwen3". An agent's default is no part of it, so changing that reads nothing again.
func (c *Client) Name() string { return strings.TrimSpace(c.opts.Extractor + " " + c.opts.Model) }

// Ask sends the input under the given instructions and returns the reply.
// An empty reply and a call that outlasts the time limit are errors.
func (c *Client) Ask(ctx context.Context, instructions string, input redact.Text) (string, error) {
	limited, cancel := context.WithTimeout(ctx, c.opts.Timeout)
	defer cancel()
	answer, err := c.backend.Ask(limited, c.to, instructions, transcripts.OwnPromptMarker+"\n\n"+input.String())
	answer = strings.TrimSpace(answer)
	switch {
	case err == nil && answer != "":
		return answer, nil
	case ctx.Err() != nil:
		return "", ctx.Err()
	case limited.Err() != nil:
		return "", fmt.Errorf("%w: %s gave no answer within %s; %s", ErrTimeout, c.Name(), c.opts.Timeout,
			"raise distill.timeout or choose a faster model, unless an agent is waiting out its provider's rate limit")
	}
	return "", fmt.Errorf("%s: %w", c.Name(), cmp.Or(err, agent.ErrUnfinished))
}
