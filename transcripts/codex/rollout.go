package codex

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"

	"hmem-import/internal/lazy"
	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/histfile"
	"hmem-import/transcripts/internal/jsonl"
	"hmem-import/transcripts/project"
)

var errNotRollout = errors.New("not a Codex session")

// A rollout is one file, as its header describes it.
type rollout struct {
	input            transcripts.Input
	id, dir, version string
	remote           string
	started          time.Time
	forkedFrom       string
	subagentOf       string
	paginated        bool
	// bare marks the first layout, whose lines are the model's items with no time and no events.
	bare bool
	// scripted says that a program started the thread, and gave its prompts.
	scripted bool
	// base is the rollout whose lines below the ordinal baseEnd come before this one's.
	base    string
	baseEnd int64
}

func newRef(ctx context.Context, input transcripts.Input, locate locator) (transcripts.Ref, error) {
	ref := transcripts.Ref{Agent: Name, Path: input.Path}
	if input.Data == nil {
		if info, err := os.Stat(input.Path); err == nil {
			ref.Fingerprint = histfile.Fingerprint(info)
		}
	}
	own, err := readHeader(input)
	if err != nil {
		return ref, err
	}
	// Only a whole reading shows every directory, so that is left to sessions that end elsewhere.
	var moved []string
	if last := lastDir(input); own.dir == "" {
		own.dir = last
	} else if last != "" && last != own.dir {
		moved = dirsOf(ctx, own)
	}
	ref.ID, ref.Dir, ref.Started, ref.MovedTo = own.id, own.dir, own.started, moved
	ref.Repository, ref.SubagentOf, ref.ForkedFrom = repositoryName(own.remote), own.subagentOf, locate(own.forkedFrom)
	ref.RepositoryID = project.RemoteID(own.remote)
	ref.Read = func(ctx context.Context, options transcripts.ReadOptions) (*transcripts.Transcript, error) {
		return newReader(options, func(dir string) bool { return slices.Contains(moved, dir) }).read(ctx, own, locate)
	}
	return ref, nil
}

// readHeader reads no further than a file's first whole line.
func readHeader(input transcripts.Input) (rollout, error) {
	const longestHeader = 1 << 20
	file, err := open(input, longestHeader)
	if err != nil {
		return rollout{}, err
	}
	defer file.Close()
	if !file.Sniff() {
		return rollout{}, errNotRollout
	}
	first := file.Record()
	r := rollout{input: input, started: first.Get("timestamp").Time()}
	thread, _ := idsInName(input.Path)
	switch {
	case isHeader(first):
		return r.withHeader(first.Get("payload"))
	case isLine(first) && slices.Contains([]string{"event_msg", "response_item", "turn_context"}, first.Get("type").Str()):
		// The header is lost. The name still has the id.
		r.id = cmp.Or(thread, histfile.Stem(input.Path))
		return r, nil
	case first.Get("id").IsString() && first.Get("instructions").Exists() && !r.started.IsZero() && !first.Get("type").Exists():
		r.id, r.bare, r.dir = cmp.Or(first.Get("id").Str(), thread, "unknown"), true, dirInContext(file)
		return r, nil
	}
	return r, errNotRollout
}

var contextDir = lazy.Regexp(`^<environment_context>\s*(?:<cwd>|Current working directory: )([^<\n]+)`)

// dirInContext returns the directory that a bare rollout's first messages tell the model.
func dirInContext(file *histfile.File) string {
	const firstLines = 5
	for i := 0; i < firstLines && file.Sniff(); i++ {
		if match := contextDir.FindStringSubmatch(strings.Join(texts(file.Record().Get("content")), "")); match != nil {
			return match[1]
		}
	}
	return ""
}

func (r rollout) withHeader(header jsonl.Value) (rollout, error) {
	r.id, r.dir, r.version = header.Get("id").Str(), header.Get("cwd").Str(), header.Get("cli_version").Str()
	mode := header.Get("history_mode").Str()
	if r.paginated = mode == "paginated"; mode != "" && mode != "legacy" && !r.paginated {
		return r, r.unknownLayout()
	}
	if started := header.Get("timestamp").Time(); !started.IsZero() {
		r.started = started
	}
	r.remote, r.forkedFrom = header.Get("git").Get("repository_url").Str(), header.Get("forked_from_id").Str()
	base := header.Get("history_base")
	r.base, r.baseEnd = base.Get("thread_id").Str(), base.Get("end_ordinal_exclusive").Int() // a rollout's id, despite its name

	source, client := header.Get("source"), strings.ToLower(header.Get("originator").Str())
	if source.Get("subagent").Exists() || source.Get("internal").Exists() || header.Get("thread_source").Is("subagent") {
		spawn := source.Get("subagent").Get("thread_spawn")
		// Older releases name no parent for a reviewer.
		r.subagentOf = cmp.Or(header.Get("parent_thread_id").Str(), spawn.Get("parent_thread_id").Str(), r.forkedFrom, "unknown")
	}
	r.scripted = source.Is("exec") || source.Is("mcp") || strings.Contains(client, "sdk") || strings.Contains(client, "claude")
	return r, nil
}

func (r rollout) unknownLayout() error {
	return fmt.Errorf("%s was written by Codex %.40q in a layout that this hmem-import does not know: update hmem-import",
		r.input.Path, cmp.Or(r.version, "unknown"))
}

func isHeader(line jsonl.Value) bool {
	return line.Get("type").Is("session_meta") && len(line.Get("payload").Get("id").Word()) > 0
}

// isLine tells a line from the objects inside one.
func isLine(line jsonl.Value) bool {
	return line.Get("type").IsString() && line.Get("timestamp").IsString() && line.Get("payload").IsObject()
}

// open starts reading a rollout. Of a compressed one it unpacks at most limit bytes.
func open(input transcripts.Input, limit int64) (*histfile.File, error) {
	if !strings.HasSuffix(input.Path, ".jsonl.zst") {
		return histfile.Open(input, isLine)
	}
	packed, err := input.Open()
	if err != nil {
		return nil, histfile.WithRemedy(err)
	}
	defer packed.Close()
	unpacker, err := zstd.NewReader(packed, zstd.WithDecoderConcurrency(1))
	if err == nil {
		defer unpacker.Close()
		input.Data, err = io.ReadAll(io.LimitReader(unpacker, limit+1))
	}
	if err == nil && len(input.Data) > maxUnpacked {
		return nil, fmt.Errorf("%s unpacks to more than 1 GiB: unpack it with `zstd -d`", input.Path)
	}
	if err != nil {
		return nil, fmt.Errorf("unpack %s: %w: restore the file from a backup, or move it away", input.Path, err)
	}
	return histfile.Open(input, isLine)
}

// maxUnpacked bounds what is held in memory of a compressed rollout.
const maxUnpacked = 1 << 30

// lastDir returns the directory of a plain file's last turn, reading from the end.
func lastDir(input transcripts.Input) string {
	if input.Data != nil || !strings.HasSuffix(input.Path, ".jsonl") {
		return ""
	}
	file, err := os.Open(input.Path)
	if err != nil {
		return ""
	}
	defer file.Close()
	// Inside a string these quotes would be escaped.
	const marker, window = `"type":"turn_context"`, 64 << 10
	size, _ := file.Seek(0, io.SeekEnd)
	buffer := make([]byte, min(size, window))
	for end := size; end > int64(len(marker)); end -= window - int64(len(marker)) {
		start := max(0, end-window)
		n, _ := file.ReadAt(buffer[:end-start], start)
		if at := lastIndex(buffer[:n], marker); at >= 0 {
			rest := io.NewSectionReader(file, start+int64(at), size)
			line := jsonl.NewReader(io.MultiReader(strings.NewReader("{"), rest), isLine)
			defer line.Close()
			if !line.Sniff() {
				return ""
			}
			return line.Record().Get("payload").Get("cwd").Str()
		}
	}
	return ""
}

// lastIndex is several times quicker than [bytes.LastIndex], which has no vector code.
func lastIndex(text []byte, word string) int {
	for last := -1; ; {
		at := bytes.Index(text[last+1:], []byte(word))
		if at < 0 {
			return last
		}
		last += at + 1
	}
}

// dirsOf returns the other directories in which a rollout's own turns ran.
func dirsOf(ctx context.Context, own rollout) []string {
	var dirs []string
	note := func(dir string) bool {
		if dir != own.dir && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
		return false
	}
	// A failure is reported when the session is read for its messages.
	_, _ = newReader(transcripts.ReadOptions{}, note).read(ctx, own, func(string) string { return "" })
	return dirs
}

var remotePath = lazy.Regexp(`^(?:\w+://[^/]+/|[^/]+:)([^/?#][^?#]*?)(?:\.git)?/?$`)

// repositoryName returns the "owner/name" in a remote's address.
func repositoryName(remote string) string {
	if match := remotePath.FindStringSubmatch(remote); match != nil {
		return match[1]
	}
	return ""
}
