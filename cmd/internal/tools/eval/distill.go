package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"hmem-import/cmd/internal/cli"
)

// report is the part of `distill --json` that is scored.
type report struct {
	Candidates []struct {
		Text     string     `json:"text"`
		Evidence []evidence `json:"evidence"`
	} `json:"candidates"`
	Model struct {
		Calls       int `json:"calls"`
		InputTokens int `json:"input_tokens"`
	} `json:"model"`
}

type evidence struct {
	Session string `json:"session"`
	Quote   string `json:"quote"`
	ByAgent bool   `json:"by_agent"`
}

// distill runs the command on a history, with a scratch project, inbox and manifest.
func distill(h *history, flags []string) (*report, error) {
	root, err := os.MkdirTemp("", "hmem-eval")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(root)
	defer setEnvironment(os.Environ())
	// Only an extractor needs the user's settings and their agent's login.
	environment := []string{"HOME=" + root, "USERPROFILE=" + root}
	if len(flags) > 0 {
		environment = os.Environ()
	}
	setEnvironment(append(environment, "HMEM_HOME="+filepath.Join(root, "state")))

	project, sessions := filepath.Join(root, "project"), filepath.Join(root, "sessions")
	if err := errors.Join(os.Mkdir(project, 0o700), os.Mkdir(sessions, 0o700), h.writeSessions(sessions, project)); err != nil {
		return nil, err
	}
	var stdout, stderr bytes.Buffer
	args := slices.Concat([]string{"-C", project, "distill", "--json", "--limit", "0"}, flags, []string{sessions})
	if code := cli.Main(args, strings.NewReader(""), &stdout, &stderr); code != 0 {
		return nil, fmt.Errorf("distill exited with %d:\n%s", code, &stderr)
	}
	result := &report{}
	return result, json.Unmarshal(stdout.Bytes(), result)
}

func setEnvironment(variables []string) {
	os.Clearenv()
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		_ = os.Setenv(name, value) // fails only for the nameless variables of Windows
	}
}
