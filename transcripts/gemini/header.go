package gemini

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"hmem-import/internal/lazy"
	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/histfile"
	"hmem-import/transcripts/internal/jsonl"
)

var errNotSession = errors.New("not a Gemini CLI session")

var (
	// ownName captures the start of the session's id.
	ownName = lazy.Regexp(`^session-\d[\dT-]*-([\w-]{8})$`)
	// tornHeader finds the header of a JSON file that does not parse.
	tornHeader = lazy.Regexp(`^\s*\{\s*"sessionId":\s*"([\w-]+)",\s*"projectHash":\s*"(\w+)",\s*"startTime":\s*"([^"]+)"`)
)

// sessionFile is what the start of a file says.
type sessionFile struct {
	input       transcripts.Input
	fingerprint string
	// id is empty if the file has no header.
	id          string
	projectHash string
	// version is empty in every known layout.
	version    string
	subagentOf string
	started    time.Time
	firstSaid  int64
}

func readHeader(input transcripts.Input) (sessionFile, error) {
	file, err := histfile.Open(input, isRecord)
	if err != nil {
		return sessionFile{}, err
	}
	defer file.Close()
	f := sessionFile{input: input, fingerprint: file.Fingerprint()}
	if f.fingerprint != "" && strings.HasSuffix(input.Path, ".jsonl") {
		f.fingerprint = logFingerprint(input.Path)
	}
	var first jsonl.Value
	if file.Sniff() {
		first = file.Record()
	}
	f.version = string(first.Get("version").Raw())
	if isHeader(first) {
		f.id, f.projectHash, f.started = first.Get("sessionId").Str(), first.Get("projectHash").Str(), first.Get("startTime").Time()
		if first.Get("kind").Is("subagent") {
			f.nameParent()
		}
		err := f.findFirstMessage(file)
		return f, err
	}
	if torn := tornHeader.FindStringSubmatch(head(input)); torn != nil {
		f.id, f.projectHash = torn[1], torn[2]
		f.started, _ = time.Parse(time.RFC3339, torn[3])
		return f, nil
	}
	switch {
	case isMessage(first):
		f.started = first.Get("timestamp").Time()
	case idPrefix(input.Path) == "":
		return f, errNotSession
	case isRecord(first):
	case histfile.HoldsNoLine(input.Path):
		return f, errNotSession
	default:
		return f, f.unknownLayout()
	}
	return f, nil
}

// logFingerprint sums up a log by its length and its end, without the summary that
// Gemini CLI appends when it next starts. That would make every session look new once more.
func logFingerprint(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	const compared, longestSummary = 16 << 10, 16 << 10
	size, _ := file.Seek(0, io.SeekEnd)
	from := max(0, size-compared-longestSummary)
	tail := make([]byte, size-from)
	if _, err := file.ReadAt(tail, from); err != nil {
		return ""
	}
	for len(tail) > 0 {
		last := bytes.LastIndexByte(tail[:len(tail)-1], '\n') + 1
		if !bytes.HasPrefix(tail[last:], []byte(`{"$set":{"summary":`)) && !bytes.HasPrefix(tail[last:], []byte(`{"$set":{"memoryScratchpad":`)) {
			break
		}
		tail = tail[:last]
	}
	return fmt.Sprintf("%x@%x", from+int64(len(tail)), crc32.ChecksumIEEE(tail[max(0, len(tail)-compared):]))
}

// findFirstMessage reads on from the header. A session made with --session-file starts at
// the time of the one it copied. With only unknown records, the layout is unknown.
func (f *sessionFile) findFirstMessage(file *histfile.File) error {
	header := file.Record()
	messages := header.Get("messages")
	// Only a whole session in one object is indented, and it always has the list.
	known, unknown := false, !messages.IsArray() && (messages.Exists() || slices.Contains(header.Raw(), '\n'))
	for more := true; more; more = file.Next() {
		record := file.Record()
		stored := slices.Values([]jsonl.Value{record})
		if isRecord(record) && !isMessage(record) {
			stored = cmp.Or(record.Get("messages"), record.Get("$set").Get("messages")).All()
		}
		for message := range stored {
			known, unknown = known || isMessage(message), unknown || !isMessage(message)
			if isMessage(message) && !message.Get("type").Is("info") {
				f.firstSaid = max(0, message.Get("timestamp").Time().UnixMilli())
				return nil
			}
		}
	}
	if unknown && !known {
		return f.unknownLayout()
	}
	return nil
}

// nameParent reads a subagent's parent from its folder. Older releases keep the file
// beside the parent's, under the parent's id.
func (f *sessionFile) nameParent() {
	if folder := filepath.Dir(f.input.Path); filepath.Base(filepath.Dir(folder)) == chatsFolder {
		f.subagentOf = filepath.Base(folder)
		return
	}
	f.subagentOf, f.id = f.id, fmt.Sprintf("%s-%d", f.id, f.started.UnixMilli())
}

// idPrefix returns the part of the session's id that is in the file's name, if any.
func idPrefix(path string) string {
	if match := ownName.FindStringSubmatch(histfile.Stem(path)); match != nil {
		return match[1]
	}
	return ""
}

func head(input transcripts.Input) string {
	stream, err := input.Open()
	if err != nil {
		return ""
	}
	defer stream.Close()
	start, _ := io.ReadAll(io.LimitReader(stream, 512)) // what cannot be read has no header
	return string(start)
}

func (f *sessionFile) unknownLayout() error {
	layout := "a layout"
	if f.version != "" && len(f.version) < 24 {
		layout = fmt.Sprintf("version %s of a layout", f.version)
	}
	return fmt.Errorf("%s has %s that Gemini CLI did not write up to version %s: update hmem-import or, if the file is damaged, move it away",
		f.input.Path, layout, newestRelease)
}

func isHeader(record jsonl.Value) bool {
	return len(record.Get("sessionId").Word()) > 0 && record.Get("projectHash").IsString()
}

// isMessage is strict, since other agents' records have an id, a time and a type as well.
func isMessage(record jsonl.Value) bool {
	switch string(record.Get("type").Word()) {
	case "user", "gemini", "info", "warning", "error":
		return record.Get("id").IsString() && record.Get("timestamp").IsString() && record.Get("content").Exists()
	}
	return false
}

func isRecord(record jsonl.Value) bool {
	return isMessage(record) || isHeader(record) ||
		record.Get("$set").IsObject() || record.Get("$patch").IsObject() || record.Get("$rewindTo").IsString()
}
