package distill

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"hmem-import/curate/distill/internal/plain"
	"hmem-import/curate/distill/internal/prompt"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
)

// mostRefused bounds the search for refused messages: a provider may refuse them all.
const mostRefused = 8

// extraction shows a model the messages that it has not yet answered for.
type extraction struct {
	*run
	instructions string
	// options stands for the model and the prompt.
	options string
	// answered holds the messages that are done, and queued those that wait.
	answered, queued map[transcripts.Key]bool
	// edited holds the messages that were known to be edited when the run began.
	edited   map[transcripts.Key]bool
	messages []*prompt.Message
	sessions []queuedSession
	// tooShort holds the sessions that are not worth a call.
	tooShort map[transcripts.Identity]bool

	// waiting holds what is yet to be cut into calls.
	waiting []waitingBatch
	refused []manifest.ModelAnswer
	counted counted
}

type waitingBatch struct {
	prompt.Batch
	// halved is set after an unfinished answer, which earns one more try.
	halved bool
}

func newExtraction(ctx context.Context, r *run) (x *extraction, err error) {
	x = &extraction{
		run: r, instructions: prompt.ExtractionInstructions(r.ModelOptions.Prompt),
		// Our own prompt is not in it: a new release must not spend a history's worth again.
		options: digest(r.Model.Name(), r.ModelOptions.Prompt),
		queued:  map[transcripts.Key]bool{}, tooShort: map[transcripts.Identity]bool{},
	}
	if r.team {
		x.instructions += prompt.TeamExtractionInstructions
	}
	if x.edited, err = r.Manifest.EditedMessages(ctx); err != nil {
		return nil, err
	}
	x.answered, err = r.Manifest.ModelReads(ctx, x.options)
	return x, err
}

func (x *extraction) checkpoint(source string) string {
	return digest(source, x.options, fmt.Sprint(x.Alone))
}

// askAll works through the messages, the latest first, until none is left, the
// cap is reached, or the model has failed too often.
func (x *extraction) askAll(ctx context.Context) error {
	if err := x.queueBatches(ctx); err != nil {
		return err
	}
	c := x.caller
	if limit := x.ModelOptions.MaxTokens; limit > 0 && len(x.waiting) > 0 {
		p, err := x.load(ctx)
		if err != nil {
			return err
		}
		c.reserve = min(x.estimateConsolidation(p).InputTokens, limit/3)
	}
	if err := x.makeCalls(ctx); err != nil {
		return err
	}
	_, queued := x.queuedByProject()
	c.reserve, c.use.Left = 0, queued-c.use.Messages
	if c.callTokens < x.ModelOptions.CallTokens && c.use.Messages > 0 {
		x.report.Warnings = append(x.report.Warnings,
			fmt.Errorf("%s took only smaller calls: set distill.call_tokens to %d to start with those", c.use.Name, c.callTokens))
	}
	if err := x.setAsideRefused(ctx); err != nil {
		return err
	}
	var finished []manifest.DistilledSession
	for _, session := range x.sessions {
		if !slices.ContainsFunc(session.keys, func(key transcripts.Key) bool { return !x.answered[key] }) {
			finished = append(finished, session.DistilledSession)
		}
	}
	// Only their number is needed from here on, and the candidates need the room.
	x.counted.byProject, _ = x.queuedByProject()
	x.messages, x.sessions, x.waiting, x.queued, x.answered, x.counted.texts = nil, nil, nil, nil, nil, nil
	return x.Manifest.SaveModelCheckpoints(ctx, finished)
}

func (x *extraction) queueBatches(ctx context.Context) error {
	err := x.dropOutdated(ctx)
	for _, batch := range batchesOf(x.withoutCountedCopies()) {
		x.waiting = append(x.waiting, waitingBatch{Batch: batch})
	}
	return err
}

// dropOutdated leaves out a fork's copy of what was later edited away.
func (x *extraction) dropOutdated(ctx context.Context) error {
	edited, err := x.Manifest.EditedMessages(ctx)
	for key := range edited {
		x.answered[key] = true
	}
	outdated := func(m *prompt.Message) bool { return edited[m.Key] && !m.Edited }
	x.messages = slices.DeleteFunc(x.messages, outdated)
	for _, m := range x.messages {
		m.Replies = slices.DeleteFunc(m.Replies, outdated)
		x.answered[m.Key] = false
	}
	return err
}

func (x *extraction) makeCalls(ctx context.Context) error {
	if x.dryRun() {
		for batch := x.cut(); batch.Batch != nil; batch = x.cut() {
			x.caller.count(1, x.callFor(ctx, batch))
			x.caller.use.Messages += len(batch.Covered())
		}
		return nil
	}
	return x.caller.askAll(ctx, func() *call {
		x.progress("asking the model", x.caller.use.Messages, len(x.messages))
		if batch := x.cut(); batch.Batch != nil {
			return x.callFor(ctx, batch)
		}
		return nil
	})
}

// cut takes the messages of the next call, or none.
func (x *extraction) cut() waitingBatch {
	if len(x.waiting) == 0 {
		return waitingBatch{}
	}
	next, room := x.waiting[0], x.caller.room(x.instructions)
	rest, latest := next.Cut(min(x.caller.callTokens, room))
	if x.caller.use.Capped = latest.Tokens() > room; x.caller.use.Capped {
		return waitingBatch{}
	}
	if x.waiting[0].Batch = rest; len(rest) == 0 {
		x.waiting = x.waiting[1:]
	}
	return waitingBatch{latest, next.halved}
}

func (x *extraction) callFor(ctx context.Context, batch waitingBatch) *call {
	input := batch.Input()
	return &call{
		project: batch.Batch[0].Project, instructions: x.instructions, input: input,
		accept:  func(answer string) error { return x.accept(context.WithoutCancel(ctx), batch.Batch, answer) },
		recover: func(failure error) (bool, error) { return x.recover(batch, input, failure), nil },
	}
}

func (x *extraction) accept(ctx context.Context, batch prompt.Batch, answer string) error {
	findings, dropped, err := batch.Check(answer)
	if err != nil {
		return err
	}
	redactor, err := x.Loader.Redactor(x.projects[batch[0].Project])
	if err != nil {
		return err
	}
	checked := x.emptyAnswer(batch)
	// With shared words before it, the model's scope may be theirs.
	shared := slices.ContainsFunc(batch.Covered(), func(m *prompt.Message) bool { return m.Shared })
	for _, f := range findings {
		f.Global = f.Global && (!shared || plain.IsGlobal(f.Quote.String()))
		e := f.Message.Evidence
		e.Model, e.Quote, e.Wording = x.caller.use.Name, f.Quote, redactor.Redact(f.Rule)
		e.Surroundings = manifest.SurroundingsOf(f.Message.Text, f.Quote)
		if e.Kind, e.Global, e.Score = f.Kind, f.Global, modelScore; f.Habit {
			e.Score = habitScore
		}
		checked.Found = append(checked.Found, e)
	}
	x.caller.use.Dropped += dropped
	x.caller.use.Messages += len(checked.Read)
	return x.save(ctx, checked)
}

func (x *extraction) emptyAnswer(batch prompt.Batch) manifest.ModelAnswer {
	answer := manifest.ModelAnswer{Options: x.options}
	for _, m := range batch.Covered() {
		answer.Read = append(answer.Read, m.Key)
	}
	return answer
}

func (x *extraction) save(ctx context.Context, answer manifest.ModelAnswer) error {
	for _, key := range answer.Read {
		x.answered[key] = true
	}
	return x.Manifest.SaveModelAnswer(ctx, answer)
}

// recover queues a failed batch again in parts, where those may succeed.
func (x *extraction) recover(batch waitingBatch, input string, failure error) bool {
	half := len(batch.Batch) / 2
	refused := errors.Is(failure, agent.ErrRefused) && len(x.refused) < mostRefused
	switch unfinished := errors.Is(failure, agent.ErrUnfinished); {
	case half == 0 && refused:
		m := batch.Batch[0]
		x.refused = append(x.refused, x.emptyAnswer(batch.Batch))
		x.report.Warnings = append(x.report.Warnings,
			fmt.Errorf("%s refused the message of %s in session %s, so it was left out", x.caller.use.Name, m.Time.Format(time.DateTime), m.Session.ID))
	case half == 0:
		return false
	case errors.Is(failure, agent.ErrTooLarge) && x.caller.shrink(input):
		x.waiting = slices.Insert(x.waiting, 0, batch)
	case refused, unfinished && !batch.halved:
		x.waiting = slices.Insert(x.waiting, 0, waitingBatch{batch.Batch[half:], unfinished}, waitingBatch{batch.Batch[:half], unfinished})
	default:
		return false
	}
	return true
}

// setAsideRefused counts refused messages as read, unless the provider seems to refuse everything.
func (x *extraction) setAsideRefused(ctx context.Context) error {
	if len(x.refused) == mostRefused && x.caller.use.Messages == 0 {
		return nil
	}
	for _, answer := range x.refused {
		x.caller.use.Left -= len(answer.Read)
		if err := x.save(ctx, answer); err != nil {
			return err
		}
	}
	return nil
}
