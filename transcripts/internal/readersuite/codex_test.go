package readersuite

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/google/uuid"
)

func codexDir(home string) string { return filepath.Join(home, ".codex") }

// writeCodex writes the legacy layout, in which a fork's copies have the fork's time.
func writeCodex(t *testing.T, home string, s script, parentID any) {
	// Codex finds a parent by the UUID in its file's name.
	fileID := func(id string) string {
		if uuid.Validate(id) == nil {
			return id
		}
		return uuid.NewHash(sha256.New(), uuid.Nil, []byte(id), 4).String()
	}
	header := object{"id": s.id, "cwd": workDir, "source": "cli"}
	if parentID != nil {
		header["source"] = object{"subagent": object{"thread_spawn": object{"parent_thread_id": parentID}}}
	}
	lines := []object{{"timestamp": clock(s.started), "type": "session_meta", "payload": header}}
	for _, turn := range s.turns {
		add := func(kind string, payload object) {
			lines = append(lines, object{"timestamp": clock(max(turn.at, s.started)), "type": kind, "payload": payload})
		}
		if turn.at < s.started {
			header["forked_from_id"] = fileID(s.parent)
		}
		if turn.role == "user" {
			millis := fmt.Sprintf("%012x", clock(turn.at).UnixMilli())
			add("event_msg", object{"type": "task_started", "turn_id": millis[:8] + "-" + millis[8:] + "-7000-8000-000000000000"})
			add("event_msg", object{"type": "user_message", "message": turn.text})
		}
		add("response_item", object{"type": "message", "role": turn.role, "content": []object{{"text": turn.text}}})
	}
	writeLines(t, filepath.Join(codexDir(home), "sessions/2026/09/21/rollout-2026-09-21T14-13-20-"+fileID(s.id)+".jsonl"), lines)
}
