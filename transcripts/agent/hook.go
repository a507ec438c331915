package agent

import (
	"cmp"
	"errors"
	"io"
	"os"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Hook is the quit hook and /memory-review of one agent, in one folder.
type Hook struct {
	// Folder is where the agent looks for them.
	Folder string
	// Files are the hook itself, then what goes with it.
	Files []HookFile
	// Note is shown after installing, for what the user must still do.
	Note string
}

// A HookFile is a file that `hook install` writes. These are replaced in its content:
//
//	{{signature}}  marks the file, or the entry, as ours; required
//	{{program}}    a shell expression for hmem-import; outside .md files its quotes are escaped
//	{{review}}     the instructions of /memory-review, on a line of its own
//	{{marker}}     the words with which those instructions begin
//
// An import from "./call.ts" is replaced by that module.
type HookFile struct {
	// Path is absolute, or relative to [Hook.Folder]. Agents that name the same path
	// must give the same content, and the file stays until the last is uninstalled.
	Path    string
	Content string
	// Shared marks a JSON file that others write to as well. Content is then an
	// object of objects and arrays, and the entries of each array are appended to
	// the array at the same place in the file.
	Shared bool
}

// Payload is what a hook is given on standard input. Agents give one session in
// SessionID, and our own plugins give Sessions.
type Payload struct {
	Reason         string           `json:"reason"`
	Cwd            string           `json:"cwd"`
	PID            int              `json:"pid"`
	Sessions       []PayloadSession `json:"sessions"`
	SessionID      string           `json:"sessionId,case:ignore"`
	TranscriptPath string           `json:"transcriptPath,case:ignore"`
	Timestamp      jsontext.Value   `json:"timestamp"`
	// Raw is the whole payload, for the fields that only one agent has.
	Raw []byte `json:"-"`
}

// PayloadSession is one of [Payload.Sessions].
type PayloadSession struct {
	ID   string `json:"id"`
	File string `json:"file"`
	Leaf string `json:"leaf"`
}

// EventKind is what has happened to a session.
type EventKind string

// The kinds. They are also the reasons that our own plugins give, and any other is ignored.
const (
	// Quit ends a session.
	Quit EventKind = "quit"
	// Open says that the process [Payload.PID] shows the session, and will report its quit.
	Open EventKind = "open"
	// Turn ends a turn. It counts as a quit unless the session is open.
	Turn EventKind = "turn"
)

// An Event is what a hook reports of one session.
type Event struct {
	Kind    EventKind
	Session string
	// Path is the file or store that holds the session, if known: absolute, or relative to [Payload.Cwd].
	Path string
	// Leaf is the entry at which the agent stood, if its file does not say.
	Leaf string
	// Time is zero if the agent gave none.
	Time time.Time
}

// Events returns an event of that kind for each session in the payload.
func (p Payload) Events(kind EventKind) []Event {
	var events []Event
	for _, session := range p.Sessions {
		events = append(events, Event{Kind: kind, Session: session.ID, Path: session.File, Leaf: session.Leaf, Time: p.time()})
	}
	if p.SessionID != "" {
		events = append(events, Event{Kind: kind, Session: p.SessionID, Path: p.TranscriptPath, Time: p.time()})
	}
	return events
}

// PluginEvents reads a payload of our own plugins. store holds the sessions that name no file.
func (p Payload) PluginEvents(store string) ([]Event, error) {
	if p.Reason == "" {
		return nil, errors.New(`the payload gives no "reason"`)
	}
	events := p.Events(EventKind(p.Reason))
	for i := range events {
		events[i].Path = cmp.Or(events[i].Path, store)
	}
	return events, nil
}

// time reads a timestamp in milliseconds or in RFC 3339.
func (p Payload) time() time.Time {
	var millis int64
	if json.Unmarshal(p.Timestamp, &millis) == nil && millis > 0 && millis < 1e14 {
		return time.UnixMilli(millis)
	}
	var at time.Time
	_ = json.Unmarshal(p.Timestamp, &at) // The time is optional.
	return at
}

// FlushState says how far a transcript has been written.
type FlushState int

// The states.
const (
	// Writing is too early to read.
	Writing FlushState = iota
	// Readable is read now, and again if it changes.
	Readable
	// Flushed is read for the last time.
	Flushed
)

// A LateWriter may write to a transcript after its quit hook has run.
type LateWriter interface {
	// FlushState is polled until it returns [Flushed]. age is the time since the hook ran.
	FlushState(quit Event, age time.Duration) FlushState
}

// ReadTail returns a file's last bytes, or nothing if it cannot be read.
func ReadTail(path string, size int64) []byte {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	tail, _ := io.ReadAll(io.NewSectionReader(file, max(0, info.Size()-size), size))
	return tail
}

// A HookFormatter wants a hook's output in another form than plain text.
type HookFormatter interface {
	// FormatNotice returns what `hook notice` prints for a line that the user should see.
	FormatNotice(line string) string
	// FormatCandidates returns what `hook candidates` prints for text that the model should see.
	FormatCandidates(text string) string
}

// A ConflictFinder knows of other programs that get in the hook's way.
type ConflictFinder interface {
	// HookConflict returns a warning, or "". checkout is the current working tree, if any.
	HookConflict(checkout string) string
}

// JSONLine returns value as one line of JSON, for a [HookFormatter].
func JSONLine(value map[string]any) string {
	line, _ := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)) // Strings and maps cannot fail.
	return string(line) + "\n"
}
