package hooks

import (
	"context"
	"errors"
	"fmt"
	"time"

	"hmem-import/internal/safefile"
	"hmem-import/transcripts/agent"
)

// A Handler distills one session. It must be safe to repeat. What it returns is logged,
// so neither the result nor the error may hold text from the conversation.
type Handler func(ctx context.Context, job Job) (Result, error)

// A Result is what a handler did.
type Result struct {
	Outcome Outcome // Done or Skipped
	Detail  string
}

const (
	flushPoll = 200 * time.Millisecond
	// retryPause grows with each attempt. The next worker after it makes the retry.
	retryPause = 5 * time.Minute
	// keepFailures is how long a job that was given up stays for `hook retry`.
	keepFailures = 30 * 24 * time.Hour
)

// Work handles every job that is due.
//
// One worker runs, and at most one more stands by. A worker that finds the standby's
// place taken can leave: the standby has yet to read the spool, so no job is stranded,
// not even when the running worker is killed.
func (s State) Work(ctx context.Context, handle Handler) error {
	leaveStandby, err := safefile.TryLock(s.path("standby.lock"))
	if errors.Is(err, safefile.ErrLocked) {
		return nil
	}
	if err != nil {
		return err
	}
	unlock, err := safefile.Lock(ctx, s.path("worker.lock"))
	leaveStandby()
	if err != nil {
		return err
	}
	defer unlock()
	_, err = s.drain(ctx, handle)
	return err
}

// Retry is [State.Work] for a person who is watching: it takes the jobs that have failed
// too, however often, and returns what became of each. It calls waiting if a worker is
// in its way.
func (s State) Retry(ctx context.Context, handle Handler, waiting func()) ([]Event, error) {
	unlock, err := safefile.TryLock(s.path("worker.lock"))
	if errors.Is(err, safefile.ErrLocked) {
		waiting()
		unlock, err = safefile.Lock(ctx, s.path("worker.lock"))
	}
	if err != nil {
		return nil, err
	}
	defer unlock()
	jobs, err := s.Jobs()
	if err != nil {
		return nil, err
	}
	for _, job := range jobs {
		if job.Attempts > 0 {
			job.Attempts, job.RetryAt = 0, time.Time{}
			if err := writeJSON(job.file, job); err != nil {
				return nil, err
			}
		}
	}
	return s.drain(ctx, handle)
}

// A worker holds the lock.
type worker struct {
	State
	handle Handler
	// handled holds, by job file, the version of the transcript that was last distilled.
	handled map[string]string
	events  []Event
}

func (s State) drain(ctx context.Context, handle Handler) ([]Event, error) {
	w := worker{State: s, handle: handle, handled: map[string]string{}}
	for {
		busy, err := w.pass(ctx)
		if err != nil && ctx.Err() == nil {
			s.record(Event{Outcome: Failed, Detail: "the worker stopped: " + err.Error()})
		}
		if err != nil || !busy {
			return w.events, err
		}
		select {
		case <-ctx.Done():
			return w.events, ctx.Err()
		case <-time.After(flushPoll):
		}
	}
}

// pass takes each job a step further, and reports whether any is left to watch.
func (w *worker) pass(ctx context.Context) (busy bool, err error) {
	jobs, superseded, err := w.readSpool()
	if err != nil {
		return false, err
	}
	for _, job := range superseded {
		if err := removeIfThere(job.file); err != nil {
			return false, err
		}
	}
	for _, job := range jobs {
		watching := false
		switch {
		case job.due():
			watching, err = w.step(ctx, job)
		case job.gaveUp() && time.Since(job.Queued) > keepFailures:
			w.note(job, Result{Skipped, "dropped after failing for a month"})
			err = removeIfThere(job.file)
		}
		if err != nil {
			return false, err
		}
		busy = busy || watching
	}
	return busy, nil
}

func (w *worker) step(ctx context.Context, job Job) (watching bool, err error) {
	state := w.flushState(job, time.Now())
	if state == agent.Writing {
		return true, nil
	}
	if version := fileVersion(job.Path); w.handled[job.file] != version {
		if succeeded, err := w.attempt(ctx, job); !succeeded {
			return false, err
		}
		w.handled[job.file] = version
		if state == agent.Readable {
			job.Attempts, job.Error = 0, ""
			return true, writeJSON(job.file, job)
		}
	}
	if state == agent.Readable {
		return true, nil
	}
	delete(w.handled, job.file)
	return false, removeIfThere(job.file)
}

// attempt returns an error only if the worker cannot go on.
func (w *worker) attempt(ctx context.Context, job Job) (succeeded bool, err error) {
	before := job
	job.Attempts++
	job.Error = ""
	if err := writeJSON(job.file, job); err != nil {
		return false, err
	}
	result, failure := w.handleSafely(ctx, job)
	switch {
	case ctx.Err() != nil:
		// A shutdown of the machine is not the job's fault.
		return false, errors.Join(ctx.Err(), writeJSON(job.file, before))
	case failure != nil:
		job.Error, job.RetryAt = clip(failure.Error()), time.Now().Add(time.Duration(job.Attempts)*retryPause)
		w.note(job, Result{Failed, job.Error})
		return false, writeJSON(job.file, job)
	}
	w.note(job, result)
	return true, nil
}

func (w *worker) handleSafely(ctx context.Context, job Job) (result Result, err error) {
	defer func() {
		// The value itself might hold anything, so only its type is told.
		if value := recover(); value != nil {
			err = fmt.Errorf("an internal error (%T); `hmem-import distill --session %s` shows it", value, job.Session)
		}
	}()
	return w.handle(ctx, job)
}

func (w *worker) note(job Job, result Result) {
	w.events = append(w.events, w.record(Event{Agent: job.Agent, Session: job.Session, Outcome: result.Outcome, Detail: result.Detail}))
}
