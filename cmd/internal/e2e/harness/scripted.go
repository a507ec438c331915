//go:build e2e

package harness

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// A ScriptedModel is an OpenAI-style chat server that answers as the test says and
// records what it was asked.
type ScriptedModel struct {
	URL string // ends in /v1

	mu       sync.Mutex
	script   func(ChatRequest) Reply
	requests []ChatRequest
}

// A Reply is the model's next step. The zero value says DefaultReply.
type Reply struct {
	Text  string
	Shell string // a command to run with the agent's shell tool, in place of text
	Hang  bool   // never answer
	// Tool is any other tool to call, with Arguments.
	Tool      string
	Arguments map[string]any
	// Status makes Text the message of an error, and Finish gives the reason why Text ends.
	Status int
	Finish string
}

// DefaultReply is what the model says where its script has nothing.
const DefaultReply = "Understood, carrying on."

// NewScriptedModel starts a model that lasts as long as the test.
func NewScriptedModel(t testing.TB) *ScriptedModel {
	t.Helper()
	m := &ScriptedModel{script: func(ChatRequest) Reply { return Reply{} }}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/messages", m.messages)
	mux.HandleFunc("POST /v1/chat/completions", m.chat)
	mux.HandleFunc("POST /v1/responses", m.respond)
	mux.HandleFunc("POST /v1/v1beta/models/{call}", m.generate)
	server := httptest.NewServer(mux)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	m.URL = server.URL + "/v1"
	return m
}

// Script sets how the model answers. Agents also ask for titles, at any moment and
// without tools, so choose by what a request holds and never by its position.
func (m *ScriptedModel) Script(script func(ChatRequest) Reply) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.script = script
}

// Requests returns all requests so far, oldest first.
func (m *ScriptedModel) Requests() []ChatRequest {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Turns returns the requests that offered tools: the agent's own turns, without those
// for titles and summaries.
func (m *ScriptedModel) Turns() []ChatRequest {
	return slices.DeleteFunc(m.Requests(), func(r ChatRequest) bool { return len(r.Tools) == 0 })
}

func (m *ScriptedModel) chat(w http.ResponseWriter, r *http.Request) {
	request, ok := readChat(w, r)
	if !ok {
		return
	}
	m.mu.Lock()
	m.requests = append(m.requests, request)
	script := m.script
	m.mu.Unlock()

	switch reply := script(request); {
	case reply.Hang:
		<-r.Context().Done()
	case reply.Status != 0:
		w.Header().Set("Content-Type", "application/json")
		if reply.Status == http.StatusTooManyRequests {
			w.Header().Set("Retry-After", "600")
		}
		w.WriteHeader(reply.Status)
		fmt.Fprint(w, encode(object{"error": object{"message": reply.Text}}))
	case reply.Finish != "":
		writeChatEnding(w, request, say(reply.Text), reply.Finish)
	case reply.Tool != "":
		writeChat(w, request, callTool(reply.Tool, reply.Arguments))
	case reply.Shell != "" && request.Offers("shell"):
		writeChat(w, request, callTool("shell", object{"command": reply.Shell}))
	case reply.Shell != "" && request.Offers("bash"):
		writeChat(w, request, callTool("bash", object{"command": reply.Shell, "description": "Run a command"}))
	default:
		writeChat(w, request, say(cmp.Or(reply.Text, DefaultReply)))
	}
}
