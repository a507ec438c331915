package curate

import (
	"strings"

	"hmem-import/curate/internal/detect"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/redact"
)

const (
	// bulkBytes is the length from which a message may be a template.
	bulkBytes = 600
	// mostFaint bounds what is kept of a message that is one long list of orders.
	mostFaint = 4
)

// A turn is a message that could be quoted, with what led up to it.
type turn struct {
	*transcripts.Entry
	lead
	sightings []manifest.Sighting
}

// lead is what the agent has done since the user last spoke.
type lead struct {
	said, ran   redact.Text
	interrupted bool
}

// turnsOf lists the prose and summaries on every branch of a session.
func turnsOf(session *transcripts.Session) []turn {
	var turns []turn
	after := make([]lead, len(session.Entries))
	for i := range session.Entries {
		entry := &session.Entries[i]
		var now lead
		if entry.Parent != transcripts.NoParent {
			now = after[entry.Parent]
		}
		quotable := entry.Kind == transcripts.User || entry.Kind == transcripts.Assistant || entry.Kind == transcripts.Summary
		if quotable && !entry.Subagent {
			turns = append(turns, turn{Entry: entry, lead: now})
		}
		switch {
		case entry.Kind == transcripts.User:
			now = lead{}
		case entry.Kind == transcripts.Interruption:
			now.interrupted = true
		case entry.Text.IsEmpty():
		case entry.Kind == transcripts.Assistant:
			now.said = entry.Text
		case entry.Kind == transcripts.ToolCall:
			now.ran = entry.Text
		}
		after[i] = now
	}
	return turns
}

func (t *turn) spokenByUser() bool { return t.Kind == transcripts.User && !t.Text.IsEmpty() }

func (t *turn) message() manifest.SpokenMessage {
	message := manifest.SpokenMessage{Key: t.Key, Time: t.Time, ByAgent: t.Kind != transcripts.User, Edited: t.Edited, Text: t.Text}
	if t.Abandoned {
		message.Standing = manifest.Abandoned
	}
	return message
}

// sighting fills in what every sighting in the message has in common.
func (t *turn) sighting() manifest.Sighting {
	return manifest.Sighting{Key: t.Key, After: t.ran, Interrupted: t.interrupted, Bulk: t.Text.Len() >= bulkBytes}
}

// detect finds the message's sightings without a model, the faintest too: they
// show that a known rule had to be said again.
func (t *turn) detect(reader *projectReader) []manifest.Sighting {
	text := t.Text.String()
	found := reader.detector.Instructions(detect.Message{
		Text: text, PrevAssistant: t.said.String(), AfterTool: !t.ran.IsEmpty(), Interrupted: t.interrupted,
	})
	var sightings []manifest.Sighting
	for _, f := range found {
		at := strings.Index(text, f.Quote)
		if at < 0 || f.Score < detect.Weak && len(sightings) >= mostFaint {
			continue
		}
		s := t.sighting()
		s.Quote, s.Wording = t.Text.Slice(at, at+len(f.Quote)), reader.redactor.Redact(f.Rule)
		s.Score, s.Kind, s.Global, s.Explicit = f.Score, string(f.Kind), f.Global, f.Explicit
		sightings = append(sightings, s)
	}
	return sightings
}
