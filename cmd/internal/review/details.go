package review

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/dustin/go-humanize/english"

	"hmem-import/curate"
	"hmem-import/curate/agentsmd"
	"hmem-import/inbox"
	"hmem-import/manifest"
	"hmem-import/transcripts"
)

// page collects the lines of the details pane.
type page struct {
	width int
	// roomy says that the window is tall enough for more context.
	roomy bool
	lines []string
	// person labels the human side of the conversation on show.
	person string
}

// add wraps text after a prefix, in at most the given number of lines; 0 is any.
func (p *page) add(prefix, text string, style lipgloss.Style, most int) {
	indent := ansi.StringWidth(prefix)
	width := max(1, p.width-indent)
	wrapped := strings.Split(ansi.Wrap(plain(text), width, ""), "\n")
	if most > 0 && len(wrapped) > most {
		wrapped[most-1] = ansi.Truncate(wrapped[most-1]+" "+wrapped[most], width, "…")
		wrapped = wrapped[:most]
	}
	for _, line := range wrapped {
		p.lines = append(p.lines, faint.Render(prefix)+style.Render(line))
		prefix = strings.Repeat(" ", indent)
	}
}

func (p *page) section(title string) {
	if p.roomy {
		p.lines = append(p.lines, "")
	}
	p.lines = append(p.lines, rule(plain(title), p.width))
}

func (m *model) details(width int) []string {
	item := m.selected()
	if item == nil {
		return []string{"The inbox is empty. Press q to leave."}
	}
	p := &page{width: width, roomy: m.height >= 32}
	wording := item.Text.String()
	if m.editing && m.places == nil {
		wording = m.editor.Value() // of which the editor's one line may show only a part
	}
	if related := relatedRules(item); len(related) > 0 {
		p.sideBySide(item, wording, related)
	} else {
		p.add("", wording, strong, 0)
	}
	for _, problem := range m.problems {
		if problem.ID == item.ID {
			p.add(fmt.Sprintf("inbox line %d: ", problem.Line), problem.Message, warning, 0)
		}
	}
	p.add("", summaryOf(item), faint, 0)
	p.boxes(item, m.approval(item))
	if item.Place != "" {
		p.add("m: ", item.Place, accent, 1)
	}
	if m.quote < len(item.Evidence) {
		p.evidence(item, m.quote, m.slowDetails)
	}
	if !slices.Contains(item.Ticks(), inbox.Reject) {
		p.change(m.slowDetails)
	}
	return p.lines
}

// relatedRules lists the rules that an entry contradicts, repeats or would replace.
func relatedRules(item *curate.Item) []manifest.OldRule {
	related := item.Related
	if len(item.OldRules) > 0 || item.Relation == manifest.Distinct || related.Text.IsEmpty() {
		return item.OldRules
	}
	return []manifest.OldRule{{File: related.File, Line: related.Line, Text: related.Text.String()}}
}

func (p *page) sideBySide(item *curate.Item, wording string, related []manifest.OldRule) {
	half := (p.width - 3) / 2
	left, right := &page{width: half}, &page{width: half}
	left.add("", "Proposed", accent, 1)
	left.add("", wording, strong, 0)
	verb := map[manifest.Relation]string{manifest.Conflict: "Contradicts", manifest.Duplicate: "Repeats"}[item.Relation]
	for _, old := range related {
		place := item.Related.Candidate
		if old.File != "" {
			place = fmt.Sprintf("%s:%d", agentsmd.ShortPath(old.File), old.Line)
		}
		heading := cmp.Or(verb, "Changes") + " "
		if excess := ansi.StringWidth(heading+place) - half; excess > 0 {
			place = ansi.TruncateLeft(place, excess+1, "…")
		}
		right.add("", heading+place, warning, 1)
		right.add("", old.Text, lipgloss.NewStyle(), 0)
	}
	p.lines = append(p.lines, beside(left.lines, right.lines, half)...)
}

func summaryOf(item *curate.Item) string {
	if item.Proposal != "" {
		return fmt.Sprintf("Proposal to %s. %s", item.Proposal, item.Why)
	}
	summary := "Added by hand."
	switch tally := item.Tally(); {
	case tally.Sessions > 0 && item.HasShared():
		summary = fmt.Sprintf("Said by %s in %s, last on %s.", manifest.DescribePeople(tally.People, tally.PeopleAtLeast), english.Plural(tally.Sessions, "session", ""), day(tally.Last))
	case tally.Sessions > 1 && day(tally.First) == day(tally.Last):
		summary = fmt.Sprintf("Said in %d sessions, %s.", tally.Sessions, day(tally.Last))
	case tally.Sessions > 1:
		summary = fmt.Sprintf("Said in %d sessions, %s to %s.", tally.Sessions, day(tally.First), day(tally.Last))
	case len(item.Evidence) > 0:
		summary = "Said once."
	case item.FoundBy == manifest.FoundByAdopted:
		summary = "Taken over from another tool's inbox."
	}
	if item.FoundBy == manifest.FoundByModel {
		summary += " Found by a model."
	}
	if item.Scope == manifest.ScopeGlobal {
		summary += " Suggested for all projects."
	}
	if item.Superseded {
		summary += " You have since said the opposite."
	}
	return summary
}

func day(at time.Time) string { return at.Local().Format("2 Jan 2006") }

// boxes shows the entry's task list, and points to where approving would send it.
func (p *page) boxes(item *curate.Item, approval []inbox.Choice) {
	line := ""
	for i, box := range item.Boxes {
		tick, style := " ", lipgloss.NewStyle()
		switch {
		case box.Ticked && box.Choice == inbox.Reject:
			tick, style = "x", bad
		case box.Ticked:
			tick, style = "x", good
		case slices.Contains(approval, box.Choice):
			tick, style = ">", accent.Bold(true)
		}
		key := fmt.Sprint(i + 1)
		if box.Choice == inbox.Replace {
			key = "x"
		}
		cell := faint.Render(key) + style.Render(fmt.Sprintf("[%s] %s", tick, box.Choice.Label()))
		switch {
		case line == "":
			line = cell
		case ansi.StringWidth(line+"  "+cell) > p.width:
			p.lines, line = append(p.lines, line), cell
		default:
			line += "  " + cell
		}
	}
	p.lines = append(p.lines, line)
}

func (p *page) evidence(item *curate.Item, index int, loaded slowDetails) {
	e := &item.Evidence[index]
	title := fmt.Sprintf("%s, %s, session %.13s", e.Session.Agent, day(e.Time), e.Session.ID)
	if p.person = "you    "; e.Teammate {
		p.person = "they   "
	}
	if e.Shared {
		title = e.Label() + ", " + title
	}
	title += map[manifest.Standing]string{manifest.Abandoned: ", abandoned branch", manifest.Rewound: ", since undone"}[e.Standing]
	if len(item.Evidence) > 1 {
		title += fmt.Sprintf(" (%d of %d; c: next)", index+1, len(item.Evidence))
	}
	p.section(title)
	at := slices.IndexFunc(loaded.conversation, func(entry transcripts.Entry) bool { return entry.Key == e.Key })
	if at < 0 {
		p.add(p.speaker(!e.ByAgent), e.Quote.String(), strong, 0)
		if loaded.conversationErr != nil {
			p.add("", loaded.conversationErr.Error(), faint, 2)
		}
		return
	}
	before, after, lines := 2, 1, 1
	if p.roomy {
		before, after, lines = 4, 2, 3
	}
	for _, entry := range loaded.conversation[max(0, at-before):at] {
		p.turn(entry, lines)
	}
	p.add(p.speaker(!e.ByAgent), around(loaded.conversation[at].Text.OneLine().String(), e.Quote.OneLine().String(), p.width*lines/2), strong, 0)
	for _, entry := range loaded.conversation[at+1 : min(len(loaded.conversation), at+1+after)] {
		p.turn(entry, lines)
	}
}

func (p *page) speaker(human bool) string {
	if human {
		return p.person
	}
	return "agent  "
}

func (p *page) turn(entry transcripts.Entry, lines int) {
	text := entry.Text.OneLine().Truncate(p.width * (lines + 1)).String()
	if entry.Kind == transcripts.ToolCall {
		p.add("       ", entry.Tool.String()+": "+text, faint, 1)
		return
	}
	p.add(p.speaker(entry.Kind == transcripts.User), text, lipgloss.NewStyle(), lines)
}

// around returns the quote with some characters of its message on either side.
func around(message, quote string, margin int) string {
	head, tail, found := strings.Cut(message, quote)
	if !found {
		return quote
	}
	if excess := ansi.StringWidth(head) - margin; excess > 0 {
		head = ansi.TruncateLeft(head, excess, "…")
	}
	return head + quote + ansi.Truncate(tail, margin, "…")
}

// change shows what promoting the entry would do.
func (p *page) change(loaded slowDetails) {
	if !loaded.loaded {
		return
	}
	if loaded.planErr != nil {
		p.section("cannot be promoted")
		p.add("", loaded.planErr.Error(), bad, 0)
		return
	}
	for _, file := range loaded.plan.Files {
		p.section(fmt.Sprintf("%s, %+d bytes", agentsmd.ShortPath(file.Path), file.BytesAfter-file.BytesBefore))
		p.diff(file.Diff.String())
	}
	for _, entry := range loaded.plan.Entries {
		for _, step := range entry.Steps {
			switch step.Action {
			case manifest.StoreNote:
				p.section(strings.TrimSpace(inbox.Choice(step.Destination).Label() + " " + step.Place))
				p.add("", "+ "+entry.Text.String(), good, 0)
			case manifest.MergeRule:
				p.section(fmt.Sprintf("%s:%d has it already", agentsmd.ShortPath(step.Place), step.Line))
				p.add("", step.Replaced.String(), faint, 0)
			}
		}
		for _, text := range entry.Warnings {
			p.add("", text, warning, 0)
		}
		if entry.Error != "" {
			p.section("cannot be promoted")
			p.add("", entry.Error, bad, 0)
		}
	}
}

// diff shows a unified diff without its headers; in a low window, without context.
func (p *page) diff(unified string) {
	inHunk := false
	for line := range strings.Lines(unified) {
		line = strings.TrimRight(line, "\r\n")
		switch {
		case strings.HasPrefix(line, "@@"):
			inHunk = true
		case !inHunk || (!p.roomy && len(line) <= 1):
		case strings.HasPrefix(line, "+"):
			p.add("", line, good, 0)
		case strings.HasPrefix(line, "-"):
			p.add("", line, bad, 0)
		case p.roomy:
			p.add("", line, faint, 1)
		}
	}
}
