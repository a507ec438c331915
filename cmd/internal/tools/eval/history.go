package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"hmem-import/internal/testkit"
)

const (
	messagesSuffix = ".messages.jsonl"
	rulesSuffix    = ".rules.json"
)

// history is all that was typed in one project, with its labels.
type history struct {
	name     string
	sessions [][]message

	Rules []struct {
		Rule     string   `json:"rule"`
		Messages []string `json:"messages"`
	} `json:"rules"`
	Unsure []string `json:"unsure"`
}

type message struct {
	ID            string    `json:"id"`
	Session       string    `json:"session"`
	Time          time.Time `json:"time"`
	Text          string    `json:"text"`
	PrevAssistant string    `json:"prev_assistant"`
}

func readHistory(path string) (*history, error) {
	stem, ok := strings.CutSuffix(path, messagesSuffix)
	if !ok {
		return nil, fmt.Errorf("%s: name it NAME%s, with its labels in NAME%s", path, messagesSuffix, rulesSuffix)
	}
	lines, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	labels, err := os.ReadFile(stem + rulesSuffix)
	if err != nil {
		return nil, fmt.Errorf("read the labels: %w", err)
	}
	h := &history{name: filepath.Base(stem)}
	if err := json.Unmarshal(labels, h); err != nil {
		return nil, fmt.Errorf("%s: %w", stem+rulesSuffix, err)
	}
	known := map[string]bool{}
	for n, line := range bytes.Split(lines, []byte("\n")) {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		var m message
		if err := json.Unmarshal(line, &m); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, n+1, err)
		}
		if m.ID == "" || known[m.ID] || m.Session == "" || m.Time.IsZero() {
			return nil, fmt.Errorf("%s:%d: give the message an id of its own, a session and a time", path, n+1)
		}
		known[m.ID] = true
		if i := slices.IndexFunc(h.sessions, func(s []message) bool { return s[0].Session == m.Session }); i >= 0 {
			h.sessions[i] = append(h.sessions[i], m)
		} else {
			h.sessions = append(h.sessions, []message{m})
		}
	}
	for _, rule := range h.Rules {
		if i := slices.IndexFunc(rule.Messages, func(id string) bool { return !known[id] }); i >= 0 {
			return nil, fmt.Errorf("%s names the message %q, which %s does not have", stem+rulesSuffix, rule.Messages[i], path)
		}
	}
	return h, nil
}

const sessionFormat = "00000000-0000-4000-8000-%012d"

// writeSessions saves the history as Pi sessions of a project.
func (h *history) writeSessions(dir, project string) error {
	for i, said := range h.sessions {
		session := testkit.Session{ID: fmt.Sprintf(sessionFormat, i), Dir: project, Started: said[0].Time}
		for j, m := range said {
			at := session.Started.Add(time.Duration(2*j) * time.Minute)
			answer := testkit.Step{At: at.Add(time.Minute), Text: "Done."}
			if j+1 < len(said) && said[j+1].PrevAssistant != "" {
				answer.Text = said[j+1].PrevAssistant
			}
			session.Turns = append(session.Turns, testkit.Turn{At: at, Prompt: m.Text, Steps: []testkit.Step{answer}})
		}
		if err := os.WriteFile(filepath.Join(dir, session.ID+".jsonl"), testkit.PiFile(session), 0o600); err != nil {
			return err
		}
	}
	return nil
}
