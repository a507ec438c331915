// Package importer brings sessions and promoted notes into Hindsight banks, each
// message once.
//
// [Importer.Plan] works out which documents are new or changed, and
// [Importer.Apply] queues them in the manifest's outbox and delivers them. A dry
// run is a plan that is not applied. [Importer.Retry], [Importer.Verify] and
// [Importer.Forget] make plans too, so all changes to a bank take one path.
package importer

import (
	"time"

	"hmem-import/importer/bank"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/redact"
)

// Importer plans and delivers imports. With a manifest that is not writable it
// takes no lock, and its plans cannot be applied.
type Importer struct {
	Manifest *manifest.Manifest
	// Redactor returns the rules for the project in a directory.
	Redactor func(dir string) (*redact.Redactor, error)
	// Key returns the key for a server that an earlier run sent an agent's
	// sessions to from a directory. agent is empty for a note.
	Key func(server string, agent transcripts.Agent, dir string) (bank.Key, error)
	// InFlight bounds the unfinished operations; Wait, the time given to each.
	InFlight int
	Wait     time.Duration
	// Warn is told of what the user should know but need not act on at once.
	// It may hear one message many times.
	Warn func(message string)
}

// Contact says when planning may ask the server.
type Contact int

const (
	// Never opens no connection.
	Never Contact = iota
	// WhenChanged asks only for the revision of a bank that has no session to read,
	// and for the rest if that has changed.
	WhenChanged
	// Always asks for every bank.
	Always
)

// Selection is the sessions that a plan is about, and how to read and route them.
type Selection struct {
	// Sessions are oldest first.
	Sessions []transcripts.Placed
	// Relatives are all sessions of their projects, and their parents elsewhere. What
	// a plugin stored of them, or the user had removed, stays out of the forks.
	Relatives []transcripts.Placed
	Window    transcripts.Window
	Loader    transcripts.Loader
	Route     func(transcripts.Placed) (bank.Route, error)
	// AlsoIn are further banks to look in, for what only another machine has. Each is
	// given by the agent and directory that lead to it.
	AlsoIn map[transcripts.Identity]bank.Route
	// OptOut says why a session must not be sent, or "". It is asked about those
	// that are known from the manifest and are not among Sessions.
	OptOut  func(transcripts.Placed) string
	Contact Contact
	// Damaged is told of the lines that a session lost.
	Damaged func([]transcripts.Problem)
}

// Options shape an import.
type Options struct {
	AllLeaves bool
	// Force deletes and sends again what is already stored, even with less redaction.
	Force bool
	// ShowContent fills in [Document.Content].
	ShowContent bool
	// MaxDocuments and MaxTokens, if above zero, end the plan early.
	MaxDocuments, MaxTokens int
	// AcceptMove decides whether sessions that went to one bank may now go to another.
	AcceptMove func(Move) (bool, error)
}

// Address is a bank on a server.
type Address struct {
	Server string `json:"server"`
	Bank   string `json:"bank"`
}

func (a Address) String() string { return `bank "` + a.Bank + `" on ` + a.Server }

// Move is a project whose sessions now resolve to another bank than before.
type Move struct {
	Project  string
	From, To Address
}
