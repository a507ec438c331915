// Package pi reads the sessions of the Pi coding agent, format versions 1 to 3.
//
// A session is one JSONL file: a header, then entries that form a tree through
// their ids. [New] returns the source; listing reads little more than headers.
package pi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/internal/histfile"
	"hmem-import/transcripts/internal/jsonl"
)

const newestVersion = 3

var errNotSession = errors.New("not a Pi session")

type source struct{}

// New returns Pi as an agent.
func New() agent.Agent { return source{} }

// AgentDir returns the folder of Pi's settings, extensions and global instructions.
func AgentDir() string {
	return histfile.Absolute(cmp.Or(os.Getenv("PI_CODING_AGENT_DIR"), "~/.pi/agent"))
}

func (source) Agent() transcripts.Agent { return transcripts.Pi }

func (source) Info() agent.Info {
	return agent.Info{Title: "Pi", Home: AgentDir(), GlobalRules: filepath.Join(AgentDir(), "AGENTS.md"), RepeatsIDs: true}
}

func (source) Recognize(_ context.Context, input transcripts.Input) (transcripts.Listing, bool) {
	if input.IsDir {
		return transcripts.Listing{}, false
	}
	ref, err := readHeader(input)
	switch {
	case errors.Is(err, errNotSession):
		return transcripts.Listing{}, false
	case err != nil:
		return histfile.Failure(err), true
	}
	ref.Dir = cmp.Or(input.SharedIn, ref.Dir)
	return withoutTemplates(transcripts.Listing{Refs: []transcripts.Ref{ref}}), true
}

// readHeader reads no further than a file's first whole record.
func readHeader(input transcripts.Input) (transcripts.Ref, error) {
	file, err := histfile.Open(input, isEntry)
	if err != nil {
		return transcripts.Ref{}, err
	}
	defer file.Close()
	ref := transcripts.Ref{Agent: transcripts.Pi, Path: input.Path, Fingerprint: file.Fingerprint()}
	if !file.Sniff() {
		return ref, errNotSession
	}
	first := file.Record()
	ref.Started = first.Get("timestamp").Time()
	switch {
	case isHeader(first):
		if version := first.Get("version").Int(); version > newestVersion {
			return ref, fmt.Errorf("%s has version %d of Pi's session format, and this hmem-import reads up to %d: update hmem-import",
				input.Path, version, newestVersion)
		}
		ref.ID, ref.Dir = first.Get("id").Str(), first.Get("cwd").Str()
		ref.ForkedFrom = cmp.Or(first.Get("parentSession").Str(), first.Get("branchedFrom").Str())
	case opensSession(first):
		// The header is lost, and with it the directory. The name still has the id.
		ref.ID = idInName(input.Path)
	default:
		return ref, errNotSession
	}
	ref.SubagentOf = subagentOf(&ref, file)
	id := ref.ID
	ref.Read = func(ctx context.Context, options transcripts.ReadOptions) (*transcripts.Transcript, error) {
		return read(ctx, input, id, options)
	}
	return ref, nil
}

func isHeader(record jsonl.Value) bool {
	return record.Get("type").Is("session") && len(record.Get("id").Word()) > 0
}

// opensSession reports whether a record is one that Pi writes straight after a header.
func opensSession(record jsonl.Value) bool {
	switch string(record.Get("type").Word()) {
	case "message":
		return isEntry(record) && record.Get("message").Get("role").IsString()
	case "model_change", "thinking_level_change":
		return isEntry(record)
	}
	return false
}

// isEntry tells an entry from the objects inside one, whose timestamps are numbers.
func isEntry(record jsonl.Value) bool {
	return record.Get("type").IsString() && record.Get("timestamp").IsString()
}

// hasOwnName reports whether a file is named as Pi names its sessions.
func hasOwnName(path string) bool {
	matched, _ := regexp.MatchString(`^\d{4}-\d\d-\d\dT[\d-]+Z_.`, histfile.Stem(path))
	return matched
}
