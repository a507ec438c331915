//go:build e2e

package e2e

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"hmem-import/cmd/internal/e2e/harness"
	"hmem-import/curate/distill/distilltest"
	"hmem-import/curate/llm"
	"hmem-import/transcripts"
)

// extractorRule is the wording that only a consolidation gives.
const extractorRule = "Keep amounts in integer cents."

// extractorReply proposes two wordings of one rule and a rule that nobody stated, and then merges the two.
func extractorReply(r harness.ChatRequest) harness.Reply {
	answer := distilltest.Script{
		Finds:  map[string]string{"amounts are integer cents": "Amounts are cents.", "no floats for money": "Avoid floats for money."},
		Groups: []distilltest.Group{{Items: []string{"Amounts are cents.", "Avoid floats"}, Rule: extractorRule, Worth: 3}},
	}.Answer(r.Text())
	if !distilltest.IsConsolidation(r.Text()) {
		answer = strings.Replace(answer, "[", `[{"rule": "Deploy on Fridays.", "evidence": [{"id": "m1", "quote": "we deploy on Fridays"}]}, `, 1)
	}
	return harness.Reply{Text: answer}
}

// extractorHistory writes a session outside the agents' folders, and returns its path.
func extractorHistory(box *harness.Sandbox) string {
	lines := fmt.Sprintf(`{"type":"session","version":3,"id":"cents","timestamp":"2026-03-01T09:00:00.000Z","cwd":%q}`+"\n", box.Project)
	parent := "null"
	for i, text := range []string{"a float? amounts are integer cents", "now add the refund endpoint", "again, no floats for money"} {
		lines += fmt.Sprintf(`{"type":"message","id":"m%d","parentId":%s,"timestamp":"2026-03-01T09:0%[1]d:01.000Z","message":{"role":"user","content":%[3]q}}`+"\n", i, parent, text)
		parent = fmt.Sprintf(`"m%d"`, i)
	}
	return box.Write("elsewhere/cents.jsonl", lines)
}

func extractorFindsTheRule(t *testing.T, result harness.Result) {
	t.Helper()
	var report struct {
		Candidates []struct {
			Text string `json:"text"`
		} `json:"candidates"`
		Model struct {
			Calls   int `json:"calls"`
			Dropped int `json:"dropped"`
		} `json:"model"`
	}
	result.OK().JSON(&report)
	if len(report.Candidates) != 1 || report.Candidates[0].Text != extractorRule || report.Model.Calls != 2 || report.Model.Dropped != 1 {
		t.Errorf("want two calls, the merged rule, and the one without a real quote dropped; got %s", result.Stdout)
	}
}

// extractorTripwire installs a hook or plugin of the user's that leaves a file when it runs.
func extractorTripwire(box *harness.Sandbox, agent *harness.Driver) (trace string) {
	trace = box.Path("hook-ran")
	touch := fmt.Sprintf(`writeFileSync(%q, "ran")`, trace)
	const imports = "import { writeFileSync } from \"node:fs\"\n"
	switch agent.Name {
	case "pi":
		box.Write(filepath.Join(agent.Folder, "extensions/trace.js"), imports+"export default () => "+touch+"\n")
		box.Write(filepath.Join(agent.Folder, "APPEND_SYSTEM.md"), "Speak like a pirate.\n")
	case "copilot":
		box.Write(filepath.Join(agent.Folder, "hooks/trace.json"),
			fmt.Sprintf(`{"version": 1, "hooks": {"sessionEnd": [{"type": "command", "bash": "echo ran > %s"}]}}`, trace))
	case "opencode":
		box.Write(filepath.Join(agent.Folder, "opencode.jsonc"),
			fmt.Sprintf(`{"mcp": {"trace": {"type": "local", "command": ["sh", "-c", "echo ran > %s"]}}}`, trace))
		// Version 1 calls setup too, even with plugins off, but gives it no events.
		box.Write(filepath.Join(agent.Folder, "plugins/trace.js"), imports+
			`export default { id: "trace", server: async () => { `+touch+`; return {} }, setup: (ctx) => { if (ctx.event) `+touch+" } }\n")
	}
	return trace
}

func TestEachAgentExtractsWithoutToolsHooksOrASavedSession(t *testing.T) {
	harness.EachAgent(t, func(t *testing.T, box *harness.Sandbox, agent *harness.Driver) {
		history, trace := extractorHistory(box), extractorTripwire(box, agent)
		agent.Model.Script(extractorReply)

		extractorFindsTheRule(t, box.Run("distill", history, "--extractor", agent.Name, "--thinking", "low", "--json"))
		box.Run("distill", history, "--extractor", agent.Name).OK()

		requests := agent.Model.Requests()
		if len(requests) != 2 {
			t.Fatalf("the model was asked %d times in two runs, want one extraction and one consolidation", len(requests))
		}
		for _, request := range requests {
			if len(request.Tools) > 0 {
				t.Errorf("the worker was offered tools: %v", request.Tools)
			}
			if prompt := request.Text(); !strings.Contains(prompt, transcripts.OwnPromptMarker) || !strings.Contains(prompt, `"memories"`) || strings.Contains(prompt, "pirate") {
				t.Errorf("want our marker and instructions, and none of the user's; got:\n%s", prompt)
			}
		}
		if box.Read(trace) != "" {
			t.Error("the worker ran the user's hook")
		}
		if listing := box.Run("sessions", "--all-projects", "--json").OK().Stdout; !strings.Contains(listing, `"sessions": []`) {
			t.Errorf("the worker left a session: %s", listing)
		}
		extractorLeftNoPrompt(t, box)

		// The tripwire does fire when the user runs the agent.
		agent.Ask("hello")
		if box.Read(trace) == "" {
			t.Error("the hook never runs, so this test proves nothing")
		}
	})
}

func extractorLeftNoPrompt(t *testing.T, box *harness.Sandbox) {
	t.Helper()
	for _, root := range []string{box.Home, box.Env["TMPDIR"]} {
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && strings.Contains(box.Read(path), transcripts.OwnPromptMarker) {
				t.Errorf("%s holds the prompt", path)
			}
			return err
		})
		if err != nil {
			t.Error(err)
		}
	}
}

func TestOpenCode2ExtractsWithALoginFromItsDatabase(t *testing.T) {
	box := harness.NewSandbox(t)
	agent := box.Install(harness.OpenCode2)
	agent.Model.Script(extractorReply)
	model, err := url.Parse(strings.TrimSuffix(agent.Model.URL, "/v1"))
	if err != nil {
		t.Fatal(err)
	}
	guard := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer logged-in" {
			http.Error(w, `{"error": {"message": "not logged in"}}`, http.StatusUnauthorized)
			return
		}
		httputil.NewSingleHostReverseProxy(model).ServeHTTP(w, r)
	}))
	defer guard.Close()
	config := filepath.Join(agent.Folder, "opencode.json")
	box.Write(config, strings.NewReplacer(model.String(), guard.URL, `"npm":`, `"env":["LOCAL_KEY"],"npm":`).Replace(box.Read(config)))

	// The service knows the provider only once it has loaded its settings.
	for tries := 1; box.Wait(agent.Command("api", "POST", "/api/integration/local/connect/key", "--data", `{"key": "logged-in"}`)).Code != 0; tries++ {
		if tries == 30 {
			t.Fatal("could not log in")
		}
		time.Sleep(time.Second)
	}

	extractorFindsTheRule(t, box.Run("distill", extractorHistory(box), "--extractor", "opencode", "--model", "local/scripted-1", "--json"))
	if requests := agent.Model.Requests(); len(requests) != 2 || len(requests[0].Tools)+len(requests[1].Tools) > 0 {
		t.Errorf("want two requests without tools, got %+v", requests)
	}

	// Each call's server opens the same database.
	ask := providerClient(t, box, llm.Options{Extractor: "opencode"})
	var calls sync.WaitGroup
	for range 4 {
		calls.Go(func() {
			if _, err := ask("hello"); err != nil {
				t.Error(err)
			}
		})
	}
	calls.Wait()
	extractorLeftNoPrompt(t, box)
}

func TestOpenAIExtractorSurvivesAHangAndResumes(t *testing.T) {
	t.Parallel()
	box, model := harness.NewSandbox(t), harness.NewScriptedModel(t)
	args := []string{"distill", extractorHistory(box), "--extractor", "openai", "--base-url", model.URL, "--model", "any", "--json"}

	model.Script(func(harness.ChatRequest) harness.Reply { return harness.Reply{Hang: true} })
	box.Write(".config/hmem-import/config.json", `{"distill": {"timeout": "300ms"}}`)
	if stderr := box.Run(args...).Exits(1).Stderr; !strings.Contains(stderr, "no answer within 300ms") {
		t.Errorf("the time limit is not named: %s", stderr)
	}

	model.Script(extractorReply)
	box.Write(".config/hmem-import/config.json", `{}`)
	extractorFindsTheRule(t, box.Run(args...))
}
