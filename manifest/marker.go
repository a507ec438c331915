package manifest

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"slices"

	"github.com/go-json-experiment/json"

	"hmem-import/transcripts"
)

// MarkerKind says what a [Marker] stands for.
type MarkerKind string

// The kinds of marker.
const (
	// MarksSession is a forgotten session, with whatever it goes on to say.
	MarksSession MarkerKind = "session"
	// MarksDocuments is some forgotten documents of a session.
	MarksDocuments MarkerKind = "documents"
	// MarksRemoval is messages that the user removed from a session after they were sent.
	MarksRemoval MarkerKind = "removal"
	// MarksLift takes other markers back.
	MarksLift MarkerKind = "lift"
)

// Marker tells every machine what must stay out of a bank. It never changes, so sets
// of markers merge by union, in any order and whatever the clocks say.
//
// Nothing in it is made from a message's text or from a path, not even a hash, which
// would confirm a guess. Messages are named by their time and speaker.
type Marker struct {
	Kind  MarkerKind        `json:"kind"`
	Agent transcripts.Agent `json:"agent"`
	// Session is the [MarkerName] of the session's id.
	Session string `json:"session"`
	// Nonce tells a new forget from an equal one that was lifted.
	Nonce string `json:"nonce,omitempty"`
	// Extends is the id of the marker that this one adds to, and ends with.
	Extends string `json:"extends,omitempty"`
	// Lifts are the ids of the markers that are taken back.
	Lifts []string `json:"lifts,omitempty"`
	// Started is the session's start in Unix milliseconds; zero if it was not at hand.
	Started int64 `json:"started,omitzero"`
	// OneDirectory says that the session's id also occurs in a directory that is not forgotten.
	OneDirectory bool `json:"one_directory,omitzero"`
	// Documents are the [MarkerName] of each document's id.
	Documents []string `json:"documents,omitempty"`
	// Turns are values of [Turn.Stamp]. Ambiguous are those that turns which stay may have too.
	Turns     NumberSet `json:"turns,omitempty"`
	Ambiguous NumberSet `json:"ambiguous,omitempty"`
	// Origins are values of [transcripts.Entry.Origin].
	Origins NumberSet `json:"origins,omitempty"`
}

// MarkerName stands for an id in a marker. An id may be a name that the user chose.
func MarkerName(id string) string {
	sum := sha256.Sum256([]byte("hmem-import marker\x00" + id))
	return hex.EncodeToString(sum[:12])
}

// NewMarker returns a marker about a session.
func NewMarker(kind MarkerKind, session transcripts.Identity) Marker {
	return Marker{Kind: kind, Agent: session.Agent, Session: MarkerName(session.ID)}
}

// ID is a hash of the marker's content.
func (m Marker) ID() string {
	content, _ := json.Marshal(m) // strings and numbers alone
	return MarkerName(string(content))
}

// NumberSet is written in order, as base64 of the steps between its members.
type NumberSet []uint64

// MarshalText implements [encoding.TextMarshaler].
func (s NumberSet) MarshalText() ([]byte, error) {
	var steps []byte
	var last uint64
	for _, n := range slices.Compact(slices.Sorted(slices.Values(s))) {
		steps, last = binary.AppendUvarint(steps, n-last), n
	}
	return base64.RawURLEncoding.AppendEncode(nil, steps), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *NumberSet) UnmarshalText(text []byte) error {
	steps, err := base64.RawURLEncoding.AppendDecode(nil, text)
	*s = nil
	for last := uint64(0); err == nil && len(steps) > 0; {
		step, size := binary.Uvarint(steps)
		if size <= 0 {
			return errors.New("a list of numbers is cut short")
		}
		last, steps = last+step, steps[size:]
		*s = append(*s, last)
	}
	return err
}

// HasTime is false of a turn that is known only from a server's copy without times.
func (t Turn) HasTime() bool { return int64(t.Stamp)>>16 > 0 }

// HaveCoarseTimes reports whether the turns' times are all whole seconds, and so may each be that of several messages.
func HaveCoarseTimes(turns []Turn) bool {
	return !slices.ContainsFunc(turns, func(t Turn) bool { return int64(t.Stamp)>>16%1000 != 0 })
}

// MarkDocuments returns the marker for some documents of a session. all are the bank's.
func MarkDocuments(forgotten, all []*Document) Marker {
	marker := NewMarker(MarksDocuments, forgotten[0].Session)
	staying := map[uint64]bool{}
	for _, d := range all {
		if !d.Forgotten && d.Session.ID == forgotten[0].Session.ID {
			for _, turn := range d.Turns {
				staying[turn.Stamp] = true
			}
		}
	}
	for _, d := range forgotten {
		marker.Documents = append(marker.Documents, MarkerName(d.ID))
		isCoarse := HaveCoarseTimes(d.Turns)
		for _, turn := range d.Turns {
			switch {
			case !turn.HasTime():
			// The session may go on within its last minute.
			case staying[turn.Stamp] || (isCoarse && turn.Stamp>>16 == d.Turns[len(d.Turns)-1].Stamp>>16):
				marker.Ambiguous = append(marker.Ambiguous, turn.Stamp)
			default:
				marker.Turns = append(marker.Turns, turn.Stamp)
			}
		}
	}
	return marker
}
