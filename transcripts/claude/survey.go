package claude

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"
	"unicode/utf16"

	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/histfile"
	"hmem-import/transcripts/internal/jsonl"
)

var (
	errNotSession = errors.New("not a Claude Code session")
	errNoMessage  = errors.New("a Claude Code session in which nothing was said")
)

// preamble is what the records before the first message say.
type preamble struct {
	// prompt is the uuid of the prompt that was being sent when the file was made.
	prompt string
	// queued is when a program handed in its first prompt.
	queued time.Time
}

// survey learns what a listing needs. It stops at the first message, unless the
// session is a fork or has moved.
func survey(input transcripts.Input) (transcripts.Ref, error) {
	file, err := histfile.Open(input, isRecord)
	if err != nil {
		return transcripts.Ref{}, err
	}
	defer file.Close()
	ref := transcripts.Ref{Agent: Name, Path: input.Path, Fingerprint: file.Fingerprint()}
	if !file.Sniff() || !isRecord(file.Record()) {
		return ref, errNotSession
	}
	before, err := skipToMessage(file, input.Path)
	if err != nil {
		return ref, err
	}
	first, stem := file.Record(), histfile.Stem(input.Path)
	ref.ID, ref.Dir, ref.Started = cmp.Or(first.Get("sessionId").Str(), stem), first.Get("cwd").Str(), first.Get("timestamp").Time()
	switch agentID := first.Get("agentId").Str(); {
	case agentID != "" && first.Get("isSidechain").IsTrue():
		ref.ID, ref.SubagentOf = "agent-"+agentID, ref.ID
	case isUUID(stem): // copied records may still name the session that they came from
		ref.ID = stem
		fallthrough
	default:
		passCopies(&ref, file, before)
		findMove(&ref, file)
	}
	if ref.ID == "" {
		return ref, errNotSession
	}
	known := ref
	ref.Read = func(ctx context.Context, options transcripts.ReadOptions) (*transcripts.Transcript, error) {
		return read(ctx, input, known, options)
	}
	return ref, nil
}

// skipToMessage leaves the file at its first message.
func skipToMessage(file *histfile.File, path string) (before preamble, err error) {
	err = errNoMessage
	for more := true; more; more = file.Next() {
		switch record := file.Record(); {
		case isMessage(record):
			return before, nil
		case isUnknownMessage(record):
			err = fmt.Errorf("%s %s", path, unknownLayout(record))
		case record.Get("type").Is("file-history-snapshot"):
			before.prompt = record.Get("messageId").Str()
		case record.Get("operation").Is("enqueue") && before.queued.IsZero():
			before.queued = record.Get("timestamp").Time()
		}
	}
	if errors.Is(err, errNoMessage) && (len(file.Problems()) > 0 || file.Err() != nil) {
		err = fmt.Errorf("%s is damaged, and no message of Claude Code is left in it: restore it from a backup, or move it away", path)
	}
	return before, err
}

// passCopies finds where a fork's own records start. /branch marks the copies, but
// --fork-session shows only in a preamble that is about a later prompt.
func passCopies(ref *transcripts.Ref, file *histfile.File, before preamble) {
	parent, replied := "", false
	for more := true; more; more = file.Next() {
		record := file.Record()
		if !record.Get("uuid").IsString() {
			continue
		}
		at, marked := record.Get("timestamp").Time(), record.Get("forkedFrom").Get("sessionId").Str()
		if marked != "" {
			ref.ForkedFrom, ref.Started = beside(ref.Path, marked), latest(ref.Started, at.Add(time.Millisecond))
			continue
		}
		reached := record.Get("uuid").Is(before.prompt) || before.prompt == "" && !at.Before(before.queued)
		if reached && replied {
			ref.Started, ref.ForkedFrom = latest(ref.Started, at), beside(ref.Path, parent)
		}
		if reached || ref.ForkedFrom != "" || !replied && record.Get("type").Is("assistant") && writtenBy(record) == ref.ID && record.Get("session_id").Exists() {
			return
		}
		if record.Get("type").Is("assistant") {
			if replied = true; writtenBy(record) != ref.ID {
				parent = writtenBy(record)
			}
		}
	}
}

// writtenBy returns the session in which a record was first written, as far as it says.
func writtenBy(record jsonl.Value) string {
	return cmp.Or(record.Get("session_id").Str(), record.Get("sessionId").Str())
}

func beside(path, sessionID string) string {
	if filepath.Base(sessionID) != sessionID {
		return ""
	}
	return filepath.Join(filepath.Dir(path), sessionID+".jsonl")
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// findMove notes where a session went on whose file is in another directory's folder.
// Any other change of cwd is only the agent's shell walking about.
func findMove(ref *transcripts.Ref, file *histfile.File) {
	folder := filepath.Dir(ref.Path)
	if filepath.Base(filepath.Dir(folder)) != projectsFolder || isFolderOf(folder, ref.Dir) {
		return
	}
	for last := ref.Dir; file.Next(); {
		if cwd := file.Record().Get("cwd"); cwd.IsString() && !cwd.Is(last) {
			if last = cwd.Str(); isFolderOf(folder, last) {
				ref.MovedTo = []string{last}
				return
			}
		}
	}
}

// isFolderOf reports whether Claude Code keeps the sessions of dir in folder.
func isFolderOf(folder, dir string) bool {
	const longest = 200 // a longer name is cut, and given a hash
	var spelled []byte
	for _, c := range utf16.Encode([]rune(dir)) {
		if isPlain := 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9'; !isPlain {
			c = '-'
		}
		spelled = append(spelled, byte(c))
	}
	base := filepath.Base(folder)
	return base == string(spelled) || len(spelled) > longest && strings.HasPrefix(base, string(spelled[:longest]))
}

// isRecord tells Claude Code's records from the objects inside one, and from other agents'.
func isRecord(record jsonl.Value) bool {
	return record.Get("type").IsString() && (record.Get("sessionId").IsString() || record.Get("leafUuid").IsString() ||
		record.Get("parentUuid").Exists() || record.Get("messageId").IsString() && record.Get("snapshot").IsObject())
}

func isMessage(record jsonl.Value) bool {
	kind, content := record.Get("type"), record.Get("message").Get("content")
	return (kind.Is("user") || kind.Is("assistant")) && (content.IsString() || content.IsArray())
}

// isUnknownMessage tells a message in a new layout from the bookkeeping that most releases add to.
func isUnknownMessage(record jsonl.Value) bool {
	switch string(record.Get("type").Word()) {
	case "user", "assistant":
		return !isMessage(record)
	case "system", "attachment", "progress":
		return false
	}
	return record.Get("parentUuid").Exists() && (record.Get("message").Exists() || record.Get("content").Exists() || record.Get("role").Exists())
}

func unknownLayout(record jsonl.Value) string {
	version := record.Get("version").Str()
	if version == "" || len(version) > 40 {
		version = "(no version given)"
	}
	return fmt.Sprintf("has a message of Claude Code %q in a layout that this hmem-import cannot read: update hmem-import", version)
}
