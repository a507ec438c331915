package codex

import (
	"slices"
	"strings"

	"hmem-import/internal/lazy"
	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/jsonl"
	"hmem-import/transcripts/internal/template"
)

// wrappers are the elements in which Codex and its clients send text of their own as a prompt.
var wrappers = []string{
	"agent_message_board_notification", "codex_delegation", "codex_internal_context", "goal_context", "heartbeat",
	"ide_opened_file", "ide_selection", "in-app-browser-context", "realtime_delegation", "recommended_plugins", "skill",
	"subagent_notification", "system_instruction", "turn_aborted", "user_action", "user_shell_command",
}

var (
	// textless matches the types of the blocks that hold no words.
	textless   = lazy.Regexp(`image|audio|^skill$|^mention$`)
	openingTag = lazy.Regexp(`^\s*<([a-z][\w-]*)(?:\s[^<>]*)?>`)
	// cannedPrompt starts what a button, a command or a schedule sends in the user's name.
	cannedPrompt = lazy.Regexp(`^\s*(?:PLEASE IMPLEMENT THIS PLAN:|A previous agent produced the plan below|` +
		`Generate a file named AGENTS\.md that serves as a contributor guide|Automation: .*\nAutomation ID: |` +
		`#+ (?:Code review guidelines|Review Guidelines|Pull request fix|Pull request merge task|Auto resolve merge):?\n(?s:.*)## My request|` +
		`The next image (?:shows|is) .*(?:Comment \d|browser page))`)
	// Editors put their context first, under headings that end in a colon.
	contextHeading = lazy.Regexp(`^\s*#+ .*:\r?\n`)
	requestHeading = lazy.Regexp(`(?m)^## My request(?: for Codex)?:`)
)

// isContext reports whether a message to the model is of a shape that Codex injects.
func isContext(text string) bool {
	return openingTag.MatchString(text) || strings.HasPrefix(text, "# AGENTS.md instructions") || strings.HasPrefix(text, "Warning: ")
}

// typedWords returns what the person wrote of a prompt's parts.
func (r *reader) typedWords(parts []string) string {
	var typed []string
	for _, text := range parts {
		text = withoutWrappers(text)
		// Accepting a plan sends this sentence.
		if cannedPrompt.MatchString(text) || text == "Implement the plan." && strings.Contains(r.lastReply, "<proposed_plan>") {
			continue
		}
		if text, _ = template.Typed(r.templates, r.withoutQuestions(withoutEditorContext(text))); strings.TrimSpace(text) != "" {
			typed = append(typed, text)
		}
	}
	return strings.Join(typed, "\n")
}

// TypedWords implements [agent.PromptCleaner].
func (codex) TypedWords(text string, _ transcripts.Record) string {
	if text = withoutWrappers(text); cannedPrompt.MatchString(text) {
		return ""
	}
	return withoutEditorContext(text)
}

func withoutWrappers(text string) string {
	for {
		tag := openingTag.FindStringSubmatch(text)
		if tag == nil || !slices.Contains(wrappers, tag[1]) {
			return text
		}
		_, rest, closed := strings.Cut(text, "</"+tag[1]+">")
		if !closed {
			return text
		}
		text = strings.TrimSpace(rest)
	}
}

// withoutEditorContext returns the request, after the comments that the person left on a diff or a page.
func withoutEditorContext(text string) string {
	if !contextHeading.MatchString(text) && !strings.HasPrefix(text, "## My request") {
		return text
	}
	headings := requestHeading.FindAllStringIndex(text, -1)
	if headings == nil {
		return text
	}
	request := headings[len(headings)-1] // an attached conversation has its own
	var typed strings.Builder
	var inComments, inComment bool
	for line := range strings.Lines(text[:request[0]]) {
		switch trimmed := strings.TrimSpace(line); {
		case strings.HasPrefix(line, "# "):
			inComments, inComment = trimmed == "# Diff comments:" || trimmed == "# Browser comments:", false
		case strings.HasPrefix(line, "## ") || openingTag.MatchString(line):
			inComment = false
		case inComment:
			typed.WriteString(line)
		default:
			inComment = inComments && trimmed == "Comment:"
		}
	}
	return strings.TrimSpace(typed.String() + strings.TrimSpace(text[request[1]:]))
}

// withoutQuestions returns the typed answers in a reply to questions that did not stop the turn.
func (r *reader) withoutQuestions(text string) string {
	const tag = "send_user_message_question_reply>"
	rest, isReply := strings.CutPrefix(strings.TrimSpace(text), "<"+tag)
	end := strings.LastIndex(rest, "</"+tag)
	if !isReply || end < 0 {
		return text
	}
	replies, err := jsonl.Parse([]byte(rest[:end]))
	if err != nil {
		r.file.Reject("skipped: the answers to the agent's questions are not JSON")
	}
	all := []jsonl.Value{replies}
	if replies.IsArray() {
		all = slices.Collect(replies.All())
	}
	var typed []string
	for _, reply := range all {
		if answer := reply.Get("answer").Str(); !slices.Contains(r.labels, answer) {
			typed = append(typed, answer)
		}
	}
	return strings.TrimSpace(strings.Join(typed, "\n") + rest[end+len("</"+tag):])
}
