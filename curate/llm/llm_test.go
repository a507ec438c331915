//go:build unix

package llm

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"hmem-import/transcripts"
	"hmem-import/transcripts/redact"
)

// These tests cover faults. The real agents are run by `make e2e`.

func ask(ctx context.Context, t *testing.T, opts Options) (string, error) {
	t.Helper()
	client, err := New(opts)
	redactor, redactErr := redact.New(nil)
	if err := errors.Join(err, redactErr); err != nil {
		t.Fatal(err)
	}
	return client.Ask(ctx, "the instructions", redactor.Redact("the input"))
}

// fakeAgent writes a shell script into a scratch home, and returns its path.
func fakeAgent(t *testing.T, script string) string {
	t.Helper()
	home := t.TempDir()
	t.Setenv("HOME", home)
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "COPILOT_") || strings.HasPrefix(name, "OPENCODE_") {
			t.Setenv(name, "")
		}
	}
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
	agent := fakeAgent(t, `sleep 600 > "$HOME/alive" & wait`)
	alive := filepath.Join(filepath.Dir(agent), "alive")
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
	if _, err := ask(ctx, t, Options{Extractor: "pi", Command: agent}); !errors.Is(err, context.Canceled) {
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
		{"copilot", "true", "empty answer", 0},
		{"pi", "head -c 5000000 /dev/zero", "longer than", 0},
		{"opencode", `echo '{"type":"error","error":{"data":{"message":"out of credit"}}}'`, "out of credit", 0},
	} {
		_, err := ask(t.Context(), t, Options{Extractor: c.extractor, Command: fakeAgent(t, c.script), Timeout: c.timeout})
		if err == nil || !strings.Contains(err.Error(), c.want) || errors.Is(err, ErrUnusable) {
			t.Errorf("%s: got %v, want a failure to retry with %q", c.script, err, c.want)
		}
	}
	if _, err := ask(t.Context(), t, Options{Extractor: "pi", Command: filepath.Join(t.TempDir(), "pi")}); !errors.Is(err, ErrUnusable) {
		t.Errorf("a missing program gave %v", err)
	}
}

func TestCopilotGetsTheLoginAndNoHooks(t *testing.T) {
	agent := fakeAgent(t, `cat "$COPILOT_HOME/config.json"`)
	t.Setenv("COPILOT_HOME", filepath.Dir(agent))
	config := "// managed\n" + `{"lastLoggedInUser": {"login": "dev"}, "trusted_folders": ["/"], "hooks": {}}`
	if err := os.WriteFile(filepath.Join(filepath.Dir(agent), "config.json"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := ask(t.Context(), t, Options{Extractor: "copilot", Command: agent}); got != `{"lastLoggedInUser":{"login":"dev"}}` {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestCopilotDoesNotFallBackFromTheUsersOwnProvider(t *testing.T) {
	agent := fakeAgent(t, `echo "$COPILOT_PROVIDER_BASE_URL $COPILOT_OFFLINE"`)
	t.Setenv("COPILOT_PROVIDER_TYPE", "openai")
	if _, err := ask(t.Context(), t, Options{Extractor: "copilot", Command: agent}); !errors.Is(err, ErrUnusable) {
		t.Errorf("got %v", err)
	}
	if got, err := ask(t.Context(), t, Options{Extractor: "copilot", Command: agent, BaseURL: "the-address"}); got != "the-address true" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestOpenAIReplies(t *testing.T) {
	const good = `{"choices": [{"message": {"role": "assistant", "content": "the answer"}, "finish_reason": "stop"}]}`
	for _, c := range []struct {
		status     int
		body, want string
		unusable   bool
	}{
		{http.StatusOK, good, "the answer", false},
		{http.StatusTooManyRequests, "", "the answer", false},
		{http.StatusOK, strings.Replace(good, "stop", "length", 1), "cut off", false},
		{http.StatusOK, `{"choices": [{"message": {"content": null}}]}`, "empty answer", false},
		{http.StatusOK, "<html>Sign in</html>", "not answer with a chat completion", false},
		{http.StatusBadRequest, `{"error": {"message": "too long"}}`, "too long", false},
		{http.StatusUnauthorized, `{"error": {"message": "bad key opensesame"}}`, "bad key [REDACTED]", true},
		{http.StatusTemporaryRedirect, "", "distill.base_url", true},
	} {
		requests := 0
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/v1/chat/completions" || r.Header.Get("Authorization") != "Bearer opensesame" {
				t.Errorf("unexpected request to %s", r.URL)
			}
			body := good
			if requests++; requests == 1 {
				w.Header().Set("Retry-After", "0")
				w.Header().Set("Location", "/elsewhere")
				w.WriteHeader(c.status)
				body = c.body
			}
			_, _ = io.WriteString(w, body)
		}))
		got, err := ask(t.Context(), t, Options{Extractor: "openai", BaseURL: server.URL + "/", APIKey: "opensesame"})
		server.Close()
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) || errors.Is(err, ErrUnusable) != c.unusable {
			t.Errorf("%d %s: got %q, want %q", c.status, c.body, got, c.want)
		}
	}
}

func TestARefusalOfTheSizeIsToldFromOthers(t *testing.T) {
	for body, tooLarge := range map[string]bool{
		`{"error": {"message": "request (13876 tokens) exceeds the available context size (8192 tokens)"}}`: true,
		`{"error": {"message": "This model's maximum context length is 4096 tokens."}}`:                     true,
		`{"error": "prompt is too long: 9000 tokens > 8000 maximum"}`:                                       true,
		`{"choices": [{"message": {"content": "{"}, "finish_reason": "length"}]}`:                           true,
		`{"error": {"message": "unknown field reasoning_effort"}}`:                                          false,
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if strings.Contains(body, "error") {
				w.WriteHeader(http.StatusBadRequest)
			}
			_, _ = io.WriteString(w, body)
		}))
		_, err := ask(t.Context(), t, Options{Extractor: "openai", BaseURL: server.URL})
		server.Close()
		if err == nil || errors.Is(err, ErrTooLarge) != tooLarge {
			t.Errorf("%s: got %v", body, err)
		}
	}
}

func TestOpenAINeedsAnAddress(t *testing.T) {
	for _, address := range []string{"", "models.example/v1", "ftp://models.example"} {
		if _, err := New(Options{Extractor: "openai", BaseURL: address}); err == nil {
			t.Errorf("%q was accepted", address)
		}
	}
}
