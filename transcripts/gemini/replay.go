package gemini

import (
	"slices"
	"strings"
	"time"

	"hmem-import/transcripts"
)

const (
	// copyGap is the longest pause between two lines of a copied history.
	copyGap = 250 * time.Millisecond
	// interruptedReply is what Gemini CLI puts in the model's mouth before a new prompt.
	interruptedReply = "[The previous response was interrupted before it completed.]"
)

// node is a message in its place.
type node struct {
	*message
	parent int
	// endsEdit is set if an edit of the model's context came straight after it.
	endsEdit bool
	// copied marks a turn that compression or /chat resume wrote again.
	copied bool
}

// history is the tree of a session's messages.
type history struct {
	nodes    []node
	position map[string]int
	current  int
}

func replay(steps []step) *transcripts.Transcript {
	h := history{position: map[string]int{}, current: transcripts.NoParent}
	for _, s := range steps {
		switch {
		case s.message != nil:
			h.add(s.message)
		case s.rewindTo != "":
			h.rewind(s.rewindTo)
		case len(h.nodes) > 0:
			h.endEdit()
		}
	}
	return h.transcript()
}

func (h *history) add(m *message) {
	if at, known := h.position[m.id]; known && m.id != "" {
		// A reply is written again as its tool calls advance. Its words stay as first stored.
		if earlier := h.nodes[at].message; m.speaker == byModel && earlier.speaker == byModel && !m.synthetic {
			if len(m.calls) >= len(earlier.calls) {
				earlier.calls = m.calls
			}
			if earlier.text == "" {
				earlier.text = m.text
			}
		}
		return
	}
	h.position[m.id] = len(h.nodes)
	h.nodes = append(h.nodes, node{message: m, parent: h.current, copied: m.synthetic && m.text != interruptedReply})
	if h.current = len(h.nodes) - 1; h.nodes[h.current].copied {
		h.markCopiesBefore(h.current)
	}
}

// markCopiesBefore marks the prompts that were written in one go with a copied reply.
// Nothing else tells them from typed ones: they have new ids and times.
func (h *history) markCopiesBefore(reply int) {
	for i := reply - 1; i >= 0 && h.mayBeCopy(i) && h.followsAtOnce(i+1); i-- {
		h.nodes[i].copied = true
	}
}

// endEdit marks the prompts with which a copied history ended, unanswered.
func (h *history) endEdit() {
	last := len(h.nodes) - 1
	first := last
	for first > 0 && h.mayBeCopy(first) && h.followsAtOnce(first) {
		first--
	}
	for i := first; i <= last && h.nodes[first].copied; i++ {
		h.nodes[i].copied = true
	}
	h.nodes[last].endsEdit = true
}

func (h *history) mayBeCopy(i int) bool {
	n := &h.nodes[i]
	return !n.copied && !n.endsEdit && (n.synthetic || n.speaker == byUser && !n.hasDisplay && !n.isString)
}

func (h *history) followsAtOnce(i int) bool {
	return !h.nodes[i-1].endsEdit && h.nodes[i].time.Sub(h.nodes[i-1].time).Abs() < copyGap
}

// rewind goes back to before a message or, for a copied prompt, to before its original.
func (h *history) rewind(id string) {
	at, known := h.position[id]
	if !known {
		return
	}
	if target := h.nodes[at]; target.copied && target.speaker == byUser {
		// Of prompts with the same words, as many later ones were copied as precede the copies.
		later := 0
		for i := at + 1; i < len(h.nodes) && h.nodes[i].copied && !h.nodes[i-1].endsEdit; i++ {
			if h.nodes[i].speaker == byUser && h.nodes[i].text == target.text {
				later++
			}
		}
		for i := target.parent; i != transcripts.NoParent && later >= 0; i = h.nodes[i].parent {
			if n := &h.nodes[i]; !n.copied && n.speaker == byUser && n.text == target.text {
				at, later = i, later-1
			}
		}
	}
	h.current = h.nodes[at].parent
}

// branchEnd is what a message needs to know of those before it on its branch.
type branchEnd struct {
	record int
	// prompt is the last message that the user typed.
	prompt *message
	// blocked is the notice that a hook has refused to let the turn end, until a reply follows.
	blocked *message
}

func (h *history) transcript() *transcripts.Transcript {
	t := &transcripts.Transcript{Current: transcripts.NoParent}
	ends := make([]branchEnd, len(h.nodes))
	for i, n := range h.nodes {
		end := branchEnd{record: transcripts.NoParent}
		if n.parent != transcripts.NoParent {
			end = ends[n.parent]
		}
		for _, record := range end.advance(n) {
			if record.Time.IsZero() {
				record.Time = n.time
			}
			record.Parent, end.record = end.record, len(t.Records)
			t.Records = append(t.Records, record)
		}
		if ends[i] = end; i == h.current {
			t.Current = end.record
		}
	}
	return t
}

// advance returns the records of the next message.
func (e *branchEnd) advance(n node) []transcripts.Record {
	var record transcripts.Record
	switch {
	case n.speaker == byUser:
		if record = e.promptRecord(n); record.Kind == transcripts.User {
			e.prompt = n.message
		}
	case n.speaker == byProgram && strings.HasPrefix(n.text, "Agent execution blocked:"):
		e.blocked = n.message
	case n.speaker == byProgram && (n.text == "Request cancelled." || n.text == "User cancelled the request."):
		record.Kind = transcripts.Interruption
	case n.synthetic:
		record.Kind = transcripts.Injected
	case n.speaker == byModel:
		if e.blocked = nil; strings.TrimSpace(n.text) != "" {
			record = transcripts.Record{Kind: transcripts.Assistant, Text: n.text}
		}
	}
	return slices.DeleteFunc(append([]transcripts.Record{record}, n.calls...), func(r transcripts.Record) bool { return r.Kind == transcripts.Other })
}
