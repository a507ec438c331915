//go:build e2e

package harness

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net/http"
	"path/filepath"

	"github.com/go-json-experiment/json"
)

// Codex runs no hook until it is trusted in the interface, so [EachAgent] leaves it to tests of its own.
var Codex = Agent{
	Label: "codex", Name: "codex", Folder: ".codex", install: "codex", program: "codex", configure: configureCodex,
	oneShot: []string{"exec", "-"}, interactive: []string{"--no-daemon"}, ready: "Ask Codex", quit: "/quit",
}

func configureCodex(d *Driver) {
	d.box.Write(filepath.Join(d.Folder, "config.toml"), fmt.Sprintf(`model = %q
model_provider = "local"
check_for_update_on_startup = false
sandbox_mode = "danger-full-access" # containers may not allow Codex's own sandbox
allow_login_shell = false
analytics.enabled = false
tui.animations = false
features = {apps = false, plugins = false, shell_snapshot = false}
model_providers.local = {name = "local", base_url = %q, wire_api = "responses", request_max_retries = 0, stream_max_retries = 0}
projects.%q.trust_level = "trusted"
`, modelName, d.Model.URL, d.box.Project))
}

// readResponses translates a request to OpenAI's Responses API, so that one script serves every agent.
func readResponses(r *http.Request) (request ChatRequest, err error) {
	var body struct {
		Model string   `json:"model"`
		Tools []object `json:"tools"`
		Input []struct {
			Type    string   `json:"type"`
			Role    string   `json:"role"`
			Content any      `json:"content"`
			Output  any      `json:"output"`
			Tools   []object `json:"tools"`
		} `json:"input"`
	}
	if err := json.UnmarshalRead(r.Body, &body); err != nil {
		return request, err
	}
	var messages, tools []object
	for _, item := range body.Input {
		body.Tools = append(body.Tools, item.Tools...) // where OpenAI's newer models get theirs
		if item.Output != nil {
			messages = append(messages, object{"role": "tool", "content": item.Output})
		} else if item.Type == "message" {
			messages = append(messages, object{"role": item.Role, "content": item.Content})
		}
	}
	for _, tool := range body.Tools {
		tools = append(tools, object{"function": object{"name": cmp.Or(tool["name"], tool["type"])}})
	}
	request.Header = r.Header
	err = json.Unmarshal([]byte(encode(object{"model": body.Model, "messages": messages, "tools": tools})), &request)
	return request, err
}

func (m *ScriptedModel) respond(w http.ResponseWriter, r *http.Request) {
	request, err := readResponses(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	m.mu.Lock()
	m.requests = append(m.requests, request)
	script := m.script
	m.mu.Unlock()

	reply := script(request)
	if reply.Status != 0 {
		http.Error(w, encode(object{"error": object{"message": reply.Text}}), reply.Status)
		return
	}
	item := object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": cmp.Or(reply.Text, DefaultReply)}}}
	if reply.Shell != "" {
		item = object{"type": "function_call", "name": "exec_command", "call_id": rand.Text(), "arguments": encode(object{"cmd": reply.Shell})}
	}
	response := object{"id": rand.Text()}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range []object{
		{"type": "response.created", "response": response},
		{"type": "response.output_item.done", "item": item},
		{"type": "response.completed", "response": response},
	} {
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", event["type"], encode(event))
	}
}
