package model

import (
	"slices"

	"hmem-import/curate/internal/detect/internal/cues"
	"hmem-import/curate/internal/detect/internal/prose"
)

// Sentence is a sentence, read into words and classes.
type Sentence struct {
	Text    string
	Words   []prose.Word
	Spans   []cues.Span
	Classes cues.Set // of all the spans
	frames  []int
}

// Read prepares text for scoring.
func Read(text string) Sentence {
	words := prose.Words(text)
	spans := cues.Tag(words)
	s := Sentence{Text: text, Words: words, Spans: spans, Classes: cues.All(spans)}
	s.frames = framesIn(&s)
	return s
}

// Asks reports whether the sentence ends in a question mark.
func (s Sentence) Asks() bool { return len(s.Words) > 0 && s.Words[len(s.Words)-1].Text == "?" }

// AsksPolitely reports whether the sentence is an order put as a question, as
// "can you always…?" is.
func (s Sentence) AsksPolitely() bool {
	return s.Asks() && len(s.Words) > 2 && s.Words[1].Text == "you" && slices.Contains([]string{"can", "could", "would", "will"}, s.Words[0].Text)
}
