// Package scrub finds the recalled memory that plugins saved into a JSONL
// transcript, and can remove it. It is the only code that writes to a history.
//
// [Scan] changes nothing. [Report.Prune] then makes a backup and replaces the
// file, in which every byte that it has no reason to touch stays the same.
package scrub

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/dustin/go-humanize/english"

	"hmem-import/internal/safefile"
	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/internal/histfile"
	"hmem-import/transcripts/internal/jsonl"
	"hmem-import/transcripts/internal/recalled"
)

const (
	// maxFileBytes bounds memory: the file is held whole, before and after.
	maxFileBytes = 1 << 30
	// quietTime is how long a file must have rested where processes cannot be listed.
	quietTime = 10 * time.Minute
)

// Block is one piece of recalled memory. Its text is never reported.
type Block struct {
	Line int `json:"line"`
	// Kind is the tag or entry type that marks it.
	Kind  string `json:"kind"`
	Bytes int    `json:"bytes"`
}

// Report is what a transcript holds.
type Report struct {
	File   string            `json:"file"`
	Agent  transcripts.Agent `json:"agent"`
	Blocks []Block           `json:"blocks"`
	// Problems are damaged lines, which are neither searched nor changed.
	Problems []transcripts.Problem `json:"problems"`

	ref     transcripts.Ref
	format  recalled.Format
	info    fs.FileInfo
	content []byte
	plain   bool
	editor  *recalled.Editor
}

// Scan finds the blocks in the transcript at path.
func Scan(ctx context.Context, agents agent.List, path string) (*Report, error) {
	r := &Report{}
	if err := r.load(path); err != nil {
		return nil, err
	}
	if err := r.recognize(ctx, agents); err != nil {
		return nil, err
	}
	reader := jsonl.NewReader(bytes.NewReader(r.content), r.format.IsRecord)
	defer reader.Close()
	r.editor = recalled.NewEditor(reader)
	r.format.Mark(func(yield func(jsonl.Value) bool) {
		for ctx.Err() == nil && reader.Next() {
			if !yield(reader.Record()) {
				return
			}
		}
	}, r.editor)
	if err := errors.Join(ctx.Err(), reader.Err()); err != nil {
		return nil, fmt.Errorf("read %s: %w", r.File, err)
	}
	_, r.plain = reader.Offset()
	r.plain = r.plain && !reader.InArray()
	for _, block := range r.editor.Blocks {
		r.Blocks = append(r.Blocks, Block(block))
	}
	r.Problems = histfile.Problems(r.File, reader)
	return r, nil
}

func (r *Report) load(path string) (err error) {
	// With links followed, the backup and the agent's locks are beside the real file.
	if r.File, err = filepath.EvalSymlinks(histfile.Absolute(path)); err == nil {
		r.info, err = os.Stat(r.File)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s does not exist: check the path", path)
	case err != nil:
		return histfile.WithRemedy(err)
	case !r.info.Mode().IsRegular():
		return fmt.Errorf("%s is not a file: give one session's .jsonl file (`hmem-import sessions --json` has the paths)", path)
	case r.info.Size() > maxFileBytes:
		return fmt.Errorf("%s is larger than 1 GiB, the limit for scrub; an import leaves recalled memory out without it", path)
	}
	r.content, err = os.ReadFile(r.File)
	return histfile.WithRemedy(err)
}

func (r *Report) recognize(ctx context.Context, agents agent.List) error {
	for _, source := range agents {
		format, canScrub := source.(recalled.Format)
		if !canScrub {
			continue
		}
		if listing, ok := source.Recognize(ctx, transcripts.Input{Path: r.File}); ok {
			if len(listing.Refs) > 0 {
				r.Agent, r.ref, r.format = source.Agent(), listing.Refs[0], format
				return nil
			}
			if len(listing.Errors) > 0 {
				return listing.Errors[0]
			}
		}
	}
	return fmt.Errorf("%s is not a JSONL transcript of %s, which are all that scrub reads; an import leaves recalled memory out of any history", r.File, Titles(agents))
}

// Titles names the agents whose transcripts can be scrubbed.
func Titles(agents agent.List) string {
	return english.WordSeries(agents.Filter(func(a agent.Agent) bool { _, ok := a.(recalled.Format); return ok }).Titles(), "or")
}

// CheckPrunable says why the file cannot be pruned now, if there is a reason.
func (r *Report) CheckPrunable() error {
	if !r.plain {
		return fmt.Errorf("%s is not as its agent writes it (it is compressed, UTF-16 or a JSON array): convert it to plain JSONL to prune it", r.File)
	}
	running, listed := recalled.Running()
	holder := r.format.Holder(r.ref, running)
	for _, process := range running {
		if holder == 0 && process.HasOpen(r.File) {
			holder = process.ID
		}
	}
	if holder != 0 {
		return fmt.Errorf("%s may be open in process %d, whose next write would damage it: quit that %s session, then run this again", r.File, holder, r.Agent)
	}
	if !listed && time.Since(r.info.ModTime()) < quietTime {
		return fmt.Errorf("%s was written in the last %.0f minutes and may be open: quit that %s session, then run this again later",
			r.File, quietTime.Minutes(), r.Agent)
	}
	return nil
}

// Prune removes the blocks, and returns the path of the backup that it made first.
func (r *Report) Prune() (backup string, err error) {
	if err := r.CheckPrunable(); err != nil {
		return "", err
	}
	backup = r.backupPath()
	if err := safefile.Replace(backup, r.content, r.info.Mode().Perm()); err != nil {
		return "", fmt.Errorf("back up %s, which is unchanged: %w", r.File, err)
	}
	err = safefile.ReplaceIf(r.File, r.content, r.editor.Apply(r.content), r.info.Mode().Perm())
	if errors.Is(err, safefile.ErrChanged) {
		return "", errors.Join(fmt.Errorf("%s: %w, so it was left alone: quit the session, then run this again", r.File, err), os.Remove(backup))
	}
	if err != nil {
		return "", fmt.Errorf("rewrite %s (its backup is %s): %w", r.File, backup, err)
	}
	// Agents continue the session that was written last. Failing to keep that order loses nothing.
	_ = os.Chtimes(r.File, time.Time{}, r.info.ModTime())
	return backup, nil
}

// backupPath is a new name that does not end in .jsonl, or the agent would list it.
func (r *Report) backupPath() string {
	first := r.File + ".backup-before-scrub"
	path := first
	for n := 2; ; n++ {
		if _, err := os.Lstat(path); err != nil {
			return path
		}
		path = first + "-" + strconv.Itoa(n)
	}
}
