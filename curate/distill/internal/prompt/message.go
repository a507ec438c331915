// Package prompt writes the two kinds of request to a model, and checks the
// answers. It makes no calls.
//
// A [Batch] of messages is sent for extraction, and [Batch.Check] keeps the
// proposals whose quotes it finds. A [Consolidation] sets proposals beside what
// is known, and [Consolidation.Check] reads how the model grouped them.
package prompt

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"hmem-import/internal/lazy"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/redact"
)

// Sizes in characters. A rule is nearly always at one end of a long message.
const (
	messageHead = 900
	messageTail = 500
	summarySize = 6000
	contextSize = 100
	// A message of this length is understood without what the agent had said.
	selfContained = 200
	// leastMessage leaves out "ok" and "go on". It is in bytes, so that a short
	// sentence in Chinese passes.
	leastMessage = 8
)

// Message is one that a model may quote.
type Message struct {
	// Evidence is what a quote from it will be recorded as.
	manifest.Evidence
	Text redact.Text
	// Before is what the agent had just said. It is context, and cannot be quoted.
	Before redact.Text
	// Summary marks a compaction summary.
	Summary bool
	// Edited marks a message that the user has replaced.
	Edited bool
	// Notable are sentences that must be shown even if the middle is left out.
	Notable []redact.Text
	// Replies are the agent's messages around a request to record something.
	Replies []*Message
	// Copies are later messages with the same text. A quote counts for each.
	Copies []*Message

	line string
}

// Trivial reports whether the message is too short to hold a rule.
func (m *Message) Trivial() bool { return len(strings.TrimSpace(m.Text.String())) < leastMessage }

var codeBlock = lazy.Regexp("(?s)```.{200,}?```")

// render writes the message as it appears after its label. Each is one line, so
// that no message can pose as another.
func (m *Message) render() string {
	if m.line != "" {
		return m.line
	}
	text := m.Text.OneLine().String()
	switch {
	case m.Summary:
		m.line = "SUMMARY: " + head(text, summarySize)
	case m.ByAgent:
		m.line = "AGENT: " + m.shorten(text)
	default:
		m.line = m.context() + "USER: " + m.shorten(text)
	}
	return m.line
}

func (m *Message) context() string {
	if len(m.Copies) > 0 {
		sessions := map[transcripts.Identity]bool{m.Session: true}
		for _, other := range m.Copies {
			sessions[other.Session] = true
		}
		if len(sessions) > 1 {
			return fmt.Sprintf("(typed in %d sessions) ", len(sessions))
		}
	}
	var parts []string
	if short := m.Text.Len() < selfContained && len(m.Replies) == 0; short && m.Interrupted && !m.After.IsEmpty() {
		parts = append(parts, "ran "+head(m.After.OneLine().String(), contextSize))
	} else if short && !m.Before.IsEmpty() {
		parts = append(parts, "said "+tail(m.Before.Slice(m.Before.Len()-8*contextSize, m.Before.Len()).OneLine().String(), contextSize))
	}
	if m.Interrupted {
		parts = append(parts, "was interrupted")
	}
	if len(parts) == 0 {
		return ""
	}
	return "(agent " + strings.Join(parts, "; ") + ") "
}

func (m *Message) shorten(text string) string {
	if strings.Contains(text, "```") {
		text = codeBlock.ReplaceAllLiteralString(text, "[code]")
	}
	if utf8.RuneCountInString(text) <= messageHead+messageTail {
		return text
	}
	start, end := head(text, messageHead), tail(text, messageTail)
	for _, notable := range m.Notable {
		sentence := notable.OneLine().String()
		if !strings.Contains(start, sentence) && !strings.Contains(end, sentence) && len(start) < 4*messageHead {
			start += " " + sentence + " …"
		}
	}
	return start + " " + end
}

func head(text string, characters int) string {
	for at := range text {
		if characters--; characters < 0 {
			return text[:at] + "…"
		}
	}
	return text
}

func tail(text string, characters int) string {
	at := len(text)
	for ; at > 0 && characters > 0; characters-- {
		_, size := utf8.DecodeLastRuneInString(text[:at])
		at -= size
	}
	if at == 0 {
		return text
	}
	return "…" + text[at:]
}
