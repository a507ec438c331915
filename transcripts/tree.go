package transcripts

import (
	"slices"
	"time"

	"hmem-import/transcripts/redact"
)

// treeBuilder joins the stored copies of one session.
type treeBuilder struct {
	session *Session
	cleaner *cleaner
	*workspace
	// position finds entries that an earlier copy brought; nil for a single copy.
	position map[Key]int
}

func buildSession(placed Placed, copies []*Transcript, clean *cleaner, space *workspace) *Session {
	entries := 0
	for i := range copies[0].Records {
		if copies[0].Records[i].Kind != Other {
			entries++
		}
	}
	clean.texts = make([]string, 0, entries)
	session := &Session{
		Placed:  placed,
		Entries: make([]Entry, 0, entries),
		LeftOut: map[string]int{},
	}
	clean.redactedTitle = clean.redactor.RedactAndLearn(clean.title, clean.secrets)
	session.Title = shortTitle(clean.redactedTitle)
	builder := treeBuilder{session: session, cleaner: clean, workspace: space}
	if len(copies) > 1 {
		builder.position = map[Key]int{}
	}
	for i, transcript := range copies {
		current, leaves := builder.add(transcript)
		session.Problems = append(session.Problems, transcript.Problems...)
		if i == 0 {
			session.Current, session.Leaves = current, leaves
			continue
		}
		for _, leaf := range leaves {
			if !session.reaches(leaf) {
				session.Leaves = append(session.Leaves, leaf)
			}
		}
	}
	for i := session.Current; i != NoParent; i = session.Entries[i].Parent {
		session.Entries[i].Abandoned = false
	}
	return session
}

// node is what a record's children need to know of it.
type node struct {
	// entry is the record's own entry, or that of its nearest ancestor with one.
	entry    int
	own      ownExchange
	hasChild bool
	// said is the last prose on its branch.
	said string
}

// add takes in one copy, and returns the entries at which its branches end.
func (b *treeBuilder) add(transcript *Transcript) (current int, leaves []int) {
	records := transcript.Records
	b.nodes = slices.Grow(b.nodes[:0], len(records))[:len(records)]
	nodes, keys := b.nodes, &b.keys
	keys.sessionID = b.session.ID
	clear(keys.seen)
	for i := range records {
		record := &records[i]
		nodes[i] = node{entry: NoParent}
		if parent := record.Parent; parent >= 0 && parent < i {
			nodes[i] = node{entry: nodes[parent].entry, own: nodes[parent].own, said: nodes[parent].said}
			nodes[parent].hasChild = true
		}
		nodes[i].own = nodes[i].own.after(record)
		if parent := record.Parent; record.Kind == User && parent >= 0 && parent < i {
			redact.LearnAnswer(nodes[parent].said, record.Text, b.cleaner.secrets)
		}
		if record.Kind == User || record.Kind == Assistant && record.Text != "" {
			nodes[i].said = record.Text
		}
		if b.keeps(record) {
			nodes[i].entry = b.entryFor(record, keys.keyOf(record), nodes[i])
		}
	}
	for i, n := range nodes {
		if (!n.hasChild || i == transcript.Current) && (!records[i].Subagent || b.cleaner.Subagents) {
			leaves = append(leaves, n.entry)
		}
	}
	if transcript.Current < 0 || transcript.Current >= len(nodes) {
		return NoParent, leaves
	}
	return nodes[transcript.Current].entry, leaves
}

func (b *treeBuilder) keeps(record *Record) bool {
	switch {
	case record.Kind == Other:
		return false
	case record.Elsewhere:
		b.cleaner.learn(record.Text)
		return false
	case record.Kind == Injected:
		b.session.LeftOut[reasonInjected]++
		return false
	case record.Subagent && !b.cleaner.Subagents:
		b.session.LeftOut[reasonSubagent]++
		b.cleaner.learn(record.Text)
		return false
	}
	return record.Kind == Interruption || record.Text != "" || record.Identity != "" || record.Tool != ""
}

func (b *treeBuilder) entryFor(record *Record, key Key, at node) int {
	index, known := b.position[key]
	if known && (!record.Edited || b.session.Entries[index].Edited) {
		return index
	}
	entry, text, reason := b.cleaner.entry(record, key, at.own.inside)
	if reason != "" {
		b.session.LeftOut[reason]++
	}
	if known {
		// An edit in any copy holds: it may have removed a secret.
		b.session.Entries[index].Text, b.session.Entries[index].Edited = entry.Text, true
		b.cleaner.texts[index] = text
		return index
	}
	entry.Parent, entry.Abandoned = at.entry, !record.Subagent
	index = len(b.session.Entries)
	b.session.Entries, b.cleaner.texts = append(b.session.Entries, entry), append(b.cleaner.texts, text)
	if b.position != nil {
		b.position[key] = index
	}
	return index
}

// reaches reports whether a known branch passes through the entry.
func (s *Session) reaches(entry int) bool {
	return slices.ContainsFunc(s.Leaves, func(leaf int) bool {
		for leaf > entry {
			leaf = s.Entries[leaf].Parent
		}
		return leaf == entry
	})
}

func (t *Transcript) lastTime() time.Time {
	var last time.Time
	for i := range t.Records {
		if t.Records[i].Time.After(last) {
			last = t.Records[i].Time
		}
	}
	return last
}
