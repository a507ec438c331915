// Package decisions is the log of what a person has decided: JSON Lines, one file
// for each machine, which any tool may copy. Start with [Record] and [Read].
//
// A record gives the whole state of one subject, so only the latest counts, and
// [Latest] finds the same one in whatever order, and however often, the files arrive.
// Lines are only ever added, but for text that has to be erased.
package decisions

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hmem-import/internal/lazy"
)

// Format is the version of the records that this program writes and understands.
const Format = 1

// Kind says what the subject of a record is.
type Kind string

// The kinds of record.
const (
	KindCandidate Kind = "candidate"
	KindPromotion Kind = "promotion" // one line or note that was written for the candidate Of
	KindForget    Kind = "forget"    // a Marker, which never changes
	KindErase     Kind = "erase"     // the candidate Of must lose the found wording with these Words
)

// State is what has been decided.
type State string

// The states. A promotion is Promoted or Undone.
const (
	Open     State = "open"
	Rejected State = "rejected"
	Undone   State = "undone"
	Promoted State = "promoted"
)

// precedence settles decisions that were made without knowledge of each other: the later one here wins.
var precedence = []State{Open, Rejected, Undone, Promoted}

// Version orders the records of one subject. No clock takes part.
type Version struct {
	// Turn counts the changes of State that the writer knew of, its own included,
	// and Edit the other changes since.
	Turn  int    `json:"turn"`
	Edit  int    `json:"edit,omitzero"`
	State State  `json:"state,omitzero"`
	ID    string `json:"id"`
}

// Compare is positive if v overrules other.
func (v Version) Compare(other Version) int {
	return cmp.Or(cmp.Compare(v.Turn, other.Turn), slices.Index(precedence, v.State)-slices.Index(precedence, other.State),
		cmp.Compare(v.Edit, other.Edit), cmp.Compare(v.ID, other.ID))
}

// Record is one line of a log. One that was read is input like any other: its
// text is not known to be redacted, nor its paths to be safe.
type Record struct {
	Format  int    `json:"hmem"`
	Kind    Kind   `json:"kind"`
	Subject string `json:"subject"`
	Of      string `json:"of,omitzero"`
	Version `json:",embed"`
	// Project is the project's id. A folder in a repository leaves it out.
	Project string `json:"project,omitzero"`
	Global  bool   `json:"global,omitzero"`
	// Words are hashes of the wordings that the decision covers. The first is of
	// Found, or of a promotion's Text.
	Words []string `json:"words,omitempty"`

	// Candidate is the id that the writer's user saw.
	Candidate string `json:"candidate,omitzero"`
	FoundBy   string `json:"found_by,omitzero"`
	Topic     string `json:"topic,omitzero"`
	// Sources are hashes of the ids of the sessions that Found came from.
	Sources []string `json:"sources,omitempty"`
	// Proposal is set for a change to the existing Rules.
	Proposal string `json:"proposal,omitzero"`

	Receipt     int64  `json:"receipt,omitzero"`
	Destination string `json:"destination,omitzero"`
	Action      string `json:"action,omitzero"`
	// File is relative to the checkout, or starts with "~/".
	File string `json:"file,omitzero"`
	Line int    `json:"line,omitzero"`
	// Document is a note's id, or the file that a bridge leads to.
	Document   string    `json:"document,omitzero"`
	Supersedes string    `json:"supersedes,omitzero"`
	Made       time.Time `json:"made,omitzero"`
	TakenBack  time.Time `json:"taken_back,omitzero"`

	// Bank is where a note is: a bank or a namespace.
	Bank string `json:"bank,omitzero"`
	// Queued says that the server has yet to store or delete it.
	Queued bool `json:"queued,omitzero"`

	// Marker says what was forgotten in a bank, or that this is taken back. It holds no text.
	Marker jsontext.Value `json:"marker,omitzero"`

	// Local is written to the state folder alone.
	Local Local `json:"local,omitzero"`

	// Wording comes last, so that a torn line can lose it and keep the rest.
	Wording Wording `json:"wording,omitzero"`
	// Unknown keeps the fields of a later release.
	Unknown jsontext.Value `json:",embed"`
}

// Local is where a record's subject was on the machine that wrote it.
type Local struct {
	Root string `json:"root,omitzero"`
	File string `json:"file,omitzero"`
	// Made says that a promotion was made there, and not only changed.
	Made bool `json:"made,omitzero"`
	// Sessions are those of Sources that were there. An opt-out may name one by a part of its id, or by its directory.
	Sessions []Session `json:"sessions,omitempty"`
}

// Session is an agent's session.
type Session struct {
	Agent string `json:"agent"`
	ID    string `json:"id"`
	Dir   string `json:"dir"`
}

// Wording is all the text that a record holds.
type Wording struct {
	// Found is a candidate's wording as it was first listed.
	Found string `json:"found,omitzero"`
	// Text is the user's rewording, or what a promotion wrote.
	Text string `json:"text,omitzero"`
	// Place is the file and section that a candidate is meant for.
	Place string `json:"place,omitzero"`
	Rules []Rule `json:"rules,omitempty"`
	// Replaced, Kept, OldLines and FileState are what undo needs.
	Replaced  string         `json:"replaced,omitzero"`
	Kept      string         `json:"kept,omitzero"`
	OldLines  string         `json:"old_lines,omitzero"`
	FileState jsontext.Value `json:"file_state,omitzero"`
}

// Rule is a rule in an instruction file.
type Rule struct {
	File string `json:"file"`
	Text string `json:"text"`
}

// Hash returns a short name for its parts.
func Hash(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:8])
}

// Seal completes a new record. Its id follows from its content, so two machines
// that log the same thing write one record. The id stays when text is erased.
func (r *Record) Seal() {
	r.Format, r.ID = Format, ""
	content := *r
	content.Local = Local{}
	r.ID = Hash(string(content.encode()))
}

func (r *Record) encode() []byte {
	// Every field can be encoded, once a file name need not be UTF-8.
	line, _ := json.Marshal(r, jsontext.AllowInvalidUTF8(true))
	return line
}

const (
	largestNumber = 1 << 30
	mostHashes    = 64
)

var (
	hashForm      = lazy.Regexp(`^[0-9a-f]{16}$`)
	candidateForm = lazy.Regexp(`^c-[0-9a-z]{1,32}$`)
)

// decode returns nil for a line that is torn, of a later format, or no record.
func decode(line []byte) *Record {
	var r Record
	if len(line) > longestLine || json.Unmarshal(line, &r) != nil || r.Format != Format {
		return nil
	}
	hashes := slices.Concat([]string{r.ID, r.Subject}, r.Words, r.Sources)
	if len(hashes) > 2*mostHashes || slices.ContainsFunc(hashes, func(hash string) bool { return !hashForm.MatchString(hash) }) ||
		min(r.Turn, r.Edit, r.Line, int(r.Receipt)) < 0 || max(int64(r.Turn), int64(r.Edit), int64(r.Line), r.Receipt) > largestNumber {
		return nil
	}
	switch {
	case r.Kind == KindCandidate && slices.Contains(precedence, r.State) && candidateForm.MatchString(r.Candidate),
		r.Kind == KindPromotion && (r.State == Promoted || r.State == Undone) && r.Of != "",
		r.Kind == KindForget && len(r.Marker) > 0,
		r.Kind == KindErase && r.Of != "" && len(r.Words) == 1:
		return &r
	}
	return nil
}

// Latest returns the record that counts for each subject. Of copies of one record it takes the first.
func Latest(records []*Record) map[string]*Record {
	latest := map[string]*Record{}
	for _, r := range records {
		if other := latest[r.Subject]; other == nil || r.Compare(other.Version) > 0 {
			latest[r.Subject] = r
		}
	}
	return latest
}
