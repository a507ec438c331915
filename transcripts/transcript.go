package transcripts

import (
	"fmt"
	"time"
)

// Kind says what a record or an entry is.
type Kind uint8

// The values are part of every message key, so they never change.
const (
	// Other is bookkeeping. It only holds the tree together.
	Other Kind = iota
	// User is what the person typed.
	User
	// Assistant is the agent's prose.
	Assistant
	// ToolCall has the tool's target as its text.
	ToolCall
	// ToolResult has the tool's output or error as its text.
	ToolResult
	// Summary is a readable compaction summary.
	Summary
	// Interruption marks where the user stopped the agent. It has no text.
	Interruption
	// Delegation is an agent's prompt to a subagent. Readers emit it as User.
	Delegation
	// Injected is text from a plugin or the agent that poses as conversation.
	// It is counted and dropped.
	Injected
)

// ReaderVersion is part of each checkpoint. Raise it when a reader finds other
// words in the same history, so that sessions are read again.
const ReaderVersion = "2"

// NoParent is the parent of a root.
const NoParent = -1

// TargetArguments are the names of the tool arguments that say what a call is
// about, best first.
var TargetArguments = []string{"command", "path", "filePath", "file_path", "pattern", "query", "url", "description"}

// Transcript is one stored copy of a session as its reader found it: not yet
// cleaned or redacted.
type Transcript struct {
	Title string
	// Records are in the order they were written. A reply that is still
	// streaming is not among them.
	Records []Record
	// Current is the index of the record the agent would continue from.
	Current  int
	Problems []Problem
}

// Append adds a record after the current one, for histories without branches.
func (t *Transcript) Append(record Record) {
	record.Parent = t.Current
	if len(t.Records) == 0 {
		record.Parent = NoParent
	}
	t.Current = len(t.Records)
	t.Records = append(t.Records, record)
}

// Record is a node of a [Transcript]. One stored message may give several: its
// prose, then each of its tool calls.
type Record struct {
	// Parent is the index of an earlier record, or [NoParent].
	Parent int
	Kind   Kind
	// Time must be the same in every copy, fork and migration of the record, unless
	// Origin is set. A fork's copy must still be older than [Ref.Started].
	Time time.Time
	// Origin stands in for Time in the key, for an agent that gives copies new times.
	// It is something that copies keep and unrelated sessions do not share, such as
	// the id of the message or of its turn.
	Origin string
	// Text is what was said, after context edits and without skill bodies.
	Text string
	// Identity stands in for Text in the key: the text as first stored where
	// Text was edited or cut, and the call id for tool calls and results.
	Identity string
	// Edited is set when the user replaced Text, or removed it.
	Edited bool
	// Trimmed is set when Text leaves out what has another author, such as a command's
	// template. Identity then keeps the key, and Text may be empty.
	Trimmed bool
	// Elsewhere marks a record that is read as part of another session. Only its secrets count here.
	Elsewhere bool
	// InDialog marks a question or an answer in a tool's dialog, which starts no turn.
	InDialog bool
	// Scripted makes a [User] record a [Delegation] without changing its key.
	Scripted bool
	// Tool is the tool's name, on calls and results alike.
	Tool   string
	Failed bool
	// Dir is where it was said, if that is not [Ref.Dir].
	Dir string
	// Subagent marks a subagent's thread inside its parent's transcript. Each
	// thread has a root of its own.
	Subagent bool
}

// Problem is damage that cost part of a session. Its message never quotes the
// damaged text, which may hold a secret.
type Problem struct {
	Path    string `json:"file,omitempty"`
	Line    int    `json:"line"`
	Message string `json:"message"`
}

func (p Problem) String() string {
	if p.Line == 0 {
		return fmt.Sprintf("%s: %s", p.Path, p.Message)
	}
	return fmt.Sprintf("%s:%d: %s", p.Path, p.Line, p.Message)
}
