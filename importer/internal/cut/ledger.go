// Package cut decides which document holds each turn of a session.
//
// A [Ledger] knows one target's documents. The first document to claim a turn
// owns it for good, so growth, branching, forks and reruns add only what nobody
// owns. A document loses a turn only for privacy: when the message is still in
// the history but may no longer be sent as it was.
package cut

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"hmem-import/manifest"
	"hmem-import/transcripts"
)

// IDPrefix starts the id of every document that is ours to change.
const IDPrefix = "hmem:"

// Ledger is the documents and exclusions of one target.
type Ledger struct {
	documents map[string]*manifest.Document
	// families lists documents by the start of their id, which names the session.
	families map[string][]*manifest.Document
	// owners is built on first use; a run with nothing to read does not need it.
	owners *owners
	bars   map[transcripts.Key]bar
}

// bar is the exclusion of one message.
type bar struct {
	cause   manifest.Cause
	session *transcripts.Identity
}

// NewLedger returns an empty ledger.
func NewLedger() *Ledger {
	return &Ledger{
		documents: map[string]*manifest.Document{},
		families:  map[string][]*manifest.Document{},
		bars:      map[transcripts.Key]bar{},
	}
}

// Add enters a document, or takes note that its turns have changed.
func (l *Ledger) Add(document *manifest.Document) {
	if l.documents[document.ID] == nil {
		l.documents[document.ID] = document
		family := document.ID[:strings.LastIndex(document.ID, ":")+1]
		l.families[family] = append(l.families[family], document)
	}
	if l.owners != nil {
		l.owners.claim(document)
	}
}

// Exclude bars messages from every session of the target.
func (l *Ledger) Exclude(exclusion manifest.Exclusion) {
	for _, key := range exclusion.Keys {
		// Forgetting outranks the other causes.
		if l.bars[key].cause != manifest.Forgotten {
			l.bars[key] = bar{cause: exclusion.Cause, session: &exclusion.Session}
		}
	}
}

// Document returns the document with the id, or nil.
func (l *Ledger) Document(id string) *manifest.Document { return l.documents[id] }

// DocumentsOf lists a session's documents, with those from the server that may be its.
func (l *Ledger) DocumentsOf(session transcripts.Identity) []*manifest.Document {
	var own []*manifest.Document
	for _, document := range l.families[familyOf(session)] {
		if document.Session.Dir == session.Dir || document.Session.Dir == "" {
			own = append(own, document)
		}
	}
	return own
}

// Bars reports whether a document's turn has since been edited, forgotten or opted out.
func (l *Ledger) Bars(document *manifest.Document, turn manifest.Turn, optedOut map[transcripts.Key]bool) bool {
	return optedOut[turn.Key] || l.verdictOn(turn.Key, turn.Edited, document.Session) >= ignore
}

// MustScrub reports whether the document holds a turn that [Ledger.Bars].
func (l *Ledger) MustScrub(document *manifest.Document, optedOut map[transcripts.Key]bool) bool {
	return len(l.bars)+len(optedOut) > 0 && !document.Forgotten &&
		slices.ContainsFunc(document.Turns, func(turn manifest.Turn) bool { return l.Bars(document, turn, optedOut) })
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

func (l *Ledger) verdictOn(key transcripts.Key, edited bool, session transcripts.Identity) verdict {
	barred, ok := l.bars[key]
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

func (l *Ledger) index() {
	if l.owners != nil {
		return
	}
	l.owners = newOwners()
	for _, family := range l.families {
		for _, document := range family {
			l.owners.claim(document)
		}
	}
}

const safeInID = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789.-"

var unsafeInID = regexp.MustCompile("[^" + safeInID + "]+")

// familyOf returns the start of the ids of a session's documents. Some servers
// mistake ids that hold other characters, so those are replaced, and a hash
// keeps sessions apart that then look alike. OpenCode's "ses_" needs none.
func familyOf(session transcripts.Identity) string {
	const longest = 80
	name := session.ID
	if plain := strings.TrimPrefix(name, "ses_"); len(name) > longest || strings.Trim(plain, safeInID) != "" {
		sum := sha256.Sum256([]byte(name))
		name = unsafeInID.ReplaceAllString(name, "-")
		name = fmt.Sprintf("%s.%x", name[:min(len(name), longest)], sum[:4])
	}
	return IDPrefix + string(session.Agent) + ":" + name + ":"
}

// freeID names a document after its first turn, counting on if that is taken.
// It may return the id of a document whose text the server did not give: the
// same history is always cut the same way, so that is this very document.
func (l *Ledger) freeID(session transcripts.Identity, first time.Time, taken func(id string) bool) string {
	stem := familyOf(session) + first.UTC().Format("20060102T150405.000Z")
	for id, n := stem, 2; ; id, n = fmt.Sprintf("%s-%d", stem, n), n+1 {
		known := l.documents[id]
		if !taken(id) && (known == nil || isOpaque(known)) {
			return id
		}
	}
}

func isOpaque(document *manifest.Document) bool {
	return len(document.Turns) == 0 && !document.Forgotten && !document.Unfinished()
}
