package transcripts

import (
	"context"
	"fmt"
	"iter"
	"runtime"
	"slices"
	"sync"

	"hmem-import/transcripts/project"
	"hmem-import/transcripts/redact"
)

// Loader reads sessions, and cleans and redacts them.
type Loader struct {
	// Redactor returns the rules for a project. It is called concurrently.
	Redactor func(project.Project) (*redact.Redactor, error)
	// Projects places the messages of a session that moved. With nil, such a
	// session is read whole.
	Projects *project.Resolver
	// Barred holds messages that no session may carry, such as those that a fork
	// copied from a session that the user opted out.
	Barred map[Key]bool
	// ToolOutput keeps the results of tools that succeeded.
	ToolOutput bool
	// Subagents keeps subagents' threads.
	Subagents bool
}

// Load reads every copy of a session and joins them into one tree. A value that
// is redacted anywhere in the session, its parent or its forks is redacted everywhere.
func (l Loader) Load(ctx context.Context, placed Placed) (*Session, error) {
	session, cleaner, err := l.read(ctx, placed)
	if err != nil {
		return nil, err
	}
	if session.Secrets, err = l.forksSecrets(ctx, &placed, cleaner.secrets); err != nil {
		return nil, err
	}
	cleaner.redactRepeats(session)
	return session, nil
}

// read redacts each message by itself. The cleaner has the secrets that it met.
func (l Loader) read(ctx context.Context, placed Placed) (*Session, *cleaner, error) {
	redactor, err := l.Redactor(placed.Project)
	if err != nil {
		return nil, nil, err
	}
	var copies []*Transcript
	space, _ := workspaces.Get().(*workspace)
	options := ReadOptions{ToolOutput: l.ToolOutput, Leaf: placed.Leaf, Room: &Room{space.records}}
	for _, ref := range append([]Ref{placed.Ref}, placed.copies...) {
		transcript, err := ref.Read(ctx, options)
		if err != nil {
			return nil, nil, fmt.Errorf("read %s session %s: %w", placed.Agent, placed.ID, err)
		}
		copies = append(copies, transcript)
	}
	defer space.release(len(copies[0].Records))
	// The copy that went on longest comes first: it decides the current branch
	// and the title.
	slices.SortStableFunc(copies, func(a, b *Transcript) int { return b.lastTime().Compare(a.lastTime()) })
	c := &cleaner{
		Loader: l, redactor: redactor, placed: &placed, tools: map[string]tool{}, targets: space.targets,
		secrets: &redact.Secrets{}, title: redact.StripInjected(copies[0].Title),
	}
	return buildSession(placed, copies, c, space), c, nil
}

// Loaded is the outcome of reading one session.
type Loaded struct {
	Placed  Placed
	Session *Session
	Err     error
}

// Each loads sessions on all cores and yields them in order, holding only a few
// at a time. When ctx is cancelled it ends early, so check ctx.Err afterwards.
func (l Loader) Each(ctx context.Context, sessions []Placed) iter.Seq[Loaded] {
	return func(yield func(Loaded) bool) {
		ctx, cancel := context.WithCancel(ctx)
		var workers sync.WaitGroup
		defer workers.Wait()
		defer cancel()

		// Looking well ahead keeps the cores busy while one of them is on a long session.
		cores := runtime.GOMAXPROCS(0)
		results := make([]chan Loaded, min(2*cores+12, len(sessions))) // a ring: session i has place i%len
		work := make(chan int, len(results))
		defer close(work)
		for i := range results {
			results[i] = make(chan Loaded, 1)
			work <- i
		}
		for range min(cores, len(sessions)) {
			workers.Go(func() {
				for i := range work {
					loaded := Loaded{Placed: sessions[i], Err: ctx.Err()}
					if loaded.Err == nil {
						loaded.Session, loaded.Err = l.Load(ctx, sessions[i])
					}
					results[i%len(results)] <- loaded
				}
			})
		}
		for i := range sessions {
			loaded := <-results[i%len(results)]
			if next := i + len(results); next < len(sessions) {
				work <- next
			}
			if ctx.Err() != nil || !yield(loaded) {
				return
			}
		}
	}
}
