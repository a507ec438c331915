//go:build e2e

package harness

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Claude has tests of its own, because its one-shot prompts are no evidence, which [EachAgent]'s rely on.
var Claude = Agent{
	Label: "claude", Name: "claude", Folder: ".claude", install: "claude", program: "claude", configure: configureClaude,
	oneShot: []string{"--print"}, interactive: []string{"--permission-mode", "manual"}, ready: "for shortcuts", quit: "/exit",
}

func configureClaude(d *Driver) {
	server := strings.TrimSuffix(d.Model.URL, "/v1")
	maps.Copy(d.box.Env, map[string]string{
		"ANTHROPIC_API_KEY": "unused", "ANTHROPIC_BASE_URL": server,
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
		// Whatever else it may try to fetch ends at the scripted model, which refuses it.
		"HTTPS_PROXY": server, "NO_PROXY": "127.0.0.1,localhost", "GIT_ALLOW_PROTOCOL": "file",
	})
	d.box.Write(".claude.json", encode(object{
		"hasCompletedOnboarding": true, "customApiKeyResponses": object{"approved": []string{"unused"}},
		"projects": object{d.box.Project: object{"hasTrustDialogAccepted": true}},
	}))
	d.writeJSON("settings.json", object{"model": modelName, "permissions": object{"allow": []string{"Bash"}}})
}

// readMessages translates a request to Anthropic's API, so that one script serves every agent.
func readMessages(r *http.Request) (ChatRequest, error) {
	var body struct {
		Model    string         `json:"model"`
		System   jsontext.Value `json:"system"`
		Messages []ChatMessage  `json:"messages"`
		Tools    []object       `json:"tools"`
	}
	if err := json.UnmarshalRead(r.Body, &body); err != nil {
		return ChatRequest{}, err
	}
	request := ChatRequest{Model: body.Model, Header: r.Header, Messages: []ChatMessage{{Role: "system", Content: body.System}}}
	for _, message := range body.Messages {
		if strings.Contains(string(message.Content), `"type":"tool_result"`) {
			message = ChatMessage{Role: "tool", Content: jsontext.Value(encode(string(message.Content)))}
		}
		if message.Role == "system" { // hooks' output, which must not hide the turn that a script looks for in Last
			message.Role = "user"
			request.Messages = append([]ChatMessage{message}, request.Messages...)
		} else {
			request.Messages = append(request.Messages, message)
		}
	}
	for i, tool := range body.Tools {
		body.Tools[i] = object{"function": tool}
	}
	return request, json.Unmarshal([]byte(encode(body.Tools)), &request.Tools)
}

func (m *ScriptedModel) messages(w http.ResponseWriter, r *http.Request) {
	request, err := readMessages(r)
	if err != nil {
		http.Error(w, "not a request for a message", http.StatusBadRequest)
		return
	}
	m.mu.Lock()
	m.requests = append(m.requests, request)
	script := m.script
	m.mu.Unlock()

	reply := script(request)
	if reply.Status != 0 {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(reply.Status)
		fmt.Fprint(w, encode(object{"type": "error", "error": object{"type": "api_error", "message": reply.Text}}))
		return
	}
	block, delta, stop := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": cmp.Or(reply.Text, DefaultReply)}, "end_turn"
	if reply.Shell != "" && request.Offers("Bash") {
		block, stop = object{"type": "tool_use", "id": "toolu_" + rand.Text(), "name": "Bash", "input": object{}}, "tool_use"
		delta = object{"type": "input_json_delta", "partial_json": encode(object{"command": reply.Shell})}
	}
	usage := object{"input_tokens": 100, "output_tokens": 10}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range []object{
		{"type": "message_start", "message": object{"id": "msg_" + rand.Text(), "type": "message", "role": "assistant", "model": request.Model, "content": []object{}, "usage": usage}},
		{"type": "content_block_start", "index": 0, "content_block": block},
		{"type": "content_block_delta", "index": 0, "delta": delta},
		{"type": "content_block_stop", "index": 0},
		{"type": "message_delta", "delta": object{"stop_reason": cmp.Or(reply.Finish, stop)}, "usage": usage},
		{"type": "message_stop"},
	} {
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", event["type"], encode(event))
	}
}
