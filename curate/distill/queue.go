package distill

import (
	"fmt"
	"slices"

	"hmem-import/curate/distill/internal/plain"
	"hmem-import/curate/distill/internal/prompt"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/redact"
)

// recentBytes is how much of the agent's latest prose goes with a lone session.
const recentBytes = 6000

// A queuedSession is finished once all its messages are answered for.
type queuedSession struct {
	manifest.DistilledSession
	keys []transcripts.Key
}

// enqueue takes in what the model has not read on the current branch of a session.
func (x *extraction) enqueue(session manifest.DistilledSession, turns []turn) {
	turns = slices.DeleteFunc(slices.Clone(turns), func(t turn) bool { return t.Abandoned || t.Text.IsEmpty() })
	summary, spoken := -1, 0
	for i := range turns {
		if turns[i].Kind == transcripts.Summary {
			summary = i
		} else if turns[i].spokenByUser() {
			spoken++
		}
	}
	if least := x.ModelOptions.MinUserMessages; x.Alone && summary < 0 && spoken < least {
		x.tooShort[session.Identity] = true
		x.report.skip(session.Identity, fmt.Sprintf("not shown to the model: fewer than %d messages of yours (distill.min_user_messages)", least))
		return
	}
	// From turns[recent] on, the model reads the whole conversation.
	recent := len(turns)
	for room := recentBytes; x.Alone && recent > summary+1 && room > 0; {
		if recent--; !turns[recent].spokenByUser() {
			room -= min(turns[recent].Text.Len(), recentBytes/4)
		}
	}
	queued := queuedSession{DistilledSession: session}
	queued.ModelCheckpoint = x.checkpoint(session.Checkpoint)
	for i := range turns {
		t := &turns[i]
		if !t.spokenByUser() && i < recent && (!x.Alone || i != summary) {
			continue
		}
		m := t.quotable(session)
		if m.Trivial() || x.answered[m.Key] && (!m.Edited || x.edited[m.Key]) {
			continue
		}
		if i <= recent {
			m.Before = t.said()
		}
		if i < recent && t.spokenByUser() && plain.AsksToRecord(t.Text.String()) {
			m.Replies = repliesAround(session, turns[:recent], i)
		}
		queued.keys = append(queued.keys, m.Key)
		if !x.queued[m.Key] || m.Edited {
			x.messages, x.queued[m.Key] = append(x.messages, m), true
		}
	}
	x.sessions = append(x.sessions, queued)
}

func (t *turn) quotable(session manifest.DistilledSession) *prompt.Message {
	m := &prompt.Message{Text: t.Text, Summary: t.Kind == transcripts.Summary, Edited: t.Edited, Evidence: manifest.Evidence{
		Sighting: t.sighting(), Speaker: session.Speaker, Session: session.Identity, Project: session.Project, Time: t.Time, ByAgent: !t.spokenByUser(),
	}}
	for i := range t.sightings {
		if t.sightings[i].Score > 0 {
			m.Notable = append(m.Notable, t.sightings[i].Quote)
		}
	}
	return m
}

// repliesAround returns the agent's last words before turns[i], and its last in answer to it.
func repliesAround(session manifest.DistilledSession, turns []turn, i int) []*prompt.Message {
	last := i
	for last+1 < len(turns) && turns[last+1].Kind == transcripts.Assistant {
		last++
	}
	var replies []*prompt.Message
	for _, at := range []int{i - 1, last} {
		if at >= 0 && turns[at].Kind == transcripts.Assistant {
			replies = append(replies, turns[at].quotable(session))
		}
	}
	return replies
}

// batchesOf groups messages by project, the latest project first, and folds those of one text.
func batchesOf(messages []*prompt.Message) []prompt.Batch {
	type said struct {
		project string
		text    redact.Text
	}
	first, byProject := map[said]*prompt.Message{}, map[string]prompt.Batch{}
	for _, m := range messages {
		// What "remember this" or the agent says depends on where it is said.
		if key := (said{m.Project, m.Text}); !m.ByAgent && len(m.Replies) == 0 {
			if original := first[key]; original != nil {
				original.Copies = append(original.Copies, m)
				continue
			}
			first[key] = m
		}
		byProject[m.Project] = append(byProject[m.Project], m)
	}
	var batches []prompt.Batch
	for _, m := range slices.Backward(messages) {
		if batch := byProject[m.Project]; batch != nil {
			batches, byProject[m.Project] = append(batches, batch), nil
		}
	}
	return batches
}
