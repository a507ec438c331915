package cut

import (
	"cmp"
	"slices"
	"time"

	"hmem-import/importer/internal/turns"
	"hmem-import/manifest"
	"hmem-import/transcripts"
)

// A part ends at the first prompt after softLimit bytes, or wherever it would
// pass hardLimit. Both depend only on what came before, so growth never moves a
// cut. The server loses content in documents of more than 10,000 tokens.
const (
	softLimit = 20_000
	hardLimit = 24_000
)

// Rules say what a session contributes.
type Rules struct {
	// Keeps reports whether entries of this kind are added at all. A document
	// that has such turns already keeps them.
	Keeps func(*transcripts.Entry) bool
	// Selects reports whether an entry that nobody owns is added in this run.
	Selects  func(*transcripts.Entry) bool
	OmitTime bool
	// Redaction is the version of the redaction rules.
	Redaction string
	// Unmask lets the history replace turns that were sent with more redaction.
	Unmask bool
	// ReadBefore says that this machine has imported the session before.
	ReadBefore bool
}

// Draft is what one document should hold now.
type Draft struct {
	ID string
	// Known is the index's record; nil for a new document.
	Known *manifest.Document
	Turns []turns.Turn
	// Withdrawn and Masked are indexes in Known.Turns: of turns that have left the
	// history, and of those that it would now give with less redaction. Turns has neither.
	Withdrawn, Masked []int
	// Scrubbed means that it holds text that may no longer be there.
	Scrubbed bool
	// Leaked is the time of the first turn in which it holds what is now redacted, or zero.
	Leaked time.Time

	// positions are the indexes of its turns in the session, until they are sorted.
	positions []int
	size      int
}

// Frozen reports whether the document cannot be rebuilt from the history alone.
// New turns then start another.
func (d *Draft) Frozen() bool { return len(d.Withdrawn)+len(d.Masked) > 0 }

// NoteLeak records that the known document's turn of that time has text that is now redacted.
func (d *Draft) NoteLeak(said time.Time) {
	if d.Scrubbed = true; d.Leaked.IsZero() || said.Before(d.Leaked) {
		d.Leaked = said
	}
}

// Orphan returns the draft of a document whose session is not at hand.
func Orphan(document *manifest.Document) *Draft {
	draft := &Draft{ID: document.ID, Known: document}
	for i := range document.Turns {
		draft.Withdrawn = append(draft.Withdrawn, i)
	}
	return draft
}

// Result is a session cut into documents.
type Result struct {
	Drafts []*Draft
	// Copied, Withheld, Unselected and Unwanted count the messages that other sessions'
	// documents own, that are excluded, and that Rules.Selects and Rules.Keeps passed over.
	Copied, Withheld, Unselected, Unwanted int
	// SentByOthers says that another machine has sent messages that this one leaves out.
	SentByOthers bool
}

// cutter cuts one session.
type cutter struct {
	Result
	index    *Index
	session  *transcripts.Session
	rules    Rules
	rendered rendering
	// holders gives each rendered turn's draft, or nil.
	holders []*Draft
	// late takes the dialogs that an earlier release did not read.
	late *Draft
	// heldUntil is the time up to which the bank has the session in its other form: shared copy, or agent's own file.
	heldUntil time.Time
}

// Cut assigns a session's turns to documents. It only notes which turns are [Doubled]:
// [Index.Commit] makes a draft the owner of its turns.
func (x *Index) Cut(session *transcripts.Session, rules Rules) Result {
	x.buildOwners()
	c := cutter{index: x, session: session, rules: rules, rendered: x.render(session, rules)}
	c.holders = make([]*Draft, len(c.rendered.turns))
	if session.Shared && c.rendered.isCoarse {
		c.heldUntil = x.heldFromAgentUntil(session.Identity())
	} else if !c.rendered.isCoarse {
		c.heldUntil = x.heldFromCopyUntil(session)
	}
	c.findOtherMaskings()
	c.dropDoubled()
	if known := x.DocumentsOf(session.Identity()); len(known) > 0 {
		c.matchKnown(known)
	}
	c.assignNewTurns()
	for _, draft := range c.Drafts {
		slices.Sort(draft.positions)
		if n := len(draft.positions); n > 0 && draft.positions[n-1]-draft.positions[0] == n-1 { // an unbroken run needs no copy
			draft.Turns = slices.Clip(c.rendered.turns[draft.positions[0]:][:n])
			continue
		}
		draft.Turns = make([]turns.Turn, len(draft.positions))
		for i, position := range draft.positions {
			draft.Turns[i] = c.rendered.turns[position]
		}
	}
	return c.Result
}

func (c *cutter) hold(draft *Draft, position int) {
	c.holders[position] = draft
	draft.positions = append(draft.positions, position)
	draft.size += c.rendered.turns[position].Len() + 1
}

// assignNewTurns walks the tree in the order it was written. The first child of
// an entry goes on in its parent's document; each later child starts another.
func (c *cutter) assignNewTurns() {
	entries := c.session.Entries
	open := make([]*Draft, len(entries))
	for i := range entries {
		var draft *Draft
		if parent := entries[i].Parent; parent != transcripts.NoParent {
			draft, open[parent] = open[parent], nil
		}
		for position := c.rendered.starts[i]; position < c.rendered.starts[i+1]; position++ {
			draft = c.assign(&entries[i], position, draft)
		}
		open[i] = draft
	}
}

// assign places one turn after those in open, and returns the draft that the
// next turn of the chain may join.
func (c *cutter) assign(entry *transcripts.Entry, position int, open *Draft) *Draft {
	if holder := c.holders[position]; holder != nil {
		if holder.Frozen() || holder.Known.Forgotten {
			return nil
		}
		return holder
	}
	turn := &c.rendered.turns[position]
	if !c.rules.Keeps(entry) {
		if turn.Message {
			c.Unwanted++
		}
		return open
	}
	if counter := c.skipCounter(entry, position); counter != nil {
		if turn.Message {
			*counter++
		}
		return nil
	}
	// Put in its place, it would have the rest of that document sent and paid for again.
	if entry.InDialog && open != nil && open.Known != nil && slices.ContainsFunc(open.positions, func(held int) bool { return held > position }) {
		c.late = c.extend(c.late, position)
		return open
	}
	return c.extend(open, position)
}

// extend adds a turn to open, or to a new draft if there is no room, and returns that draft.
func (c *cutter) extend(open *Draft, position int) *Draft {
	turn := &c.rendered.turns[position]
	if open == nil || (turn.Prompt && open.size >= softLimit) || open.size+turn.Len()+1 > hardLimit {
		id := c.index.freeID(c.session.Identity(), turn.Time(), func(id string) bool {
			return slices.ContainsFunc(c.Drafts, func(d *Draft) bool { return d.ID == id })
		})
		open = &Draft{ID: id, Known: c.index.documents[id], size: 1}
		c.Drafts = append(c.Drafts, open)
	}
	c.hold(open, position)
	return open
}

// skipCounter returns the counter of the reason why a turn is not added, or nil.
func (c *cutter) skipCounter(entry *transcripts.Entry, position int) *int {
	switch {
	case c.isOwned(entry, position) || (!c.heldUntil.IsZero() && !entry.Time.After(c.heldUntil) && (c.rendered.isCoarse || isInCopies(entry))):
		return &c.Copied
	case c.index.verdictOn(entry.Key, entry.Edited, c.session.Identity()) == withhold || c.rendered.forgotten[entry.Key] == withhold:
		return &c.Withheld
	case !c.rules.Selects(entry):
		return &c.Unselected
	}
	return nil
}

func (c *cutter) isOwned(entry *transcripts.Entry, position int) bool {
	o, turn := c.index.owners, &c.rendered.turns[position]
	if owned := o.hasID(turn.TurnID); owned || len(o.byDigest) == 0 {
		return owned
	}
	timed, timeless := turn.Digest, c.rendered.otherDigest(position)
	if c.rules.OmitTime {
		timed, timeless = timeless, timed
	}
	return o.hasDigest(timed) || o.hasDigest(c.rendered.otherMaskings[position]) || (o.hasDigest(timeless) && !c.isStock(entry, position))
}

// isStock reports whether a turn without its time, such as "yes", looks like one in any other session.
func (c *cutter) isStock(entry *transcripts.Entry, position int) bool {
	const longestStockPhrase = 200
	size := c.rendered.turns[position].Len()
	if c.rendered.others != nil {
		size = min(size, c.rendered.others[position].Len())
	}
	return size <= longestStockPhrase && !entry.Time.Before(c.session.Started)
}

// Commit makes a draft the owner of its turns, and returns its record.
func (x *Index) Commit(draft *Draft) *manifest.Document {
	document := cmp.Or(draft.Known, &manifest.Document{ID: draft.ID})
	if x.owners != nil {
		x.owners.release(document)
	}
	delete(x.dropped, document)
	document.Turns = make([]manifest.Turn, len(draft.Turns))
	for i := range draft.Turns {
		document.Turns[i] = draft.Turns[i].Turn
	}
	x.Add(document)
	return document
}

// FirstChange returns the index of the first turn that the known document does
// not have in that place; len(Turns) if it has them all.
func (d *Draft) FirstChange() int {
	if d.Known == nil {
		return 0
	}
	for i := range d.Turns {
		if i >= len(d.Known.Turns) || d.Known.Turns[i].Digest != d.Turns[i].Digest {
			return i
		}
	}
	return len(d.Turns)
}

// rendering is all the turns that a session could send.
type rendering struct {
	turns []turns.Turn
	// Entry i has the turns from starts[i] up to starts[i+1].
	starts []int
	// ignored marks the entries that count as absent from the history.
	ignored []bool
	// forgotten is what the markers say of its messages.
	forgotten map[transcripts.Key]verdict
	// others are the turns as a machine with the opposite Rules.OmitTime sends them. They
	// are made only if the bank has such turns.
	others []turns.Turn
	// otherMaskings gives, by position, the digest of a turn as another session's document has it with other masks.
	otherMaskings map[int]uint64
	// isCoarse is [hasCoarseTimes].
	isCoarse bool
}

// otherDigest returns the digest of the turn's form in others, or zero.
func (r *rendering) otherDigest(position int) uint64 {
	if r.others == nil {
		return 0
	}
	return r.others[position].Digest
}

func (r *rendering) entryAt(session *transcripts.Session, position int) *transcripts.Entry {
	next, _ := slices.BinarySearch(r.starts, position+1)
	return &session.Entries[next-1]
}

func (x *Index) render(session *transcripts.Session, rules Rules) rendering {
	entries, identity := session.Entries, session.Identity()
	r := rendering{
		turns:   make([]turns.Turn, 0, len(entries)+len(entries)/16),
		starts:  make([]int, len(entries)+1),
		ignored: make([]bool, len(entries)),

		forgotten: x.forgottenIn(session), otherMaskings: map[int]uint64{}, isCoarse: hasCoarseTimes(session),
	}
	writer, other := turns.Writer{OmitTime: rules.OmitTime}, turns.Writer{OmitTime: !rules.OmitTime}
	needsOthers := (rules.OmitTime && x.owners.timed) || (!rules.OmitTime && x.owners.timeless)
	for i := range entries {
		entry := &entries[i]
		switch verdict := max(x.verdictOn(entry.Key, entry.Edited, identity), r.forgotten[entry.Key]); {
		// A summary only repeats the messages before it.
		case verdict == ignore || entry.Kind == transcripts.Summary || entry.Kind == transcripts.Interruption:
			r.ignored[i] = true
		case verdict != erase:
			if r.turns = writer.Append(r.turns, entry); needsOthers {
				r.others = other.Append(r.others, entry)
			}
		}
		r.starts[i+1] = len(r.turns)
	}
	return r
}
