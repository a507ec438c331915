//go:build e2e

package e2e

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"hmem-import/cmd/internal/e2e/harness"
)

func TestDoctorAgainstTheRealServer(t *testing.T) {
	t.Parallel()
	h, box := harness.StartHindsight(t), harness.NewSandbox(t)
	box.Connect(h)

	result := box.Run("doctor", "--smoke").OK()
	for _, want := range []string{`server +Hindsight \d`, `authentication +.*accepts`, `smoke: retain +1 fact`, `smoke: recall`, `smoke: reflect`, `smoke: delete`} {
		if !regexp.MustCompile(`ok +` + want).MatchString(result.Stdout) {
			t.Errorf("no passed check %q in\n%s", want, result.Stdout)
		}
	}
	if strings.Contains(result.Stdout+result.Stderr, h.Key) {
		t.Error("the key was shown")
	}
	trial := h.Bank(t, regexp.MustCompile(`hmem-smoke-[\w-]+`).FindString(result.Stdout))
	if trial.Calls(harness.Reflect) == 0 || trial.Request(http.MethodGet, "/config", nil, nil) != http.StatusNotFound {
		t.Errorf("the bank %s was not used, or is still there", trial.ID)
	}

	box.Env["HINDSIGHT_API_KEY"] = "wrong"
	if out := box.Run("doctor").Exits(1).Stdout; !regexp.MustCompile(`failed +authentication +.*401`).MatchString(out) {
		t.Errorf("with a wrong key:\n%s", out)
	}
}

func TestRecallAndReflect(t *testing.T) {
	t.Parallel()
	box := harness.NewSandbox(t)
	bank := box.Connect(harness.StartHindsight(t))
	if out := box.Run("recall", "anything").OK().Stdout; !strings.Contains(out, "does not exist yet") {
		t.Errorf("before any import:\n%s", out)
	}

	const fact = "Releases are cut on Tuesdays."
	bank.Do(http.MethodPost, "/memories", map[string]any{"items": []map[string]any{
		{"document_id": "notes", "content": fact, "timestamp": "2026-03-02T09:15:00Z"},
	}}, nil)
	bank.WaitUntilIdle()
	var report struct {
		Results []struct {
			Text string `json:"text"`
			Date string `json:"date"`
		} `json:"results"`
		Searched []struct {
			Answer string `json:"answer"`
		} `json:"searched"`
	}
	box.Run("recall", "when", "are", "releases", "cut", "--reflect", "--limit", "1", "--json").OK().JSON(&report)
	if len(report.Results) != 1 || !strings.Contains(report.Results[0].Text, fact) || report.Results[0].Date != "2026-03-02" {
		t.Errorf("results = %+v", report.Results)
	}
	if len(report.Searched) != 1 || !strings.Contains(report.Searched[0].Answer, fact) {
		t.Errorf("searched = %+v", report.Searched)
	}

	// The fact has no tag of this project, so pi-hindsight would not see it.
	box.Env["HINDSIGHT_BASE_URL"], box.Env["PI_HINDSIGHT_PROJECT_BANK_ID"] = box.Env["HINDSIGHT_API_URL"], bank.ID
	if out := box.Run("recall", "releases", "--reflect").OK().Stdout; strings.Contains(out, fact) {
		t.Errorf("the plugin's filter was not applied:\n%s", out)
	}
	if out := box.Run("recall", "releases", "--unfiltered").OK().Stdout; !strings.Contains(out, fact) {
		t.Errorf("with --unfiltered:\n%s", out)
	}
}
