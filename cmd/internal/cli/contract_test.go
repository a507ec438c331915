package cli

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/go-json-experiment/json"
	"github.com/sebdah/goldie/v2"

	"hmem-import/cmd/internal/app"
	"hmem-import/cmd/internal/config"
	"hmem-import/importer/hindsight/hindsighttest"
	"hmem-import/transcripts/project"
)

// These tests pin what scripts rely on. After adding to it, run them with -update.

func contractRun(t *testing.T, args ...string) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	if code := Main(args, strings.NewReader(""), &stdout, &stderr); code != exitDone && code != exitPartial {
		t.Fatalf("%v: exit code %d\n%s", args, code, &stderr)
	}
	return stdout.String()
}

// contractHome gives the test a scratch home and no other variable but PATH.
func contractHome(t *testing.T) string {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); name != "PATH" && name != "TMPDIR" {
			t.Setenv(name, "")
		}
	}
	home := project.RealPath(t.TempDir())
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	t.Setenv("COLUMNS", "100")
	return home
}

func visibleCommands() []*kong.Node {
	return newParser(&commandLine{}, nil, nil).Model.Leaves(true)
}

func TestHelp(t *testing.T) {
	contractHome(t)
	golden := goldie.New(t, goldie.WithFixtureDir("testdata/help"))
	golden.Assert(t, "hmem-import", []byte(contractRun(t, "--help")))
	for _, command := range visibleCommands() {
		words := strings.Fields(nameOf(command))
		help := contractRun(t, append(words, "--help")...)
		golden.Assert(t, strings.Join(words, "-"), []byte(help))
	}
}

func TestEachCommandHasExamplesThatParse(t *testing.T) {
	example, word := regexp.MustCompile(`hmem-import ((?:"[^"\n]*"|[^"|)\n])*)`), regexp.MustCompile(`"[^"]*"|\S+`)
	for _, command := range visibleCommands() {
		_, examples, _ := strings.Cut(command.Detail, "Example")
		own := 0
		for _, line := range example.FindAllStringSubmatch(examples, -1) {
			parsed, err := newParser(&commandLine{}, nil, nil).Parse(word.FindAllString(line[1], -1))
			if err != nil {
				t.Errorf("%s: %v", line[0], err)
			} else if nameOf(parsed.Selected()) == nameOf(command) {
				own++
			}
		}
		if own == 0 {
			t.Errorf("the help of %s has no example", nameOf(command))
		}
	}
}

// shapeOf lists each path in a JSON value with its type.
func shapeOf(path string, value any, shape map[string]bool) {
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			// These objects are keyed by data.
			if strings.HasSuffix(path, "left_out") || strings.HasSuffix(path, "by_agent") {
				name = "*"
			}
			shapeOf(path+"."+name, member, shape)
		}
		shape[path+" object"] = true
	case []any:
		for _, item := range value {
			shapeOf(path+"[]", item, shape)
		}
		shape[path+" list"] = true
	default:
		shape[fmt.Sprintf("%s %T", path, value)] = true
	}
}

func TestJSONShapes(t *testing.T) {
	home := contractHome(t)
	root, session := contractProject(t, home)
	server := hindsighttest.New()
	defer server.Close()
	t.Setenv("HINDSIGHT_API_URL", server.URL)

	golden, pinned := goldie.New(t, goldie.WithFixtureDir("testdata/json")), map[string]bool{}
	pin := func(command string, args ...string) string {
		output := contractRun(t, slices.Concat([]string{"-C", root, "--json"}, strings.Fields(command), args)...)
		var value map[string]any
		if err := json.Unmarshal([]byte(output), &value); err != nil {
			t.Fatalf("%s does not print one object: %v\n%s", command, err, output)
		}
		shape := map[string]bool{}
		shapeOf("$", value, shape)
		text := strings.NewReplacer("float64", "number", "<nil>", "null").Replace(strings.Join(slices.Sorted(maps.Keys(shape)), "\n") + "\n")
		golden.Assert(t, strings.ReplaceAll(command, " ", "-"), []byte(text))
		pinned[command] = true
		return output
	}
	adoptable, err := filepath.Abs("../../../testdata/plugins/memory-inbox.md")
	if err != nil {
		t.Fatal(err)
	}
	pin("sessions")
	pin("show", session)
	pin("scrub", session)
	pin("current", "--dry-run", "--show-content")
	pin("file", session, "--dry-run")
	server.SetHooks(hindsighttest.Hooks{Outcome: func(string) hindsighttest.Outcome { return hindsighttest.Fails }})
	pin("project-sessions", "--max-documents", "2")
	ids := slices.Compact(regexp.MustCompile(`"id": "(c-\w+)"`).FindAllString(pin("distill"), -1))
	first, second := ids[0][len(`"id": "`):len(ids[0])-1], ids[1][len(`"id": "`):len(ids[1])-1]
	pin("status")
	pin("verify")
	server.SetHooks(hindsighttest.Hooks{})
	pin("retry")
	pin("recall", "pnpm")
	pin("doctor")
	pin("forget", "--project", "--yes")
	pin("inbox path")
	pin("inbox add", "Write dates as ISO 8601.")
	pin("inbox adopt", adoptable)
	pin("inbox edit", first, "--text", "Use pnpm, not npm.")
	pin("inbox approve", first, "--to", "agents-md,hindsight")
	pin("inbox list")
	pin("review")
	pin("inbox reject", second)
	pin("promote", "--force")
	pin("promotions")
	pin("describe")
	pin("audit")
	pin("why", "pnpm")
	pin("undo", first)
	pin("hook install", "--agent", "pi")
	pin("hook retry", "--dry-run")
	pin("hook uninstall", "--agent", "pi")
	for _, command := range visibleCommands() {
		if name := nameOf(command); !pinned[name] && name != "completion" && name != "hook run" {
			t.Errorf("the JSON of %s is not pinned", name)
		}
	}
}

// contractProject makes a project with the demo's history, and returns its root and one session's file.
func contractProject(t *testing.T, home string) (root, session string) {
	root = filepath.Join(home, "shop")
	files := map[string]string{filepath.Join(root, "AGENTS.md"): "- Use npm.\n- Run `scripts/seed.sh`.\n"}
	samples, _ := filepath.Glob("../../../testdata/demo/*.jsonl")
	for _, sample := range samples {
		text, err := os.ReadFile(sample)
		if err != nil {
			t.Fatal(err)
		}
		session = filepath.Join(home, ".pi/agent/sessions/shop", filepath.Base(sample))
		files[session] = strings.ReplaceAll(string(text), "/home/dev/src/shop", root) + "a foreign line\n"
	}
	for path, text := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return root, session
}

func TestTheManualListsEveryCommandAndSetting(t *testing.T) {
	contractHome(t)
	commands, commandsErr := os.ReadFile("../../../docs/commands.md")
	page, pageErr := os.ReadFile("../../../docs/settings.md")
	settings, err := config.Load(app.Agents, "")
	if err := errors.Join(commandsErr, pageErr, err); err != nil {
		t.Fatal(err)
	}
	for _, command := range visibleCommands() {
		if !bytes.Contains(commands, []byte("`"+nameOf(command))) {
			t.Errorf("docs/commands.md lacks %s", nameOf(command))
		}
	}
	intro, _, _ := strings.Cut(string(page), "| Key |")
	table := "| Key | Default | Project | Meaning |\n|---|---|---|---|\n"
	for _, s := range settings.List() {
		value := "`" + s.Value + "`"
		if slices.Contains([]string{`""`, "[]", "{}", "null"}, s.Value) {
			value = ""
		}
		table += fmt.Sprintf("| `%s` | %s | %s | %s |\n", s.Key, value, map[bool]string{true: "yes"}[s.InProject], s.Help)
	}
	goldie.New(t, goldie.WithFixtureDir("../../../docs"), goldie.WithNameSuffix(".md")).Assert(t, "settings", []byte(intro+table))
}
