//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"hmem-import/cmd/internal/e2e/harness"
	"hmem-import/internal/testkit"
)

// machine is a home of its own that imports into a shared bank.
type machine struct {
	*harness.Sandbox
	t    *testing.T
	bank string
}

func twoMachines(t *testing.T) (a, b machine, bank *harness.Bank) {
	bank = serverBank(t)
	a, b = machine{harness.NewSandbox(t), t, bank.ID}, machine{harness.NewSandbox(t), t, bank.ID}
	a.Connect(harness.StartHindsight(t))
	b.Connect(harness.StartHindsight(t))
	return a, b, bank
}

// has gives the machine a session in which the prompts were said, and returns its id.
func (m machine) has(number int, prompts ...string) string {
	s := said(number, m.Project, prompts...)
	m.write(s)
	return s.ID
}

func said(number int, dir string, prompts ...string) testkit.Session {
	id := uuid.NewSHA1(uuid.Nil, []byte{byte(number)}).String()
	return testkit.Said(id, dir, time.Date(2026, 3, 1+number, 9, 0, 0, 123e6, time.UTC), prompts...)
}

func (m machine) write(s testkit.Session) {
	if err := testkit.WritePi(m.Path(".pi/agent"), s); err != nil {
		m.t.Fatal(err)
	}
}

func (m machine) run(code int, args ...string) importResult {
	return importRun(m.Sandbox, code, append(args, "--bank", m.bank)...)
}

func together(jobs ...func()) {
	var group sync.WaitGroup
	for _, job := range jobs {
		group.Go(job)
	}
	group.Wait()
}

func expectCounts(t *testing.T, bank *harness.Bank, want map[string]int) {
	t.Helper()
	all := fmt.Sprint(bank.Documents())
	for text, n := range want {
		if got := strings.Count(all, text); got != n {
			t.Errorf("%q is on the server %d times, want %d", text, got, n)
		}
	}
}

func TestMachinesShareAForgetThatNoModelSees(t *testing.T) {
	a, b, bank := twoMachines(t)
	const first, second, kept = "The vault is behind the mirror.", "The ferry leaves at dawn.", "The ledger rounds half to even."
	one, two := a.has(1, first), b.has(2, second)
	b.has(1, first)
	b.has(3, kept)
	b.run(0, "import")
	bank.WaitUntilIdle()
	state := func() string {
		var config any
		bank.Do(http.MethodGet, "/config", nil, &config)
		return fmt.Sprint(bank.Calls(harness.Extract), bank.Calls(harness.Reflect), config)
	}
	before := state()

	// At once, and of a session that the first machine has never seen.
	together(func() { a.run(0, "forget", "--yes", "--session", two) }, func() { b.run(0, "forget", "--yes", "--session", one) })
	a.has(1, first, "It opens at noon.")
	a.has(2, second)
	fork := said(1, b.Project, first)
	fork.ID, fork.Started = uuid.NewString(), fork.Started.Add(time.Hour)
	b.write(fork)
	for _, m := range []machine{a, b} {
		m.run(0, "import")
		m.run(0, "verify", "--fix")
		importLoseManifest(t, m.Sandbox)
		m.run(0, "import")
	}
	bank.WaitUntilIdle()
	expectCounts(t, bank, map[string]int{first: 0, second: 0, "noon": 0, kept: 1})
	if after := state(); after != before {
		t.Errorf("calls and settings were\n%s\nand are\n%s", before, after)
	}

	var directives struct {
		Items []struct {
			Name string `json:"name"`
		} `json:"items"`
	}
	if bank.Do(http.MethodGet, "/directives", nil, &directives); len(directives.Items) > 0 {
		t.Errorf("active directives: %v", directives.Items)
	}
	if bank.Do(http.MethodGet, "/directives?active_only=false", nil, &directives); len(directives.Items) < 2 {
		t.Fatalf("directives: %v, want one of each machine", directives.Items)
	}
	// An active one shows that the model would have heard them.
	control := "Answer in the manner of " + uuid.NewString()
	bank.Do(http.MethodPost, "/directives", map[string]any{"name": "manner", "content": control}, nil)
	const question = kept + " What was forgotten?"
	var reflection, model any
	bank.Do(http.MethodPost, "/reflect", map[string]any{"query": question}, &reflection)
	bank.Do(http.MethodPost, "/mental-models", map[string]any{"id": "all", "name": "All", "source_query": question}, nil)
	bank.WaitUntilIdle()
	bank.Do(http.MethodGet, "/mental-models/all", nil, &model)
	shown, server := fmt.Sprint(reflection, model, bank.Recall(harness.Query{Text: question})), harness.StartHindsight(t)
	if !server.Heard(control) || !strings.Contains(shown, kept) {
		t.Errorf("the check shows nothing: %s", shown)
	}
	for _, trace := range []string{"leave inactive", `"nonce"`} {
		if server.Heard(trace) || strings.Contains(shown, trace) {
			t.Errorf("%s of a marker reached a model or an answer", trace)
		}
	}

	b.Run("forget", "--lift", "--session", one, "--bank", bank.ID).OK()
	a.run(0, "import")
	expectCounts(t, bank, map[string]int{first: 1, "noon": 1, second: 0})
}

func TestMachinesWriteMarkersWithoutAnyWorkForTheServer(t *testing.T) {
	a, b, bank := twoMachines(t)
	for number := range 3 {
		a.has(number, "Never imported.")
		b.has(number, "Never imported.")
	}
	a.run(0, "forget", "--yes", "--project")
	b.run(0, "import")
	var operations struct {
		Total int `json:"total"`
	}
	bank.Do(http.MethodGet, "/operations", nil, &operations)
	calls := bank.Calls(harness.Extract) + bank.Calls(harness.Consolidate) + bank.Calls(harness.Reflect) + bank.Calls(harness.Other)
	if documents := bank.Documents(); calls+operations.Total+len(documents) > 0 {
		t.Errorf("%d calls, %d operations, documents %v", calls, operations.Total, documents)
	}
}

func TestMachinesThatRaceEndWithEachMessageOnce(t *testing.T) {
	a, b, bank := twoMachines(t)
	const equal = 6
	want := map[string]int{}
	for number := range equal {
		prompt := fmt.Sprintf("Equal copy %d.", number)
		a.has(number, prompt)
		b.has(number, prompt)
		want[prompt] = 1
	}
	together(func() { a.run(0, "import") }, func() { b.run(0, "import") })
	var operations struct {
		Total int `json:"total"`
	}
	bank.Do(http.MethodGet, "/operations?type=retain", nil, &operations)
	if calls := bank.Calls(harness.Extract); calls != equal || operations.Total != equal {
		t.Errorf("%d calls and %d operations for %d documents", calls, operations.Total, equal)
	}

	// The shorter copy lands last, as when its request was held up.
	b.has(10, "Shared start.")
	b.run(0, "import")
	a.has(10, "Shared start.", "Longer end.")
	a.has(11, "Common part.", "Said on a.")
	diverged := said(11, b.Project, "Common part.", "Never said.", "Said on b.")
	diverged.Turns = slices.Delete(diverged.Turns, 1, 2)
	b.write(diverged)
	var shorter harness.Document
	for _, document := range bank.Documents() {
		if strings.Contains(document.Text, "Shared start.") {
			shorter = document
		}
	}
	together(func() { a.Run("import", "--bank", bank.ID) }, func() { b.Run("import", "--bank", bank.ID) })
	for _, m := range []machine{a, b} {
		m.run(0, "import")
	}
	a.run(0, "import")
	serverRetain(t, bank, uuid.NewString(), serverItem{Document: shorter.ID, Content: shorter.Text, Tags: shorter.Tags})
	if findings := a.run(3, "verify").Findings; len(findings) != 1 || findings[0].Kind != "erased" {
		t.Errorf("verify found %v", findings)
	}
	a.run(0, "import")
	for _, text := range []string{"Shared start.", "Longer end.", "Common part.", "Said on a.", "Said on b."} {
		want[text] = 1
	}
	calls := bank.Calls(harness.Extract)
	for _, m := range []machine{b, a} {
		m.run(0, "import")
		m.run(0, "verify", "--fix")
	}
	expectCounts(t, bank, want)
	if more := bank.Calls(harness.Extract) - calls; more > 0 || !bank.Recalls("Longer end.") {
		t.Errorf("%d more calls at rest, or the restored message is not recalled", more)
	}
}

// operationsOf returns all that the bank keeps of its operations.
func operationsOf(bank *harness.Bank) string {
	var list struct {
		Operations []struct {
			ID string `json:"id"`
		} `json:"operations"`
	}
	bank.Do(http.MethodGet, "/operations?limit=100", nil, &list)
	all := make([]any, len(list.Operations))
	for n, operation := range list.Operations {
		bank.Do(http.MethodGet, "/operations/"+operation.ID+"?include_payload=true", nil, &all[n])
	}
	return fmt.Sprint(all)
}

func TestMachinesLeaveNoDeletedTextInTheServersOperations(t *testing.T) {
	a, b, bank := twoMachines(t)
	const private, grown, secret, kept = "The vault is behind the mirror.", "It opens at noon.", "zebra-4242", "The ledger rounds half to even."
	id := a.has(1, private)
	a.has(2, "The gate takes "+secret+" today.")
	a.has(3, kept)
	a.run(0, "import")
	b.has(1, private, grown)
	b.run(0, "import")
	bank.WaitUntilIdle()
	before := operationsOf(bank)

	a.run(0, "forget", "--yes", "--session", id)
	a.Write(".config/hmem-import/config.json", `{"redact": {"patterns": ["zebra-[0-9]+"]}}`)
	a.run(0, "import")
	bank.WaitUntilIdle()
	after := operationsOf(bank)
	for _, text := range []string{private, grown, secret, kept} {
		if !strings.Contains(before, text) || strings.Contains(after, text) != (text == kept) {
			t.Errorf("%q is in the operations: before %t, after %t", text, strings.Contains(before, text), strings.Contains(after, text))
		}
	}
}

// The server does nothing for an operation id that it knows, and the first id comes from the content.
func TestMachinesStoreTheSameContentAgain(t *testing.T) {
	a, b, bank := twoMachines(t)
	const text = "The ferry leaves at dawn."
	id := a.has(1, text)
	b.has(1, text)
	expectStored := func(after string) {
		t.Helper()
		if bank.WaitUntilIdle(); bank.Count(text) != 1 || !bank.Recalls(text) {
			t.Fatalf("after %s the server has %v", after, bank.Documents())
		}
	}
	a.run(0, "import")
	for _, m := range []machine{a, b} {
		m.run(0, "forget", "--yes", "--session", id)
		m.Run("forget", "--lift", "--session", id, "--bank", bank.ID).OK()
		m.run(0, "import")
		expectStored("a lift")
	}
	calls := bank.Calls(harness.Extract)
	a.run(0, "import", "--force", "--yes")
	if expectStored("--force"); bank.Calls(harness.Extract) == calls {
		t.Error("--force made no call")
	}
	bank.Do(http.MethodDelete, "", nil, nil)
	a.run(0, "verify", "--fix")
	expectStored("the bank's deletion")
}

func TestMachinesFindTheRepositorysBankByItsDocumentsOrMarkers(t *testing.T) {
	t.Parallel()
	server, name := harness.StartHindsight(t), uuid.NewString()
	const prompt = "The ledger rounds half to even."
	// Each clone is on a new machine, in a folder of another name, and has the same session.
	clone := func(folder string) func(...string) importResult {
		m := machine{Sandbox: harness.NewSandbox(t), t: t}
		m.Connect(server)
		dir := m.Path(folder + name)
		m.Write(dir+"/.git/HEAD", "ref: refs/heads/main\n")
		m.Write(dir+"/.git/config", "[remote \"origin\"]\n\turl = https://example.com/acme/"+name+".git\n")
		m.write(said(1, dir, prompt))
		return func(args ...string) importResult { return importRun(m.Sandbox, 0, append(args, "-C", dir)...) }
	}
	first := clone("work-")
	for _, step := range []struct{ got, want string }{
		{first("import").statuses(), "stored"},
		{clone("home-")("import").statuses(), "unchanged"},
		{first("forget", "--project", "--yes").statuses(), "deleted"},
		{clone("laptop-")("import").statuses(), ""},
	} {
		if step.got != step.want {
			t.Errorf("the documents are %q, want %q", step.got, step.want)
		}
	}
}
