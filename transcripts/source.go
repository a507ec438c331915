// Package transcripts is the vocabulary for coding agents' histories.
//
// A [Source] knows one agent's storage. It lists sessions as [Ref] values
// without reading their messages, and reads one on demand into a raw
// [Transcript]. [Place] assigns refs to projects, and a [Loader] turns each into
// a [Session]: a tree of cleaned, redacted entries with content keys. Nothing
// outside this package and its readers sees unredacted text.
package transcripts

import (
	"bytes"
	"context"
	"io"
	"os"
	"slices"
	"syscall"
	"time"

	"hmem-import/transcripts/project"
)

// Agent names a coding agent.
type Agent string

// The agents whose names importer/bank needs. The others are named in their own folders.
const (
	Pi       Agent = "pi"
	Copilot  Agent = "copilot"
	OpenCode Agent = "opencode"
)

// Source reads one agent's histories. It never writes to them.
type Source interface {
	Agent() Agent
	// Find lists the sessions in the places where the agent keeps them.
	Find(ctx context.Context, search Search) Listing
	// Recognize lists the sessions in a file or folder, judged by content. It
	// reports false for what is not this agent's. A folder that no source
	// claims is walked, so claim only those that are one store or one session.
	Recognize(ctx context.Context, input Input) (Listing, bool)
}

// Search narrows [Source.Find].
type Search struct {
	// Dirs are working directories whose own settings may name more places.
	Dirs []string
	// Wants reports whether sessions that ran in dir matter. A source may use it
	// to save work, and may still list others. Nil wants all.
	Wants func(dir string) bool
	// Since, if set, lets a source leave out the sessions that were last written before it.
	Since time.Time
}

// Input is a file or folder that the user named.
type Input struct {
	Path  string
	IsDir bool
	// Data is the content when it came from a pipe; Path is then only a label.
	Data []byte
	// SharedIn is set for Data that came with a repository, to the project that it belongs to.
	// A reader looks there for templates, and not in a directory that Data names.
	SharedIn string
}

// Open returns the input's bytes from the start, as often as it is called.
func (in Input) Open() (io.ReadCloser, error) {
	if in.Data != nil {
		return io.NopCloser(bytes.NewReader(in.Data)), nil
	}
	// os.Open offers each file to the poller, which doubles the system calls of a listing.
	if descriptor, err := syscall.Open(in.Path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0); err == nil {
		return os.NewFile(uintptr(descriptor), in.Path), nil
	}
	return os.Open(in.Path)
}

// Listing is what a search found.
type Listing struct {
	Refs   []Ref
	Places []Location
	// Warnings name what was passed over without loss, such as a stray file.
	Warnings []Problem
	// Errors name stores and sessions that could not be read, with the remedy.
	Errors []error
}

// Add appends another listing, whose Refs it may take over.
func (l *Listing) Add(other Listing) {
	if l.Refs == nil {
		l.Refs = slices.Clip(other.Refs)
	} else {
		l.Refs = append(l.Refs, other.Refs...)
	}
	l.Places = append(l.Places, other.Places...)
	l.Warnings = append(l.Warnings, other.Warnings...)
	l.Errors = append(l.Errors, other.Errors...)
}

// Location is a place that was searched.
type Location struct {
	Agent  Agent  `json:"agent"`
	Path   string `json:"path"`
	Exists bool   `json:"exists"`
}

// Ref is one stored copy of a session, known without reading its messages.
type Ref struct {
	Agent Agent
	ID    string
	// Dir is where the session started; empty when the agent did not record it.
	Dir string
	// Repository is what the agent recorded of Dir's repository: its main
	// checkout, or its remote's "owner/name". It places a removed worktree.
	Repository string
	// RepositoryID is its remote or first commit, if the agent recorded that.
	// What looks like a commit may be OpenCode's hash of the remote.
	RepositoryID project.ID
	// MovedTo lists the other directories in which it ran.
	MovedTo []string
	// Path is the absolute path of the file or database that holds it.
	Path    string
	Started time.Time
	// ForkedFrom is the Path of the session that this one copied, if recorded.
	ForkedFrom string
	// FirstSaid is the time of the first message, in milliseconds, from an agent that
	// records no parent. A fork's is its parent's, and older than the fork itself.
	FirstSaid int64
	// SubagentOf is the id of the session whose agent started this one.
	SubagentOf string
	// PromptsOnly says that the transcript is gone, and only the user's prompts are left.
	PromptsOnly bool
	// Shared says that it came with a repository, and is not in the user's own history. It
	// is untrusted, and is listed only on request: a run that does not list it knows nothing of it.
	Shared bool
	// Author is set if Shared is.
	Author Person
	// Persona is the named agent that OpenCode ran the session as, such as "build".
	Persona string
	// Leaf is the agent's id for the entry it is at, if it told a hook.
	Leaf string
	// Fingerprint changes whenever the session does. It is taken before
	// reading. Empty means that the session is read every time.
	Fingerprint string
	// Read may be called from any goroutine, and more than once.
	Read func(ctx context.Context, options ReadOptions) (*Transcript, error)
}

// ReadOptions say what [Ref.Read] must decode.
type ReadOptions struct {
	// ToolOutput asks for the results of tools that succeeded. Those that
	// failed are always read.
	ToolOutput bool
	// Leaf is [Ref.Leaf]. An id that is not in the session is ignored.
	Leaf string
	// Room, if set, has memory for the records of a transcript that the reader does not keep.
	Room *Room
}
