package transcripts

import (
	"cmp"
	"strings"

	"hmem-import/transcripts/redact"
)

// OwnPromptMarker is in every prompt that hmem-import gives to an agent. The
// exchange that such a prompt opens is never read back.
const OwnPromptMarker = "[hmem-import: do not remember this exchange]"

// Lengths in characters, applied after redaction so that no secret is cut in two.
const (
	maxTitle      = 120
	maxToolTarget = 160
	maxToolError  = 300
	maxToolOutput = 2000
)

// Reasons in [Session.LeftOut].
const (
	reasonInjected  = "injected text"
	reasonSubagent  = "subagent threads"
	reasonOwn       = "hmem-import's own exchanges"
	reasonMemory    = "memory tools"
	reasonRemoved   = "removed by a context edit"
	reasonBarred    = "copied from an excluded session"
	reasonElsewhere = "said in another project"
)

// cleaner turns raw records into entries.
type cleaner struct {
	Loader
	redactor *redact.Redactor
	placed   *Placed
	// tools remembers the few names that a session uses again and again.
	tools map[string]tool
	// targets remembers what became of tools' targets: half of them are a path or a command once more.
	targets map[string]redact.Text
	secrets *redact.Secrets
	// title and texts are the session's and each entry's before redaction.
	title string
	texts []string
	// redactedTitle spares redacting the first prompt twice, where that is the title.
	redactedTitle redact.Text
}

type tool struct {
	name     redact.Text
	isMemory bool
}

func (c *cleaner) tool(name string) tool {
	if name == "" {
		return tool{}
	}
	known, ok := c.tools[name]
	if !ok {
		known = tool{name: c.redactor.Redact(name).OneLine().Truncate(maxTitle), isMemory: redact.IsMemoryTool(name)}
		c.tools[name] = known
	}
	return known
}

func shortTitle(text redact.Text) redact.Text {
	const enough = 8 * maxTitle // bytes; a title may be a whole prompt
	return text.Slice(0, enough).OneLine().Truncate(maxTitle)
}

// learn takes note of the secrets in text that is left out, since what is kept may repeat them.
func (c *cleaner) learn(text string) { c.redactor.RedactAndLearn(text, c.secrets) }

// redactRepeats redacts again, from the start, each text that holds a known secret.
func (c *cleaner) redactRepeats(session *Session) {
	knowing := c.redactor.Knowing(session.Secrets)
	if session.Secrets.OccurIn(c.title) {
		session.Title = shortTitle(knowing.Redact(c.title))
	}
	for i, text := range c.texts {
		if entry := &session.Entries[i]; session.Secrets.OccurIn(text) {
			entry.Text = shorten(entry, knowing.Redact(text))
		}
	}
}

// entry cleans a record. With a reason, the entry keeps its place but no text.
// It also returns the text before redaction.
func (c *cleaner) entry(record *Record, key Key, inOwnExchange bool) (entry Entry, text, reason string) {
	entry = Entry{
		Key: key, Kind: record.Kind, Time: record.Time, Failed: record.Failed, Edited: record.Edited, InDialog: record.InDialog,
		Subagent: record.Subagent || c.placed.SubagentOf != "",
	}
	if record.Origin != "" {
		entry.Origin = hashOfOrigin(record.Origin)
	}
	if entry.Time.IsZero() {
		entry.Time = c.placed.Started
	}
	if entry.Kind == User && (entry.Subagent || record.Scripted) {
		entry.Kind = Delegation
	}
	if record.Edited || record.Trimmed {
		c.learn(record.Identity)
	}
	if reason := c.reasonToDrop(record, key, inOwnExchange); reason != "" {
		c.learn(record.Text)
		return entry, "", reason
	}
	entry.Tool, entry.Trimmed = c.tool(record.Tool).name, record.Trimmed
	if record.Kind == ToolCall {
		if known, ok := c.targets[record.Text]; ok {
			entry.Text = known
			return entry, record.Text, ""
		}
	}
	text = redact.StripInjected(record.Text)
	if strings.TrimSpace(text) == "" && (text != record.Text || record.Trimmed) {
		return entry, "", reasonInjected
	}
	redacted := c.redactedTitle
	if text != c.title {
		redacted = c.redactor.RedactAndLearn(text, c.secrets)
	}
	entry.Text = shorten(&entry, redacted)
	if record.Kind == ToolCall && text == record.Text && entry.Text != entry.Tool {
		c.targets[text] = entry.Text
	}
	return entry, text, ""
}

func (c *cleaner) reasonToDrop(record *Record, key Key, inOwnExchange bool) string {
	switch {
	case record.Edited && record.Text == "":
		return reasonRemoved
	case inOwnExchange:
		return reasonOwn
	case c.tool(record.Tool).isMemory:
		return reasonMemory
	case c.Barred[key]:
		return reasonBarred
	case c.saidElsewhere(record):
		return reasonElsewhere
	}
	return ""
}

func (c *cleaner) saidElsewhere(record *Record) bool {
	dir := cmp.Or(record.Dir, c.placed.StartDir)
	if c.Projects == nil || dir == "" || dir == c.placed.Dir {
		return false
	}
	return c.Projects.ResolveFrom(c.placed.start(), dir).Root != c.placed.Project.Root
}

func shorten(entry *Entry, text redact.Text) redact.Text {
	blank := strings.TrimSpace(text.String()) == ""
	switch {
	case blank && entry.Kind == ToolCall:
		return entry.Tool
	case blank:
		return redact.Text{}
	case entry.Kind == ToolCall:
		return text.ShortLine(maxToolTarget)
	case entry.Kind == ToolResult && entry.Failed:
		return text.Truncate(maxToolError)
	case entry.Kind == ToolResult:
		return text.Truncate(maxToolOutput)
	}
	return text
}
