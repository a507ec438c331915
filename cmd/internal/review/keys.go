package review

import (
	"fmt"
	"slices"
	"strconv"

	tea "charm.land/bubbletea/v2"

	"hmem-import/curate"
	"hmem-import/inbox"
	"hmem-import/manifest"
)

// keyHelp is the whole list of keys, as "?" shows it.
var keyHelp = [][2]string{
	{"a, enter", "approve for the marked destination, and go on"},
	{"r", "reject, and go on"},
	{"R", "reject all that remain, or all that hold some text"},
	{"s, j, down", "skip: decide later"},
	{"b, k, up", "go back"},
	{"u", "take the entry's ticks away"},
	{"e", "reword; enter keeps the wording, esc drops it"},
	{"d, tab", "change the destination"},
	{"m", "move it to another section or file of the project"},
	{"1 to 9", "tick or untick a box, for several destinations"},
	{"x", "also remove the rule that it contradicts"},
	{"g", "make the rule global, or this project's again"},
	{"c", "show the next time that you said it"},
	{"space, pgdown, pgup", "scroll the details"},
	{"home, end", "go to the first or the last entry"},
	{"p", "leave, and promote what is ticked"},
	{"q", "leave; the ticks stay in the inbox"},
}

const (
	chooseFirst  = "This would hold in every project. To agree, mark it with d and then approve."
	rejectPrompt = "Only with: "
)

func (m *model) press(key tea.KeyPressMsg) tea.Cmd {
	name := key.String()
	m.message = ""
	switch {
	case name == "ctrl+c":
		return tea.Interrupt
	case m.rejecting:
		return m.pressWhileRejecting(key)
	case m.editing:
		return m.pressWhileEditing(key)
	case m.helping || name == "?":
		m.helping = !m.helping
		return nil
	case name == "q" || name == "p":
		m.promote = name == "p"
		return tea.Quit
	case m.selected() == nil:
		return nil
	}
	if cmd, handled := m.navigate(name); handled {
		return cmd
	}
	// A key must not decide on a wording that was not shown, nor overwrite unseen ticks.
	shown := *m.selected()
	if m.follow() {
		if now := m.selected(); now == nil || now.Text != shown.Text || !slices.Equal(now.Ticks(), shown.Ticks()) {
			m.message = "An editor has just changed this entry, so that key did nothing."
			return m.refresh()
		}
	}
	return m.decide(name, m.selected())
}

func (m *model) navigate(key string) (cmd tea.Cmd, handled bool) {
	page := max(1, m.layout().detailHeight-2)
	switch key {
	case "s", "j", "down":
		return m.goTo(m.cursor + 1), true
	case "b", "k", "up":
		return m.goTo(m.cursor - 1), true
	case "home":
		return m.goTo(0), true
	case "end":
		return m.goTo(len(m.items) - 1), true
	case "c":
		m.quote = (m.quote + 1) % max(1, len(m.selected().Evidence))
		return m.refresh(), true
	case "space", "pgdown":
		if m.scroll += page; m.scroll >= m.mostScroll()+page && key == "space" {
			m.scroll = 0
		}
		m.scroll = min(m.scroll, m.mostScroll())
	case "pgup":
		m.scroll = max(0, m.scroll-page)
	default:
		return nil, false
	}
	return nil, true
}

func (m *model) goTo(index int) tea.Cmd {
	if index >= len(m.items) {
		m.message = fmt.Sprintf("That was the last one. p promotes the %d ticked, q leaves.", m.ticked())
	}
	m.cursor, m.quote, m.scroll = max(0, min(index, len(m.items)-1)), 0, 0
	return m.refresh()
}

func (m *model) decide(key string, item *curate.Item) tea.Cmd {
	switch key {
	case "a", "enter":
		if ticks := m.approval(item); slices.ContainsFunc(ticks, isDestination) {
			return m.tickAndGoOn(item, ticks...)
		}
		m.message = chooseFirst
	case "R":
		m.rejecting, m.editor.Prompt = true, rejectPrompt
		m.editor.Reset()
		return m.editor.Focus()
	case "r":
		return m.tickAndGoOn(item, inbox.Reject)
	case "u":
		m.setTicks(item)
	case "d", "tab":
		m.nextDestination(item)
	case "x":
		m.toggle(item, slices.IndexFunc(item.Boxes, func(b inbox.Box) bool { return b.Choice == inbox.Replace }))
	case "g":
		scope := manifest.ScopeGlobal
		m.chosen[item.ID] = inbox.Global
		if item.Scope == scope {
			scope = manifest.ScopeProject
			delete(m.chosen, item.ID)
		}
		// In many programs this key only moves, so say what it has done here.
		m.message = fmt.Sprintf("This is now a %s rule. g changes it back.", scope)
		m.accept(m.Inbox.Reword(m.ctx, item.ID, "", scope))
	case "e":
		m.places = nil
		return m.openEditor("Wording: ", item.Text.String())
	case "m":
		m.places = append([]string{""}, m.Inbox.Places(item.Project)...)
		return m.openEditor("Place: ", item.Place)
	default:
		number, err := strconv.Atoi(key)
		if err != nil {
			return nil
		}
		m.toggle(item, number-1)
	}
	return m.refresh()
}

func (m *model) openEditor(prompt, value string) tea.Cmd {
	m.editing, m.editor.Prompt = true, prompt
	m.editor.SetValue(value)
	m.editor.CursorEnd()
	return m.editor.Focus()
}

func (m *model) setTicks(item *curate.Item, ticks ...inbox.Choice) bool {
	return m.accept(m.Inbox.SetTicks(m.ctx, item.ID, ticks...))
}

func (m *model) tickAndGoOn(item *curate.Item, ticks ...inbox.Choice) tea.Cmd {
	if !m.setTicks(item, ticks...) {
		return nil
	}
	return m.goTo(m.cursor + 1)
}

// nextDestination moves the mark, or the tick of an entry that is already approved.
func (m *model) nextDestination(item *curate.Item) {
	offered := destinations(item)
	if len(offered) == 0 {
		return
	}
	marked := slices.IndexFunc(offered, func(c inbox.Choice) bool { return slices.Contains(m.approval(item), c) })
	next := offered[(marked+1)%len(offered)]
	m.chosen[item.ID] = next
	if ticks := item.Ticks(); slices.ContainsFunc(ticks, isDestination) {
		m.setTicks(item, append(slices.DeleteFunc(ticks, isDestination), next)...)
	}
}

// toggle keeps Reject apart from the other ticks, and Replace with a destination.
func (m *model) toggle(item *curate.Item, index int) {
	if index < 0 || index >= len(item.Boxes) {
		m.message = "This entry has no such box."
		return
	}
	box := item.Boxes[index]
	ticks := slices.DeleteFunc(item.Ticks(), func(c inbox.Choice) bool { return c == box.Choice || c == inbox.Reject })
	switch {
	case box.Ticked && !slices.ContainsFunc(ticks, isDestination):
		ticks = nil
	case box.Ticked:
	case box.Choice == inbox.Reject:
		ticks = []inbox.Choice{inbox.Reject}
	case box.Choice == inbox.Replace && !slices.ContainsFunc(m.approval(item), isDestination):
		m.message = chooseFirst
		return
	case box.Choice == inbox.Replace:
		ticks = append(m.approval(item), inbox.Replace)
	default:
		ticks = append(ticks, box.Choice)
	}
	m.setTicks(item, ticks...)
}

func (m *model) pressWhileEditing(key tea.KeyPressMsg) tea.Cmd {
	step := map[string]int{"down": 1, "tab": 1, "up": len(m.places) - 1}[key.String()]
	switch name := key.String(); {
	case name == "esc":
		m.editing = false
		return nil
	case m.places != nil && step > 0:
		return m.openEditor(m.editor.Prompt, m.places[(max(0, slices.Index(m.places, m.editor.Value()))+step)%len(m.places)])
	case m.places != nil && name == "enter":
		m.editing = !m.accept(m.Inbox.SetPlace(m.ctx, m.selected().ID, m.editor.Value()))
		return m.refresh()
	case name == "enter":
		// After a failure the editor stays open, so that the typing is not lost.
		m.editing = !m.accept(m.Inbox.Reword(m.ctx, m.selected().ID, m.editor.Value(), ""))
		return m.refresh()
	}
	return m.edit(key)
}

func (m *model) pressWhileRejecting(key tea.KeyPressMsg) tea.Cmd {
	switch key.String() {
	case "esc":
	case "enter":
		ids := m.toReject()
		if m.follow() {
			m.message = "An editor has just changed the inbox, so nothing was rejected."
		} else if m.accept(m.Inbox.Approve(m.ctx, ids, inbox.Reject)) {
			m.message = fmt.Sprintf("%d rejected. u takes one back, p promotes what is ticked.", len(ids))
		}
	default:
		return m.edit(key)
	}
	m.rejecting = false
	return m.refresh()
}

// toReject returns the entries that enter would reject, while R asks.
func (m *model) toReject() []string {
	if !m.rejecting {
		return nil
	}
	return curate.Undecided(m.items, m.editor.Value())
}

func (m *model) edit(msg tea.Msg) (cmd tea.Cmd) {
	if m.editing || m.rejecting {
		m.editor, cmd = m.editor.Update(msg)
	}
	return cmd
}
