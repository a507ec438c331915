//go:build e2e

package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"hmem-import/cmd/internal/e2e/harness"
	"hmem-import/internal/testkit"
)

type importResult struct {
	Documents []struct {
		ID     string `json:"id"`
		Status string `json:"status"`
	} `json:"documents"`
	Estimate struct {
		Calls int `json:"llm_calls"`
	} `json:"estimate"`
	Findings []struct {
		Kind string `json:"kind"`
	} `json:"findings"`
}

func (r importResult) statuses() string {
	var statuses []string
	for _, d := range r.Documents {
		statuses = append(statuses, d.Status)
	}
	return strings.Join(statuses, " ")
}

func importRun(box *harness.Sandbox, code int, args ...string) (result importResult) {
	box.Run(append(args, "--json")...).Exits(code).JSON(&result)
	return result
}

func importSandbox(t *testing.T) (*harness.Sandbox, *harness.Bank, func(testkit.Session)) {
	t.Parallel()
	box := harness.NewSandbox(t)
	return box, box.Connect(harness.StartHindsight(t)), func(s testkit.Session) {
		if err := testkit.WritePi(box.Path(".pi/agent"), s); err != nil {
			t.Fatal(err)
		}
	}
}

func importLoseManifest(t *testing.T, box *harness.Sandbox) {
	if err := os.RemoveAll(box.Path(".local/share/hmem-import")); err != nil {
		t.Fatal(err)
	}
}

func TestImportCostsWhatItSaysAndThenOnlyWhatIsNew(t *testing.T) {
	box, bank, write := importSandbox(t)
	generator := testkit.NewGenerator(1)
	session := generator.Session(box.Project, 500_000)
	session.Turns[0].Prompt = "The warehouse clock runs on Lisbon time."
	write(session)

	preview := importRun(box, 0, "project-sessions", "--dry-run")
	first := importRun(box, 0, "project-sessions", "--defer-consolidation")
	calls := bank.Calls(harness.Extract)
	if miss := preview.Estimate.Calls - calls; len(first.Documents) < 2 || max(miss, -miss)*10 > calls {
		t.Fatalf("%d documents; estimated %d calls, the server made %d", len(first.Documents), preview.Estimate.Calls, calls)
	}
	if !bank.Recalls(session.Turns[0].Prompt) {
		t.Error("recall does not find the first prompt")
	}
	var config struct {
		Overrides map[string]any `json:"overrides"`
	}
	bank.Do(http.MethodGet, "/config", nil, &config)
	if config.Overrides["enable_auto_consolidation"] != nil || config.Overrides["retain_mission"] == nil {
		t.Errorf("the bank was left with %v", config.Overrides)
	}

	unchanged := strings.Repeat("unchanged ", len(first.Documents)-1)
	for _, lost := range []bool{false, true} {
		if lost {
			importLoseManifest(t, box)
		}
		if got := importRun(box, 0, "project-sessions").statuses(); got != unchanged+"unchanged" || bank.Calls(harness.Extract) != calls {
			t.Fatalf("manifest lost %t: statuses %q, %d more calls", lost, got, bank.Calls(harness.Extract)-calls)
		}
	}

	write(generator.Grow(session, 1))
	grown := importRun(box, 0, "project-sessions")
	if more := bank.Calls(harness.Extract) - calls; !strings.HasPrefix(grown.statuses(), unchanged) || more != grown.Estimate.Calls {
		t.Errorf("after one turn: statuses %q, %d calls, estimated %d", grown.statuses(), more, grown.Estimate.Calls)
	}
	if findings := importRun(box, 0, "verify").Findings; len(findings) > 0 {
		t.Errorf("verify found %v", findings)
	}
}

// Pi files grow, branch and fork at random, with an import after each step in
// either mode and now and then without the manifest.
func TestImportStoresEachMessageOfRandomTreesOnce(t *testing.T) {
	box, bank, _ := importSandbox(t)
	dice := rand.New(rand.NewPCG(2, 3))
	files, messages := [][]string{nil}, 0
	for step := range 14 {
		at := dice.IntN(len(files))
		if len(files[at]) > 0 && dice.IntN(3) == 0 {
			files, at = append(files, slices.Clone(files[at][:1+dice.IntN(len(files[at]))])), len(files)
		}
		parent := "null"
		if lines := files[at]; len(lines) > 0 {
			parent = strings.SplitN(lines[dice.IntN(len(lines))], ",", 2)[0][len(`{"id":`):]
		}
		for _, role := range []string{"user", "assistant"} {
			messages++
			files[at] = append(files[at], fmt.Sprintf(
				`{"id":"e%d","parentId":%s,"type":"message","timestamp":"2026-03-01T10:%02d:30Z","message":{"role":%q,"content":[{"type":"text","text":"mark%d."}]}}`,
				messages, parent, messages, role, messages))
			parent = fmt.Sprintf(`"e%d"`, messages)
		}
		box.Write(fmt.Sprintf(".pi/agent/sessions/p/%d.jsonl", at), fmt.Sprintf(
			`{"type":"session","version":3,"id":"s%d","timestamp":"2026-03-01T09:%02d:00Z","cwd":%q}`+"\n%s\n", at, at, box.Project, strings.Join(files[at], "\n")))
		if step%5 == 4 {
			importLoseManifest(t, box)
		}
		importRun(box, 0, "project-sessions", fmt.Sprint("--all-leaves=", dice.IntN(2) == 0))
	}
	importRun(box, 0, "project-sessions", "--all-leaves")
	stored := fmt.Sprint(bank.Documents())
	for n := 1; n <= messages; n++ {
		if times := strings.Count(stored, fmt.Sprintf("mark%d.", n)); times != 1 {
			t.Errorf("message %d is on the server %d times", n, times)
		}
	}
}

func TestVerifyAcceptsLaterTurnsWithNothingToRemember(t *testing.T) {
	box, bank, write := importSandbox(t)
	session := testkit.NewGenerator(2).Session(box.Project, 4)
	for i := range session.Turns {
		session.Turns[i].Prompt = fmt.Sprintf("Step %d. %s", i, strings.Repeat("The cart keeps its prices in cents. ", 80))
	}
	whole := session.Turns
	session.Turns = whole[:1]
	write(session)
	importRun(box, 0, "import")
	bank.SetExtraction(harness.NoFacts)
	session.Turns = whole
	write(session)
	importRun(box, 0, "import")
	if findings := importRun(box, 0, "verify").Findings; len(findings) > 0 {
		t.Errorf("verify found %v", findings)
	}
}

func TestImportTellsFailedAndEmptyFromStoredAndRepairs(t *testing.T) {
	box, bank, write := importSandbox(t)
	session := testkit.NewGenerator(2).Session(box.Project, 1)
	const prompt = "The staging door code is zebra-42."
	session.Turns[0].Prompt = prompt
	write(session)
	expect := func(want string, code int, args ...string) importResult {
		t.Helper()
		result := importRun(box, code, args...)
		if result.statuses() != want {
			t.Fatalf("%v: statuses %q, want %q", args, result.statuses(), want)
		}
		return result
	}

	key := box.Env["HINDSIGHT_API_KEY"]
	box.Env["HINDSIGHT_API_KEY"] = "wrong"
	if stderr := box.Run("project-sessions").Exits(1).Stderr; !strings.Contains(stderr, "HINDSIGHT_API_KEY") {
		t.Errorf("a wrong key gave %q", stderr)
	}
	box.Env["HINDSIGHT_API_KEY"] = key

	bank.SetExtraction(harness.FailToServe)
	expect("failed", 3, "project-sessions")
	bank.SetExtraction(harness.NoFacts)
	expect("empty", 0, "retry")
	bank.SetExtraction(harness.EchoFacts)
	expect("empty", 0, "project-sessions")
	paid := bank.Calls(harness.Extract)
	for _, args := range [][]string{{"verify"}, {"verify", "--fix"}, {"retry"}} {
		if findings := importRun(box, 0, args...).Findings; len(findings) > 0 || bank.Calls(harness.Extract) != paid {
			t.Errorf("%v took a document with nothing to remember for broken: %v", args, findings)
		}
	}
	id := expect("stored", 0, "project-sessions", "--force").Documents[0].ID

	bank.Do(http.MethodDelete, "/documents/"+id, nil, nil)
	if findings := importRun(box, 3, "verify").Findings; len(findings) != 1 || findings[0].Kind != "missing" {
		t.Errorf("verify found %v", findings)
	}
	expect("stored", 0, "verify", "--fix")

	calls := bank.Calls(harness.Extract)
	expect("stored", 0, "project-sessions", "--force")
	if bank.Calls(harness.Extract) == calls || !bank.Recalls(prompt) {
		t.Error("--force extracted nothing")
	}

	bank.WaitUntilIdle()
	box.Write(".config/hmem-import/config.json", `{"redact": {"patterns": ["zebra-\\d+"]}}`)
	expect("stored", 0, "project-sessions")
	if bank.Count("zebra") > 0 || bank.Recalls("zebra-42") || !bank.Recalls("The staging door code is") {
		t.Error("a new pattern did not replace the secret")
	}

	expect("deleted", 0, "forget", "--session", session.ID, "--yes")
	expect("", 0, "project-sessions")
	if left := bank.Documents(); len(left) > 0 {
		t.Errorf("after forget the bank has %v", left)
	}
}

func TestABankAliasIsTheBankThatItNames(t *testing.T) {
	box, alias, write := importSandbox(t)
	team := harness.StartHindsight(t).Bank(t, "team-"+alias.ID)
	missions := map[string]any{"retain_mission": "Ours to keep.", "reflect_mission": "Ours to ask.", "observations_mission": "Ours to track."}
	team.Do(http.MethodPut, "", missions, nil)
	team.Do(http.MethodPost, "/aliases", map[string]string{"alias": alias.ID}, nil)
	generator := testkit.NewGenerator(1)
	session := generator.Session(box.Project, 2_000)
	session.Turns[0].Prompt = "The warehouse clock runs on Lisbon time."
	write(session)

	importRun(box, 0, "project-sessions")
	var config struct {
		Overrides map[string]any `json:"overrides"`
	}
	team.Do(http.MethodGet, "/config", nil, &config)
	for name, mission := range missions {
		if config.Overrides[name] != mission {
			t.Errorf("%s became %v", name, config.Overrides[name])
		}
	}
	if findings := importRun(box, 0, "verify").Findings; len(findings) > 0 {
		t.Errorf("verify found %v", findings)
	}
	if out := box.Run("recall", "warehouse clock").Exits(0).Stdout; !strings.Contains(out, "Lisbon") {
		t.Errorf("recall said: %s", out)
	}

	box.Run("forget", "--session", session.ID, "--yes").Exits(0)
	importRun(box, 0, "project-sessions", "--bank", team.ID)
	if left := team.Documents(); len(left) > 0 {
		t.Errorf("under the bank's true name, %d forgotten documents came back", len(left))
	}
	importRun(box, 1, "project-sessions", "--bank", "_"+team.ID)
}
