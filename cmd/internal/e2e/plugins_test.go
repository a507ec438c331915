//go:build e2e

package e2e

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"hmem-import/cmd/internal/e2e/harness"
)

const (
	pluginFact     = "The invoices round half to even."
	pluginRule     = "Never round the invoices twice."
	pluginHabit    = "Show me how the invoices add up."
	pluginQuestion = "How do the invoices round?"
)

// A pluginCase is one plugin as a user would set it up. Its bank and request are
// restated from the plugin's source, not asked of the product.
type pluginCase struct {
	name string
	// files are relative to the home. In all texts, $URL and $KEY are the server's,
	// $NAME is the repository's name, and $H12 and $H16 are hashes of its path.
	files      map[string]string
	flags      []string
	bank       string
	path, body string
	// personal is how the plugin reads its bank for the user, if it has one.
	personal *pluginCase
}

const (
	pluginPiServer   = `"hindsight": {"baseUrl": "$URL", "apiKey": {"source": "env", "name": "TEAM_KEY"}}`
	pluginPiRecall   = `{"query": "` + pluginQuestion + `", "types": ["observation"], "budget": "mid", "max_tokens": 800, `
	pluginFactRecall = `{"query": "` + pluginQuestion + `", "types": ["world", "experience"], "budget": "mid", "max_tokens": 1024`
	pluginRecallPath = "/memories/recall"
)

var pluginPiDomain = pluginCase{
	name: "pi-hindsight, domain",
	files: map[string]string{".pi/agent/hindsight.json": `{` + pluginPiServer + `, "setupComplete": true,
		"banks": {"project": {"bankId": "coding-$NAME"}, "user": {"enabled": true, "bankId": "life-$NAME"}}}`},
	bank: "coding-$NAME", path: pluginRecallPath,
	body: pluginPiRecall + `"tag_groups": [{"tags": ["project:$NAME", "repo:$NAME-$H12"], "match": "any_strict"}]}`,
	personal: &pluginCase{
		name: "pi-hindsight, user bank", bank: "life-$NAME", path: pluginRecallPath,
		body: pluginPiRecall + `"tag_groups": [{"tags": ["source:pi", "harness:pi"], "match": "any_strict"}]}`,
	},
}

func pluginCodingAgents(registration, content string) pluginCase {
	return pluginCase{
		name: "hindsight-coding-agents",
		files: map[string]string{
			registration:                   content,
			".hindsight/coding-agent.json": `{"serverMode": "self-hosted", "apiUrl": "$URL", "apiToken": "$KEY"}`,
		},
		bank: "coding-agent::$NAME", path: "/reflect", body: `{"query": "` + pluginQuestion + `", "budget": "high"}`,
	}
}

func TestPluginsRecallWhatPiSaid(t *testing.T) {
	pluginsRecall(t, harness.Pi, pluginPiDomain, pluginCase{
		name:  "pi-hindsight, early and worktree",
		files: map[string]string{".pi/agent/hindsight.jsonc": `{` + pluginPiServer + `}`},
		bank:  "pi-project-$NAME-$H12", path: pluginRecallPath,
		body: pluginPiRecall + `"tags": ["repo:$NAME-$H12"], "tags_match": "any_strict"}`,
	}, pluginCase{
		name: "pi-hindsight, user bank only",
		files: map[string]string{".pi/agent/hindsight.json": `{` + pluginPiServer + `,
			"banks": {"project": {"enabled": false}, "global": {"enabled": true, "bankId": "global-$NAME"}}}`},
		bank: "global-$NAME", path: pluginRecallPath,
		body: pluginPiRecall + `"tags": ["source:pi"], "tags_match": "any_strict"}`,
	}, pluginCodingAgents(".pi/agent/settings.json", `{"extensions": ["~/.hindsight/coding-agents/dist/pi.js"]}`))
}

func TestPluginsRecallWhatCopilotSaid(t *testing.T) {
	likePi := pluginPiDomain
	likePi.name, likePi.flags = "like pi", []string{"--like", "pi"}
	pluginsRecall(t, harness.Copilot, likePi, pluginCodingAgents(".copilot/hooks/hindsight-coding-agents.json", `{}`))
}

func TestPluginsRecallWhatOpenCodeSaid(t *testing.T) {
	const settings = ".config/opencode/opencode.json"
	pluginsRecall(t, harness.OpenCode1, pluginCase{
		name: "opencode-hindsight",
		files: map[string]string{
			settings: `{"plugin": [["@vectorize-io/opencode-hindsight", {"hindsightApiToken": "{env:TEAM_KEY}"}]]}`,
			".hindsight/opencode.json": `{"hindsightApiUrl": "$URL", "dynamicBankId": true,
				"dynamicBankGranularity": ["agent", "gitProject"], "recallTags": ["team:billing"], "recallTagsMatch": "all_strict"}`,
		},
		bank: "opencode::$NAME", path: pluginRecallPath,
		body: pluginFactRecall + `, "tags": ["team:billing"], "tags_match": "all_strict"}`,
	}, pluginCase{
		name: "shodocan-opencode-hindsight",
		files: map[string]string{
			settings:                           `{"plugin": ["@shodocan/opencode-hindsight"]}`,
			".config/opencode/hindsight.jsonc": `{"baseUrl": "$URL", "apiKey": "${TEAM_KEY}"}`,
		},
		bank: "p_$NAME_$H16", path: "/memories/list?limit=20&offset=0",
	}, pluginCodingAgents(settings, `{"plugin": ["~/.hindsight/coding-agents"]}`))
}

// pluginsRecall has the real agent record a fact, then imports it and promotes
// a note under each plugin in turn.
func pluginsRecall(t *testing.T, agent harness.Agent, cases ...pluginCase) {
	t.Parallel()
	h, box := harness.StartHindsight(t), harness.NewSandbox(t)
	box.Install(agent).Ask(pluginFact)
	hash := fmt.Sprintf("%x", sha256.Sum256([]byte(box.Project)))
	fill := strings.NewReplacer("$URL", h.URL, "$KEY", h.Key, "$NAME", filepath.Base(box.Project), "$H12", hash[:12], "$H16", hash[:16]).Replace
	box.Env["TEAM_KEY"] = h.Key

	for _, c := range cases {
		box.Env["HMEM_HOME"] = box.Path("state/" + c.name)
		for path, content := range c.files {
			box.Write(path, fill(content))
		}
		flags := append([]string{"--agent", agent.Name}, c.flags...)
		pluginMustName(t, box, h, flags...)
		box.Run(append([]string{"project-sessions"}, flags...)...).OK()

		pluginPromote(box, "project", pluginRule)
		c.finds(t, h, fill, pluginFact, pluginRule)
		if c.personal != nil {
			pluginPromote(box, "global", pluginHabit)
			c.personal.finds(t, h, fill, pluginHabit)
		}
		if out := box.Run(append([]string{"recall", pluginQuestion}, flags...)...).OK().Stdout; !strings.Contains(out, pluginFact) {
			t.Errorf("%s: recall printed %s", c.name, out)
		}
		for path := range c.files {
			if err := os.Remove(box.Path(path)); err != nil {
				t.Fatal(err)
			}
		}
	}
}

// finds makes the plugin's own request, and checks the answer for each text.
func (c *pluginCase) finds(t *testing.T, h *harness.Hindsight, fill func(string) string, texts ...string) {
	t.Helper()
	bank := h.Bank(t, fill(c.bank))
	bank.WaitUntilIdle()
	var reply jsontext.Value
	if c.body == "" {
		bank.Do(http.MethodGet, c.path, nil, &reply)
	} else {
		bank.Do(http.MethodPost, c.path, jsontext.Value(fill(c.body)), &reply)
	}
	for _, text := range texts {
		if !strings.Contains(string(reply), text) {
			t.Errorf("%s: the plugin's own request did not find %q in %s", c.name, text, reply)
		}
	}
}

func pluginPromote(box *harness.Sandbox, scope, text string) {
	var added struct {
		ID string `json:"id"`
	}
	box.Run("inbox", "add", "--scope", scope, "--json", text).OK().JSON(&added)
	box.Run("inbox", "approve", added.ID, "--to", "hindsight").OK()
	box.Run("promote", added.ID).OK()
}

// pluginMustName leaves it to the plugin's files to name the server, after making
// sure offline that they lead to the test's own and not to a default.
func pluginMustName(t *testing.T, box *harness.Sandbox, h *harness.Hindsight, flags ...string) {
	t.Helper()
	delete(box.Env, "HINDSIGHT_API_URL")
	var report struct {
		Routes []struct {
			Server string `json:"server"`
		} `json:"routes"`
	}
	box.Run(append([]string{"doctor", "--dry-run", "--json"}, flags...)...).OK().JSON(&report)
	if len(report.Routes) != 1 || report.Routes[0].Server != h.URL {
		t.Fatalf("routes = %+v, want one to %s", report.Routes, h.URL)
	}
}

func TestRealCopilotPluginRecallsOurImportAndWeSkipItsSession(t *testing.T) {
	t.Parallel()
	h, box := harness.StartHindsight(t), harness.NewSandbox(t)
	copilot := box.Install(harness.Copilot)
	copilot.Ask(pluginFact)

	programs := harness.Tool(t, "hindsight", "bin")
	box.Env["PATH"] = programs + string(os.PathListSeparator) + box.Env["PATH"] // its hooks run python3
	box.Env["HINDSIGHT_DYNAMIC_BANK_ID"] = "true"
	box.Exec(filepath.Join(programs, "hindsight-copilot-cli"), "install", "--api-url", h.URL, "--api-token", h.Key).OK()
	pluginMustName(t, box, h, "--agent", "copilot")
	bank := h.Bank(t, "copilot-cli::"+filepath.Base(box.Project))
	box.Run("project-sessions").OK()

	// Copilot writes a turn a moment after it ends. The plugin stores nothing if its
	// sessionEnd hook comes sooner, so this hook holds Copilot until the reply is written.
	const reply = "Ties go to the even cent."
	copilot.Model.Script(func(harness.ChatRequest) harness.Reply { return harness.Reply{Text: reply} })
	box.Write(".copilot/hooks/wait.json", `{"version": 1, "hooks": {"agentStop": [{"type": "command", "timeoutSec": 120,
		"bash": "until grep -qsF '`+reply+`' ~/.copilot/session-state/*/events.jsonl; do sleep 0.05; done"}]}}`)

	before := len(copilot.Model.Turns())
	copilot.Ask(pluginQuestion)
	prompt := copilot.Model.Turns()[before].Text("system", "user")
	if _, injected, _ := strings.Cut(prompt, "<hindsight_memories>"); !strings.Contains(injected, pluginFact) {
		t.Errorf("the plugin injected %.500q", injected)
	}

	harness.Eventually(t, "the plugin to store its session", func() bool { return bank.Count(pluginQuestion) > 0 })
	bank.WaitUntilIdle()
	var report struct {
		Skipped []struct {
			Reason string `json:"reason"`
		} `json:"skipped"`
	}
	box.Run("project-sessions", "--json").OK().JSON(&report)
	if len(report.Skipped) != 1 || !strings.Contains(report.Skipped[0].Reason, "partial") {
		t.Errorf("skipped = %+v, want the plugin's session", report.Skipped)
	}
	if got := bank.Count(pluginQuestion); got != 1 {
		t.Errorf("the plugin's session is in the bank %d times", got)
	}
}
