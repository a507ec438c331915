package planted

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

type object = map[string]any

// Session is a conversation as it was saved.
type Session struct {
	ID, Agent string
	Start     time.Time
	Said      []string
	// File is named from the top of the repository.
	File string
}

// Say saves a session of pi or copilot in which the user says some things, a minute apart.
func (s *Scene) Say(agent string, start time.Time, said ...string) Session {
	s.tb.Helper()
	session := Session{ID: s.newID(), Agent: agent, Start: start, Said: said}
	if agent == "copilot" {
		session.File = "../.copilot/session-state/" + session.ID + "/events.jsonl"
		s.writeLines(session.File, s.copilotEvents(session))
		return session
	}
	return s.savePi(session, object{"timestamp": stamp(start)})
}

// Fork saves a fork of a Pi session: a copy of it, and then more.
func (s *Scene) Fork(parent Session, at time.Time, said ...string) Session {
	s.tb.Helper()
	fork := Session{ID: s.newID(), Agent: "pi", Start: parent.Start, Said: append(parent.Said[:len(parent.Said):len(parent.Said)], said...)}
	return s.savePi(fork, object{"timestamp": stamp(at), "parentSession": filepath.Join(s.Repo, parent.File)})
}

// Resay saves a Pi session again with other words, as after a rewind.
func (s *Scene) Resay(session Session, said ...string) {
	s.tb.Helper()
	session.Said = said
	s.savePi(session, object{"timestamp": stamp(session.Start)})
}

func (s *Scene) savePi(session Session, header object) Session {
	header["type"], header["version"], header["id"], header["cwd"] = "session", 3, session.ID, s.Repo
	lines := []object{header}
	session.eachMessage(func(id string, parent any, at time.Time, role, text string) {
		message := object{"role": role, "content": []object{{"type": "text", "text": text}}, "timestamp": at.UnixMilli()}
		if role == "assistant" {
			message["stopReason"] = "stop"
		}
		lines = append(lines, object{"type": "message", "id": id, "parentId": parent, "timestamp": stamp(at), "message": message})
	})
	session.File = "../.pi/agent/sessions/-" + strings.ReplaceAll(s.Repo, "/", "-") + "--/" + session.ID + ".jsonl"
	s.writeLines(session.File, lines)
	return session
}

func (s *Scene) copilotEvents(session Session) []object {
	events := []object{{"type": "session.start", "id": "start", "timestamp": stamp(session.Start), "data": object{
		"sessionId": session.ID, "version": 1, "producer": "copilot-agent", "startTime": stamp(session.Start), "context": object{"cwd": s.Repo},
	}}}
	session.eachMessage(func(id string, parent any, at time.Time, role, text string) {
		events = append(events, object{"type": role + ".message", "id": id, "parentId": parent, "timestamp": stamp(at), "data": object{"content": text}})
	})
	return events
}

func (session Session) eachMessage(visit func(id string, parent any, at time.Time, role, text string)) {
	var parent any
	for i, text := range session.Said {
		at, question, answer := session.Start.Add(time.Duration(i)*time.Minute), fmt.Sprintf("a%07x", i), fmt.Sprintf("b%07x", i)
		visit(question, parent, at, "user", text)
		visit(answer, question, at.Add(time.Second), "assistant", "Done.")
		parent = answer
	}
}

func (s *Scene) writeLines(name string, lines []object) {
	var content strings.Builder
	for _, line := range lines {
		s.check(json.MarshalWrite(&content, line, json.Deterministic(true)))
		content.WriteByte('\n')
	}
	s.Write(name, content.String())
}

func stamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }
