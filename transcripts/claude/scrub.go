package claude

import (
	"iter"
	"path/filepath"
	"strings"

	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/jsonl"
	"hmem-import/transcripts/internal/recalled"
)

var _ recalled.Format = source{}

func (source) IsRecord(record jsonl.Value) bool { return isRecord(record) }

// Mark cuts blocks out of hooks' output, tools' results and Claude Code's copies of
// those. No line is removed, and messages stay whole: providers refuse an empty one.
func (source) Mark(lines iter.Seq[jsonl.Value], editor *recalled.Editor) {
	for line := range lines {
		switch kind := line.Get("type"); {
		case kind.Is("user"):
			editor.Cut(line.Get("toolUseResult"))
			for block := range line.Get("message").Get("content").All() {
				if block.Get("type").Is("tool_result") && block.Get("content").IsString() {
					editor.Cut(block.Get("content"))
				}
			}
		case kind.Is("attachment") && !line.Get("attachment").Get("type").Is("queued_command"),
			kind.Is("system"), kind.Is("progress"), kind.Is("api-request-blob"):
			editor.Cut(line)
		}
	}
}

// Holder has to guess, because Claude Code closes the file after each write.
func (source) Holder(ref transcripts.Ref, running []recalled.Process) int {
	return recalled.AgentNear(ref, running, func(program string) bool {
		return strings.TrimSuffix(filepath.Base(program), ".exe") == "claude" ||
			strings.Contains(program, "/claude-code/") || strings.Contains(program, "/claude/versions/")
	})
}
