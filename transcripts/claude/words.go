package claude

import (
	"slices"
	"strings"

	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/jsonl"
)

const (
	interrupted   = "[Request interrupted"
	reviewCommand = "/memory-review"
	planOpening   = "Implement the following plan:\n\n"
)

// notices start a text that the program wrote from beginning to end. Some releases
// do not mark them.
var notices = []string{
	interrupted, "Tool loaded.", "[Image: ", "[SYSTEM NOTIFICATION", "Base directory for this skill:",
	"Caveat: The messages below", "This session is being continued from a previous conversation",
	"Operation stopped by hook:", "Stop hook feedback:", "Unknown skill: ", "Unknown slash command: ", "Unknown command: /",
	"Another Claude session sent a message",
	"<task-notification", "<agent-notification", "<bash-notification", "<teammate-message", "<scheduled-task",
	"<local-command-", "<bash-input>", "<bash-stdout>", "<bash-stderr>",
}

// wrappers are the elements that programs are known to put before a prompt.
var wrappers = []string{
	"system-reminder", "system-instruction", "system_instruction", "session-start-hook", "user-prompt-submit-hook",
	"ide_opened_file", "ide_selection", "ide_diagnostics", "tick",
}

// TypedWords implements [agent.PromptCleaner]. The body of a command or a skill follows its call.
func (source) TypedWords(text string, before transcripts.Record) string {
	if before.Tool == "Skill" || before.Kind == transcripts.User && openingTag(before.Text) == "command-message" && openingTag(text) == "" {
		return ""
	}
	return typed(text, false)
}

// wordsIn returns what a person typed of a record's content, which is a string or blocks.
func wordsIn(record, content jsonl.Value) string {
	marked := record.Get("promptSource").Is("typed")
	if content.IsString() {
		return typed(content.Str(), marked)
	}
	var parts []string
	for block := range content.All() {
		if block.Get("type").Is("text") {
			if words := typed(block.Get("text").Str(), marked); words != "" {
				parts = append(parts, words)
			}
		}
	}
	return strings.Join(parts, "\n")
}

// typed returns the part of a text that a person typed. Of one that is marked as typed,
// only known elements and the agent's plan are cut.
func typed(text string, marked bool) string {
	for {
		text = strings.TrimSpace(text)
		tag := openingTag(text)
		switch {
		case (!marked || tag != "") && slices.ContainsFunc(notices, func(notice string) bool { return strings.HasPrefix(text, notice) }):
			return ""
		case strings.HasPrefix(text, planOpening): // the agent's own plan, sent again after clearing the context
			_, note, _ := strings.Cut(text, "\n\nUser feedback on this plan: ")
			return note
		case tag == "command-message", tag == "command-name":
			return command(text, tag == "command-name")
		case tag == "user-memory-input": // typed after #
			return element(text, tag)
		case (marked || !strings.Contains(tag, "-")) && !slices.Contains(wrappers, tag):
			return text
		}
		// Claude Code and the apps around it keep adding such elements, all named alike.
		_, rest, closed := strings.Cut(text, "</"+tag+">")
		if !closed {
			return text
		}
		text = rest
	}
}

// command returns a command as it was typed. A built-in one counts only if it was
// given a phrase, as /plan and /compact take.
func command(text string, builtIn bool) string {
	called, arguments := element(text, "command-name"), element(text, "command-args")
	if !strings.HasPrefix(called, "/") { // a skill that the agent loaded
		return ""
	}
	if builtIn && called != reviewCommand && !strings.ContainsAny(arguments, " \n") {
		return ""
	}
	return strings.TrimSpace(called + " " + arguments)
}

// isCommand tells a command or a shell line from a prompt that starts with a path.
func isCommand(text string) bool {
	first, _, _ := strings.Cut(text, " ")
	return strings.HasPrefix(text, "!") || strings.HasPrefix(first, "/") && !strings.ContainsAny(first[1:], "/.")
}

// openingTag returns the name of the element with which text starts, if any.
func openingTag(text string) string {
	if !strings.HasPrefix(text, "<") {
		return ""
	}
	return text[1:max(1, strings.IndexAny(text, " \n>"))]
}

func element(text, tag string) string {
	_, inner, _ := strings.Cut(text, "<"+tag+">")
	return strings.TrimSpace(inner[:max(0, strings.LastIndex(inner, "</"+tag+">"))])
}
