//go:build e2e

package harness

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// object is a JSON object under construction.
type object = map[string]any

// A ChatRequest is a request to an OpenAI-style chat endpoint.
type ChatRequest struct {
	Messages []ChatMessage `json:"messages"`
	Tools    []struct {
		Function struct {
			Name string `json:"name"`
		} `json:"function"`
	} `json:"tools"`
	Stream bool   `json:"stream"`
	User   string `json:"user"`
	Model  string `json:"model"`

	Header http.Header `json:"-"`
}

// A ChatMessage is one message of a ChatRequest.
type ChatMessage struct {
	Role    string         `json:"role"`
	Content jsontext.Value `json:"content"`
}

// Text returns the content, whether it came as a string or as blocks.
func (m ChatMessage) Text() string {
	var text string
	if json.Unmarshal(m.Content, &text) == nil {
		return text
	}
	var blocks []struct {
		Text string `json:"text"`
	}
	_ = json.Unmarshal(m.Content, &blocks) // Any other content has no text.
	for _, block := range blocks {
		text += block.Text
	}
	return text
}

// Text joins the messages that have one of the roles, or all if none is given.
func (r ChatRequest) Text(roles ...string) string {
	var texts []string
	for _, message := range r.Messages {
		if len(roles) == 0 || slices.Contains(roles, message.Role) {
			texts = append(texts, message.Text())
		}
	}
	return strings.Join(texts, "\n")
}

// Last returns the newest message.
func (r ChatRequest) Last() ChatMessage { return r.Messages[len(r.Messages)-1] }

// Offers reports whether the model may call the tool.
func (r ChatRequest) Offers(tool string) bool {
	for _, offered := range r.Tools {
		if offered.Function.Name == tool {
			return true
		}
	}
	return false
}

// readChat decodes a request, or answers that it cannot.
func readChat(w http.ResponseWriter, r *http.Request) (request ChatRequest, ok bool) {
	if err := json.UnmarshalRead(r.Body, &request); err != nil || len(request.Messages) == 0 {
		http.Error(w, "not a chat request", http.StatusBadRequest)
		return request, false
	}
	request.Header = r.Header
	return request, true
}

func say(text string) object { return object{"role": "assistant", "content": text} }

func callTool(name string, arguments object) object {
	return object{"role": "assistant", "tool_calls": []object{{
		"index": 0, "id": "call_" + rand.Text(), "type": "function",
		"function": object{"name": name, "arguments": encode(arguments)},
	}}}
}

// writeChat answers with the message, as a stream if the request asked for one.
func writeChat(w http.ResponseWriter, request ChatRequest, message object) {
	finish := "stop"
	if message["tool_calls"] != nil {
		finish = "tool_calls"
	}
	writeChatEnding(w, request, message, finish)
}

func writeChatEnding(w http.ResponseWriter, request ChatRequest, message object, finish string) {
	id := "chatcmpl-" + rand.Text()
	reply := func(kind string, choice object) string {
		choice["index"] = 0
		return encode(object{
			"id": id, "object": kind, "created": 1, "model": "stand-in", "choices": []object{choice},
			"usage": object{"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
		})
	}
	if !request.Stream {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, reply("chat.completion", object{"message": message, "finish_reason": finish}))
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: %s\n\ndata: %s\n\ndata: [DONE]\n\n",
		reply("chat.completion.chunk", object{"delta": message}),
		reply("chat.completion.chunk", object{"delta": object{}, "finish_reason": finish}))
}

func encode(value any) string {
	data, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		panic(err) // Only values written in this package come here.
	}
	return string(data)
}
