//go:build e2e

package harness

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Gemini is slow to start, so [EachAgent] leaves it to tests of its own.
var Gemini = Agent{
	Label: "gemini", Name: "gemini", Folder: ".gemini", install: "gemini", program: "gemini", configure: configureGemini,
	ready: "Type your message", quit: "/quit",
}

func configureGemini(d *Driver) {
	maps.Copy(d.box.Env, map[string]string{
		"GEMINI_API_KEY": "unused", "GOOGLE_GEMINI_BASE_URL": d.Model.URL, "GEMINI_CLI_NO_RELAUNCH": "true",
		"GEMINI_FORCE_FILE_STORAGE": "true", "GEMINI_CLI_SYSTEM_SETTINGS_PATH": d.box.Path("no-system/settings.json"),
		"NODE_COMPILE_CACHE": run.dir + "/node-cache",
	})
	d.writeJSON("trustedFolders.json", object{d.box.Project: "TRUST_FOLDER"})
	d.writeJSON("settings.json", object{
		"security": object{"auth": object{"selectedType": "gemini-api-key"}},
		"model":    object{"name": modelName},
		"privacy":  object{"usageStatisticsEnabled": false},
		"general":  object{"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
		"tools":    object{"useRipgrep": false, "allowed": []string{"run_shell_command"}},
	})
}

type geminiContent struct {
	Role  string `json:"role"`
	Parts []struct {
		Text             string         `json:"text"`
		FunctionResponse jsontext.Value `json:"functionResponse"`
	} `json:"parts"`
}

// readGemini translates a request to Google's API, so that one script serves every agent.
func readGemini(r *http.Request) (ChatRequest, error) {
	var body struct {
		System   geminiContent   `json:"systemInstruction"`
		Contents []geminiContent `json:"contents"`
		Tools    []struct {
			Functions []object `json:"functionDeclarations"`
		} `json:"tools"`
		Config jsontext.Value `json:"generationConfig"`
	}
	if err := json.UnmarshalRead(r.Body, &body); err != nil {
		return ChatRequest{}, err
	}
	body.System.Role = "system"
	messages := []object{{"role": "config", "content": string(body.Config)}}
	for _, content := range append([]geminiContent{body.System}, body.Contents...) {
		role, text := strings.Replace(content.Role, "model", "assistant", 1), ""
		for _, part := range content.Parts {
			if text += part.Text + string(part.FunctionResponse); part.FunctionResponse != nil {
				role = "tool"
			}
		}
		messages = append(messages, object{"role": role, "content": text})
	}
	var tools []object
	for _, tool := range body.Tools {
		for _, function := range tool.Functions {
			tools = append(tools, object{"function": function})
		}
	}
	model, method, _ := strings.Cut(r.PathValue("call"), ":")
	request := ChatRequest{Header: r.Header}
	err := json.Unmarshal([]byte(encode(object{"messages": messages, "tools": tools, "model": model, "stream": method == "streamGenerateContent"})), &request)
	return request, err
}

func (m *ScriptedModel) generate(w http.ResponseWriter, r *http.Request) {
	request, err := readGemini(r)
	if err != nil || strings.HasSuffix(r.URL.Path, ":countTokens") {
		http.Error(w, "not a request for content", http.StatusBadRequest)
		return
	}
	m.mu.Lock()
	m.requests = append(m.requests, request)
	script := m.script
	m.mu.Unlock()

	reply := script(request)
	part := object{"text": cmp.Or(reply.Text, DefaultReply)}
	if reply.Shell != "" && request.Offers("run_shell_command") {
		part = object{"functionCall": object{"name": "run_shell_command", "args": object{"command": reply.Shell}}}
	}
	answer := encode(object{
		"candidates":    []object{{"content": object{"role": "model", "parts": []object{part}}, "finishReason": cmp.Or(reply.Finish, "STOP")}},
		"usageMetadata": object{"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110},
	})
	w.Header().Set("Content-Type", "application/json")
	switch {
	case reply.Status != 0:
		w.WriteHeader(reply.Status)
		fmt.Fprint(w, encode(object{"error": object{"code": reply.Status, "message": reply.Text}}))
	case request.Stream:
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "data: %s\n\n", answer)
	default:
		fmt.Fprint(w, answer)
	}
}
