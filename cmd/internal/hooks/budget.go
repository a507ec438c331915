package hooks

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"sync"
	"time"

	"hmem-import/curate/agentsmd"
	"hmem-import/curate/llm"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/redact"
)

// ErrOverBudget means that a call would have passed the day's cap, and was not made.
var ErrOverBudget = errors.New("the daily token cap is reached")

// A Budget holds background work to a number of tokens for each local day. Use it only
// inside a [Handler], where the worker's lock keeps other processes out.
type Budget struct {
	file  string
	limit int
	mutex sync.Mutex
}

// tokenUsage is the content of tokens.json.
type tokenUsage struct {
	Day    string `json:"day"`
	Tokens int    `json:"tokens"`
}

// Budget returns today's allowance under the given cap.
func (s State) Budget(dailyTokens int) *Budget {
	return &Budget{file: s.path("tokens.json"), limit: dailyTokens}
}

// Spent returns the tokens charged today.
func (b *Budget) Spent() int {
	var recorded tokenUsage
	if readJSON(b.file, &recorded) != nil {
		// The day on which the file was damaged counts as spent.
		recorded = tokenUsage{Day: modifiedOn(b.file), Tokens: b.limit}
	}
	if recorded.Day != time.Now().Format(time.DateOnly) {
		return 0
	}
	return recorded.Tokens
}

// Left returns the tokens that may still be spent today.
func (b *Budget) Left() int { return max(0, b.limit-b.Spent()) }

func modifiedOn(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return info.ModTime().Format(time.DateOnly)
}

// Spend charges tokens before they are used, or fails with [ErrOverBudget].
func (b *Budget) Spend(tokens int) error { return b.charge(tokens, b.limit) }

func (b *Budget) charge(tokens, limit int) error {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	total := b.Spent() + tokens
	if tokens > 0 && total > limit {
		return ErrOverBudget
	}
	return writeJSON(b.file, tokenUsage{Day: time.Now().Format(time.DateOnly), Tokens: total})
}

// Meter returns a model whose calls are charged to the budget, failed ones too.
func (b *Budget) Meter(model llm.Model) llm.Model { return meteredModel{Model: model, budget: b} }

type meteredModel struct {
	llm.Model
	budget *Budget
}

// Ask charges the prompt first, so that a worker which is killed has still paid for it.
// Agents do not report their tokens, so both figures are estimates.
func (m meteredModel) Ask(ctx context.Context, instructions string, input redact.Text) (string, error) {
	if err := m.budget.Spend(agentsmd.Tokens(instructions) + agentsmd.Tokens(input.String())); err != nil {
		return "", fmt.Errorf("%w: %w", agent.ErrUnusable, err)
	}
	answer, err := m.Model.Ask(ctx, instructions, input)
	if err != nil {
		return "", err
	}
	return answer, m.budget.charge(agentsmd.Tokens(answer), math.MaxInt)
}
