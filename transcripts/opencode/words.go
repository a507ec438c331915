package opencode

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hmem-import/internal/lazy"
	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/internal/histfile"
	"hmem-import/transcripts/internal/jsonl"
	"hmem-import/transcripts/internal/template"
	"hmem-import/transcripts/project"
)

const refusalPrefix = "The user rejected permission to use this specific tool call with the following feedback: "

// refusalIn returns the reason that the user typed for refusing a tool, or "".
func refusalIn(failure jsonl.Value) string {
	text := cmp.Or(failure.Str(), failure.Get("message").Str())
	if reason, ok := strings.CutPrefix(strings.TrimPrefix(text, "Error: "), refusalPrefix); ok {
		return reason
	}
	// Version 2 stores the bare reason, under the type that a rule's denial has too.
	if failure.Get("type").Is("permission.rejected") && !strings.HasPrefix(text, "Permission denied") {
		return text
	}
	return ""
}

// answersIn reads the state of the question tool.
func answersIn(state jsonl.Value) (records []transcripts.Record) {
	questions := slices.Collect(state.Get("input").Get("questions").All())
	for i, given := range slices.Collect(state.Get("metadata").Get("answers").All()) {
		var question jsonl.Value
		if i < len(questions) {
			question = questions[i]
		}
		var options, answers []string
		for option := range question.Get("options").All() {
			options = append(options, option.Get("label").Str())
		}
		for answer := range given.All() {
			answers = append(answers, answer.Str())
		}
		records = append(records, histfile.Answer(question.Get("question").Str(), options, answers...)...)
	}
	return records
}

// Plugins write these into prompts without the synthetic flag.
var (
	// directive starts a text that a plugin wrote from beginning to end.
	directive = lazy.Regexp(`^(?:\[(?:SYSTEM (?:DIRECTIVE|REMINDER)|(?:ALL )?BACKGROUND TASK|RALPH LOOP|SUPERMEMORY\]|restore checkpointed session)|` +
		`(?i:#+ Relevant Memories from Previous Sessions\s*\n))`)
	// wrapper starts an element that a plugin puts before a prompt, or in its place.
	wrapper = lazy.Regexp(`^<([a-z]+-mode|(?:command|skill)-instruction|auto-slash-command|session-context|EXTREMELY[_-]IMPORTANT)>\n`)
	request = lazy.Regexp(`(?s)<user-(?:request|task)>(.*?)</user-(?:request|task)>|\n## User Request\n(.*)</auto-slash-command>`)
	// mode is a block that a keyword adds before or after a prompt, set off by a rule.
	mode = lazy.Regexp(`(?s)^\[[a-z]+-mode\]\n.*?(?:\n---\n|$)|\n---\n+(?:\[[a-z]+-mode\]|<[a-z]+-mode>)\n.*`)
)

// skillFooter follows a skill that was called as a command, and precedes the arguments.
var skillFooter = lazy.Regexp(`\n\nBase directory for this skill: .*\nRelative paths in this skill .*`)

// typedIn returns what the person wrote of one part of a prompt.
func typedIn(text string, templates []template.Template) string {
	text = withoutDirectives(text)
	footer := skillFooter.FindStringIndex(text)
	if footer == nil {
		typed, _ := template.Typed(templates, text)
		return typed
	}
	if typed, known := template.Typed(templates, text[:footer[0]]); known && typed != "" {
		return typed
	}
	return strings.TrimSpace(text[footer[1]:])
}

// withoutDirectives returns a text without what plugins added to it.
func withoutDirectives(text string) string {
	rest := strings.TrimSpace(text)
	for rest != "" {
		if directive.MatchString(rest) || strings.HasSuffix(rest, "<!-- OMO_INTERNAL_INITIATOR -->") {
			return ""
		}
		shorter := rest
		if tag := wrapper.FindStringSubmatch(rest); tag != nil {
			if typed := request.FindStringSubmatch(rest); typed != nil {
				return strings.TrimSpace(typed[1] + typed[2])
			}
			_, shorter, _ = strings.Cut(rest, "</"+tag[1]+">")
			shorter = strings.TrimPrefix(strings.TrimSpace(shorter)+"\n", "---\n")
		} else if strings.Contains(rest, "-mode") {
			shorter = mode.ReplaceAllString(rest, "")
		}
		if shorter == rest {
			break
		}
		rest = strings.TrimSpace(shorter)
		text = rest
	}
	return text
}

// builtIn are the outlines of /init and /review. Output stands for the text that varies by release.
var builtIn = []template.Template{
	template.Parse("Create or update `AGENTS.md` for this repository. !`…` (honor these): $ARGUMENTS ## How to investigate !`…`"),
	template.Parse("Please analyze this codebase and create an AGENTS.md file containing: !`…`"),
	template.Parse("You are a code reviewer. Your job is to review code changes !`…` Input: $ARGUMENTS ---\n\n## Determining What to Review !`…`"),
}

// templateFolders lists where a session in dir finds commands and skills. The
// checkout stands in for a worktree that has been removed.
func templateFolders(dir, checkout string) []string {
	folders := []string{ConfigDir(), os.Getenv("OPENCODE_CONFIG_DIR"), project.ExpandHome("~"), checkout}
	if filepath.IsAbs(dir) {
		folders = append(folders, agent.Ancestors(dir, cmp.Or(project.GitRoot(dir), dir))...)
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

// templatesIn reads the commands and skills of a settings folder or a working directory.
func templatesIn(folder string) (templates []template.Template) {
	own := filepath.Join(folder, ".opencode")
	if folder == ConfigDir() || folder == os.Getenv("OPENCODE_CONFIG_DIR") {
		own = folder
	}
	skills := []string{filepath.Join(folder, ".claude", "skills"), filepath.Join(folder, ".agents", "skills")}
	for _, path := range append(skills, agent.Join(own, "skill", "skills")...) {
		templates = append(templates, template.Read(path, "SKILL.md")...)
	}
	for _, path := range agent.Join(own, "command", "commands") {
		templates = append(templates, template.Read(path, ".md")...)
	}
	type command struct {
		Template string `json:"template"`
	}
	for _, path := range settingsFiles(slices.Compact([]string{own, folder})...) {
		var settings struct {
			Version1 map[string]command `json:"command"`
			Version2 map[string]command `json:"commands"`
		}
		_ = agent.ReadSettings(path, &settings) // OpenCode does not start with a broken one
		for _, commands := range []map[string]command{settings.Version1, settings.Version2} {
			for _, name := range slices.Sorted(maps.Keys(commands)) {
				templates = append(templates, template.Parse(commands[name].Template))
			}
		}
	}
	return templates
}
