package llm

import (
	"context"
	"errors"
	"time"

	"hmem-import/transcripts/redact"
)

// Model is a language model. Its answers are checked, never trusted.
type Model interface {
	// Name tells one model from another, in checkpoints and to the user.
	Name() string
	// Ask returns the reply to one prompt, within a time limit of its own. It is
	// safe for concurrent use.
	Ask(ctx context.Context, instructions string, input redact.Text) (string, error)
}

// The failures of [Model.Ask] that callers tell apart.
var (
	// ErrUnusable would be repeated by every later call, as for a missing program or a refused key.
	ErrUnusable = errors.New("the extractor cannot run")
	// ErrTooLarge may not be repeated by a shorter input.
	ErrTooLarge = errors.New("the call is too large for the model")
	// ErrUnfinished is an empty or cut-off answer, which a large input may have caused.
	ErrUnfinished = errors.New("the answer is empty or cut off")
	// ErrRefused means that the provider objects to something in the input.
	ErrRefused = errors.New("the provider refused the content")
)

// RateLimitError is a provider's request to slow down.
type RateLimitError struct {
	// Wait is 0 if the provider did not say how long.
	Wait time.Duration
}

func (e *RateLimitError) Error() string {
	if e.Wait == 0 {
		return "the provider's rate limit was reached"
	}
	return "the provider's rate limit was reached, and it asks to wait " + e.Wait.Round(time.Second).String()
}
