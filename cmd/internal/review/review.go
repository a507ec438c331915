// Package review is the full-screen view of the inbox.
//
// It keeps no decisions of its own. Each key edits the inbox file as an editor
// would, and the screen follows the file when an editor saves it.
package review

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"charm.land/bubbles/v2/textinput"
	tea "charm.land/bubbletea/v2"

	"hmem-import/curate"
	"hmem-import/inbox"
	"hmem-import/manifest"
	"hmem-import/transcripts"
)

// Options say what is reviewed.
type Options struct {
	Inbox *curate.Inbox
	// AllProjects shows more than the entries of the inbox's own project and the global ones.
	AllProjects bool
	// Conversation returns the branch on which the evidence was said. It is called
	// from another goroutine, one call at a time.
	Conversation func(context.Context, manifest.Evidence) ([]transcripts.Entry, error)
}

// Outcome is how a review ended.
type Outcome struct {
	// Promote says that the user asked to carry out the ticks now.
	Promote bool
	// Ticked and Open count the entries with and without a decision.
	Ticked, Open int
	// Elsewhere counts the entries of other projects, which were not shown.
	Elsewhere int
	// Problems are those that the inbox still has.
	Problems []inbox.Problem
}

// Run shows the screen until the user leaves it. An empty inbox returns at once.
func Run(ctx context.Context, options Options, in io.Reader, out io.Writer) (Outcome, error) {
	m, err := newModel(ctx, options)
	if err != nil {
		return Outcome{}, err
	}
	if len(m.items) > 0 {
		_, err = tea.NewProgram(m, tea.WithContext(ctx), tea.WithInput(in), tea.WithOutput(out), tea.WithoutSignalHandler()).Run()
	}
	if errors.Is(err, tea.ErrInterrupted) {
		err = context.Canceled
	}
	ticked := m.ticked()
	return Outcome{Promote: m.promote, Ticked: ticked, Open: len(m.items) - ticked, Elsewhere: m.elsewhere, Problems: m.problems}, err
}

const (
	watchInterval = 700 * time.Millisecond
	// debounceDelay keeps a held key from starting work for every entry it passes.
	debounceDelay = 40 * time.Millisecond
)

// model is the state of the screen.
type model struct {
	Options
	// ctx is held because Bubble Tea's methods take none.
	ctx context.Context

	items     []curate.Item
	problems  []inbox.Problem
	elsewhere int
	// saved identifies the version of the file that items came from.
	saved  string
	cursor int
	// chosen holds the destinations that the user has picked but not yet approved.
	chosen map[string]inbox.Choice
	// quote is the index of the evidence on show, and scroll the first line of the details.
	quote, scroll int

	// slowDetails is what has been loaded for the selection. epoch tells late results from current ones.
	slowDetails slowDetails
	epoch       int
	loading     *sync.Mutex

	// places are those on offer while the editor holds a place, and otherwise nil.
	places                      []string
	editor                      textinput.Model
	editing, rejecting, helping bool
	message                     string
	width, height               int
	promote                     bool
}

// slowDetails is the slow part of the details.
type slowDetails struct {
	loaded          bool
	plan            *curate.Plan
	planErr         error
	conversation    []transcripts.Entry
	conversationErr error
}

type (
	watchMsg       struct{}
	debouncedMsg   struct{ epoch int }
	slowDetailsMsg struct {
		epoch int
		slowDetails
	}
)

func newModel(ctx context.Context, options Options) (*model, error) {
	m := &model{Options: options, ctx: ctx, chosen: map[string]inbox.Choice{}, loading: &sync.Mutex{}, editor: textinput.New(), width: 80, height: 24}
	// That key would run a clipboard program; the terminal's own paste still works.
	m.editor.KeyMap.Paste.SetEnabled(false)
	listing, err := m.Inbox.Sync(ctx)
	if err != nil {
		return nil, err
	}
	m.take(listing)
	m.cursor = max(0, slices.IndexFunc(m.items, func(item curate.Item) bool { return len(item.Ticks()) == 0 }))
	return m, nil
}

// Init starts watching the file, and loads the first entry's details.
func (m *model) Init() tea.Cmd { return tea.Batch(watch(), m.refresh()) }

func watch() tea.Cmd {
	return tea.Tick(watchInterval, func(time.Time) tea.Msg { return watchMsg{} })
}

// Update handles one event.
func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
		m.editor.SetWidth(max(1, m.width-len(rejectPrompt)-1))
	case watchMsg:
		if m.editing || m.rejecting || !m.follow() {
			return m, watch()
		}
		return m, tea.Batch(watch(), m.refresh())
	case debouncedMsg:
		if msg.epoch == m.epoch {
			return m, m.load()
		}
	case slowDetailsMsg:
		if msg.epoch == m.epoch {
			m.slowDetails = msg.slowDetails
		}
	case tea.KeyPressMsg:
		return m, m.press(msg)
	default:
		return m, m.edit(msg)
	}
	return m, nil
}

func (m *model) version() string {
	info, err := os.Stat(m.Inbox.Path)
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), info.ModTime())
}

// follow shows what an editor has saved, and reports whether one has. It must
// not write: with autosave, the user is in the middle of a word.
func (m *model) follow() bool {
	version := m.version()
	if version == m.saved {
		return false
	}
	m.accept(m.Inbox.Look(m.ctx))
	m.saved = version // a save during the look is still to be seen
	return true
}

// accept takes the result of an edit, and reports whether it succeeded.
func (m *model) accept(listing *curate.Listing, err error) bool {
	if err != nil {
		m.message, m.saved = err.Error(), m.version()
		return false
	}
	m.take(listing)
	return true
}

// take shows a listing, keeping the order on screen and the selected entry.
func (m *model) take(listing *curate.Listing) {
	items := listing.Items
	if !m.AllProjects {
		items = listing.For(m.Inbox.Here.Root)
	}
	places := make(map[string]int, len(m.items))
	for i := range m.items {
		places[m.items[i].ID] = i - len(m.items)
	}
	// Entries that are new have the place 0, after all the others.
	slices.SortStableFunc(items, func(a, b curate.Item) int { return places[a.ID] - places[b.ID] })
	if selected := m.selected(); selected != nil {
		if at := slices.IndexFunc(items, func(item curate.Item) bool { return item.ID == selected.ID }); at >= 0 {
			m.cursor = at
		}
	}
	m.items, m.problems, m.saved = items, listing.Problems, m.version()
	m.elsewhere = len(listing.Items) - len(items)
	m.cursor = max(0, min(m.cursor, len(items)-1))
	if len(listing.Notices) > 0 {
		m.message = listing.Notices[0]
	}
}

// selected is nil when an editor has emptied the inbox.
func (m *model) selected() *curate.Item {
	if m.cursor >= len(m.items) {
		return nil
	}
	return &m.items[m.cursor]
}

func (m *model) ticked() int {
	n := 0
	for i := range m.items {
		if slices.ContainsFunc(m.items[i].Boxes, func(b inbox.Box) bool { return b.Ticked }) {
			n++
		}
	}
	return n
}

// destinations lists where an entry can go, the suggested place first.
func destinations(item *curate.Item) []inbox.Choice {
	var choices []inbox.Choice
	for _, box := range item.Boxes {
		if isDestination(box.Choice) {
			choices = append(choices, box.Choice)
		}
	}
	return choices
}

func isDestination(choice inbox.Choice) bool {
	return choice != inbox.Reject && choice != inbox.Replace
}

// approval returns the ticks that approving the entry would leave it with. They name
// no destination if the rule could only go beyond this project, which the user must choose.
func (m *model) approval(item *curate.Item) []inbox.Choice {
	ticks := slices.DeleteFunc(item.Ticks(), func(c inbox.Choice) bool { return c == inbox.Reject })
	if slices.ContainsFunc(ticks, isDestination) {
		return ticks
	}
	if choice, ok := m.chosen[item.ID]; ok {
		return append([]inbox.Choice{choice}, ticks...)
	}
	// A hand-written entry may have no box yet.
	suggested := append(destinations(item), inbox.AgentsMD)[0]
	if suggested == inbox.Global {
		if suggested = inbox.AgentsMD; !slices.Contains(destinations(item), suggested) || item.Project != m.Inbox.Here.Root {
			return ticks
		}
	}
	return append([]inbox.Choice{suggested}, ticks...)
}

// refresh drops the details on show, and asks for new ones once the keys rest.
func (m *model) refresh() tea.Cmd {
	m.epoch++
	m.slowDetails = slowDetails{}
	debounced := debouncedMsg{epoch: m.epoch}
	return tea.Tick(debounceDelay, func(time.Time) tea.Msg { return debounced })
}

func (m *model) load() tea.Cmd {
	if m.selected() == nil {
		return nil
	}
	item, quote, ticks := *m.selected(), m.quote, m.approval(m.selected())
	if !slices.ContainsFunc(ticks, isDestination) {
		ticks = append(ticks, inbox.Global)
	}
	msg := slowDetailsMsg{epoch: m.epoch, slowDetails: slowDetails{loaded: true}}
	return func() tea.Msg {
		m.loading.Lock()
		defer m.loading.Unlock()
		msg.plan, msg.planErr = m.Inbox.Preview(m.ctx, item.ID, ticks...)
		if quote < len(item.Evidence) {
			msg.conversation, msg.conversationErr = m.Conversation(m.ctx, item.Evidence[quote])
		}
		return msg
	}
}
