package cli

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

func TestDoctorLeadsWithProblemsAndShowsOnlyChangedSettings(t *testing.T) {
	home := contractHome(t)
	folder := filepath.Join(home, ".config/hmem-import")
	settings := `{"distill": {"limit": 10}, "promote": {"heading": "House rules"}}`
	if err := errors.Join(os.MkdirAll(folder, 0o700), os.WriteFile(filepath.Join(folder, "config.json"), []byte(settings), 0o600)); err != nil {
		t.Fatal(err)
	}
	text := contractRun(t, "doctor", "--dry-run", "-C", home)
	if !strings.HasPrefix(text, "Problems\n  warning  history") || !strings.Contains(text, "House rules") || strings.Contains(text, "distill.") {
		t.Errorf("doctor printed\n%s", text)
	}
	if all := contractRun(t, "doctor", "--dry-run", "--json", "-C", home); !strings.Contains(all, `"distill.limit"`) {
		t.Errorf("its JSON is\n%s", all)
	}
}

// The real server cannot be made to fail these ways in a bank whose name is not
// known beforehand.
func TestSmokeTestNamesTheFaultAndStillDeletesItsBank(t *testing.T) {
	for want, replies := range map[string]map[string]string{
		"ended as failed (no quota)": {"op": `{"status": "failed", "error_message": "no quota"}`},
		"found no fact":              {"hmem:smoke": `{"memory_unit_count": 0}`},
		"stored fact was not found":  {"recall": `{"results": []}`},
		"the answer was empty":       {"reflect": `{"text": ""}`},
	} {
		var deleted atomic.Value
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			last := path.Base(r.URL.Path)
			if r.Method == http.MethodDelete {
				deleted.Store(last)
			}
			reply, faulty := replies[last]
			if !faulty {
				reply = `{"api_version": "1.2.0", "banks": [], "operation_id": "op", "status": "completed",
					"memory_unit_count": 1, "results": [{"text": "a fact"}], "text": "an answer"}`
			}
			fmt.Fprint(w, reply)
		}))
		defer server.Close()
		home := t.TempDir()
		for _, name := range []string{"HOME", "HMEM_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "PI_CODING_AGENT_DIR", "COPILOT_HOME"} {
			t.Setenv(name, home)
		}

		var stdout, stderr strings.Builder
		code := Main([]string{"doctor", "--smoke", "-C", home, "--server", server.URL}, nil, &stdout, &stderr)
		if code != exitFailed || !strings.Contains(stdout.String(), want) {
			t.Errorf("exit code %d, want a failure with %q:\n%s%s", code, want, &stdout, &stderr)
		}
		if bank, _ := deleted.Load().(string); !strings.HasPrefix(bank, "hmem-smoke-") {
			t.Errorf("after %q, deleted %q", want, bank)
		}
	}
}
