package app

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"

	"hmem-import/cmd/internal/config"
	"hmem-import/cmd/internal/hooks"
	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
)

func hookState() (hooks.State, error) {
	dir, err := config.StateDir()
	if err != nil {
		return hooks.State{}, fmt.Errorf("find the state folder: %w", err)
	}
	return hooks.In(dir, Agents), nil
}

func startHookWorker(state hooks.State) error { return state.StartWorker("hook", "work") }

// hookHealth is what status and doctor say of the hook. It writes nothing.
func (a *App) hookHealth() (hooks.Health, error) {
	state, err := hookState()
	if err != nil {
		return hooks.Health{}, err
	}
	current, err := a.project()
	if err != nil {
		return hooks.Health{}, err
	}
	settings, err := a.settings()
	if err != nil {
		return hooks.Health{}, err
	}
	return state.Health(current.Checkout, settings.Hook.DailyTokens), nil
}

// QueueQuit puts a job on disk for each session in the payload on standard input, and starts a worker.
func (a *App) QueueQuit(caller transcripts.Agent) error {
	if hooks.InsideWorker() {
		return nil
	}
	state, err := hookState()
	if err != nil {
		return err
	}
	due, err := state.Accept(caller, a.Stdin)
	if due {
		err = errors.Join(err, startHookWorker(state))
	}
	return err
}

// PreviewQuit returns the jobs that QueueQuit would queue.
func (a *App) PreviewQuit(caller transcripts.Agent) ([]hooks.Job, error) {
	state, err := hookState()
	if err != nil {
		return nil, err
	}
	return state.Preview(caller, a.Stdin)
}

// WorkOffJobs is the background worker.
func (a *App) WorkOffJobs(ctx context.Context) error {
	state, err := hookState()
	if err != nil {
		return err
	}
	return state.Work(ctx, a.hookHandler(state))
}

// HookJobs returns the jobs that wait or have failed, and drops them if discard is set.
func (a *App) HookJobs(discard bool) ([]hooks.Job, error) {
	state, err := hookState()
	if err != nil {
		return nil, err
	}
	jobs, err := state.Jobs()
	if err == nil && discard {
		err = state.Discard()
	}
	return jobs, err
}

// RetryJobs works off the jobs that wait or have failed, in the foreground.
func (a *App) RetryJobs(ctx context.Context) ([]hooks.Event, error) {
	state, err := hookState()
	if err != nil {
		return nil, err
	}
	if jobs, err := state.Jobs(); err != nil || len(jobs) == 0 {
		return nil, err
	}
	return state.Retry(ctx, a.hookHandler(state), func() { a.hintf("Waiting for the background worker to finish.") })
}

// HookNotice returns what an agent shows at its start, in that agent's format; often nothing.
func (a *App) HookNotice(ctx context.Context, caller transcripts.Agent) (string, error) {
	if hooks.InsideWorker() {
		return "", nil
	}
	state, err := hookState()
	if err != nil {
		return "", err
	}
	// An agent's start is the first chance for jobs that a reboot has cut short.
	if state.HasWork() {
		if err := startHookWorker(state); err != nil {
			return "", err
		}
	}
	line, err := a.noticeLine(ctx)
	if line == "" || err != nil {
		return "", err
	}
	if formatter, ok := formatterOf(caller); ok {
		return formatter.FormatNotice(line), nil
	}
	return line + "\n", nil
}

func (a *App) noticeLine(ctx context.Context) (string, error) {
	settings, err := a.settings()
	if err != nil || !settings.Hook.Notice {
		return "", err
	}
	var parts []string
	// A fault here fails the worker too, and so shows below.
	if entries, _ := a.openEntries(ctx); len(entries) > 0 {
		parts = append(parts, Count(len(entries), "memory candidate")+" waiting: /memory-review")
	}
	health, err := a.hookHealth()
	if health.Failed > 0 {
		parts = append(parts, "the quit hook failed for "+Count(health.Failed, "session")+": hmem-import status")
	}
	return strings.Join(parts, "; "), err
}

func formatterOf(name transcripts.Agent) (agent.HookFormatter, bool) {
	caller, _ := Agents.Get(name) // an unknown one has no formatter
	formatter, ok := caller.(agent.HookFormatter)
	return formatter, ok
}

// A review stays short enough to read, and to fit into a hook's output.
const (
	reviewEntries = 25
	reviewQuotes  = 3
	reviewBytes   = 24_000
)

// HookCandidates returns the entries for /memory-review, in the calling agent's format.
func (a *App) HookCandidates(ctx context.Context, caller transcripts.Agent, withPrompt bool) (string, error) {
	if hooks.InsideWorker() {
		return "", nil
	}
	entries, err := a.openEntries(ctx)
	if err != nil {
		return "", err
	}
	block, err := candidatesBlock(entries)
	if err != nil {
		return "", err
	}
	if withPrompt {
		block = hooks.ReviewPrompt() + "\n" + block
	}
	if formatter, ok := formatterOf(caller); ok {
		block = formatter.FormatCandidates(block)
	}
	return block, nil
}

// candidatesBlock gives one entry a line. An escape of JSON's own keeps a quote from ending the block.
func candidatesBlock(entries []EntryJSON) (string, error) {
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
