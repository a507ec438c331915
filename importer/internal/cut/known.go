package cut

import (
	"slices"

	"hmem-import/importer/internal/turns"
	"hmem-import/manifest"
	"hmem-import/transcripts"
)

// matchKnown finds the turns of known documents in the session as it is now.
func (c *cutter) matchKnown(known []*manifest.Document) {
	m := newMatcher(c.session, &c.rendered)
	var drafts []*Draft
	unmatched := map[*Draft][]int{}
	for _, document := range known {
		if isOpaque(document) {
			continue
		}
		draft := &Draft{ID: document.ID, Known: document, size: 1}
		drafts = append(drafts, draft)
		for i, claim := range document.Turns {
			if c.index.dropped[document][i] != 0 {
				draft.Scrubbed = true
			} else if position, found := m.find(claim, c.holders); found {
				c.hold(draft, position)
			} else if position, found := firstFree(m.byOther[claim.Digest], c.holders); found {
				// It stays as it is, or the two machines would each send it their way for ever.
				c.holders[position], draft.Masked = draft, append(draft.Masked, i)
			} else {
				unmatched[draft] = append(unmatched[draft], i)
			}
		}
	}
	for _, draft := range drafts {
		byMessage := map[message][]int{}
		for _, i := range unmatched[draft] {
			said := messageOf(draft.Known.Turns[i])
			byMessage[said] = append(byMessage[said], i)
		}
		for said, claims := range byMessage {
			c.resolveChange(draft, claims, m.entriesOf(said))
		}
		// A document from the server does not say its directory. With no turn of
		// this session it may be another session's with the same id, or this one's in another project.
		certain := draft.Known.Session.Dir == c.session.Dir || len(draft.positions)+len(draft.Masked) > 0
		if certain || (draft.Scrubbed && len(c.session.MovedTo) == 0) {
			c.Drafts = append(c.Drafts, draft)
		}
	}
}

// resolveChange decides between a document's version of a message, which is its turns at
// the indexes in claims, and the different one in the session's entries.
func (c *cutter) resolveChange(draft *Draft, claims, entries []int) {
	if len(entries) == 0 {
		draft.Withdrawn = append(draft.Withdrawn, claims...)
		return
	}
	claimed, masksGained := map[manifest.TurnID]bool{}, 0
	for _, i := range claims {
		claimed[draft.Known.Turns[i].TurnID] = true
		masksGained -= int(draft.Known.Turns[i].Masks)
	}
	hadMasks := masksGained < 0
	var successors []int
	edited, reattributed := false, false
	for _, i := range entries {
		entry := &c.session.Entries[i]
		reattributed = reattributed || isReattributed(entry, draft.Known.Turns[claims[0]])
		for position := c.rendered.starts[i]; position < c.rendered.starts[i+1]; position++ {
			turn := &c.rendered.turns[position]
			if c.holders[position] == nil && (claimed[turn.TurnID] || (c.rules.Keeps(entry) && !c.isOwned(entry, position))) {
				successors = append(successors, position)
				masksGained += int(turn.Masks)
				edited = edited || entry.Edited
			}
		}
	}
	// A better guess at who wrote it is no reason to pay for the whole document again.
	if reattributed && !edited && masksGained <= 0 && !c.rules.Unmask {
		draft.Withdrawn = append(draft.Withdrawn, claims...)
		c.standFor(draft, successors)
		return
	}
	// What another machine sent may follow an edit that this copy of the history lacks.
	fromElsewhere := claimed[manifest.TurnID{}]
	// Or it is another message of the same moment, or one that only this machine leaves out.
	if fromElsewhere && (c.mayBeAnother(entries, hadMasks || masksGained != 0) || (len(successors) == 0 && c.leavesToOthers(draft, entries))) {
		draft.Withdrawn = append(draft.Withdrawn, claims...)
		return
	}
	exposes := masksGained < 0 || (masksGained == 0 && fromElsewhere)
	if len(successors) > 0 && exposes && !edited && !c.rules.Unmask {
		draft.Masked = append(draft.Masked, claims...)
		c.standFor(draft, successors)
		return
	}
	draft.Scrubbed = true
	// Newer rules may also widen a mask, as over the further words of a passphrase.
	widened := masksGained == 0 && hadMasks && draft.Known.Rules != c.rules.Redaction
	if (masksGained > 0 || widened) && len(successors) > 0 && !edited {
		draft.NoteLeak(c.rendered.turns[successors[0]].Time())
	}
	for _, position := range successors {
		c.hold(draft, position)
	}
}

// standFor lets what the draft's document has stand for the turns at the positions, which are then not sent.
func (c *cutter) standFor(draft *Draft, positions []int) {
	for _, position := range positions {
		c.holders[position] = draft
	}
}

// mayBeAnother reports whether a turn that differs from the entries of its time is no version of
// them. SpecStory's files have no edits, and often only minutes.
func (c *cutter) mayBeAnother(entries []int, hasMasks bool) bool {
	return c.rendered.isCoarse && c.session.Shared && !hasMasks && !slices.ContainsFunc(entries, func(i int) bool {
		return c.session.Entries[i].Edited || c.rendered.starts[i] == c.rendered.starts[i+1]
	})
}

// leavesToOthers reports whether another machine's turn stays although the entries do not give it.
func (c *cutter) leavesToOthers(draft *Draft, entries []int) bool {
	leftOut := c.onlyLeavesOut(entries)
	c.SentByOthers = c.SentByOthers || leftOut
	return leftOut || c.endsWith(draft, entries)
}

// onlyLeavesOut reports whether the entries lack a message for a reason that binds no other
// machine, such as an opt-out. Such a turn is taken out when the session is first read, since
// a lost manifest may have sent it. To do so again would have two machines undo each other's work.
func (c *cutter) onlyLeavesOut(entries []int) bool {
	return c.rules.ReadBefore && !slices.ContainsFunc(entries, func(i int) bool {
		entry := &c.session.Entries[i]
		return entry.Edited || max(c.rendered.forgotten[entry.Key], c.index.verdictOn(entry.Key, false, c.session.Identity())) == erase
	}) && slices.ContainsFunc(entries, func(i int) bool { return c.session.Entries[i].Text.IsEmpty() })
}

// endsWith reports whether all the entries are held unedited, the last of them by the draft.
func (c *cutter) endsWith(draft *Draft, entries []int) bool {
	starts := c.rendered.starts
	return !slices.ContainsFunc(entries, func(i int) bool {
		return starts[i] == starts[i+1] || c.session.Entries[i].Edited || c.holders[starts[i]] == nil
	}) && c.holders[starts[entries[len(entries)-1]]] == draft
}

// isReattributed reports whether all or part of a stored turn is now taken for someone else's.
func isReattributed(entry *transcripts.Entry, stored manifest.Turn) bool {
	hasNewRole := entry.IsProse() && turns.Stamp(entry.Role(), entry.Time) != stored.Stamp
	return (entry.Trimmed || hasNewRole) && !entry.Edited
}

// message names what a turn was made from: by key or, for a turn known only from
// the server, by stamp.
type message struct {
	key   transcripts.Key
	stamp uint64
}

func messageOf(claim manifest.Turn) message {
	if claim.TurnID == (manifest.TurnID{}) {
		return message{stamp: claim.Stamp}
	}
	return message{key: claim.Key}
}

// matcher finds the turns that documents claim among those of a session.
type matcher struct {
	session  *transcripts.Session
	rendered *rendering
	byID     map[manifest.TurnID]int
	byDigest map[uint64][]int
	// byOther is byDigest for rendering.others.
	byOther map[uint64][]int
	// entries is built on first use; most sessions have only grown.
	entries map[message][]int
}

func newMatcher(session *transcripts.Session, r *rendering) *matcher {
	m := &matcher{
		session: session, rendered: r,
		byID: make(map[manifest.TurnID]int, len(r.turns)), byDigest: make(map[uint64][]int, len(r.turns)),
	}
	for position := range r.turns {
		turn := &r.turns[position]
		m.byID[turn.TurnID] = position
		m.byDigest[turn.Digest] = append(m.byDigest[turn.Digest], position)
	}
	m.byOther = make(map[uint64][]int, len(r.others))
	for position := range r.others {
		m.byOther[r.others[position].Digest] = append(m.byOther[r.others[position].Digest], position)
	}
	return m
}

// alike returns the positions of the turns that the claim may be for, in whatever form.
func (m *matcher) alike(claim manifest.Turn) []int {
	if position, found := m.byID[claim.TurnID]; found {
		return []int{position}
	}
	if claim.TurnID != (manifest.TurnID{}) {
		return nil
	}
	alike := slices.Concat(m.byDigest[claim.Digest], m.byOther[claim.Digest])
	for position, digest := range m.rendered.otherMaskings {
		if digest == claim.Digest {
			alike = append(alike, position)
		}
	}
	slices.Sort(alike)
	return alike
}

// find returns the position of the claimed turn, if it is as it was sent and no
// other draft holds it.
func (m *matcher) find(claim manifest.Turn, holders []*Draft) (position int, found bool) {
	if position, found = m.byID[claim.TurnID]; found {
		return position, holders[position] == nil && m.rendered.turns[position].Digest == claim.Digest
	}
	return firstFree(m.byDigest[claim.Digest], holders)
}

func firstFree(alike []int, holders []*Draft) (position int, found bool) {
	if at := slices.IndexFunc(alike, func(position int) bool { return holders[position] == nil }); at >= 0 {
		return alike[at], true
	}
	return 0, false
}

// entriesOf returns the indexes of the entries that may be the message.
func (m *matcher) entriesOf(said message) []int {
	if m.entries == nil {
		m.entries = map[message][]int{}
		for i := range m.session.Entries {
			if entry := &m.session.Entries[i]; !m.rendered.ignored[i] {
				for _, name := range []message{{key: entry.Key}, {stamp: turns.Stamp(entry.Role(), entry.Time)}} {
					m.entries[name] = append(m.entries[name], i)
				}
			}
		}
	}
	return m.entries[said]
}
