// Package pimemories reads the inbox of the extension pi-memories.
//
// That inbox is a run of batches, each a dated heading, a working directory and
// a model's answer. The answer should be bullets under three headings, but
// nothing has checked that, so it is read generously and the rest is counted.
package pimemories

import (
	"errors"
	"slices"
	"strings"

	"hmem-import/inbox/markdown"
	"hmem-import/internal/lazy"
)

// Suggestion is one bullet of a model's answer, with those nested under it.
type Suggestion struct {
	Text string
	// Dir is the session's working directory.
	Dir    string
	Global bool
	Line   int
}

// Inbox is what a file holds.
type Inbox struct {
	Suggestions []Suggestion
	// Skipped counts the rest, by reason.
	Skipped map[string]int
}

var (
	batchHeading = lazy.Regexp(`^##\s+\d{4}-\d\d-\d\dT\S+\s`)
	nothing      = lazy.Regexp(`(?i)^[\s(_*]*(none|n/?a|nothing|no (durable|global|project|new) (memories|candidates))( \w+){0,2}[\s.)_*]*$`)
	label        = lazy.Regexp(`(?i)^[*_]*(global|project|why)\b[\w ]{0,20}:?[*_]*:?$`)
)

// Parse reads an inbox. An empty file is one, since pi-memories empties it after a review.
func Parse(data []byte) (*Inbox, error) {
	source, err := markdown.Decode(data)
	if err == nil {
		err = source.CheckUnicode()
	}
	if err != nil {
		return nil, err
	}
	in, lines := &Inbox{Skipped: map[string]int{}}, source.Lines
	// Each batch is parsed alone, so that one answer's unclosed fence hides no other.
	for from := 0; from < len(lines); {
		to := len(lines)
		if next := slices.IndexFunc(lines[from+1:], batchHeading.MatchString); next >= 0 {
			to = from + 1 + next
		}
		in.readBatch(&markdown.Source{Lines: lines[from:to]}, from)
		from = to
	}
	onlyFailures := len(in.Skipped) == 0 || (len(in.Skipped) == 1 && in.Skipped[failedRuns] > 0)
	if !slices.ContainsFunc(lines, batchHeading.MatchString) && !onlyFailures {
		return nil, errors.New(`it is not an inbox of pi-memories: no heading reads "## <time> — shutdown candidates"`)
	}
	return in, nil
}

const failedRuns = "failed runs"

func (in *Inbox) readBatch(batch *markdown.Source, offset int) {
	dir, section, column := "", "", -1 // column is that of the open suggestion's text
	for _, block := range batch.Blocks() {
		text := markdown.Printable(strings.Join(block.Text, " "))
		if block.Kind == markdown.Heading || (block.Kind == markdown.Paragraph && label.MatchString(text)) {
			section, column = strings.ToLower(text), -1
			continue
		}
		switch {
		case block.Kind == markdown.Paragraph && dir == "" && strings.HasPrefix(text, "cwd:"):
			dir = strings.Trim(strings.TrimSpace(block.Text[0][len("cwd:"):]), "`")
		case block.Kind == markdown.HTML:
			in.Skipped[failedRuns]++
		case block.Nested && column >= 0 && len(block.Columns) > 0 && (block.Columns[0] > column+1 || block.Kind == markdown.Paragraph):
			last := &in.Suggestions[len(in.Suggestions)-1]
			last.Text += " " + text
		case block.Kind != markdown.Item:
			in.Skipped["other text"]++
		case strings.Contains(section, "why"):
			in.Skipped["reasons"]++
		case nothing.MatchString(text):
			column = -1
		case dir == "":
			in.Skipped["bullets with no working directory"]++
		default:
			column = block.Columns[0]
			in.Suggestions = append(in.Suggestions, Suggestion{text, dir, strings.Contains(section, "global"), offset + block.From + 1})
		}
	}
}
