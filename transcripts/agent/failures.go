package agent

import (
	"errors"
	"fmt"
	"math/bits"
	"net/http"
	"strconv"
	"time"
	"unicode/utf8"

	"hmem-import/internal/lazy"
)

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

// Providers share no error codes, and agents pass on little but their words.
var (
	statusWords   = lazy.Regexp(`(?:: |HTTP )([45]\d\d)[: )]`)
	overflowWords = lazy.Regexp(`(?i)context[ _](size|length|window|limit)|(prompt|input|request|payload|entity) (is )?too (long|large)|` +
		`too many (input )?tokens|(prompt|input) token count.* exceeds|maximum (prompt|model) length`)
	neverFitsWords = lazy.Regexp(`(?i)request too large`)
	refusalWords   = lazy.Regexp(`(?i)content[ _-]?(filter|policy|management)|was (flagged|filtered)|moderation|prohibited_content`)
	billingWords   = lazy.Regexp(`(?i)insufficient[ _](quota|credits|balance|funds)|credit balance`)
	limitWords     = lazy.Regexp(`(?i)rate[ _-]?limit|too many requests`)
	waitWords      = lazy.Regexp(`(?i)(?:again|retry) (?:in|after) ~?([\d.]+) ?(ms|h|m|s)`)
	keyWords       = lazy.Regexp(`(?i)api[ _]key (is )?(not valid|invalid|expired)|(no|invalid|incorrect|valid) api[ _]key|no authentication|no github oauth`)
	modelWords     = lazy.Regexp(`(?i)unknown provider|no (supported )?models? available|model.{0,80}(not found|unavailable|not available|not registered|is ambiguous)`)
	cutOffWords    = lazy.Regexp(`(?i)output token limit`)
)

// Classify marks a failure with the kind that callers act on. status is the
// provider's, or 0 if it can only be found in the failure's words.
func Classify(status int, err error) error {
	text := err.Error()
	if match := statusWords.FindStringSubmatch(text); status == 0 && match != nil {
		status, _ = strconv.Atoi(match[1])
	}
	limited := status == http.StatusTooManyRequests
	switch {
	case status == http.StatusPaymentRequired, billingWords.MatchString(text):
		return fmt.Errorf("%w: check the account's credit: %w", ErrUnusable, err)
	case status == http.StatusRequestEntityTooLarge, neverFitsWords.MatchString(text), !limited && overflowWords.MatchString(text):
		return fmt.Errorf("%w: %w", ErrTooLarge, err)
	case limited, limitWords.MatchString(text):
		limit := &RateLimitError{}
		if match := waitWords.FindStringSubmatch(text); match != nil {
			limit.Wait, _ = time.ParseDuration(match[1] + match[2])
		}
		return fmt.Errorf("%w: %w", limit, err)
	case refusalWords.MatchString(text):
		return fmt.Errorf("%w: %w", ErrRefused, err)
	case status == http.StatusUnauthorized, status == http.StatusForbidden, keyWords.MatchString(text):
		return fmt.Errorf("%w: check the key or login: %w", ErrUnusable, err)
	case cutOffWords.MatchString(text):
		return fmt.Errorf("%w: %w", ErrUnfinished, err)
	case status == http.StatusNotFound, status < http.StatusInternalServerError && modelWords.MatchString(text):
		return fmt.Errorf("%w: name a model that needs no extension or plugin, with --model: %w", ErrUnusable, err)
	}
	return err
}

// CheckFinish turns the reason why an answer ended into a failure, if it is one.
func CheckFinish(reason string) error {
	switch {
	case reason == "length", reason == "model_length":
		return fmt.Errorf("%w: it reached the end of the context or the limit on output", ErrUnfinished)
	case refusalWords.MatchString(reason):
		return fmt.Errorf("%w: its content filter ended the answer", ErrRefused)
	}
	return nil
}

// CheckPromptRead fails if the tokens that a server counted show that it cut the
// prompt to fit its context, as Ollama does without a word.
func CheckPromptRead(prompt string, counted int) error {
	const (
		leastContext      = 1000 // a smaller count is a placeholder, or leaves out what was cached
		mostRunesPerToken = 7
		usualRunes        = 4
	)
	runes := utf8.RuneCountInString(prompt)
	fillsContext := 1<<bits.Len(uint(counted-1))-counted <= 1 // a power of two, or one short
	if counted >= leastContext && (runes > counted*mostRunesPerToken || fillsContext && runes > counted*usualRunes) {
		return fmt.Errorf("%w: the server read only %d of about %d tokens", ErrTooLarge, counted, runes/usualRunes)
	}
	return nil
}
