package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"

	"hmem-import/cmd/internal/app"
	"hmem-import/cmd/internal/hooks"
	"hmem-import/transcripts/agent"
)

// A review stays short enough to read, and to fit into a hook's output.
const (
	reviewEntries = 25
	reviewQuotes  = 3
	reviewBytes   = 24_000
)

type hookNoticeCmd struct{ callerFlag }

func (*hookNoticeCmd) Help() string {
	return `Example:

  hmem-import hook notice --agent pi`
}

func (c *hookNoticeCmd) Run(ctx context.Context, a *env) error {
	if hooks.InsideWorker() {
		return nil
	}
	state, err := app.HookState()
	if err != nil {
		return err
	}
	// An agent's start is the first chance for jobs that a reboot has cut short.
	if state.HasWork() {
		if err := startHookWorker(state); err != nil {
			return err
		}
	}
	line, err := a.noticeLine(ctx)
	if line == "" || err != nil {
		return err
	}
	if formatter, ok := c.formatter(); ok {
		_, err = fmt.Fprint(a.stdout, formatter.FormatNotice(line))
		return err
	}
	_, err = fmt.Fprintln(a.stdout, line)
	return err
}

func (a *env) noticeLine(ctx context.Context) (string, error) {
	settings, err := a.Settings()
	if err != nil || !settings.Hook.Notice {
		return "", err
	}
	var parts []string
	// A fault here fails the worker too, and so shows below.
	if entries, _ := a.OpenEntries(ctx); len(entries) > 0 {
		parts = append(parts, count(len(entries), "memory candidate")+" waiting: /memory-review")
	}
	health, err := a.HookHealth()
	if health.Failed > 0 {
		parts = append(parts, "the quit hook failed for "+count(health.Failed, "session")+": hmem-import status")
	}
	return strings.Join(parts, "; "), err
}

func (f callerFlag) formatter() (agent.HookFormatter, bool) {
	caller, _ := app.Agents.Get(f.agent()) // The flag has been checked.
	formatter, ok := caller.(agent.HookFormatter)
	return formatter, ok
}

type hookCandidatesCmd struct {
	callerFlag
	WithPrompt bool `help:"Print the instructions too, for an agent that has not loaded them."`
}

func (*hookCandidatesCmd) Help() string {
	return `Example:

  hmem-import hook candidates --agent pi`
}

func (c *hookCandidatesCmd) Run(ctx context.Context, a *env) error {
	if hooks.InsideWorker() {
		return nil
	}
	entries, err := a.OpenEntries(ctx)
	if err != nil {
		return err
	}
	block, err := candidatesBlock(entries)
	if err != nil {
		return err
	}
	if c.WithPrompt {
		block = hooks.ReviewPrompt() + "\n" + block
	}
	if formatter, ok := c.formatter(); ok {
		block = formatter.FormatCandidates(block)
	}
	_, err = fmt.Fprint(a.stdout, block)
	return err
}

// candidatesBlock gives one entry a line. An escape of JSON's own keeps a quote from ending the block.
func candidatesBlock(entries []app.EntryJSON) (string, error) {
	var lines strings.Builder
	shown := 0
	for _, entry := range entries[:min(len(entries), reviewEntries)] {
		entry.Candidate.Evidence = entry.Candidate.Evidence[:min(len(entry.Candidate.Evidence), reviewQuotes)]
		line, err := json.Marshal(entry, json.Deterministic(true))
		if err != nil {
			return "", err
		}
		if shown > 0 && lines.Len()+len(line) > reviewBytes {
			break
		}
		lines.WriteString(strings.ReplaceAll(string(line), "</", `<\/`) + "\n")
		shown++
	}
	return fmt.Sprintf("<hmem-candidates shown=\"%d\" waiting=\"%d\">\n%s</hmem-candidates>\n", shown, len(entries), &lines), nil
}
