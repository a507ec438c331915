package curate

import (
	"context"
	"errors"
	"math"
	"strings"

	"hmem-import/curate/agentsmd"
	"hmem-import/curate/internal/extract"
	"hmem-import/curate/internal/gather"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/redact"
)

const (
	// answerReserve is the room, in tokens, that a call leaves under the cap for its answer.
	answerReserve = 200
	// mostFailuresInARow stops a broken model from being paid for a whole history.
	mostFailuresInARow = 3
	// mostPairs bounds the one call in which doubtful pairs are settled.
	mostPairs = 40
)

// caller keeps the account of a run's calls.
type caller struct {
	model     Model
	use       *ModelUse
	maxTokens int
	failures  int // in a row
	stopped   bool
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

func (c *caller) ask(ctx context.Context, instructions string, input redact.Text, check func(answer string) error) error {
	answer, err := c.model.Ask(ctx, instructions, input)
	unusable := errors.Is(err, ErrModelUnusable)
	if !unusable {
		c.count(instructions, input.String())
	}
	if err == nil {
		c.use.OutputTokens += agentsmd.Tokens(answer)
		err = check(answer)
	}
	if err == nil {
		c.failures = 0
		return nil
	}
	c.use.Failed++
	c.failures++
	c.stopped = unusable || c.failures >= mostFailuresInARow
	return err
}

// settle asks about the close calls, and reports whether any was settled. Its
// failure is only a warning, since the rules' own verdicts stand.
func (p *modelPass) settle(ctx context.Context, doubts []gather.Pair) (bool, error) {
	doubts = doubts[:min(len(doubts), mostPairs)]
	var input strings.Builder
	for i, pair := range doubts {
		input.WriteString(extract.PairText(i, pair.Existing, pair.Candidate))
	}
	// The pairs quote instruction files, which the user may have chosen not to show.
	allowed := p.ModelOptions.ProjectContext && !p.rehearsing() && p.use.Failed == 0
	if len(doubts) == 0 || !allowed || !p.affords(extract.SettleInstructions, input.String()) {
		return false, nil
	}
	var verdicts map[int]Relation
	failures := len(p.report.Failures)
	ok, err := p.call(ctx, extract.SettleInstructions, input.String(), func(answer string) (err error) {
		verdicts, err = extract.CheckVerdicts(answer, len(doubts))
		return err
	})
	if !ok {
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
