package copilot

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/histfile"
	"hmem-import/transcripts/internal/jsonl"
	"hmem-import/transcripts/project"
)

const newestVersion = 1

// surveyExtent says how far a listing reads a log to learn where the session ran.
type surveyExtent bool

const (
	readToEnd surveyExtent = true
	// readToLastMove stops where workspace.yaml was last written. Every change of
	// directory rewrites that file, so in most sessions this is the first prompt.
	readToLastMove surveyExtent = false
)

var sessionIDInNotice = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)^Forked from .*?\(([0-9a-f-]{36})\)`)
})

// survey learns what a listing needs to know of one file, and decodes no message.
func survey(input transcripts.Input, extent surveyExtent) (transcripts.Ref, error) {
	file, err := histfile.Open(input, isRecord)
	if err != nil {
		return transcripts.Ref{}, err
	}
	defer file.Close()
	ref := transcripts.Ref{Agent: transcripts.Copilot, Path: input.Path, Fingerprint: file.Fingerprint()}
	if !file.Sniff() {
		return ref, cmp.Or(legacyDamage(input), errNotSession)
	}
	if err := identify(&ref, file.Record(), input); err != nil {
		return ref, cmp.Or(legacyDamage(input), err)
	}
	space := readWorkspace(input)
	dirs := follow(&ref, file, space, extent)
	if len(dirs) > 0 {
		ref.Dir, ref.MovedTo = dirs[0], dirs[1:]
	}
	known := session{input: input, id: ref.ID, dirs: dirs}
	ref.Read = func(ctx context.Context, options transcripts.ReadOptions) (*transcripts.Transcript, error) {
		return known.read(ctx, options)
	}
	return ref, nil
}

// identify takes the session's id and start from its first record.
func identify(ref *transcripts.Ref, first jsonl.Value, input transcripts.Input) error {
	start := first.Get("data")
	switch {
	case isLegacy(first):
		start = first
	case first.Get("type").Is("session.start") && start.IsObject():
		if version := start.Get("version").Int(); version > newestVersion {
			return fmt.Errorf("%s has version %d of Copilot CLI's event format, and this hmem-import reads up to %d: update hmem-import",
				input.Path, version, newestVersion)
		}
	case !isEvent(first) || !hasKnownFamily(first):
		return errNotSession
	}
	ref.ID = cmp.Or(start.Get("sessionId").Str(), idFromPath(input), first.Get("id").Str())
	if ref.ID == "" {
		return errNotSession
	}
	ref.Repository = start.Get("context").Get("repository").Str()
	// Other kinds of host have more in their addresses than the name that is recorded.
	if place := start.Get("context"); ref.Repository != "" && place.Get("hostType").Is("github") && place.Get("repositoryHost").Str() != "" {
		ref.RepositoryID = project.RemoteID(place.Get("repositoryHost").Str() + ":" + ref.Repository)
	}
	if ref.Started = start.Get("startTime").Time(); ref.Started.IsZero() {
		ref.Started = first.Get("timestamp").Time()
	}
	return nil
}

// idFromPath names a session whose first line is lost.
func idFromPath(input transcripts.Input) string {
	switch {
	case input.Data != nil:
		return ""
	case isInSessionFolder(input):
		return filepath.Base(filepath.Dir(input.Path))
	}
	return histfile.Stem(input.Path)
}

func isInSessionFolder(input transcripts.Input) bool {
	return input.Data == nil && strings.HasPrefix(filepath.Base(input.Path), eventsFile)
}

// follow reads on from the current record. It notes the session that this one
// was forked from, and returns the directories it ran in, each once.
func follow(ref *transcripts.Ref, file *histfile.File, space workspace, extent surveyExtent) (dirs []string) {
	savedDir, savedAt := space.dir(), space.updated()
	current := ""
	for more := true; more; more = file.Next() {
		event := file.Record()
		if startsAnother(event, ref.ID) {
			break
		}
		if current = cmp.Or(newDir(event), current); current != "" && !slices.Contains(dirs, current) {
			dirs = append(dirs, current)
		}
		if parent := forkedFrom(event); parent != "" {
			ref.ForkedFrom = filepath.Join(filepath.Dir(ref.Path), "..", parent, eventsFile)
		}
		agrees := current == savedDir || current == ""
		if extent == readToLastMove && agrees && !savedAt.IsZero() && event.Get("timestamp").Time().After(savedAt) {
			break
		}
	}
	if len(dirs) == 0 && savedDir != "" {
		return []string{savedDir}
	}
	return dirs
}

// newDir returns the working directory that an event sets, if it sets one.
func newDir(event jsonl.Value) string {
	switch string(event.Get("type").Word()) {
	case "session.start", "session.resume":
		return event.Get("data").Get("context").Get("cwd").Str()
	case "session.context_changed":
		if !event.Get("agentId").IsString() {
			return event.Get("data").Get("cwd").Str()
		}
	}
	return ""
}

// forkedFrom returns the id in a fork's notice, the only place that names its parent.
func forkedFrom(event jsonl.Value) string {
	if !event.Get("type").Is("session.info") || !event.Get("data").Get("infoType").Is("fork") {
		return ""
	}
	if match := sessionIDInNotice().FindStringSubmatch(event.Get("data").Get("message").Str()); match != nil {
		return match[1]
	}
	return ""
}

func startsAnother(event jsonl.Value, sessionID string) bool {
	if isLegacy(event) {
		return !event.Get("sessionId").Is(sessionID)
	}
	id := event.Get("data").Get("sessionId")
	return event.Get("type").Is("session.start") && len(id.Word()) > 0 && !id.Is(sessionID)
}

func isRecord(record jsonl.Value) bool { return isEvent(record) || isLegacy(record) }

// isEvent tells an event from the objects inside one.
func isEvent(record jsonl.Value) bool {
	return record.Get("type").IsString() && record.Get("data").IsObject() &&
		record.Get("id").IsString() && record.Get("timestamp").Exists()
}

// hasKnownFamily tells Copilot's events from those of other programs with the same envelope.
func hasKnownFamily(event jsonl.Value) bool {
	family, _, dotted := bytes.Cut(event.Get("type").Word(), []byte("."))
	return dotted && event.Get("parentId").Exists() &&
		slices.Contains([]string{"session", "user", "assistant", "system", "tool", "hook"}, string(family))
}
