package stale

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hmem-import/curate/audit/internal/lazy"
	"hmem-import/transcripts/textfile"
)

// runner is a kind of program that runs tasks by name.
type runner struct {
	programs []string
	noun     string // what a task is called
	file     string // where tasks are defined, for the user
	defines  func(base string) bool
	// tasks lists the names in one file. They may hold "*" for any text.
	tasks func(content string) []string
}

var (
	makeRunner = &runner{
		programs: []string{"make", "gmake"}, noun: "target", file: "Makefile", tasks: makeTargets,
		defines: func(base string) bool {
			return strings.Contains(base, "makefile") || path.Ext(base) == ".mk" || base == "cmakelists.txt"
		},
	}
	justRunner = &runner{
		programs: []string{"just"}, noun: "recipe", file: "justfile", tasks: submatches(`(?m)^(?:alias +|mod +|@)?([\w-]+)`),
		defines: func(base string) bool { return strings.HasSuffix(base, "justfile") || path.Ext(base) == ".just" },
	}
	packageRunner = &runner{
		programs: []string{"npm", "pnpm", "yarn", "bun"}, noun: "script", file: "package.json", tasks: packageScripts,
		defines: func(base string) bool { return base == "package.json" },
	}
	runners = []*runner{makeRunner, justRunner, packageRunner}

	taskName = lazy.Regexp(`^[a-z][\w:-]*\w$`)
	// builtins are the subcommands of pnpm and yarn, which run a script for any other word.
	builtins = strings.Fields(`add approve-builds audit berry bin cache catalog catalogs ci classic config constraints create dedupe deploy dlx doctor
		env exec explain fetch global help import info init install licenses link list login logout ls node npm outdated overrides pack patch patch-commit
		plugin prune publish rebuild recursive remove rm root run self-update set setup store uninstall unlink up update upgrade upgrade-interactive
		version view why workspace workspaces`)
)

// commandMention recognises "make seed", "npm run lint" and their like.
// With a flag before the name, the task may be another folder's, and is left alone.
func commandMention(words []string) (mention, bool) {
	if len(words) < 2 {
		return mention{}, false
	}
	i := slices.IndexFunc(runners, func(r *runner) bool { return slices.Contains(r.programs, words[0]) })
	if i < 0 {
		return mention{}, false
	}
	m, length := mention{runner: runners[i]}, 2
	switch {
	case m.runner != packageRunner, words[0] == "npm" && words[1] == "test":
	case words[1] == "run" && len(words) > 2:
		m.implicit, length = words[0] == "yarn" || words[0] == "bun", 3
	case words[0] == "npm", words[0] == "bun", slices.Contains(builtins, words[1]):
		return mention{}, false
	default:
		m.implicit = true
	}
	m.name, m.text = words[length-1], strings.Join(words[:length], " ")
	return m, taskName().MatchString(m.name) && !placeholder().MatchString(m.name)
}

// lacks says why a command cannot run, or nothing if it may. A task anywhere in
// the repository will do, since the rule may be about a subfolder.
func (t *tree) lacks(m mention) string {
	defined := t.definitions(m.runner)
	for _, task := range defined.tasks {
		if matched, _ := path.Match(task, m.name); matched {
			return ""
		}
	}
	switch {
	case m.implicit && (slices.Contains(programsOfPackages, m.name) || strings.Contains(defined.text, m.name+`"`)):
		return "" // a dependency's program
	case defined.files == 0:
		return "needs a " + m.runner.file + ", and the repository has none"
	}
	return "names a " + m.runner.noun + " that no " + m.runner.file + " in the repository has"
}

// programsOfPackages are named otherwise than the package that brings them.
var programsOfPackages = []string{"tsc", "tsgo", "playwright", "changeset", "ng", "nest", "sb", "svelte-kit"}

// definitions is all that a checkout defines for one runner.
type definitions struct {
	files int
	tasks []string
	text  string
}

func (t *tree) definitions(r *runner) definitions {
	if known, ok := t.defined[r]; ok {
		return known
	}
	var found definitions
	var text strings.Builder
	for _, file := range t.files() {
		base := strings.ToLower(path.Base(file))
		if !r.defines(base) {
			continue
		}
		content, err := readText(filepath.Join(t.root, file))
		if os.IsNotExist(err) {
			continue
		}
		found.files++
		if err != nil || generatesMakefile(file) {
			found.tasks = append(found.tasks, "*")
		}
		found.tasks = append(found.tasks, r.tasks(content)...)
		text.WriteString(content)
	}
	found.text = text.String()
	if t.defined == nil {
		t.defined = map[*runner]definitions{}
	}
	t.defined[r] = found
	return found
}

func generatesMakefile(file string) bool {
	return slices.Contains([]string{"CMakeLists.txt", "Makefile.am", "Makefile.PL"}, file)
}

func readText(name string) (string, error) {
	data, err := os.ReadFile(name)
	text := textfile.Decode(data)
	return string(text), err
}

var (
	makeRule     = submatches(`(?m)^([^\s#:=][^:=\n]*)::?(?:[^=]|$)`)
	makeVariable = lazy.Regexp(`\$[({][^)}]*[)}]+|%`)
)

func makeTargets(content string) []string {
	var targets []string
	for _, names := range makeRule(content) {
		for name := range strings.FieldsSeq(names) {
			// A target that is one variable is nearly always a file to build.
			if pattern := makeVariable().ReplaceAllString(name, "*"); pattern != "*" || name == "%" {
				targets = append(targets, pattern)
			}
		}
	}
	// The exception is a list of tasks, which its name gives away.
	for _, names := range taskLists(content) {
		targets = append(targets, strings.Fields(names)...)
	}
	return targets
}

var taskLists = submatches(`(?m)^\w*(?:TARGETS|GOALS|TASKS|COMMANDS)\s*[:+?]?=(.*)`)

func packageScripts(content string) []string {
	var manifest struct {
		Scripts map[string]any `json:"scripts"`
	}
	if json.Unmarshal([]byte(content), &manifest, jsontext.AllowDuplicateNames(true)) != nil {
		return submatches(`"([\w:-]+)"\s*:`)(content)
	}
	var names []string
	for name := range manifest.Scripts {
		names = append(names, name)
	}
	return names
}

func submatches(pattern string) func(string) []string {
	re := lazy.Regexp(pattern)
	return func(content string) []string {
		var all []string
		for _, match := range re().FindAllStringSubmatch(content, -1) {
			all = append(all, match[1])
		}
		return all
	}
}
