package distill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"hmem-import/curate/agentsmd"
	"hmem-import/curate/distill/internal/prompt"
	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
)

const (
	defaultParallel = 6
	// answerReserve is the room, in tokens, that a call leaves under the cap for its answer.
	answerReserve = 200
	// mostFailuresInARow stops a broken model from being paid for a whole history.
	mostFailuresInARow = 3
	// leastCallTokens is the size below which calls are not halved again.
	leastCallTokens = 500
	// A provider that asks for more or longer pauses is left for a later run.
	mostPausesInARow = 6
	longestPause     = 2 * time.Minute
)

// A call is one request to the model. Its functions run on the caller's goroutine.
type call struct {
	project             string
	instructions, input string
	// accept checks and stores the answer. Any error but [prompt.ErrMalformed] ends the run.
	accept func(answer string) error
	// recover reports whether it has dealt with a failure, as by queueing smaller calls.
	recover func(failure error) (bool, error)
}

// caller makes a run's calls, a few at once, and keeps their account.
type caller struct {
	run *run
	use *ModelUse
	// callTokens is the size of a call's input, as far as the model has been seen to take it.
	callTokens int
	// reserve is the part of the cap that is kept for later calls.
	reserve           int
	parallel, running int
	failures, pauses  int // in a row
	pausedUntil       time.Time
	// again holds the calls that met a rate limit.
	again   []*call
	stopped bool
}

func newCaller(r *run) *caller {
	r.report.Model = &ModelUse{Name: r.Model.Name()}
	return &caller{run: r, use: r.report.Model, callTokens: r.ModelOptions.CallTokens, parallel: cmp.Or(r.ModelOptions.Parallel, defaultParallel)}
}

// room returns the tokens of input that a call may have under the cap.
func (c *caller) room(instructions string) int {
	limit := c.run.ModelOptions.MaxTokens
	if limit == 0 {
		return math.MaxInt
	}
	return limit - c.reserve - c.use.InputTokens - c.use.OutputTokens - (c.running+1)*answerReserve - agentsmd.Tokens(instructions+transcripts.OwnPromptMarker)
}

// count adds a call to the account or, with n = -1, takes back one that cost nothing.
func (c *caller) count(n int, k *call) {
	whole := k.instructions + transcripts.OwnPromptMarker + "\n\n" + k.input
	c.use.Calls += n
	c.use.Bytes += n * len(whole)
	c.use.InputTokens += n * agentsmd.Tokens(whole)
}

type outcome struct {
	*call
	answer string
	err    error
}

// askAll makes the calls that next returns, until it has none and all are
// answered. An answer that arrives after an interrupt is still stored.
func (c *caller) askAll(ctx context.Context, next func() *call) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	outcomes := make(chan outcome)
	for {
		// After a failure, one call shows whether the model is back.
		for !c.stopped && ctx.Err() == nil && c.running < c.parallel && (c.failures == 0 || c.running == 0) {
			k := c.take(next)
			if k == nil {
				break
			}
			if err := c.start(ctx, k, outcomes); err != nil {
				cancel(err)
			}
		}
		if c.running == 0 {
			return context.Cause(ctx)
		}
		o := <-outcomes
		c.running--
		if err := c.finish(ctx, o); err != nil {
			cancel(err)
		}
	}
}

func (c *caller) take(next func() *call) *call {
	if len(c.again) == 0 {
		return next()
	}
	k := c.again[0]
	c.again = c.again[1:]
	return k
}

func (c *caller) start(ctx context.Context, k *call, outcomes chan<- outcome) error {
	redactor, err := c.run.Loader.Redactor(c.run.projects[k.project])
	if err != nil {
		return err
	}
	input, pause := redactor.Redact(k.input), time.Until(c.pausedUntil)
	c.count(1, k)
	c.running++
	go func() {
		o := outcome{call: k}
		select {
		case <-time.After(pause):
			o.answer, o.err = c.run.Model.Ask(ctx, k.instructions, input)
		case <-ctx.Done():
			o.err = ctx.Err()
		}
		outcomes <- o
	}()
	return nil
}

// finish deals with a call that has ended. What it returns ends the run.
func (c *caller) finish(ctx context.Context, o outcome) error {
	failure := o.err
	if failure == nil {
		c.use.OutputTokens += agentsmd.Tokens(o.answer)
		if failure = o.accept(o.answer); !errors.Is(failure, prompt.ErrMalformed) {
			c.failures, c.pauses = 0, 0
			return failure
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	limit, limited := errors.AsType[*agent.RateLimitError](failure)
	final := limited || errors.Is(failure, agent.ErrUnusable)
	if final {
		c.count(-1, o.call)
	}
	if limited && c.pause(limit.Wait) {
		c.again = append(c.again, o.call)
		return nil
	}
	if recovered, err := o.recover(failure); recovered || err != nil {
		return err
	}
	c.use.Failed++
	c.failures++
	c.stopped = c.stopped || final || c.failures >= mostFailuresInARow
	switch {
	case limited:
		failure = fmt.Errorf("%w; run the command again later", failure)
	case errors.Is(failure, prompt.ErrMalformed):
		failure = fmt.Errorf("%s: %w; try again, or choose a stronger model", c.use.Name, failure)
	case errors.Is(failure, agent.ErrTooLarge):
		failure = fmt.Errorf("%w; give it a larger context, or choose another model", failure)
	}
	return c.run.note(&c.run.report.Failures, c.run.projects[o.project], failure)
}

// pause holds back all calls after a rate limit, and makes fewer at once. It
// reports whether the wait is worth it.
func (c *caller) pause(wait time.Duration) bool {
	if time.Now().After(c.pausedUntil) {
		c.pauses, c.parallel = c.pauses+1, max(1, c.parallel/2)
	}
	wait = cmp.Or(wait, time.Second<<c.pauses/2)
	if until := time.Now().Add(wait); until.After(c.pausedUntil) {
		c.pausedUntil = until
	}
	return c.pauses <= mostPausesInARow && wait <= longestPause
}

// shrink halves the calls to come after one that was too large, and reports whether it could.
func (c *caller) shrink(input string) bool {
	half := agentsmd.Tokens(input) / 2
	if half < leastCallTokens {
		return false
	}
	c.callTokens = min(c.callTokens, half)
	return true
}
