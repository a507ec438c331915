package transcripts

import (
	"strings"

	"hmem-import/internal/lazy"
)

// What the /memory-review prompt tells an agent to write, so that the user's answers
// can be told from the work that follows the review.
const (
	// ReviewContinues starts each message that waits for an answer.
	ReviewContinues = "Memory review:"
	// ReviewFinished ends the last message.
	ReviewFinished = "Memory review finished"
)

// reviewCommand is all that some agents store of our review prompt.
const reviewCommand = "/memory-review"

var (
	candidateID    = lazy.Regexp(`\bc-[0-9a-f]{6,}\b`)
	promoteCommand = lazy.Regexp(`hmem-import\S* .*\bpromote\b`)
)

// ownExchange follows a branch through an exchange that one of our prompts opened.
// It looks only backwards, so a session's growth never changes an earlier verdict.
type ownExchange struct {
	inside bool
	// waiting means that the user's next message answers the review.
	waiting bool
	// answered and promoted say how far the review has come.
	answered, promoted bool
}

// after returns the state that holds for a record and what follows it.
func (e ownExchange) after(record *Record) ownExchange {
	switch {
	case record.Subagent && e.inside, record.InDialog:
	case record.Kind == User && opensOwnExchange(record.Text):
		return ownExchange{inside: true}
	case record.Kind == User:
		return ownExchange{inside: e.waiting, answered: e.waiting}
	case !e.inside:
	case record.Kind == ToolCall && promoteCommand.MatchString(record.Text):
		e.promoted, e.waiting = true, false
	case record.Kind == Assistant && strings.TrimSpace(record.Text) != "":
		e.waiting = e.asksUser(record.Text)
	}
	return e
}

func (e ownExchange) asksUser(reply string) bool {
	switch {
	case strings.Contains(reply, ReviewFinished):
		return false
	case strings.Contains(reply, ReviewContinues):
		return true
	}
	// A model may ignore those phrases. Only the first question is then taken on trust,
	// or an agent that always ends on one would hide the rest of the session.
	return !e.promoted && (candidateID.MatchString(reply) || !e.answered && strings.Contains(reply, "?"))
}

func opensOwnExchange(prompt string) bool {
	arguments, isCommand := strings.CutPrefix(strings.TrimSpace(prompt), reviewCommand)
	if isCommand && (arguments == "" || arguments[0] == ' ' || arguments[0] == '\n') {
		return true
	}
	return strings.Contains(prompt, OwnPromptMarker)
}
