//go:build e2e

package e2e

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"hmem-import/cmd/internal/e2e/harness"
	"hmem-import/internal/testkit"
)

// BenchmarkImportAgainstPlainLoop times an import into the real server, and a loop
// that posts the very same requests all at once and waits for them to complete.
// Each round fills two new banks. Run it with -benchtime 3x or so.
func BenchmarkImportAgainstPlainLoop(b *testing.B) {
	const sessions, sessionBytes = 40, 100_000
	server := harness.StartHindsight(b)
	box := harness.NewSandbox(b)
	box.Connect(server)
	generator := testkit.NewGenerator(1)
	for range sessions {
		if err := testkit.WritePi(box.Path(".pi/agent"), generator.Session(box.Project, sessionBytes)); err != nil {
			b.Fatal(err)
		}
	}
	importInto := func(bank *harness.Bank) {
		box.Env["HMEM_HOME"] = box.Path(bank.ID)
		box.Run("project-sessions", "--bank", bank.ID).OK()
	}
	timed := func(fill func(*harness.Bank)) time.Duration {
		// Consolidation would run on into the next measurement.
		bank := server.Bank(b, "bench-"+uuid.NewString())
		bank.Do(http.MethodPut, "", struct{}{}, nil)
		bank.Do(http.MethodPatch, "/config", map[string]any{"updates": map[string]bool{"enable_auto_consolidation": false}}, nil)
		start := time.Now()
		fill(bank)
		return time.Since(start)
	}

	// The run that records the requests also warms the server up.
	recorded := recordRequests(b, server.URL)
	box.Env["HINDSIGHT_API_URL"] = recorded.URL
	timed(importInto)
	box.Env["HINDSIGHT_API_URL"] = server.URL

	var ours, plain time.Duration
	for b.Loop() {
		ours += timed(importInto)
		plain += timed(func(bank *harness.Bank) { recorded.replay(b, bank) })
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(len(recorded.retains)), "documents")
	b.ReportMetric(ours.Seconds()/float64(b.N), "s/import")
	b.ReportMetric(plain.Seconds()/float64(b.N), "s/loop")
	b.ReportMetric(ours.Seconds()/plain.Seconds(), "import/loop")
}

// recording is a proxy that keeps the requests which send documents.
type recording struct {
	*httptest.Server
	mutex   sync.Mutex
	retains []map[string]any
}

func recordRequests(b *testing.B, serverURL string) *recording {
	target, err := url.Parse(serverURL)
	if err != nil {
		b.Fatal(err)
	}
	recorded, proxy := new(recording), httputil.NewSingleHostReverseProxy(target)
	recorded.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		var fields map[string]any
		if path.Base(r.URL.Path) == "memories" && json.Unmarshal(body, &fields) == nil {
			recorded.mutex.Lock()
			recorded.retains = append(recorded.retains, fields)
			recorded.mutex.Unlock()
		}
		proxy.ServeHTTP(w, r)
	}))
	b.Cleanup(recorded.Close)
	return recorded
}

func (r *recording) replay(b *testing.B, bank *harness.Bank) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, retain := range r.retains {
		retain["operation_id"] = uuid.NewString()
		bank.Do(http.MethodPost, "/memories", retain, nil)
	}
	for _, retain := range r.retains {
		for {
			var operation struct {
				Status string `json:"status"`
			}
			bank.Do(http.MethodGet, path.Join("/operations", retain["operation_id"].(string)), nil, &operation)
			if operation.Status == "completed" {
				break
			} else if operation.Status != "pending" && operation.Status != "processing" {
				b.Fatalf("an operation ended as %s", operation.Status)
			}
			time.Sleep(100 * time.Millisecond)
		}
	}
}
