package app

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"hmem-import/cmd/internal/hooks"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
)

func (a *App) startHookWorker(args ...string) error {
	return a.hooks.StartWorker(append([]string{"hook", "work"}, args...)...)
}

// hookHealth is what status and doctor say of the hook. It writes nothing.
func (a *App) hookHealth() (hooks.Health, error) {
	current, settings, err := a.here()
	if err != nil {
		return hooks.Health{}, err
	}
	return a.hooks.Health(current.Checkout, settings.Hook.DailyTokens), nil
}

// QueueQuit puts a job on disk for each session in the payload on standard input, and starts a worker.
func (a *App) QueueQuit(caller transcripts.Agent) error {
	if hooks.InsideWorker() {
		return nil
	}
	due, err := a.hooks.Accept(caller, a.Stdin)
	if due {
		err = errors.Join(err, a.startHookWorker())
	}
	return err
}

// PreviewQuit returns the jobs that QueueQuit would queue.
func (a *App) PreviewQuit(caller transcripts.Agent) ([]hooks.Job, error) {
	return a.hooks.Preview(caller, a.Stdin)
}

// WorkOffJobs is the background worker. It also takes the sessions that no hook has reported, in the
// projects of its jobs and in startedIn, the directory in which an agent has just started.
func (a *App) WorkOffJobs(ctx context.Context, startedIn string) error {
	a.listings.latest = map[string]transcripts.Listing{}
	handle, dirs, started := a.hookHandler(), map[string]bool{}, time.Now()
	err := a.hooks.Work(ctx, func(ctx context.Context, job hooks.Job) (hooks.Result, error) {
		dirs[job.Dir] = true
		return handle(ctx, job)
	})
	if err != nil {
		return err
	}
	// The session that is starting has not been missed.
	queued := a.queueMissed(ctx, startedIn, time.Now().Add(-time.Minute), started)
	for dir := range dirs {
		queued = a.queueMissed(ctx, dir, time.Now(), started) || queued
	}
	if !queued {
		return nil
	}
	return a.hooks.Work(ctx, handle)
}

// queueMissed queues the unread sessions in dir's project that began before a time, and have been
// active since their agent got the hook. What cannot be read is left for status to report.
// No listing that it may reuse is older than listed.
func (a *App) queueMissed(ctx context.Context, dir string, before, listed time.Time) (queued bool) {
	if dir == "" {
		return false
	}
	there := a.child(dir)
	there.listings = listings{latest: a.listings.latest, reuse: true}
	defer there.Close()
	current, err := there.project()
	since := a.hooks.InstalledSince(current.Checkout)
	if err != nil || len(since) == 0 {
		return false
	}
	m, manifestErr := there.manifest(ctx, manifest.ReadOnly)
	h, err := there.findHistory(ctx, Selection{Agents: slices.Collect(maps.Keys(since)), writtenSince: a.hooks.UnsearchedSince(current.Root, since)}, nil)
	if err != nil || manifestErr != nil {
		return false
	}
	unread, err := there.unreadSessions(ctx, m, h)
	var jobs []hooks.Job
	allRead := true
	for _, s := range unread {
		// Older history goes to a model only when the user asks, whatever has touched its files.
		if installed := since[s.Agent]; !s.Started.After(installed) && (!s.hasGrown || !s.lastActive().After(installed)) {
			continue
		}
		if allRead = false; s.Started.Before(before) {
			jobs = append(jobs, hooks.Job{Agent: s.Agent, Session: s.ID, Dir: s.Project.Dir, Path: s.Path})
		}
	}
	queued = a.hooks.QueueMissed(jobs)
	if err == nil && len(h.Failures) == 0 {
		a.hooks.NoteSearch(current.Root, h.Selection.Agents, listed, allRead)
	}
	return queued
}

// HookJobs returns the jobs that wait or have failed, and drops them if discard is set.
func (a *App) HookJobs(discard bool) ([]hooks.Job, error) {
	jobs, err := a.hooks.Jobs()
	if err == nil && discard {
		err = a.hooks.Discard()
	}
	return jobs, err
}

// RetryJobs works off the jobs that wait or have failed, in the foreground.
func (a *App) RetryJobs(ctx context.Context) ([]hooks.Event, error) {
	if jobs, err := a.hooks.Jobs(); err != nil || len(jobs) == 0 {
		return nil, err
	}
	return a.hooks.Retry(ctx, a.hookHandler(), func() { a.hintf("Waiting for the background worker to finish.") })
}

// HookNotice returns what an agent shows at its start, in that agent's format; often nothing.
func (a *App) HookNotice(ctx context.Context, caller transcripts.Agent) (string, error) {
	if hooks.InsideWorker() {
		return "", nil
	}
	// An agent's start is the first chance for jobs that a reboot has cut short, and for sessions that were killed.
	if current, _ := a.project(); a.hooks.HasWork() || len(a.hooks.InstalledSince(current.Checkout)) > 0 {
		if err := a.startHookWorker("--started-in=" + current.Dir); err != nil {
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
	_, settings, err := a.here()
	if err != nil || !settings.Hook.Notice {
		return "", err
	}
	var parts []string
	// A fault here fails the worker too, and so shows below.
	if entries, _ := a.entriesForHook(ctx); len(entries) > 0 {
		parts = append(parts, Count(len(entries), "memory candidate")+" waiting: /memory-review")
	}
	health, err := a.hookHealth()
	if health.Failed > 0 {
		parts = append(parts, "the quit hook failed for "+Count(health.Failed, "session")+": hmem-import status")
	}
	return strings.Join(parts, "; "), err
}

// entriesForHook is openEntries, and writes only if withdrawn text has to go.
func (a *App) entriesForHook(ctx context.Context) ([]EntryJSON, error) {
	report, err := a.listInbox(ctx, manifest.ReadOnly, false)
	if err != nil {
		return nil, err
	}
	if report.withdrawalDue {
		box, err := a.inbox(ctx, manifest.ReadWrite)
		if err == nil {
			_, err = box.Append(ctx)
		}
		if err != nil {
			a.warnf("withdrawn text is still in the inbox: %v", err)
		}
	}
	return report.Candidates, nil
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
	entries, err := a.entriesForHook(ctx)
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
