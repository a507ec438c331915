package prompt

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"hmem-import/transcripts/redact"
)

const (
	// leastQuote, in bytes, keeps a single common word from passing as evidence.
	leastQuote = 6
	// maxMargin is how far a quote is widened, each way, to complete its sentence.
	maxMargin = 160
)

// findQuote returns the message's own words for a quote, widened to whole
// sentences so that "use npm" cannot be cut out of "do not use npm".
func findQuote(message redact.Text, quote string) (redact.Text, bool) {
	wanted, _ := fold(strings.Trim(strings.TrimPrefix(quote, "USER:"), "\"“”«»….!?, \n"))
	folded, offsets := fold(message.String())
	at := strings.Index(folded, wanted)
	if len(wanted) < leastQuote || at < 0 {
		return redact.Text{}, false
	}
	text := message.String()
	start, end := offsets[at], offsets[at+len(wanted)]
	for margin := 0; start > 0 && !endsSentence(text, start) && (margin < maxMargin || text[start-1] != ' ') && margin < 2*maxMargin; margin++ {
		start--
	}
	for margin := 0; end < len(text) && !endsSentence(text, end) && (margin < maxMargin || text[end] != ' ') && margin < 2*maxMargin; margin++ {
		end++
	}
	passage := text[start:end]
	start += len(passage) - len(strings.TrimLeftFunc(passage, unicode.IsSpace))
	end -= len(passage) - len(strings.TrimRightFunc(passage, unicode.IsSpace))
	return message.Slice(start, end), true
}

// endsSentence reports whether a sentence or a line ends just before an offset.
func endsSentence(text string, at int) bool {
	last, _ := utf8.DecodeLastRuneInString(text[:at])
	return strings.ContainsRune("\n。！？", last) || strings.ContainsRune(".!?", last) && (text[at] == ' ' || text[at] == '\n')
}

// fold evens out what models do not copy faithfully: case, spacing, the shape of
// quotation marks, and Markdown. offsets maps each of its bytes, and its end,
// back into text.
func fold(text string) (folded string, offsets []int) {
	out := make([]byte, 0, len(text))
	offsets = make([]int, 0, len(text)+1)
	for at, r := range text {
		switch {
		case r == '`' || r == '*':
			continue
		case strings.ContainsRune("‘’“”\"", r):
			r = '\''
		case unicode.IsSpace(r):
			if len(out) == 0 || out[len(out)-1] == ' ' {
				continue
			}
			r = ' '
		}
		for out = utf8.AppendRune(out, unicode.ToLower(r)); len(offsets) < len(out); {
			offsets = append(offsets, at)
		}
	}
	return string(out), append(offsets, len(text))
}
