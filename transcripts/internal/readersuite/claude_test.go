package readersuite

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
)

func claudeDir(home string) string { return filepath.Join(home, ".claude") }

// writeClaude starts each session with a command, before which a fork has its copies.
func writeClaude(t *testing.T, home string, s script) {
	write := func(name, agentID string, turns []turn) {
		var records []object
		var parent any
		for i, turn := range turns {
			record := object{
				"parentUuid": parent, "uuid": fmt.Sprint(name, i), "type": turn.role, "timestamp": clock(turn.at), "cwd": workDir, "sessionId": s.id,
				"isSidechain": agentID != "", "agentId": agentID, "message": object{"role": turn.role, "content": []object{{"type": "text", "text": turn.text}}},
			}
			if turn.at < s.started && s.parent != "" {
				record["session_id"] = s.parent
			} else if turn.at == s.started {
				records = slices.Insert(records, 0, object{"type": "file-history-snapshot", "messageId": record["uuid"], "snapshot": object{}})
			}
			records, parent = append(records, record), record["uuid"]
		}
		writeLines(t, filepath.Join(claudeDir(home), "projects", "-home-dev-src-shop", name+".jsonl"), records)
	}
	copied := len(slices.DeleteFunc(slices.Clone(s.turns), func(turn turn) bool { return turn.at >= s.started }))
	write(s.id, "", slices.Insert(slices.Clone(s.turns), copied, user(s.started, "<command-name>/model</command-name>")))
	if s.delegated != nil {
		write(s.id+"/subagents/agent-child", "child", s.delegated)
	}
}
