package prompt

import (
	"cmp"
	_ "embed" // for the prompts
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"hmem-import/curate/agentsmd"
	"hmem-import/manifest"
	"hmem-import/transcripts/redact"
)

var (
	//go:embed guidance.txt
	guidance string
	//go:embed extraction.txt
	extractionFormat string
)

// ExtractionInstructions returns the system prompt. The user's own prompt replaces
// what to look for, but not the form of the answer, on which the checks depend.
func ExtractionInstructions(usersPrompt string) string {
	return cmp.Or(strings.TrimSpace(usersPrompt), strings.TrimSpace(guidance)) + "\n\n" + extractionFormat
}

// TeamExtractionInstructions follow the instructions of a run that reads a team's shared sessions.
// A model cites only a few messages, and people are counted from those.
const TeamExtractionInstructions = `
Where sessions are marked with a person, they are a team's. Cite every person who says a rule before you cite anyone twice. ` +
	`Only a person's own later words change their mind: where two people disagree, give both rules.
`

// Batch is messages of one project, oldest first.
type Batch []*Message

const (
	labelTokens   = 3
	headingTokens = 7
)

func (b Batch) tokensAt(i int) int {
	tokens := labelTokens + agentsmd.Tokens(b[i].render())
	for _, reply := range b[i].Replies {
		tokens += labelTokens + agentsmd.Tokens(reply.render())
	}
	if i == 0 || b[i-1].Session != b[i].Session {
		tokens += headingTokens
		if b[i].Teammate {
			tokens += labelTokens
		}
	}
	return tokens
}

// Tokens is a little more than the size of the input.
func (b Batch) Tokens() int {
	total := 0
	for i := range b {
		total += b.tokensAt(i)
	}
	return total
}

// Cut splits off the latest messages for one call of at most limit tokens. Calls
// come out about equal, since a small last one would pay for the instructions
// and see no repeats. It takes one message even if that is too large.
func (b Batch) Cut(limit int) (rest, latest Batch) {
	total := b.Tokens()
	if total <= limit {
		return nil, b
	}
	limit = max(limit-headingTokens, 1)
	share := total / (total/limit + 1)
	at := len(b) - 1
	for size := b.tokensAt(at); at > 0 && size < share && size+b.tokensAt(at-1) <= limit; size += b.tokensAt(at) {
		at--
	}
	return b[:at:at], b[at:]
}

// quotable lists the messages in the order of their labels.
func (b Batch) quotable() []*Message {
	var all []*Message
	for _, m := range b {
		at := len(all)
		all = append(append(all, m), m.Replies...)
		slices.SortStableFunc(all[at:], func(x, y *Message) int { return x.Time.Compare(y.Time) })
	}
	return all
}

// Input writes the messages for the model.
func (b Batch) Input() string {
	var input strings.Builder
	all := b.quotable()
	team := slices.ContainsFunc(all, func(m *Message) bool { return m.Teammate })
	people := map[manifest.Speaker]int{} // numbered, so that no name is sent
	for i, m := range all {
		if i == 0 || m.Session != all[i-1].Session {
			fmt.Fprintf(&input, "\n## Session, %s", m.Time.UTC().Format(time.DateOnly))
			if who := (manifest.Speaker{Teammate: m.Teammate, Person: m.Person}); team {
				people[who] = cmp.Or(people[who], len(people)+1)
				fmt.Fprintf(&input, ", person %d", people[who])
			}
			input.WriteByte('\n')
		}
		fmt.Fprintf(&input, "[m%d] %s\n", i+1, m.render())
	}
	return strings.TrimSpace(input.String())
}

// Covered lists the messages for which an answer to the batch is final.
func (b Batch) Covered() []*Message {
	var all []*Message
	for _, m := range b {
		all = append(append(all, m), m.Copies...)
	}
	return all
}

// Finding is a rule with one quote that was found in a message.
type Finding struct {
	Message *Message
	// Rule is the model's own text: it is yet to be redacted.
	Rule   string
	Quote  redact.Text
	Kind   string
	Global bool
	// Habit marks a way of working that is a rule only if it is asked for again and again.
	Habit bool
}

// Check reads the answer. It counts as dropped each proposal that has no true quote.
func (b Batch) Check(answer string) (findings []Finding, dropped int, err error) {
	memories, err := memoriesIn(answer)
	if err != nil {
		return nil, 0, err
	}
	// A weak model may hand back the format's own "...", and that is not "nothing durable".
	if len(memories) > 0 && !slices.ContainsFunc(memories, func(memory any) bool {
		return strings.ContainsFunc(text(field(memory, "rule", "text", "memory")), unicode.IsLetter)
	}) {
		return nil, 0, ErrMalformed
	}
	messages := b.quotable()
	for _, memory := range memories {
		verified := verify(memory, messages)
		if len(verified) == 0 {
			dropped++
		}
		findings = append(findings, verified...)
	}
	return findings, dropped, nil
}

func verify(memory any, messages []*Message) []Finding {
	finding := Finding{
		Rule:   ruleOf(memory),
		Kind:   choice(memory, "kind", "preference", "convention", "correction", "decision", "fact"),
		Global: choice(memory, "scope", "global") != "",
		Habit:  choice(memory, "basis", "habit") != "",
	}
	if finding.Rule == "" {
		return nil
	}
	var findings []Finding
	// Some models put their one quote beside the rule.
	for _, cited := range append(listOf(field(memory, "evidence", "quotes")), memory) {
		message, quote := locate(messages, text(field(cited, "id")), cmp.Or(text(field(cited, "quote")), text(cited)))
		if message == nil || slices.ContainsFunc(findings, func(f Finding) bool { return f.Message == message }) {
			continue
		}
		for _, m := range append([]*Message{message}, message.Copies...) {
			finding.Message, finding.Quote = m, quote
			findings = append(findings, finding)
		}
	}
	return findings
}

// locate finds a quote in the message cited. Under a wrong label it still counts
// if only one message holds it.
func locate(messages []*Message, label, quote string) (holder *Message, found redact.Text) {
	if quote == "" {
		return nil, found
	}
	if n, err := strconv.Atoi(strings.Trim(label, "[]mM")); err == nil && n >= 1 && n <= len(messages) {
		if passage, ok := findQuote(messages[n-1].Text, quote); ok {
			return messages[n-1], passage
		}
	}
	for _, m := range messages {
		if passage, ok := findQuote(m.Text, quote); ok {
			if holder != nil {
				return nil, redact.Text{}
			}
			holder, found = m, passage
		}
	}
	return holder, found
}
