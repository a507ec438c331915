package opencode

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"hmem-import/transcripts/agent"
)

func hasDatabase() bool {
	entries, _ := os.ReadDir(DataDir())
	return os.Getenv("OPENCODE_DB") != "" || slices.ContainsFunc(entries, func(e os.DirEntry) bool { return strings.HasSuffix(e.Name(), ".db") })
}

// generate starts a private OpenCode 2 server with the user's own logins, and
// asks it for text alone, which takes no tools and makes no session.
func (m *model) generate(ctx context.Context, command agent.Command, to agent.Provider, prompt string) (string, error) {
	password := rand.Text()
	command.Args = []string{"serve", "--stdio", "--hostname", "127.0.0.1", "--port", "0"}
	command.Env = append(slices.Clip(command.Env), "OPENCODE_PASSWORD="+password)
	cmd, err := command.Cmd(ctx)
	if err != nil {
		return "", err
	}
	stdin, stdinErr := cmd.StdinPipe()
	stdout, stdoutErr := cmd.StdoutPipe()
	if err := cmp.Or(stdinErr, stdoutErr); err != nil {
		return "", err
	}
	if err := cmd.Start(); err != nil {
		return "", err
	}
	defer func() {
		// It ends with its input. It has the user's database open, so it gets a moment to do so.
		stdin.Close()
		overdue := time.AfterFunc(5*time.Second, func() { _ = cmd.Cancel() })
		_ = cmd.Wait()
		overdue.Stop()
	}()
	var ready struct {
		URL string `json:"url"`
	}
	if line, _ := bufio.NewReader(stdout).ReadBytes('\n'); json.Unmarshal(line, &ready) != nil || ready.URL == "" {
		return "", errors.New("its server did not start: check that `opencode run --standalone hello` works")
	}
	return m.requestText(ctx, ready.URL, password, to, prompt)
}

func (m *model) requestText(ctx context.Context, server, password string, to agent.Provider, prompt string) (string, error) {
	type modelRef struct {
		Provider string `json:"providerID"`
		ID       string `json:"id"`
		Variant  string `json:"variant,omitempty"`
	}
	payload := struct {
		Prompt string   `json:"prompt"`
		Model  modelRef `json:"model,omitzero"`
	}{Prompt: prompt}
	if to.Name != "" {
		id, variant, _ := strings.Cut(to.Model, "#")
		payload.Model = modelRef{Provider: to.Name, ID: id, Variant: cmp.Or(m.opts.Thinking, variant)}
	}
	body, err := json.Marshal(payload)
	if err != nil {
		return "", err
	}
	for range startupWaits - 1 {
		if text, err := postForText(ctx, server, password, body); !errors.Is(err, errStillStarting) {
			return text, err
		}
	}
	return postForText(ctx, server, password, body)
}

// The server waits five seconds for its plugins and then refuses, before any model is asked.
// On a busy machine they take longer.
const startupWaits = 12

var errStillStarting = errors.New("its plugins did not finish loading: check that `opencode run --standalone hello` works")

func postForText(ctx context.Context, server, password string, body []byte) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, server+"/api/experimental/generate/text", bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/json")
	request.SetBasicAuth("opencode", password)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	var reply struct {
		Message string `json:"message"`
		Service string `json:"service"`
		Data    struct {
			Text string `json:"text"`
		} `json:"data"`
	}
	err = json.UnmarshalRead(io.LimitReader(response.Body, agent.MaxAnswerBytes), &reply)
	if response.StatusCode == http.StatusServiceUnavailable && reply.Service == "plugin" {
		return "", errStillStarting
	}
	if response.StatusCode != http.StatusOK {
		return "", agent.Classify(0, errors.New(agent.LastLines(cmp.Or(reply.Message, response.Status))))
	}
	return reply.Data.Text, err
}
