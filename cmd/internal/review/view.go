package review

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"hmem-import/curate"
	"hmem-import/inbox"
	"hmem-import/manifest"
)

// The terminal's own sixteen colours suit both light and dark themes.
var (
	strong   = lipgloss.NewStyle().Bold(true)
	faint    = lipgloss.NewStyle().Faint(true)
	selected = lipgloss.NewStyle().Reverse(true)
	good     = lipgloss.NewStyle().Foreground(lipgloss.Green)
	bad      = lipgloss.NewStyle().Foreground(lipgloss.Red)
	warning  = lipgloss.NewStyle().Foreground(lipgloss.Yellow)
	accent   = lipgloss.NewStyle().Foreground(lipgloss.Cyan)
)

const (
	// From this width on, the list stands beside the details.
	sideBySideWidth = 120
	leastWidth      = 40
	leastHeight     = 12
)

// layout is the room of each pane.
type layout struct {
	sideBySide                bool
	listWidth, listHeight     int
	detailWidth, detailHeight int
}

func (m *model) layout() layout {
	// A title above, and a rule and the keys below.
	body := m.height - 3
	if m.width >= sideBySideWidth {
		list := min(m.width/3, 60)
		return layout{sideBySide: true, listWidth: list, listHeight: body, detailWidth: min(m.width-list-3, 120), detailHeight: body}
	}
	list := max(1, min(len(m.items), body/5))
	return layout{listWidth: m.width, listHeight: list, detailWidth: m.width, detailHeight: body - list - 1}
}

func (m *model) mostScroll() int {
	room := m.layout()
	return max(0, len(m.details(room.detailWidth))-room.detailHeight)
}

// View draws the screen.
func (m *model) View() tea.View {
	view := tea.NewView(m.draw())
	view.AltScreen = true
	return view
}

func (m *model) draw() string {
	if m.width < leastWidth || m.height < leastHeight {
		return ansi.Wrap("The window is too small. Enlarge it, or press q.", max(1, m.width), "")
	}
	room := m.layout()
	details := m.details(room.detailWidth)
	scroll := max(0, min(m.scroll, len(details)-room.detailHeight))
	hidden := len(details) - scroll - room.detailHeight
	details = block(details[scroll:], room.detailHeight)

	var body []string
	switch list := m.list(room); {
	case m.helping:
		body, hidden = block(help(), m.height-3), 0
	case room.sideBySide:
		body = beside(list, details, room.listWidth)
	default:
		body = slices.Concat(list, []string{rule("", m.width)}, details)
	}
	lines := slices.Concat([]string{m.title()}, body, m.footer(hidden))
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, m.width, "…")
	}
	return strings.Join(lines, "\n")
}

func (m *model) title() string {
	name := m.Inbox.Here.Name
	if m.AllProjects {
		name = "all projects"
	}
	title := strong.Render("Review: "+plain(name)) + fmt.Sprintf("   %d of %d, %d ticked", min(m.cursor+1, len(m.items)), len(m.items), m.ticked())
	if len(m.problems) > 0 {
		title += "   " + warning.Render(fmt.Sprintf("a problem on line %d of the inbox", m.problems[0].Line))
	}
	return title
}

func (m *model) list(room layout) []string {
	first := max(0, min(m.cursor-room.listHeight/2, len(m.items)-room.listHeight))
	var rows []string
	toReject := m.toReject()
	for i := first; i < min(first+room.listHeight, len(m.items)); i++ {
		item := &m.items[i]
		mark, style := statusMark(item)
		if slices.Contains(toReject, item.ID) {
			mark, style = "✗", bad
		}
		pointer := " "
		if i == m.cursor {
			pointer, style = ">", selected
		}
		sessions := "   "
		tally := item.Tally()
		if tally.Sessions > 1 {
			sessions = fmt.Sprintf("%2d×", tally.Sessions)
		}
		if tally.People > 1 {
			sessions += " (" + manifest.DescribePeople(tally.People, tally.PeopleAtLeast) + ")"
		}
		rows = append(rows, style.Render(fit(fmt.Sprintf("%s %s %s %s", pointer, mark, sessions, plain(item.Text.String())), room.listWidth)))
	}
	return block(rows, room.listHeight)
}

func statusMark(item *curate.Item) (string, lipgloss.Style) {
	ticks := item.Ticks()
	switch {
	case item.Broken:
		return "?", warning
	case slices.Contains(ticks, inbox.Reject):
		return "✗", faint
	case len(ticks) > 0:
		return "✓", good
	case item.Relation == manifest.Conflict:
		return "!", warning
	}
	return "·", lipgloss.NewStyle()
}

func (m *model) footer(hiddenLines int) []string {
	top := rule("", m.width)
	switch {
	case m.message != "":
		top = warning.Render(plain(m.message))
	case m.rejecting:
		top = rule(fmt.Sprintf("enter rejects the %d undecided; type to narrow them; esc cancels", len(m.toReject())), m.width)
	case m.editing && m.places != nil:
		top = rule("up and down choose, enter keeps it, esc drops it; empty is the usual place", m.width)
	case m.editing:
		top = rule("enter keeps the wording, esc drops it", m.width)
	case hiddenLines > 0:
		top = rule(fmt.Sprintf("space: %d more", hiddenLines), m.width)
	}
	if m.editing || m.rejecting {
		return []string{top, m.editor.View()}
	}
	var keys []string
	for _, word := range []string{"approve", "reject", "Reject rest", "edit", "destination", "skip", "promote", "quit", "? keys"} {
		keys = append(keys, accent.Bold(true).Underline(true).Render(word[:1])+word[1:])
	}
	return []string{top, strings.Join(keys, "  ")}
}

func help() []string {
	lines := []string{""}
	for _, key := range keyHelp {
		lines = append(lines, "  "+accent.Render(fit(key[0], 21))+key[1])
	}
	return append(lines, "", "  Each key edits the inbox file, so you can go on in any editor.")
}

func rule(label string, width int) string {
	if label != "" {
		label = " " + label + " "
	}
	return faint.Render("──" + label + strings.Repeat("─", max(0, width-2-ansi.StringWidth(label))))
}

// block cuts or pads lines to a height.
func block(lines []string, height int) []string {
	return append(slices.Clone(lines[:min(len(lines), height)]), make([]string, max(0, height-len(lines)))...)
}

// fit cuts or pads a line to a width.
func fit(line string, width int) string {
	line = ansi.Truncate(line, width, "…")
	return line + strings.Repeat(" ", max(0, width-ansi.StringWidth(line)))
}

func beside(left, right []string, leftWidth int) []string {
	height := max(len(left), len(right))
	left, right = block(left, height), block(right, height)
	for i := range left {
		left[i] = fit(left[i], leftWidth) + faint.Render(" │ ") + right[i]
	}
	return left
}

// plain keeps text from a transcript, a path or an error from driving the terminal.
func plain(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			return ' '
		}
		return r
	}, text)
}
