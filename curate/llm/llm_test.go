//go:build unix

package llm

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"hmem-import/internal/testkit"
	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/redact"
)

// These tests cover faults. The real agents are run by `make e2e`.

func ask(ctx context.Context, t *testing.T, opts Options) (string, error) {
	t.Helper()
	client, err := New(agents, opts)
	redactor, redactErr := redact.New(nil)
	if err := errors.Join(err, redactErr); err != nil {
		t.Fatal(err)
	}
	return client.Ask(ctx, "the instructions", redactor.Redact("the input"))
}

// fakeAgent writes a shell script into a scratch home, and returns its path.
func fakeAgent(t *testing.T, script string) string {
	t.Helper()
	home := testkit.Home(t)
	path := filepath.Join(home, "agent")
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"+script+"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAWorkerIsMarkedAndLeavesNoFolder(t *testing.T) {
	for _, extractor := range []string{"pi", "copilot"} {
		answer, err := ask(t.Context(), t, Options{Extractor: extractor, Command: fakeAgent(t, `pwd; echo "$HMEM_WORKER$PI_MEMORIES_CHILD"; cat`)})
		lines := strings.Split(answer, "\n")
		if err != nil || lines[1] != "11" || lines[2] != transcripts.OwnPromptMarker {
			t.Fatalf("%s: %q, %v", extractor, answer, err)
		}
		if _, err := os.Stat(lines[0]); !errors.Is(err, os.ErrNotExist) {
			t.Errorf("%s left %s behind", extractor, lines[0])
		}
	}
}

func TestStoppingAWorkerStopsItsChildren(t *testing.T) {
	program := fakeAgent(t, `sleep 600 > "$HOME/alive" & wait`)
	alive := filepath.Join(filepath.Dir(program), "alive")
	if err := syscall.Mkfifo(alive, 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	childEnded := make(chan error)
	go func() {
		// Opening waits for the child to start, and reading for it to end.
		pipe, err := os.Open(alive)
		cancel()
		if err == nil {
			_, err = io.ReadAll(pipe)
			pipe.Close()
		}
		childEnded <- err
	}()
	if _, err := ask(ctx, t, Options{Extractor: "pi", Command: program}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if err := <-childEnded; err != nil {
		t.Error(err)
	}
}

func TestAWorkersFailuresAreNamed(t *testing.T) {
	for _, c := range []struct {
		extractor, script, want string
		timeout                 time.Duration
	}{
		{"pi", "sleep 600", ErrTimeout.Error(), 50 * time.Millisecond},
		{"pi", "echo no such model >&2; exit 1", "no such model", 0},
		{"copilot", "true", agent.ErrUnfinished.Error(), 0},
		{"pi", "head -c 5000000 /dev/zero", "longer than", 0},
		{"opencode", `echo '{"type":"error","error":{"data":{"message":"out of credit"}}}'`, "out of credit", 0},
	} {
		_, err := ask(t.Context(), t, Options{Extractor: c.extractor, Command: fakeAgent(t, c.script), Timeout: c.timeout})
		if err == nil || !strings.Contains(err.Error(), c.want) || errors.Is(err, agent.ErrUnusable) {
			t.Errorf("%s: got %v, want a failure to retry with %q", c.script, err, c.want)
		}
	}
	fakeAgent(t, "")
	if _, err := ask(t.Context(), t, Options{Extractor: "pi", Command: filepath.Join(t.TempDir(), "pi")}); !errors.Is(err, agent.ErrUnusable) {
		t.Errorf("a missing program gave %v", err)
	}
}

func TestAPiWithoutProjectTrustIsStillAsked(t *testing.T) {
	program := fakeAgent(t, `case "$*" in *--approve*) echo 'Error: Unknown option: --approve' >&2; exit 1;; esac; echo hello`)
	if got, err := ask(t.Context(), t, Options{Extractor: "pi", Command: program}); got != "hello" {
		t.Errorf("got %q, %v", got, err)
	}
}

// writeHome writes a file under the scratch home of [fakeAgent].
func writeHome(t *testing.T, name, text string) {
	t.Helper()
	path := filepath.Join(os.Getenv("HOME"), name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func TestTheProviderIsReadFromTheAgentsSettings(t *testing.T) {
	const piDefault = `{"defaultProvider": "home", "defaultModel": "org/small"}`
	for _, c := range []struct {
		extractor, model string
		files            map[string]string
		want             string
		ollama           bool
	}{
		{"pi", "", nil, "provider chosen by the agent, model its default", false},
		{"pi", "", map[string]string{
			".pi/agent/settings.json": piDefault,
			".pi/agent/models.json":   `{"providers": {"home": {"baseUrl": "http://me:word@localhost:11434/v1?key=word"}}}`,
		}, "provider home at http://localhost:11434/v1, model org/small", true},
		{"pi", "ollama/big", map[string]string{".pi/agent/settings.json": piDefault}, "provider ollama, model big", true},
		{"pi", "", map[string]string{".pi/agent/settings.json": `{"enabledModels": ["home/small"]}`}, "provider home, model small", false},
		{"pi", "", map[string]string{".pi/agent/settings.json": `{"enabledModels": ["home/*"]}`}, "name one with --model", false},
		{"pi", "", map[string]string{".pi/agent/settings.json": `{"defaultProvider": `}, "settings.json:2", false},
		{"copilot", "", map[string]string{".copilot/settings.json": `{"model": "big"}`}, "provider GitHub, model big", false},
		{"copilot", "", map[string]string{".copilot/settings.json": `{"model": "home/small"}`}, `has no provider "home"`, false},
		{"opencode", "small", nil, "as PROVIDER/MODEL", false},
		{"opencode", "", map[string]string{
			".config/opencode/opencode.json":  `{"model": "hosted/big", "provider": {"home": {"options": {"baseURL": "http://localhost:11434/v1"}}}}`,
			".config/opencode/opencode.jsonc": `{"agent": {"build": {"model": "home/small"}}} // mine`,
		}, "provider home at http://localhost:11434/v1, model small", true},
		{"opencode", "", map[string]string{
			".local/state/opencode/model.json": `{"recent": [{"providerID": "home", "modelID": "small"}]}`,
		}, "provider home, model small", false},
	} {
		fakeAgent(t, "")
		for name, text := range c.files {
			writeHome(t, name, text)
		}
		client, err := New(agents, Options{Extractor: c.extractor, Model: c.model})
		if err != nil {
			if !errors.Is(err, agent.ErrUnusable) || strings.HasPrefix(c.want, "provider") || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%+v: %v", c, err)
			}
		} else if to := client.Provider(); to.String() != c.want || to.IsOllama() != c.ollama {
			t.Errorf("%+v: got %s, Ollama %t", c, to, to.IsOllama())
		}
	}
}

func TestAProjectCanRuleOutTheDefaultProvider(t *testing.T) {
	for _, c := range []struct {
		extractor, file, text string
		objects               bool
	}{
		{"pi", ".pi/settings.json", `{"defaultProvider": "home"}`, true},
		{"pi", ".pi/settings.json", `{"defaultProvider": "hosted", "defaultModel": "other"}`, false},
		{"pi", ".pi/settings.json", `{"theme": "dark"}`, false},
		{"opencode", "opencode.json", `{"model": "home/small"}`, true},
		{"opencode", "opencode.jsonc", `{"enabled_providers": ["home"]}`, true},
		{"opencode", ".opencode/opencode.json", `{"disabled_providers": ["hosted"]}`, true},
		{"opencode", "opencode.json", `{"model": "hosted/other", "enabled_providers": ["hosted"]}`, false},
	} {
		shop := filepath.Join(filepath.Dir(fakeAgent(t, "")), "shop")
		writeHome(t, ".pi/agent/settings.json", `{"defaultProvider": "hosted", "defaultModel": "big"}`)
		writeHome(t, ".config/opencode/opencode.json", `{"model": "hosted/big"}`)
		writeHome(t, "shop/"+c.file, c.text)
		for _, model := range []string{"", "hosted/big"} {
			client, err := New(agents, Options{Extractor: c.extractor, Model: model})
			if err != nil {
				t.Fatal(err)
			}
			if err := client.CheckProject(shop); (err != nil) != (c.objects && model == "") {
				t.Errorf("%+v, model %q: %v", c, model, err)
			}
		}
	}
}
