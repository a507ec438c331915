package curate

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"hmem-import/curate/agentsmd"
	"hmem-import/curate/internal/extract"
	"hmem-import/curate/internal/gather"
	"hmem-import/curate/llm"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/redact"
)

const (
	// answerReserve is the room, in tokens, that a call leaves under the cap for its answer.
	answerReserve = 200
	// mostFailuresInARow stops a broken model from being paid for a whole history.
	mostFailuresInARow = 3
	// leastCallTokens is the size below which calls are not halved again.
	leastCallTokens = 500
	// mostPairs bounds the one call in which doubtful pairs are settled.
	mostPairs = 40
)

// caller keeps the account of a run's calls.
type caller struct {
	model     llm.Model
	use       *ModelUse
	maxTokens int
	// callTokens is the size of a call's input, as far as the model has been seen to take it.
	callTokens int
	failures   int // in a row
	stopped    bool
}

// room returns the tokens that are left under the cap.
func (c *caller) room() int {
	if c.maxTokens == 0 {
		return math.MaxInt
	}
	return c.maxTokens - c.use.InputTokens - c.use.OutputTokens
}

// affords reports whether a call fits under the cap, and notes it if not.
func (c *caller) affords(instructions, input string) bool {
	fits := agentsmd.Tokens(instructions)+agentsmd.Tokens(input)+answerReserve/2 <= c.room()
	c.use.Capped = c.use.Capped || !fits
	return fits
}

func (c *caller) count(instructions, input string) {
	prompt := instructions + transcripts.OwnPromptMarker + "\n\n" + input
	c.use.Calls++
	c.use.Bytes += len(prompt)
	c.use.InputTokens += agentsmd.Tokens(prompt)
}

// ask makes one call and has its answer checked.
func (c *caller) ask(ctx context.Context, instructions string, input redact.Text, check func(answer string) error) error {
	answer, err := c.model.Ask(ctx, instructions, input)
	if !errors.Is(err, llm.ErrUnusable) {
		c.count(instructions, input.String())
	}
	if err != nil {
		return err
	}
	c.use.OutputTokens += agentsmd.Tokens(answer)
	if err = check(answer); err == nil {
		c.failures = 0
	}
	return err
}

// shrink halves the calls to come after one that was too large, and reports whether it could.
func (c *caller) shrink(failure error, batch *extract.Batch) bool {
	half := min(c.callTokens, agentsmd.Tokens(batch.Input)) / 2
	if !errors.Is(failure, llm.ErrTooLarge) || len(batch.Items) == 1 || half < leastCallTokens {
		return false
	}
	c.callTokens = half
	return true
}

// giveUp counts a failed call, and words the failure with its remedy.
func (c *caller) giveUp(failure error) error {
	c.use.Failed++
	c.failures++
	c.stopped = errors.Is(failure, llm.ErrUnusable) || c.failures >= mostFailuresInARow
	switch {
	case errors.Is(failure, extract.ErrMalformed):
		return fmt.Errorf("%s: %w; try again, or choose a stronger model", c.use.Name, failure)
	case errors.Is(failure, llm.ErrTooLarge):
		return fmt.Errorf("%w; give it a larger context, or choose another model", failure)
	}
	return failure
}

// settle asks about the close calls, and reports whether any was settled. Its
// failure is only a warning, since the rules' own verdicts stand.
func (p *modelPass) settle(ctx context.Context, doubts []gather.Pair) (bool, error) {
	var input strings.Builder
	for i, pair := range doubts {
		text := extract.PairText(i, pair.Existing, pair.Candidate)
		if i == mostPairs || i > 0 && agentsmd.Tokens(input.String()+text) > p.callTokens {
			doubts = doubts[:i]
			break
		}
		input.WriteString(text)
	}
	// The pairs quote instruction files, which the user may have chosen not to show.
	allowed := p.ModelOptions.ProjectContext && !p.rehearsing() && p.use.Failed == 0
	if len(doubts) == 0 || !allowed || !p.affords(extract.SettleInstructions, input.String()) {
		return false, nil
	}
	var verdicts map[int]Relation
	failures := len(p.report.Failures)
	err := p.call(ctx, extract.SettleInstructions, input.String(), func(answer string) (err error) {
		verdicts, err = extract.CheckVerdicts(answer, len(doubts))
		return err
	})
	if err != nil {
		err = p.callFailed(ctx, err)
		p.report.Warnings = append(p.report.Warnings, p.report.Failures[failures:]...)
		p.report.Failures = p.report.Failures[:failures]
		return false, err
	}
	settled := map[string]manifest.Relation{}
	for i, relation := range verdicts {
		settled[doubts[i].Key()] = relation
	}
	return true, p.Manifest.SettlePairs(ctx, settled)
}

// call asks the model and has the answer checked.
func (p *modelPass) call(ctx context.Context, instructions, input string, check func(answer string) error) error {
	// Each part has been through its own project's rules. These are the user's.
	redactor, err := p.Loader.Redactor(project.Project{})
	if err != nil {
		return err
	}
	return p.ask(ctx, instructions, redactor.Redact(input), check)
}

// callFailed records a failure in the report. What it returns ends the run.
func (p *modelPass) callFailed(ctx context.Context, failure error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return p.fail(project.Project{}, p.giveUp(failure))
}
