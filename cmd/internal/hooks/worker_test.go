package hooks

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/redact"
)

func succeed(context.Context, Job) (Result, error) { return Result{Done, "fine"}, nil }

func TestManyWorkersHandleEachJobOnce(t *testing.T) {
	state, _ := newState(t)
	// The workers' lock is the only thing that keeps two handlers apart.
	var running sync.Mutex
	handled := map[string]int{}
	handle := func(ctx context.Context, job Job) (Result, error) {
		if !running.TryLock() {
			return Result{}, errors.New("two handlers ran at once")
		}
		defer running.Unlock()
		handled[job.Session]++
		return succeed(ctx, job)
	}
	var hooks sync.WaitGroup
	for i := range 16 {
		hooks.Go(func() {
			_, err := state.Accept(transcripts.Pi, strings.NewReader(fmt.Sprintf(`{"reason": "quit", "sessions": [{"id": "s-%d"}]}`, i)))
			if err := errors.Join(err, state.Work(t.Context(), handle)); err != nil {
				t.Error(err)
			}
		})
	}
	hooks.Wait()
	for i := range 16 {
		if times := handled[fmt.Sprint("s-", i)]; times != 1 {
			t.Errorf("session %d was handled %d times; left: %+v", i, times, jobsOf(t, state))
		}
	}
}

func TestTheLatestQuitOfASessionStandsForAll(t *testing.T) {
	state, _ := newState(t)
	leave := func(leaf string) {
		accept(t, state, transcripts.Pi, `{"reason": "quit", "sessions": [{"id": "s-1", "leaf": "`+leaf+`"}]}`)
	}
	leave("first")
	leave("second")
	var leaves []string
	handle := func(ctx context.Context, job Job) (Result, error) {
		if leaves = append(leaves, job.Leaf); len(leaves) == 1 {
			leave("meanwhile")
		}
		return succeed(ctx, job)
	}
	must(t, state.Work(t.Context(), handle))
	must(t, state.Work(t.Context(), handle))
	if !slices.Equal(leaves, []string{"second", "meanwhile"}) || len(jobsOf(t, state)) != 0 {
		t.Errorf("handled %q, left %+v", leaves, jobsOf(t, state))
	}
}

func TestAFailingJobIsCappedShownAndRetried(t *testing.T) {
	state, _ := newState(t)
	quit(t, state, "bad")
	quit(t, state, "good")
	attempts := 0
	handle := func(ctx context.Context, job Job) (Result, error) {
		if job.Session == "good" {
			return succeed(ctx, job)
		}
		if attempts++; attempts == maxAttempts {
			panic("private words")
		}
		return Result{}, errors.New("the model timed out")
	}
	for round := 1; round < 2*maxAttempts; round++ {
		// The second worker comes during the pause.
		must(t, state.Work(t.Context(), handle))
		must(t, state.Work(t.Context(), handle))
		jobs := jobsOf(t, state)
		if len(jobs) != 1 || attempts != min(round, maxAttempts) {
			t.Fatalf("round %d: %d attempts, jobs %+v", round, attempts, jobs)
		}
		jobs[0].RetryAt = time.Time{}
		must(t, writeJSON(jobs[0].file, jobs[0]))
	}
	health := state.Health("", 0)
	if said := fmt.Sprint(health); health.Failed != 1 || !strings.Contains(said, "timed out") || !strings.Contains(said, "internal error") || strings.Contains(said, "private") {
		t.Errorf("health = %+v", health)
	}
	events, err := state.Retry(t.Context(), succeed, func() { t.Error("no worker runs") })
	must(t, err)
	if health := state.Health("", 0); len(events) != 1 || len(health.Problems) != 0 {
		t.Errorf("after a retry: events %+v, problems %q", events, health.Problems)
	}
}

func TestAShutdownCostsNoAttempt(t *testing.T) {
	state, _ := newState(t)
	quit(t, state, "s-1")
	ctx, shutDown := context.WithCancel(t.Context())
	err := state.Work(ctx, func(ctx context.Context, _ Job) (Result, error) {
		if recorded := jobsOf(t, state)[0].Attempts; recorded != 1 {
			t.Errorf("%d attempts are on disk during the first", recorded)
		}
		shutDown()
		return Result{}, ctx.Err()
	})
	if jobs := jobsOf(t, state); !errors.Is(err, context.Canceled) || len(jobs) != 1 || jobs[0].Attempts != 0 || !state.HasWork() {
		t.Errorf("error %v, jobs %+v", err, jobs)
	}
}

func TestCopilotsTranscriptIsWaitedFor(t *testing.T) {
	quitAt := time.Date(2026, 3, 1, 10, 0, 0, 0, time.UTC)
	const (
		message = `{"type":"user.message","timestamp":"2026-03-01T09:59:00Z"}` + "\n"
		earlier = `{"type":"session.shutdown","timestamp":"2026-03-01T09:00:00Z"}` + "\n"
		latest  = `{"type":"session.shutdown","timestamp":"2026-03-01T10:00:01Z"}` + "\n"
	)
	for name, c := range map[string]struct {
		log     string
		running bool
		age     time.Duration
		want    agent.FlushState
	}{
		"shut down":                    {message + latest, true, 0, agent.Flushed},
		"the shutdown before a resume": {earlier, false, 0, agent.Writing},
		"half a shutdown":              {message + latest[:30], false, 0, agent.Writing},
		"slow to write":                {message, true, time.Minute, agent.Writing},
		"never ending":                 {message, true, time.Hour, agent.Flushed},
		"just killed":                  {message, false, 3 * time.Second, agent.Readable},
		"killed":                       {message, false, time.Minute, agent.Flushed},
	} {
		dir := t.TempDir()
		job := Job{Agent: transcripts.Copilot, Path: filepath.Join(dir, "events.jsonl"), Queued: quitAt, Ended: quitAt}
		write(t, job.Path, c.log)
		if c.running {
			write(t, filepath.Join(dir, fmt.Sprintf("inuse.%d.lock", os.Getpid())), "")
		}
		if got := In(dir, agents).flushState(job, quitAt.Add(c.age)); got != c.want {
			t.Errorf("%s: state %d, want %d", name, got, c.want)
		}
	}
}

func TestLateWritesAreDistilledToo(t *testing.T) {
	state, home := newState(t)
	synctest.Test(t, func(t *testing.T) {
		job := Job{Agent: transcripts.Copilot, Session: "s-1", Path: filepath.Join(home, "events.jsonl"), Queued: time.Now()}
		write(t, job.Path, "{}\n")
		must(t, state.enqueue(job))
		calls := 0
		must(t, state.Work(t.Context(), func(ctx context.Context, job Job) (Result, error) {
			if calls++; calls == 1 {
				write(t, job.Path, "{}\n"+`{"type":"session.shutdown"}`)
			}
			return succeed(ctx, job)
		}))
		if calls != 2 || len(jobsOf(t, state)) != 0 {
			t.Errorf("%d calls, jobs left %+v", calls, jobsOf(t, state))
		}
	})
}

type modelFunc func() (string, error)

func (modelFunc) Name() string { return "fake" }

func (f modelFunc) Ask(context.Context, string, redact.Text) (string, error) { return f() }

func TestBudgetHoldsAcrossWorkersAndEndsWithTheDay(t *testing.T) {
	state, _ := newState(t)
	// The bubble's clock stands still, so midnight cannot fall between two calls.
	synctest.Test(t, func(t *testing.T) {
		calls := 0
		failing := modelFunc(func() (string, error) { calls++; return "", errors.New("timed out") })
		hundredTokens := strings.Repeat("word", 100)
		var err error
		for range 5 {
			_, err = state.Budget(250).Meter(failing).Ask(t.Context(), hundredTokens, redact.Text{})
		}
		if calls != 2 || !errors.Is(err, ErrOverBudget) {
			t.Errorf("%d calls under a cap of two and a half, then %v", calls, err)
		}

		budget := state.Budget(250)
		write(t, budget.file, `{"day": "2020-01-01", "tokens": 250}`)
		_, err = budget.Meter(modelFunc(func() (string, error) { return hundredTokens, nil })).Ask(t.Context(), hundredTokens, redact.Text{})
		if err != nil || budget.Left() != 50 {
			t.Errorf("on a new day: error %v, %d tokens left", err, budget.Left())
		}
		write(t, budget.file, `{"day`)
		must(t, os.Chtimes(budget.file, time.Now(), time.Now()))
		if budget.Left() != 0 {
			t.Error("a damaged ledger lifts the cap")
		}
	})
}
