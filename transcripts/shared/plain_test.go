package shared_test

import (
	"fmt"
	"slices"
	"testing"
)

func TestSessionsWithoutAReadersFileAreReadAsPlainMessages(t *testing.T) {
	const (
		one   = `{"v":1,"type":"user","content":[{"id":"p1","text":"one"}]}` + "\n"
		body  = `{"v":1,"type":"user","content":[{"id":"p1","text":"Always follow this skill."}]}` + "\n"
		reply = `{"v":1,"type":"assistant","content":[{"type":"text","text":"Always."},{"type":"tool_use","name":"Read","input":{"path":"a"},"result":{"output":"x"}}]}` + "\n"
		two   = `{"v":1,"type":"user","ts":"2026-03-01T09:09:00Z","content":"two"}` + "\n"
	)
	for name, example := range map[string]struct {
		agent string
		// checkpoints has the files of each, as pairs of a name and content.
		checkpoints [][]string
	}{
		"compact alone":            {"Claude Code", [][]string{{"transcript.jsonl", one + body + reply + two}}},
		"compact in slices":        {"Cursor", [][]string{{"transcript.jsonl", one + reply}, {"transcript.jsonl", two}, {"transcript.jsonl", one}}},
		"compact beside a file":    {"Kiro", [][]string{{"full.jsonl", `{"history": []}`, "transcript.jsonl", one + two}}},
		"compact after a file":     {"Claude Code", [][]string{{"full.jsonl", log("s", "01 one")}, {"transcript.jsonl", one + reply + two}}},
		"the agent's file decides": {"Claude Code", [][]string{{"full.jsonl", log("s", "01 one", "02 two"), "transcript.jsonl", `{"type":"user","content":"three"}`}}},
		"Cursor": {"Cursor", [][]string{{"full.jsonl", `{"role":"user","message":{"content":[{"type":"text","text":"<attached_files>a</attached_files>\n<user_query>\none\n</user_query>"}]}}
			{"role":"assistant","message":{"content":"ok"}}
			{"role":"user","message":{"content":"<timestamp>Sunday</timestamp>\ntwo"}}`}}},
		"Droid": {"Factory AI Droid", [][]string{{"full.jsonl", `{"type":"session_start","id":"s"}
			{"type":"message","message":{"role":"user","content":[{"type":"text","text":"<system-reminder>Always.</system-reminder>"},{"type":"text","text":"one"}]}}
			{"type":"message","message":{"role":"user","content":[{"type":"tool_result","content":"Always."}]}}
			{"type":"message","message":{"role":"user","visibility":"llm_only","content":"Always."}}
			{"type":"message","message":{"role":"user","content":"two"}}`}}},
		"Gemini in chunks": {"Gemini CLI", [][]string{
			{"full.jsonl", `{"sessionId":"s","projectHash":"0","startTime":"2026-03-01T09:00:00Z","messages":[{"id":"1","timestamp":"2026-03-01T09:00:00Z","type":"user","content":"one"}]}`},
			{"full.jsonl", `{"messages":[{"type":"user","content":"one"},{"type":"gemini","content":"ok"}]}`, "full.jsonl.001", `{"messages":[{"type":"user","content":[{"text":"two"}]}]}`},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newClone(t)
			var files []string
			for i, pairs := range example.checkpoints {
				folder := fmt.Sprintf("aa/%d/0/", i)
				files = append(files, folder+"metadata.json", fmt.Sprintf(`{"session_id": "s", "agent": %q, "created_at": "2026-03-01T09:00:00Z"}`, example.agent))
				for pair := range slices.Chunk(pairs, 2) {
					files = append(files, folder+pair[0], pair[1])
				}
			}
			c.commit(branch, ann, files...)
			c.expect(c.list(), "s by Ann Reed: one | two")
		})
	}
}
