// Package review is the full-screen view of the inbox.
//
// It keeps no decisions of its own. Each key edits the inbox file as an editor
// would, and the screen follows the file when an editor saves it.
package review

import (
	"context"
	"errors"
	"io"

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
