// Package cut decides which document holds each turn of a session.
//
// An [Index] knows one target's documents. The first document to claim a turn
// owns it for good, so growth, branching, forks and reruns add only what nobody
// owns. A document loses a turn only for privacy: when the message is still in
// the history but may no longer be sent as it was.
package cut

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"time"

	"hmem-import/internal/lazy"
	"hmem-import/manifest"
	"hmem-import/transcripts"
)

// IDPrefix starts the id of every document that is ours to change.
const IDPrefix = "hmem:"

// Index is the documents and exclusions of one target.
type Index struct {
	documents map[string]*manifest.Document
	// byPrefix lists documents by the start of their id, which names the session.
	byPrefix map[string][]*manifest.Document
	// owners is built on first use; a run with nothing to read does not need it.
	owners *owners
	bars   map[transcripts.Key]bar
	forgettings
	// dropped are the turns that documents must give up, by their indexes.
	dropped map[*manifest.Document]map[int]Reason
}

// bar is the exclusion of one message.
type bar struct {
	cause   manifest.Cause
	session *transcripts.Identity
}

// NewIndex returns an empty index.
func NewIndex() *Index {
	return &Index{
		documents: map[string]*manifest.Document{},
		dropped:   map[*manifest.Document]map[int]Reason{},
		byPrefix:  map[string][]*manifest.Document{},
		bars:      map[transcripts.Key]bar{},
	}
}

// Add enters a document, or takes note that its turns have changed.
func (x *Index) Add(document *manifest.Document) {
	if x.documents[document.ID] == nil {
		x.documents[document.ID] = document
		prefix := document.ID[:strings.LastIndex(document.ID, ":")+1]
		x.byPrefix[prefix] = append(x.byPrefix[prefix], document)
	}
	if x.owners != nil {
		x.owners.claim(document)
	}
}

// Remove takes a document out, and frees its turns.
func (x *Index) Remove(document *manifest.Document) {
	prefix := document.ID[:strings.LastIndex(document.ID, ":")+1]
	x.byPrefix[prefix] = slices.DeleteFunc(x.byPrefix[prefix], func(d *manifest.Document) bool { return d == document })
	delete(x.documents, document.ID)
	x.Reset(document)
}

// Reset is for a document whose turns have been replaced other than by [Index.Commit].
func (x *Index) Reset(document *manifest.Document) {
	delete(x.dropped, document)
	x.owners = nil
}

// ClearBars undoes every call of [Index.Exclude] and [Index.DropForgotten].
func (x *Index) ClearBars() {
	clear(x.bars)
	clear(x.dropped)
}

// Exclude bars messages from every session of the target.
func (x *Index) Exclude(exclusion manifest.Exclusion) {
	for _, key := range exclusion.Keys {
		// Forgetting outranks the other causes.
		if x.bars[key].cause != manifest.Forgotten {
			x.bars[key] = bar{cause: exclusion.Cause, session: &exclusion.Session}
		}
	}
}

// Document returns the document with the id, or nil.
func (x *Index) Document(id string) *manifest.Document { return x.documents[id] }

// DocumentsOf lists a session's documents, with those from the server that may be its.
func (x *Index) DocumentsOf(session transcripts.Identity) []*manifest.Document {
	var own []*manifest.Document
	for _, document := range x.byPrefix[idPrefixOf(session)] {
		if document.Session.Dir == session.Dir || document.Session.Dir == "" {
			own = append(own, document)
		}
	}
	return own
}

// Bars reports whether a document's turn has since been edited, forgotten or opted out.
func (x *Index) Bars(document *manifest.Document, turn manifest.Turn, optedOut map[transcripts.Key]bool) bool {
	return optedOut[turn.Key] || x.verdictOn(turn.Key, turn.Edited, document.Session) >= ignore
}

// MustScrub reports whether the document holds a turn that [Index.Bars], or one that is [Index.Dropped].
func (x *Index) MustScrub(document *manifest.Document, optedOut map[transcripts.Key]bool) bool {
	return !document.Forgotten && (len(x.dropped[document]) > 0 || (len(x.bars)+len(optedOut) > 0 &&
		slices.ContainsFunc(document.Turns, func(turn manifest.Turn) bool { return x.Bars(document, turn, optedOut) })))
}

// verdict is what the exclusions say of a message in a session.
type verdict int

const (
	allow verdict = iota
	// withhold means that it is not added to a document, but may stay in one.
	withhold
	// ignore treats it as absent from the history.
	ignore
	// erase also takes it out of its document.
	erase
)

func (x *Index) verdictOn(key transcripts.Key, edited bool, session transcripts.Identity) verdict {
	barred, ok := x.bars[key]
	switch {
	case !ok || (barred.cause == manifest.EditedByUser && edited):
		return allow
	case barred.cause == manifest.HeldByPlugin:
		return withhold
	case barred.cause == manifest.EditedByUser && *barred.session == session:
		// The edit has gone from its own session, as when half a file is read.
		return ignore
	}
	return erase
}

func (x *Index) buildOwners() {
	if x.owners != nil {
		return
	}
	x.owners = newOwners()
	for _, documents := range x.byPrefix {
		for _, document := range documents {
			x.owners.claim(document)
		}
	}
}

var unsafeInID = lazy.Regexp("[^a-z0-9A-Z.-]+")

func isUnsafeInID(r rune) bool {
	return (r < 'a' || r > 'z') && (r < '0' || r > '9') && (r < 'A' || r > 'Z') && r != '.' && r != '-'
}

// idPrefixOf returns the start of the ids of a session's documents. Some servers
// mistake ids that hold other characters, so those are replaced, and a hash
// keeps sessions apart that then look alike. The common prefix "ses_" needs none.
func idPrefixOf(session transcripts.Identity) string {
	const longest = 80
	name := session.ID
	if plain := strings.TrimPrefix(name, "ses_"); len(name) > longest || strings.ContainsFunc(plain, isUnsafeInID) {
		sum := sha256.Sum256([]byte(name))
		name = unsafeInID.ReplaceAllString(name, "-")
		name = fmt.Sprintf("%s.%x", name[:min(len(name), longest)], sum[:4])
	}
	return IDPrefix + string(session.Agent) + ":" + name + ":"
}

// freeID names a document after its first turn, counting on if that is taken.
// It may return the id of a document whose text the server did not give: the
// same history is always cut the same way, so that is this very document.
func (x *Index) freeID(session transcripts.Identity, first time.Time, taken func(id string) bool) string {
	stem := idPrefixOf(session) + first.UTC().Format("20060102T150405.000Z")
	for id, n := stem, 2; ; id, n = fmt.Sprintf("%s-%d", stem, n), n+1 {
		known := x.documents[id]
		if !taken(id) && (known == nil || isOpaque(known)) {
			return id
		}
	}
}

func isOpaque(document *manifest.Document) bool {
	return len(document.Turns) == 0 && !document.Forgotten && !document.Unfinished()
}

// owners says which turns some document holds. It has an item for every turn of
// a bank, so its items are small and free of pointers for the collector to follow.
type owners struct {
	// byID and byDigest give a document's number. A turn known only from the server has no id.
	byID     map[shortID]int32
	byDigest map[uint64]int32
	// byStamp lists the turns in byDigest, and some that have left it.
	byStamp map[uint64][]serverTurn
	numbers map[*manifest.Document]int32
	// documents are in the order of their numbers, which start at 1.
	documents []*manifest.Document
	// rivals are the documents that have claimed one of the same turns.
	rivals map[int32][]int32
	// timed and timeless say whether byDigest has had turns with times, and without.
	timed, timeless bool
}

// shortID is 64 bits of a turn's id, as many as its digest has.
type shortID [2]uint32

func shorten(id manifest.TurnID) shortID {
	folded := binary.BigEndian.Uint64(id.Key[:8]) ^ binary.BigEndian.Uint64(id.Key[8:])
	return shortID{uint32(folded>>32) + id.Piece, uint32(folded)}
}

func newOwners() *owners {
	return &owners{
		byID: map[shortID]int32{}, byDigest: map[uint64]int32{}, byStamp: map[uint64][]serverTurn{},
		numbers: map[*manifest.Document]int32{}, rivals: map[int32][]int32{},
	}
}

func (o *owners) hasID(id manifest.TurnID) bool { return o.byID[shorten(id)] != 0 }

func (o *owners) hasDigest(digest uint64) bool { return o.byDigest[digest] != 0 }

func (o *owners) claim(document *manifest.Document) {
	number := o.numbers[document]
	if number == 0 {
		number = int32(len(o.numbers) + 1)
		o.numbers[document], o.documents = number, append(o.documents, document)
	}
	for _, turn := range document.Turns {
		var former int32
		if turn.TurnID == (manifest.TurnID{}) {
			former, o.byDigest[turn.Digest] = o.byDigest[turn.Digest], number
			o.noteServerTurn(turn)
			o.timed, o.timeless = o.timed || turn.HasTime(), o.timeless || !turn.HasTime()
		} else {
			id := shorten(turn.TurnID)
			former, o.byID[id] = o.byID[id], number
		}
		if former != 0 && former != number && !slices.Contains(o.rivals[number], former) {
			o.rivals[number], o.rivals[former] = append(o.rivals[number], former), append(o.rivals[former], number)
		}
	}
}

// addWithRivals adds the document with the number, if any, its rivals and theirs.
func (o *owners) addWithRivals(set map[*manifest.Document]bool, number int32) {
	if number == 0 || set[o.documents[number-1]] {
		return
	}
	set[o.documents[number-1]] = true
	for _, rival := range o.rivals[number] {
		o.addWithRivals(set, rival)
	}
}

// release frees the turns that the document still owns.
func (o *owners) release(document *manifest.Document) {
	number := o.numbers[document]
	for _, turn := range document.Turns {
		if id := shorten(turn.TurnID); o.byID[id] == number {
			delete(o.byID, id)
		}
		if o.byDigest[turn.Digest] == number {
			delete(o.byDigest, turn.Digest)
		}
	}
	for _, rival := range o.rivals[number] {
		o.claim(o.documents[rival-1])
	}
}
