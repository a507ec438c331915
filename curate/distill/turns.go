package distill

import (
	"hmem-import/curate/distill/internal/plain"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/redact"
)

// The scores of sightings.
const (
	requestedScore = 1.0
	modelScore     = 0.9
	statedScore    = 0.7
	// habitScore is for a model's proposal that is a rule only if it recurs.
	habitScore = 0.5
)

// A turn is a message that could be quoted, with what led up to it.
type turn struct {
	*transcripts.Entry
	lead
	sightings []manifest.Sighting
}

// lead is what the agent has done since the user last spoke.
type lead struct {
	reply       *transcripts.Entry // nil if it said nothing
	ran         redact.Text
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
			now.reply = entry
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
	return manifest.Sighting{Key: t.Key, After: t.ran, Interrupted: t.interrupted}
}

func (l *lead) said() redact.Text {
	if l.reply == nil {
		return redact.Text{}
	}
	return l.reply.Text
}

// detect finds the message's sightings without a model.
func (t *turn) detect(reader *projectReader) []manifest.Sighting {
	var sightings []manifest.Sighting
	for _, f := range reader.detector.Find(t.Text.String(), t.said().String()) {
		s := t.sighting()
		s.Quote = t.Text.Slice(f.Start, f.End)
		if s.Wording = s.Quote; f.Rule != s.Quote.String() {
			s.Wording = reader.redactor.Redact(f.Rule)
		}
		switch f.Form {
		case plain.Requested:
			s.Score, s.Explicit = requestedScore, true
		case plain.Stated:
			s.Score = statedScore
		case plain.Other:
		}
		if s.Score > 0 {
			s.Kind, s.Global = "convention", plain.IsGlobal(f.Rule)
		}
		sightings = append(sightings, s)
	}
	return sightings
}
