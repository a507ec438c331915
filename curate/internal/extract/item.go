// Package extract prepares messages for a language model and checks what it
// answers. It makes no calls.
//
// A [Packer] fills each [Batch] with as many [Item] values as a call may carry.
// [Batch.Check] then keeps only the proposals whose quotes it finds in them.
package extract

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"hmem-import/manifest"
	"hmem-import/transcripts/redact"
)

// Sizes in characters. A rule is nearly always at one end of a long message.
const (
	messageHead = 900
	messageTail = 500
	summarySize = 6000
	contextSize = 120
	// leastMessage leaves out "ok" and "go on". It is in bytes, so that a short
	// sentence in Chinese passes.
	leastMessage = 8
)

// Item is a message that a model may quote.
type Item struct {
	// Evidence is what a quote from it will be recorded as.
	manifest.Evidence
	Text redact.Text
	// Before is what the agent had just said.
	Before redact.Text
	// Summary marks a compaction summary.
	Summary bool
	// Edited marks a message that the user has replaced.
	Edited bool
	// Notable are sentences that must be shown even if the middle is left out.
	Notable []redact.Text
}

// Trivial reports whether the message is too short to hold a rule.
func (it *Item) Trivial() bool { return len(strings.TrimSpace(it.Text.String())) < leastMessage }

var codeBlock = regexp.MustCompile("(?s)```.{200,}?```")

// render writes the item as it appears in a prompt, after its label. Each is one
// line, so that no message can pose as another.
func (it *Item) render() string {
	text := it.Text.OneLine().String()
	switch {
	case it.Summary:
		return "SUMMARY: " + head(text, summarySize)
	case it.ByAgent:
		return "AGENT: " + it.shorten(text)
	}
	var context []string
	if !it.After.IsEmpty() {
		context = append(context, "ran "+head(it.After.String(), contextSize/2))
	}
	if !it.Before.IsEmpty() {
		context = append(context, "said "+tail(it.Before.Slice(it.Before.Len()-8*contextSize, it.Before.Len()).OneLine().String(), contextSize))
	}
	if it.Interrupted {
		context = append(context, "was interrupted")
	}
	if len(context) == 0 {
		return "USER: " + it.shorten(text)
	}
	return "(agent " + strings.Join(context, "; ") + ") USER: " + it.shorten(text)
}

func (it *Item) shorten(text string) string {
	if strings.Contains(text, "```") {
		text = codeBlock.ReplaceAllLiteralString(text, "[code]")
	}
	if utf8.RuneCountInString(text) <= messageHead+messageTail {
		return text
	}
	start, end := head(text, messageHead), tail(text, messageTail)
	for _, notable := range it.Notable {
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
