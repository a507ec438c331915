package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
)

type object = map[string]any

func sessionID(row int) string { return fmt.Sprintf("00000000-0000-4000-8000-%012d", row) }

// writeSessions makes a Pi session of each message and returns their folder.
func (s *sandbox) writeSessions(rows []row) (string, error) {
	dir := filepath.Join(s.root, "sessions")
	if err := os.Mkdir(dir, 0o700); err != nil {
		return "", err
	}
	for i, r := range rows {
		var file bytes.Buffer
		for _, entry := range piSession(i, r, s.project) {
			if err := json.MarshalWrite(&file, entry); err != nil {
				return "", err
			}
			file.WriteByte('\n')
		}
		if err := os.WriteFile(filepath.Join(dir, sessionID(i)+".jsonl"), file.Bytes(), 0o600); err != nil {
			return "", err
		}
	}
	return dir, nil
}

func piSession(index int, r row, cwd string) []object {
	at := time.Date(2025, 1, 1, index, 0, 0, 0, time.UTC)
	entries := []object{{"type": "session", "version": 3, "id": sessionID(index), "timestamp": at, "cwd": cwd}}
	var parent any
	say := func(role, text string) {
		at = at.Add(time.Second)
		message := object{"role": role, "content": []object{{"type": "text", "text": text}}, "timestamp": at.UnixMilli()}
		if role == "assistant" {
			message["stopReason"] = "stop"
		}
		id := fmt.Sprintf("%08x", len(entries))
		entries = append(entries, object{"type": "message", "id": id, "parentId": parent, "timestamp": at, "message": message})
		parent = id
	}
	if r.PrevAssistant != "" {
		say("assistant", r.PrevAssistant)
	}
	say("user", r.Text)
	return entries
}
