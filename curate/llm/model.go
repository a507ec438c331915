package llm

import (
	"context"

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
