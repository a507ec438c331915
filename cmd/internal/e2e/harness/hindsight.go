//go:build e2e

package harness

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// Hindsight is the real server, on a real database, with a stand-in for its models.
type Hindsight struct {
	URL string
	Key string // the API key that it demands

	model  *echoModel
	server *daemon
}

// StartHindsight returns the run's server, and starts it on first use. Tests share it,
// so each must keep to banks of its own.
func StartHindsight(t testing.TB) *Hindsight {
	t.Helper()
	Tool(t, "postgres", "bin", "postgres")
	Tool(t, "hindsight", "bin", "hindsight-api")
	h, err := hindsightOnce()
	must(t, err)
	t.Cleanup(func() {
		if t.Failed() && !h.server.running() {
			t.Logf("Hindsight has stopped:\n%s", h.server.logTail())
		}
	})
	return h
}

var hindsightOnce = sync.OnceValues(func() (*Hindsight, error) {
	database, err := startPostgres()
	if err != nil {
		return nil, err
	}
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	h := &Hindsight{URL: "http://127.0.0.1:" + port, Key: "e2e-hindsight-key", model: newEchoModel()}
	model := httptest.NewServer(h.model.handler())
	atExit(model.Close)

	cmd := exec.Command(toolPath("hindsight", "bin", "hindsight-api"))
	cmd.Dir = run.dir
	cmd.Env = []string{"PATH=/usr/bin:/bin", "HOME=" + run.dir, "LITELLM_LOCAL_MODEL_COST_MAP=True", "HF_HUB_OFFLINE=1"}
	for name, value := range h.settings(port, database, model.URL+"/v1") {
		cmd.Env = append(cmd.Env, "HINDSIGHT_API_"+name+"="+value)
	}
	// The nearest .env file at or above its directory would override these settings.
	if err := os.WriteFile(filepath.Join(run.dir, ".env"), nil, 0o600); err != nil {
		return nil, err
	}
	if h.server, err = startDaemon(cmd, filepath.Join(run.dir, "hindsight.log"), "KILL"); err != nil {
		return nil, err
	}
	atExit(h.server.stop)
	return h, h.server.await(h.healthy)
})

func (h *Hindsight) settings(port, database, model string) map[string]string {
	return map[string]string{
		"HOST":              "127.0.0.1",
		"PORT":              port,
		"DATABASE_URL":      database,
		"TENANT_EXTENSION":  "hindsight_api.extensions.builtin.tenant:ApiKeyTenantExtension",
		"TENANT_API_KEY":    h.Key,
		"MCP_ENABLED":       "false",
		"RERANKER_PROVIDER": "rrf",

		"LLM_PROVIDER":               "openai",
		"LLM_MODEL":                  "echo",
		"LLM_BASE_URL":               model,
		"LLM_API_KEY":                "unused",
		"LLM_SEND_BANK_AS_USER":      "true", // lets the stand-in count calls by bank
		"EMBEDDINGS_PROVIDER":        "openai",
		"EMBEDDINGS_OPENAI_MODEL":    "words",
		"EMBEDDINGS_OPENAI_BASE_URL": model,
		"EMBEDDINGS_OPENAI_API_KEY":  "unused",

		// Work is picked up, and a failing model given up on, without long pauses.
		"WORKER_ID":                         "e2e",
		"WORKER_POLL_INTERVAL_MS":           "100",
		"WORKER_MAX_RETRIES":                "1",
		"WORKER_TASK_RETRY_BACKOFF_SECONDS": "1",
		"LLM_MAX_RETRIES":                   "1",
		"LLM_INITIAL_BACKOFF":               "0.1",
	}
}

func (h *Hindsight) healthy() bool {
	reply, err := http.Get(h.URL + "/health")
	if err != nil {
		return false
	}
	defer reply.Body.Close()
	return reply.StatusCode == http.StatusOK
}

// Log returns the end of the server's output.
func (h *Hindsight) Log() string { return h.server.logTail() }
