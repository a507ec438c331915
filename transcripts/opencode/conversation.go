package opencode

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"hmem-import/transcripts"
)

// A conversation is one stored copy of a session, decoded.
type conversation struct {
	layout   layout
	title    string
	revert   revert
	messages []message
	problems []transcripts.Problem
}

// A revert is a pending /undo. It hides a message, or that message from one
// part on, and all that follow. The next prompt deletes them.
type revert struct{ messageID, partID string }

// skip notes a record that could not be read.
func (c *conversation) skip(path, what string, cause error) {
	c.problems = append(c.problems, transcripts.Problem{Path: path, Message: "skipped " + what + ": " + cause.Error()})
}

// sort orders messages by time, since the clock in their ids wraps every two
// years, and each one's parts by id.
func (c *conversation) sort() {
	slices.SortStableFunc(c.messages, func(a, b message) int {
		return cmp.Or(a.created.Compare(b.created), strings.Compare(a.id, b.id))
	})
	for i := range c.messages {
		slices.SortStableFunc(c.messages[i].parts, func(a, b part) int { return strings.Compare(a.id, b.id) })
	}
}

// addDialog hangs a subagent's dialog on the message that was being written at the time.
func (c *conversation) addDialog(dialog []transcripts.Record, at time.Time) {
	for i := range dialog {
		dialog[i].Time = at
	}
	for i := len(c.messages) - 1; i >= 0 && dialog != nil; i-- {
		if m := c.messages[i]; !m.created.After(at) {
			// The messages of a file of exports are shared between readings.
			m.parts, c.messages = append(slices.Clip(m.parts), part{dialog: dialog}), slices.Clone(c.messages)
			c.messages[i] = m
			return
		}
	}
}

// lastSaid returns the time of the last prompt or reply, undone or not.
func (c *conversation) lastSaid() time.Time {
	for _, m := range slices.Backward(c.messages) {
		if m.kind == transcripts.User || m.kind == transcripts.Assistant {
			return m.created
		}
	}
	return time.Time{}
}

// finished returns the messages before a reply that is still being written. Such
// a reply is dead, not unfinished, once another one follows it.
func (c *conversation) finished() []message {
	for i := len(c.messages) - 1; i >= 0; i-- {
		m := c.messages[i]
		switch {
		case m.kind != transcripts.Assistant && m.kind != transcripts.Summary:
		case m.streaming:
			return c.messages[:i]
		case m.running:
			m.parts = slices.DeleteFunc(slices.Clone(m.parts), func(p part) bool { return p.kind == toolPart })
			return append(c.messages[:i:i], m)
		default:
			return c.messages
		}
	}
	return c.messages
}

// undone holds the ids of the messages that a revert hides, each with the number of its parts that stay.
type undone map[string]int

func (u undone) include(other undone) { maps.Copy(u, other) }

// undone cuts by position, for ids cannot be compared.
func (c *conversation) undone() undone {
	hidden := undone{}
	first := slices.IndexFunc(c.messages, func(m message) bool { return m.id == c.revert.messageID })
	if c.revert.messageID == "" || first < 0 {
		return hidden
	}
	for _, m := range c.messages[first:] {
		hidden[m.id] = 0
	}
	if c.revert.partID != "" {
		hidden[c.revert.messageID] = max(0, slices.IndexFunc(c.messages[first].parts, func(p part) bool { return p.id == c.revert.partID }))
	}
	return hidden
}
