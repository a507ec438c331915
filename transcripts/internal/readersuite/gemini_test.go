package readersuite

import (
	"fmt"
	"path/filepath"
	"testing"

	"hmem-import/transcripts/internal/histtest"
)

func geminiDir(home string) string { return filepath.Join(home, ".gemini") }

// writeGemini stores a fork as --session-file does, with the times of its parent.
func writeGemini(t *testing.T, home string, s script) {
	folder := filepath.Join(geminiDir(home), "tmp", "shop")
	histtest.WriteFile(t, filepath.Join(folder, ".project_root"), workDir)
	write := func(name, id, kind string, started int, turns []turn) {
		records := []object{{"sessionId": id, "projectHash": "0", "startTime": clock(started), "kind": kind}}
		for i, turn := range turns {
			message := object{"id": fmt.Sprint(id, i), "timestamp": clock(turn.at), "type": "user", "content": []object{{"text": turn.text}}}
			if turn.role == "assistant" {
				message["type"], message["content"], message["model"] = "gemini", turn.text, "flash"
			}
			records = append(records, message)
		}
		writeLines(t, filepath.Join(folder, "chats", name+".jsonl"), records)
	}
	write(fmt.Sprintf("session-2026-09-21T14-13-%.8s", s.id+"00000000"), s.id, "main", s.started, s.turns)
	if s.delegated != nil {
		write(s.id+"/child", "child", "subagent", s.delegated[0].at, s.delegated)
	}
}
