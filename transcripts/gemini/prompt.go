package gemini

import (
	"slices"
	"strings"
	"time"

	"hmem-import/internal/lazy"
	"hmem-import/transcripts"
)

// ownOpenings start the messages that Gemini CLI stores as the user's.
var ownOpenings = []string{
	"<session_context>", "<hook_context>", "This is the Gemini CLI. We are setting up the context",
	"I ran the following shell command:\n```", "Background execution update:\n<background_output>", "[Function Response: ",
	"Here is the user's editor context as a JSON object.", "Here is a summary of changes in the user's editor context",
	"- **Workspace Directories:**", "I'm currently working in the directory: ", "I'm currently working in the following directories:",
	"System: Please continue.", "System: Potential loop detected.", "[System: ", "### [System Note: ",
	"User has manually exited Plan Mode.", "Plan approved. Switching to ",
	// The template of /init, and the tasks of subagents from before those were marked.
	"You are an AI agent that brings the power of Gemini directly into the terminal.",
	"Your task is to do a deep investigation of the codebase", "Your task is to answer the following question about Gemini CLI",
}

var (
	// attachment starts what is appended to a prompt: files, a hook's output, a nudge to delegate.
	attachment = lazy.Regexp(`\n--- Content from referenced [\w ]+ ---|\n<system_note>\nThe user has explicitly selected|(?s:<hook_context>.*</hook_context>\s*$)`)
	// startContext is a hook's output in front of the prompt of a run without a terminal.
	startContext = lazy.Regexp(`(?s)^\s*<hook_context>.*?</hook_context>`)
	// steering wraps what the user typed while the agent worked.
	steering = lazy.Regexp(`(?s)^User steering update:\s*<user_input>\s*(.*?)\s*</user_input>`)
	// appendedCommand ends the expansion of a command whose template has no place for arguments.
	appendedCommand = lazy.Regexp(`\n\n(/[a-z][\w:-]* .+)$`)
	summaryElement  = lazy.Regexp(`(?s)<state_snapshot>.*</state_snapshot>`)
)

// promptRecord says what a message in the user's role is.
func (e *branchEnd) promptRecord(n node) transcripts.Record {
	text := strings.TrimSpace(n.text)
	if summary := summaryElement.FindString(text); summary != "" && !n.hasDisplay && (n.copied || text == summary) {
		return transcripts.Record{Kind: transcripts.Summary, Text: summary}
	}
	typed := n.typed()
	switch {
	case text == "" && typed == "", n.toolResponse && typed == "":
		return transcripts.Record{}
	case n.copied, typed == "", e.continuesTurn(n.message):
		return transcripts.Record{Kind: transcripts.Injected}
	case n.startsReview():
		return transcripts.Record{Kind: transcripts.User, Text: transcripts.OwnPromptMarker, Identity: typed}
	}
	return transcripts.Record{Kind: transcripts.User, Text: typed}
}

// startsReview reports whether the message is /memory-review, under any name.
func (m *message) startsReview() bool {
	return strings.HasPrefix(m.typed(), "/") && strings.Contains(m.text, transcripts.OwnPromptMarker)
}

// typed returns the user's own words in a message, or "".
func (m *message) typed() string {
	text := withoutAttachments(m.text)
	if m.hasDisplay {
		text = startContext.ReplaceAllString(m.display, "")
	}
	text = strings.TrimSpace(text)
	if hint := steering.FindStringSubmatch(text); hint != nil {
		return hint[1]
	}
	if m.toolResponse || slices.ContainsFunc(ownOpenings, func(opening string) bool { return strings.HasPrefix(text, opening) }) {
		return ""
	}
	if command := appendedCommand.FindStringSubmatch(text); m.isString && command != nil {
		return command[1]
	}
	return text
}

func withoutAttachments(text string) string {
	text = startContext.ReplaceAllString(text, "")
	if at := attachment.FindStringIndex(text); at != nil {
		return text[:at[0]]
	}
	return text
}

// continuesTurn reports whether a hook or Gemini CLI sent the message to keep the model
// going. It then shows the text of the prompt that began the turn, or has none to show.
func (e *branchEnd) continuesTurn(m *message) bool {
	sent := strings.TrimSpace(withoutAttachments(m.text))
	if m.hasDisplay && e.prompt != nil && m.typed() == e.prompt.typed() {
		// A command that is typed twice expands alike, at least at first.
		return opening(sent) != opening(withoutAttachments(e.prompt.text))
	}
	if e.blocked != nil && !m.hasDisplay {
		return strings.HasSuffix(strings.TrimSpace(e.blocked.text), ": "+sent) || m.time.Sub(e.blocked.time) < time.Second
	}
	// Releases that keep a display text show the earlier prompt for this one too.
	return sent == "Please continue." && (m.isString || m.hasDisplay && m.typed() != sent)
}

func opening(text string) string {
	const length = 16
	text = strings.TrimSpace(text)
	return text[:min(len(text), length)]
}
