package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"hmem-import/internal/testkit"
	"hmem-import/transcripts"
	"hmem-import/transcripts/claude"
	"hmem-import/transcripts/codex"
	"hmem-import/transcripts/pi"
)

// originals are one agent's real sessions in a folder that the user named.
type originals struct {
	folder string
	refs   []transcripts.Ref
}

// findOriginals leaves out subagents' sessions, which ccusage reads and an import does not.
func findOriginals(folders []string) (map[transcripts.Agent]*originals, error) {
	found := map[transcripts.Agent]*originals{}
	for _, folder := range folders {
		listing := transcripts.Open(context.Background(), []transcripts.Source{pi.New(), claude.New(), codex.New()}, []string{folder}, nil)
		if len(listing.Refs) == 0 {
			return nil, errors.Join(append(listing.Errors, fmt.Errorf("%s holds no session of Pi, Claude Code or Codex", folder))...)
		}
		for _, ref := range listing.Refs {
			if ref.SubagentOf != "" || filepath.Ext(ref.Path) != ".jsonl" {
				continue
			}
			if found[ref.Agent] == nil {
				found[ref.Agent] = &originals{folder: folder}
			} else if other := found[ref.Agent].folder; other != folder {
				return nil, fmt.Errorf("%s and %s both hold sessions of %s: name one at a time", other, folder, ref.Agent)
			}
			found[ref.Agent].refs = append(found[ref.Agent].refs, ref)
		}
	}
	return found, nil
}

// copyTo repeats the sessions until they fill size bytes.
func (o *originals) copyTo(h *history, size int) error {
	for n := 0; size > 0; n++ {
		ref := o.refs[n%len(o.refs)]
		original, err := os.ReadFile(ref.Path)
		if err != nil {
			return err
		}
		size -= len(original)
		path, content := copyOf(ref, original, h, n+1)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o600)); err != nil {
			return err
		}
	}
	return nil
}

var (
	timestamp = regexp.MustCompile(`"timestamp":("[^"]+"|\d+)`)
	directory = regexp.MustCompile(`"cwd":"[^"]*"`)
	turnID    = regexp.MustCompile(`("turn_id":"[0-9a-f-]{28})[0-9a-f]{8}`)
)

// copyOf gives a copy its own ids and times, or we would take it for a fork and ccusage for a duplicate.
func copyOf(ref transcripts.Ref, content []byte, h *history, number int) (path string, changed []byte) {
	replace := func(old, with string) { content = bytes.ReplaceAll(content, []byte(old), []byte(with)) }
	shift := time.Duration(number) * (time.Hour + time.Millisecond)
	session := testkit.Session{ID: fmt.Sprintf("00000000-0000-4000-8000-%012d", number), Dir: h.project(), Started: ref.Started.Add(shift)}
	replace(ref.ID, session.ID)
	content = directory.ReplaceAllLiteral(content, fmt.Appendf(nil, `"cwd":%q`, session.Dir))
	switch ref.Agent {
	case claude.Name:
		path = testkit.ClaudePath(h.store, session)
		replace(`"id":"msg_`, fmt.Sprintf(`"id":"msg_%d`, number))
	case codex.Name:
		path = testkit.CodexPath(h.store, session)
		content = turnID.ReplaceAll(content, fmt.Appendf(nil, "${1}%08d", number))
	default:
		path = testkit.PiPath(h.store, session)
		// The header may name a parent, which would make all copies forks of one session.
		_, entries, _ := bytes.Cut(content, []byte("\n"))
		content = append(testkit.PiFile(session), entries...)
		replace(`"text":"`, fmt.Sprintf(`"text":"(%d) `, number))
	}
	return path, timestamp.ReplaceAllFunc(content, func(field []byte) []byte {
		value := string(bytes.Trim(field[len(`"timestamp":`):], `"`))
		if at, err := time.Parse(time.RFC3339, value); err == nil {
			return fmt.Appendf(nil, `"timestamp":%q`, at.Add(shift).UTC().Format("2006-01-02T15:04:05.000Z"))
		}
		if ms, err := strconv.ParseInt(value, 10, 64); err == nil {
			return fmt.Appendf(nil, `"timestamp":%d`, ms+shift.Milliseconds())
		}
		return field
	})
}
