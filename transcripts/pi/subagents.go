package pi

import (
	"cmp"
	"path/filepath"
	"strings"

	"hmem-import/internal/lazy"
	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/histfile"
)

// Pi has no subagents of its own. Each extension that adds them marks their sessions in its own way.
var (
	subagentName   = lazy.Regexp(`^\S+#[0-9a-f]{8}$|^subagent[-:]`)
	subagentEntry  = lazy.Regexp(`subagents?[.:_-]child|:subagent$`)
	subagentFolder = lazy.Regexp(`/(?:subagents|subagent-sessions(?:/[^/]+)?)/[^/]+$`)
	// parentFolder is named like the parent's file, and lies beside it.
	parentFolder = lazy.Regexp(`/\d{4}-\d\d-\d\dT[\d-]+Z_([^/]+)/`)
)

// subagentOf returns the id of the session that started this one as a subagent, or "".
// It reads on from the header only in a session that names a parent.
func subagentOf(ref *transcripts.Ref, file *histfile.File) string {
	path := filepath.ToSlash(ref.Path)
	// The two quick tests spare nearly every path the patterns.
	if strings.Contains(filepath.Dir(path), "Z_") {
		if folder := parentFolder.FindStringSubmatch(path); folder != nil {
			return folder[1]
		}
	}
	inFolder := strings.Contains(path, "/subagent") && subagentFolder.MatchString(path)
	switch {
	case ref.ForkedFrom != "" && (inFolder || isMarked(ref, file)):
		return cmp.Or(idInName(ref.ForkedFrom), "unknown")
	case inFolder:
		return "unknown"
	}
	return ""
}

// isMarked looks at what precedes the first prompt, apart from what a fork copied.
func isMarked(ref *transcripts.Ref, file *histfile.File) bool {
	for file.Next() {
		switch entry := file.Record(); {
		case timeOf(entry).Before(ref.Started):
		case entry.Get("type").Is("session_info") && subagentName.Match(entry.Get("name").Word()),
			entry.Get("type").Is("custom") && subagentEntry.Match(entry.Get("customType").Word()):
			return true
		case entry.Get("message").Get("role").Is("user"):
			return false
		}
	}
	return false
}

func idInName(path string) string {
	id := histfile.Stem(path)
	if hasOwnName(path) {
		_, id, _ = strings.Cut(id, "_")
	}
	return id
}
