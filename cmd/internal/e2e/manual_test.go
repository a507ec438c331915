//go:build e2e

package e2e

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"hmem-import/cmd/internal/e2e/harness"
)

// An example is one command of the manual, with what the manual says that it prints.
type example struct{ command, output string }

var (
	shellBlock  = regexp.MustCompile("(?s)```(sh|console)\n(.*?)```")
	candidateID = regexp.MustCompile(`c-[0-9a-f]{6}`)
)

func examplesIn(page string) (examples []example) {
	for _, block := range shellBlock.FindAllStringSubmatch(page, -1) {
		for line := range strings.Lines(block[2]) {
			command, prompted := strings.CutPrefix(line, "$ ")
			if block[1] == "console" && !prompted {
				examples[len(examples)-1].output += line
				continue
			}
			command, _, _ = strings.Cut(command, " # ")
			examples = append(examples, example{command: strings.TrimSpace(command)})
		}
	}
	return examples
}

// demoUser has the history of `make demo` in ~/src/shop, and no agent's program on PATH.
func demoUser(t *testing.T) *harness.Sandbox {
	box := harness.NewSandbox(t)
	box.Exec("git", "init", "--quiet", box.Path("src/shop")).OK()
	box.Project = box.Path("src/shop")
	box.Write(".gitconfig", "[user]\nname = Dev\nemail = dev@example.invalid\n")
	samples, _ := filepath.Glob(harness.Checkout("testdata", "demo", "*.jsonl"))
	for _, sample := range samples {
		box.Write(".pi/agent/sessions/shop/"+filepath.Base(sample), strings.ReplaceAll(box.Read(sample), "/home/dev/src/shop", box.Project))
	}
	box.Exec("mkdir", box.Path("bin")).OK()
	for _, program := range []string{harness.Binary(t), "git", "env", "sh"} {
		path, err := exec.LookPath(program)
		if err != nil {
			t.Fatal(err)
		}
		box.Exec("ln", "-s", path, box.Path("bin")).OK()
	}
	box.Env["PATH"] = box.Path("bin")
	return box
}

// follow runs a page's commands in order, and returns all that they printed.
func follow(t *testing.T, box *harness.Sandbox, page string) (printed string) {
	for _, e := range examplesIn(box.Read(harness.Checkout(page))) {
		switch {
		case strings.HasPrefix(e.command, "make "):
			// A test cannot call the targets that run tests, so CI must.
			target := strings.Replace(e.command, "make install", "make test-install", 1)
			if !strings.Contains(box.Read(harness.Checkout(".ci", "run")), "\n"+target+"\n") {
				t.Errorf("CI does not run %q", target)
			}
		case e.command == "hmem-import review":
			term := box.Terminal("sh", "-c", e.command)
			term.WaitFor("Use pnpm, not npm.")
			term.Press("a")
			term.WaitFor("1 ticked")
			term.Press("p")
			term.WaitForExit()
		default:
			got := box.Exec("bash", "-eo", "pipefail", "-c", e.command).OK().Stdout
			if e.output != "" && candidateID.ReplaceAllString(got, "ID") != candidateID.ReplaceAllString(e.output, "ID") {
				t.Errorf("%s printed\n%s\nand %s shows\n%s", e.command, got, page, e.output)
			}
			printed += got
		}
	}
	return printed
}

func TestTheReadmesCommands(t *testing.T) {
	t.Parallel()
	box := demoUser(t)
	follow(t, box, "README.md")
	if text := box.Read("src/shop/AGENTS.md"); !strings.Contains(text, "- Use pnpm, not npm.\n") {
		t.Errorf("AGENTS.md is %q", text)
	}
}

func TestGettingStarted(t *testing.T) {
	t.Parallel()
	box := demoUser(t)
	bank := box.Connect(harness.StartHindsight(t))
	printed := follow(t, box, "docs/getting-started.md")
	if commit := box.Exec("git", "show").OK().Stdout; !strings.Contains(commit, "+- Use pnpm, not npm.") || !strings.Contains(commit, "in 3 sessions") {
		t.Errorf("the commit lacks the rule or its reason:\n%s", commit)
	}
	if documents := bank.Documents(); len(documents) != 3 || !strings.Contains(printed, "npm breaks the workspace links") {
		t.Errorf("%d documents were imported, and the commands printed:\n%s", len(documents), printed)
	}
	if box.Read(".pi/agent/extensions/hmem-import.ts") == "" {
		t.Error("no hook was installed")
	}
}
