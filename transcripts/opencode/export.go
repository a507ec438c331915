package opencode

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"sync"

	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/histfile"
	"hmem-import/transcripts/internal/jsonl"
	"hmem-import/transcripts/textfile"
)

const sessionPrefix = "ses_"

// decodeHeader reads a session's own record, as exports and legacy files have it.
func decodeHeader(info jsonl.Value) stored {
	return stored{
		id: info.Get("id").Str(), parentID: info.Get("parentID").Str(), persona: info.Get("agent").Str(),
		dir:     cmp.Or(info.Get("directory").Str(), info.Get("location").Get("directory").Str()),
		created: info.Get("time").Get("created").Time(), updated: info.Get("time").Get("updated").Time(),
	}
}

func newConversation(info jsonl.Value) *conversation {
	pending := info.Get("revert")
	return &conversation{title: info.Get("title").Str(), revert: revert{pending.Get("messageID").Str(), pending.Get("partID").Str()}}
}

func isHeader(record jsonl.Value) bool {
	return strings.HasPrefix(record.Get("id").Str(), sessionPrefix) && record.Get("time").IsObject()
}

func isExport(record jsonl.Value) bool {
	return len(record.Get("info").Get("id").Word()) > 0 && record.Get("messages").IsArray()
}

func isOutput(record jsonl.Value) bool { return isExport(record) || isRunEvent(record) }

// addOutput takes a file that OpenCode printed: any number of exports, or the
// events of runs. A legacy session's own file leads to its messages.
func (found *inventory) addOutput(ctx context.Context, input transcripts.Input) bool {
	file, err := histfile.Open(input, isOutput)
	if err != nil {
		return false
	}
	defer file.Close()
	hasRecord := file.Sniff()
	switch {
	case hasRecord && isOutput(file.Record()):
		found.addPrinted(ctx, input, file.Fingerprint())
	case hasRecord && input.Data == nil && isHeader(file.Record()) && isDir(filepath.Join(legacySession(input.Path).storage(), "message")):
		found.addLegacySession(input.Path)
	case startsLikeExport(input):
		found.fail(fmt.Errorf("%s: this OpenCode export is cut short, damaged or past a limit (%s): export the session again, straight into a file and not through a pipe, or give the database",
			input.Path, jsonl.Limits()))
	default:
		return false
	}
	return true
}

func startsLikeExport(input transcripts.Input) bool {
	file, err := input.Open()
	if err != nil {
		return false
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 512)) // what cannot be read is no export
	text := textfile.Decode(head)
	return strings.Contains(strings.Join(strings.Fields(string(text)), ""), `{"info":{"id":"`+sessionPrefix)
}

// printed is a session in a file that OpenCode printed.
type printed struct {
	header stored
	*conversation
	isRun bool
}

func (found *inventory) addPrinted(ctx context.Context, input transcripts.Input, fingerprint string) {
	sessions, err := readPrinted(ctx, input, transcripts.ReadOptions{})
	found.fail(err)
	read := func(ctx context.Context, options transcripts.ReadOptions) ([]printed, error) {
		return readPrinted(ctx, input, options)
	}
	if len(sessions) > 1 {
		read = readOnce(input) // or each session would cost a pass over all the others
	}
	for i, session := range sessions {
		header := session.header
		header.path, header.fingerprint, header.dir = input.Path, fingerprint, cmp.Or(input.SharedIn, header.dir)
		id := header.id
		header.read = func(ctx context.Context, options transcripts.ReadOptions) (*conversation, error) {
			all, err := read(ctx, options)
			if err != nil {
				return nil, err
			}
			if i >= len(all) || all[i].header.id != id {
				return nil, fmt.Errorf("%s changed while it was being read: try again", input.Path)
			}
			return all[i].conversation, nil
		}
		found.copies = append(found.copies, header)
		if session.isRun {
			found.warn(input.Path, "the output of `opencode run` lacks the user's prompts and the directory; export the session to get the whole conversation")
		}
	}
}

func readOnce(input transcripts.Input) func(context.Context, transcripts.ReadOptions) ([]printed, error) {
	var turn sync.Mutex
	cache := map[bool][]printed{}
	return func(ctx context.Context, options transcripts.ReadOptions) (sessions []printed, err error) {
		turn.Lock()
		defer turn.Unlock()
		if cache[options.ToolOutput] == nil {
			cache[options.ToolOutput], err = readPrinted(ctx, input, options)
		}
		return cache[options.ToolOutput], err
	}
}

func readPrinted(ctx context.Context, input transcripts.Input, options transcripts.ReadOptions) ([]printed, error) {
	file, err := histfile.Open(input, isOutput)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var sessions []printed
	var events runs
	problems, err := file.Each(ctx, func(record jsonl.Value) bool {
		switch {
		case isExport(record):
			session := printed{header: decodeHeader(record.Get("info")), conversation: newConversation(record.Get("info"))}
			for data := range record.Get("messages").All() {
				if !session.addExported(data, options) {
					file.Reject("skipped a message of the export: " + errUnknownShape.Error())
				}
			}
			sessions = append(sessions, session)
		case isRunEvent(record):
			events.add(record, options)
		default:
			file.Reject("skipped: neither an export nor an event of OpenCode")
		}
		return true
	})
	if sessions = append(sessions, events.sessions...); err != nil || len(sessions) == 0 {
		return nil, err
	}
	sessions[0].problems = problems
	return sessions, nil
}

// addExported adds a message in the form of either version.
func (c *conversation) addExported(data jsonl.Value, options transcripts.ReadOptions) bool {
	if messageType := data.Get("type").Str(); messageType != "" {
		m, known := decodeMessageV2(data.Get("id").Str(), messageType, data, options)
		c.messages = append(c.messages, m)
		return known
	}
	m, known := decodeMessage(data.Get("info").Get("id").Str(), data.Get("info"))
	if !known {
		return false
	}
	for item := range data.Get("parts").All() {
		m.parts = append(m.parts, decodePart(item.Get("id").Str(), item, options))
	}
	c.messages = append(c.messages, m)
	return true
}
