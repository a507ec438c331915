//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/google/uuid"

	"hmem-import/cmd/internal/e2e/harness"
)

// TestScopesDecideTheCostOfConsolidation is the measurement behind the default
// tags and scopes. Run it with -v to see the counts.
func TestScopesDecideTheCostOfConsolidation(t *testing.T) {
	t.Parallel()
	const sessions = 12
	calls := func(name string, sessionTag bool, scopes any) int {
		bank := harness.StartHindsight(t).Bank(t, "scopes::"+uuid.NewString())
		// With consolidation held back, timing has no part in how facts are batched.
		bank.Do(http.MethodPatch, "/config", map[string]any{"updates": map[string]any{"enable_auto_consolidation": false}}, nil)
		var items []map[string]any
		for i := range sessions {
			tags := []string{"source:pi", "repo:shop", "import:historical"}
			if sessionTag {
				tags = append(tags, fmt.Sprint("session:", i))
			}
			items = append(items, map[string]any{
				"document_id": fmt.Sprint("d", i), "tags": tags, "observation_scopes": scopes,
				"content": fmt.Sprintf(`[{"role":"user","content":"Ask a%d b%[1]d."},{"role":"assistant","content":"Reply c%[1]d d%[1]d."}]`, i),
			})
		}
		bank.Do(http.MethodPost, "/memories", map[string]any{"items": items}, nil)
		bank.Do(http.MethodPost, "/consolidate", struct{}{}, nil)
		bank.WaitUntilIdle()
		t.Logf("%s: %d consolidation calls for %d facts", name, bank.Calls(harness.Consolidate), 2*sessions)
		return bank.Calls(harness.Consolidate)
	}

	ours := calls("session tag, one repository scope", true, [][]string{{"repo:shop"}})
	if least := calls("no session tag, no scope", false, nil); ours > least {
		t.Errorf("a session tag costs %d calls in spite of the scope, against %d without it", ours, least)
	}
	if unscoped := calls("session tag, no scope", true, nil); ours >= unscoped {
		t.Errorf("the scope saves nothing: %d calls against %d", ours, unscoped)
	}
	if shared := calls("session tag, shared", true, "shared"); shared > ours {
		t.Errorf("the shared scope costs %d calls against %d", shared, ours)
	}
	if two := calls("session tag, two scopes", true, [][]string{{"source:pi"}, {"repo:shop"}}); two > 2*ours {
		t.Errorf("two scopes cost %d calls against %d for one", two, ours)
	}
}
