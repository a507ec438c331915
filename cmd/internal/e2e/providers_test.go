//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"hmem-import/cmd/internal/app"
	"hmem-import/cmd/internal/e2e/harness"
	"hmem-import/curate/llm"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/redact"
)

// providerClient returns a function that asks through the agent, with the sandbox's
// environment in place of the test's. Such a test cannot be parallel.
func providerClient(t *testing.T, box *harness.Sandbox, opts llm.Options) (ask func(input string) (string, error)) {
	t.Helper()
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); name != "HMEM_TOOLS" {
			t.Setenv(name, value) // restores it afterwards
			_ = os.Unsetenv(name)
		}
	}
	for name, value := range box.Env {
		t.Setenv(name, value)
	}
	client, err := llm.New(app.Agents, opts)
	redactor, redactErr := redact.New(nil)
	if err := errors.Join(err, redactErr); err != nil {
		t.Fatal(err)
	}
	return func(input string) (string, error) { return client.Ask(t.Context(), "Answer.", redactor.Redact(input)) }
}

func TestEachAgentsFailuresAreToldApart(t *testing.T) {
	limited := errors.New("a RateLimitError")
	cases := []struct {
		reply harness.Reply
		want  error
	}{
		{harness.Reply{Text: `{"fine": true}`}, nil},
		{harness.Reply{Status: 400, Text: "This model's maximum context length is 4096 tokens."}, agent.ErrTooLarge},
		{harness.Reply{Finish: "length", Text: `{"memories": [`}, agent.ErrUnfinished},
		{harness.Reply{Finish: "content_filter"}, agent.ErrRefused},
		{harness.Reply{Status: 400, Text: "The response was filtered"}, agent.ErrRefused},
		{harness.Reply{Status: 401, Text: "Who are you?"}, agent.ErrUnusable},
		{harness.Reply{Status: 402, Text: "Pay first."}, agent.ErrUnusable},
		{harness.Reply{Status: 429, Text: "Slow down."}, limited},
	}
	for _, kind := range []harness.Agent{harness.Pi, harness.Copilot, harness.OpenCode1, harness.OpenCode2} {
		t.Run(kind.Label, func(t *testing.T) {
			box := harness.NewSandbox(t)
			box.Install(kind).Model.Script(func(r harness.ChatRequest) harness.Reply {
				var i int
				_, number, _ := strings.Cut(r.Text(), "case-")
				_, _ = fmt.Sscan(number, &i)
				return cases[i].reply
			})
			ask := providerClient(t, box, llm.Options{Extractor: kind.Name})
			var calls sync.WaitGroup
			turns := make(chan struct{}, 4)
			for i, c := range cases {
				if errors.Is(c.want, limited) && kind.Name == "opencode" {
					continue // it waits and tries again by itself
				}
				turns <- struct{}{}
				calls.Go(func() {
					defer func() { <-turns }()
					answer, err := ask(fmt.Sprint("case-", i))
					if _, ok := errors.AsType[*agent.RateLimitError](err); ok {
						err = limited
					}
					if !errors.Is(err, c.want) || err == nil && answer != c.reply.Text {
						t.Errorf("%+v: got %q, %v", c.reply, answer, err)
					}
				})
			}
			calls.Wait()
		})
	}
}

// Each agent has a working provider beside the default, which is out of the worker's reach.
func TestNoAgentFallsBackOnAnotherProvider(t *testing.T) {
	t.Parallel()
	harness.EachAgent(t, func(t *testing.T, box *harness.Sandbox, agent *harness.Driver) {
		settings := filepath.Join(agent.Folder, "settings.json")
		tries := [][]string{nil, {"--model", "mine/scripted-1"}}
		switch agent.Name {
		case "pi":
			box.Write(settings, `{"defaultProvider": "mine", "defaultModel": "scripted-1"}`)
			// Routers name their models after other providers.
			models := filepath.Join(agent.Folder, "models.json")
			box.Write(models, strings.Replace(box.Read(models), `"scripted-1"`, `"mine/scripted-1"`, 1))
			tries = append(tries, []string{"--model", "scripted"})
		case "copilot":
			box.Write(filepath.Join(agent.Folder, "providers.json"), copilotProviders("local", agent.Model.URL))
			box.Write(settings, `{"model": "mine/scripted-1"}`)
			delete(box.Env, "COPILOT_PROVIDER_BASE_URL")
			delete(box.Env, "COPILOT_MODEL")
		case "opencode":
			settings = filepath.Join(agent.Folder, "opencode.json")
			box.Write(settings, strings.Replace(box.Read(settings), `"model":"local/`, `"model":"mine/`, 1))
		}
		for _, flags := range tries {
			result := box.Run(append([]string{"distill", extractorHistory(box), "--extractor", agent.Name}, flags...)...).Exits(1)
			if !strings.Contains(result.Stderr, "mine") || len(agent.Model.Requests()) > 0 {
				t.Fatalf("%v: the other provider got %d requests; %s", flags, len(agent.Model.Requests()), result.Stderr)
			}
		}
	})
}

func copilotProviders(name, address string) string {
	return fmt.Sprintf(`{"providers": [{"name": %q, "baseUrl": %q}], "models": [{"id": "scripted-1", "provider": %[1]q}]}`, name, address)
}

func TestPiFindsTheProviderOfABareModelName(t *testing.T) {
	box := harness.NewSandbox(t)
	box.Install(harness.Pi)
	if answer, err := providerClient(t, box, llm.Options{Extractor: "pi", Model: "scripted"})("hello"); answer != harness.DefaultReply {
		t.Errorf("got %q, %v", answer, err)
	}
}

func TestPiReachesItsOwnLlamaProvider(t *testing.T) {
	box := harness.NewSandbox(t)
	other, llama := box.Install(harness.Pi).Model, harness.NewScriptedModel(t)
	box.Env["LLAMA_BASE_URL"] = strings.TrimSuffix(llama.URL, "/v1")
	box.Write(".pi/agent/settings.json", `{"defaultProvider": "llama.cpp", "defaultModel": "small"}`)
	box.Write(".pi/agent/models-store.json", fmt.Sprintf(`{"llama.cpp": {"models": [{"id": "small", "name": "small", "provider": "llama.cpp",
		"api": "openai-completions", "baseUrl": %q, "input": ["text"], "contextWindow": 32000, "maxTokens": 4000,
		"cost": {"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0}}]}}`, llama.URL))
	if answer, err := providerClient(t, box, llm.Options{Extractor: "pi"})("hello"); answer != harness.DefaultReply || len(other.Requests()) > 0 {
		t.Errorf("got %q, %v; the other provider got %d requests", answer, err, len(other.Requests()))
	}
}

func TestCopilotReachesThisMachineWithoutTheProxy(t *testing.T) {
	box := harness.NewSandbox(t)
	box.Install(harness.Copilot)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("the proxy got %s %s", r.Method, r.URL)
		w.WriteHeader(http.StatusForbidden)
	}))
	defer proxy.Close()
	box.Write(".copilot/settings.json", fmt.Sprintf(`{"proxyUrl": %q}`, proxy.URL))
	if answer, err := providerClient(t, box, llm.Options{Extractor: "copilot"})("hello"); answer != harness.DefaultReply {
		t.Errorf("got %q, %v", answer, err)
	}
}

func TestCopilotUsesAProviderFromItsFile(t *testing.T) {
	box := harness.NewSandbox(t)
	agent := box.Install(harness.Copilot)
	box.Write(".copilot/providers.json", copilotProviders("mine", agent.Model.URL))
	box.Write(".copilot/settings.json", `{"model": "mine/scripted-1"}`)
	delete(box.Env, "COPILOT_PROVIDER_BASE_URL")
	delete(box.Env, "COPILOT_MODEL")
	if answer, err := providerClient(t, box, llm.Options{Extractor: "copilot"})("hello"); answer != harness.DefaultReply {
		t.Errorf("got %q, %v", answer, err)
	}
}

func TestCopilotsCredentialsStayWithTheirProvider(t *testing.T) {
	for name, value := range map[string]string{
		"API_KEY": "usual", "BEARER_TOKEN": "usual", "API_KEY_COMMAND": "echo usual", "HEADERS": "X-Key: usual", "WIRE_MODEL": "usual",
	} {
		t.Run(name, func(t *testing.T) {
			box := harness.NewSandbox(t)
			usual, other := box.Install(harness.Copilot).Model, harness.NewScriptedModel(t)
			box.Env["COPILOT_PROVIDER_"+name] = value
			for _, model := range []*harness.ScriptedModel{usual, other} {
				if _, err := providerClient(t, box, llm.Options{Extractor: "copilot", BaseURL: model.URL, Model: "named"})("hello"); err != nil {
					t.Fatal(err)
				}
				request := model.Requests()[0]
				if got := fmt.Sprint(request.Header, request.Model); strings.Contains(got, "usual") != (model == usual) {
					t.Errorf("the usual provider: %t; it got %s", model == usual, got)
				}
			}
		})
	}
}
