package audit

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"hmem-import/transcripts/textfile"
)

// runner is a kind of program that runs tasks by name.
type runner struct {
	programs []string
	noun     string // what a task is called
	// files are the patterns of the files that define tasks, the usual one first.
	files []string
	// definition matches a line that defines tasks. Its group holds their names.
	definition func() *regexp.Regexp
}

var (
	packageRunner = &runner{[]string{"npm", "pnpm", "yarn", "bun"}, "script", []string{"package.json"}, lazyRegexp(`"([^"\s]+)"\s*:`)}
	runners       = []*runner{
		{[]string{"make", "gmake"}, "target", []string{"Makefile", "Makefile.*", "*makefile", "*.mk"}, lazyRegexp(`(?m)^([^\s#:=][^:=\n]*)::?(?:[^=]|$)`)},
		{[]string{"just"}, "recipe", []string{"justfile", "Justfile", ".justfile", "*.just"}, lazyRegexp(`(?m)^(?:alias +|mod +|@)?([\w-]+)`)},
		packageRunner,
	}

	taskName = lazyRegexp(`^[a-z][\w:-]*\w$`)
	// builtins are subcommands of pnpm and yarn that a script's name may also be.
	builtins = strings.Fields("add audit ci clean create deploy exec init install link pack publish rebuild remove run setup update upgrade version")
	// openEnded matches a Makefile that may define more than it spells out.
	openEnded = lazyRegexp(`(?m)^(-?include\b|%:|\.DEFAULT:|import\b)|\$\((eval|foreach) `)
	wildcard  = lazyRegexp(`\$[({][^)}]*[)}]+|%`)
)

// taskMentions recognises "make seed", "npm run lint" and their like.
// With a flag before the name, the task may be another folder's, and is left alone.
func taskMentions(words []string) []mention {
	i := slices.IndexFunc(runners, func(r *runner) bool { return len(words) > 1 && slices.Contains(r.programs, words[0]) })
	if i < 0 {
		return nil
	}
	length := 2
	switch {
	case runners[i] != packageRunner, words[0] == "npm" && words[1] == "test":
	case words[1] == "run" && len(words) > 2:
		length = 3
	case words[0] == "npm", words[0] == "bun", slices.Contains(builtins, words[1]):
		return nil
	}
	if !taskName().MatchString(words[length-1]) {
		return nil
	}
	return []mention{{text: strings.Join(words[:length], " "), name: words[length-1], runner: runners[i]}}
}

func (r *runner) tasksIn(text string) []string {
	var tasks []string
	for _, match := range r.definition().FindAllStringSubmatch(text, -1) {
		tasks = append(tasks, strings.Fields(match[1])...)
	}
	return tasks
}

// tasks is what a checkout defines for one runner, and once did.
type tasks struct {
	// text joins the files that define them. It is empty if there are none.
	text     string
	now      []string
	formerly map[string]bool
}

// missingTask says why a command cannot run, or nothing if it may. A task anywhere in
// the repository will do, since the rule may be about a subfolder.
func (c *checkout) missingTask(ctx context.Context, m mention) string {
	t := c.tasksOf(m.runner)
	// A target that is one variable is nearly always a file to build.
	if slices.ContainsFunc(t.now, func(task string) bool {
		pattern := wildcard().ReplaceAllString(task, "*")
		matched, _ := path.Match(pattern, m.name)
		return matched && pattern != "*"
	}) || openEnded().MatchString(t.text) && strings.Contains(t.text, m.name) {
		return ""
	}
	if t.formerly == nil {
		t.formerly = map[string]bool{}
		args := []string{"--patch", "--unified=0", "--no-ext-diff", "--no-textconv", "--"}
		for _, file := range m.runner.files {
			args = append(args, ":(glob)**/"+file)
		}
		gitLog(ctx, c.root, args, func(_ commit, line string) {
			if strings.HasPrefix(line, "+") || strings.HasPrefix(line, "-") {
				for _, task := range m.runner.tasksIn(line[1:]) {
					t.formerly[task] = true
				}
			}
		})
	}
	// Without "npm run", the name may be that of a dependency's program.
	onlyTask := m.runner != packageRunner || strings.HasPrefix(m.text, "npm ") || strings.HasPrefix(m.text, "pnpm run ")
	switch {
	case t.formerly[m.name]:
		return "names a " + m.runner.noun + " that was removed, and that no " + m.runner.files[0] + " in the repository has now"
	case m.mustBeHere && onlyTask && t.text != "" && !openEnded().MatchString(t.text) && !strings.Contains(t.text, m.name):
		return "names a " + m.runner.noun + " that no " + m.runner.files[0] + " in the repository has"
	}
	return ""
}

func (c *checkout) tasksOf(r *runner) *tasks {
	if c.tasks[r] == nil {
		var text strings.Builder
		for _, file := range c.files() {
			if slices.ContainsFunc(r.files, func(pattern string) bool { matched, _ := path.Match(pattern, path.Base(file)); return matched }) {
				if data, err := os.ReadFile(filepath.Join(c.root, file)); err == nil {
					text.WriteString(string(textfile.Decode(data)) + "\n")
				}
			}
		}
		c.tasks[r] = &tasks{text: text.String(), now: r.tasksIn(text.String())}
	}
	return c.tasks[r]
}
