package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"

	"hmem-import/cmd/internal/app"
	"hmem-import/cmd/internal/hooks"
	"hmem-import/internal/testkit"
	"hmem-import/transcripts"
	"hmem-import/transcripts/claude"
	"hmem-import/transcripts/codex"
)

// hook measures the worker on one new session, with its search for missed ones. All old history has been distilled.
func (b *bench) hook() error {
	large := b.oldSessions()
	small := large / 10
	for _, name := range []transcripts.Agent{transcripts.Pi, claude.Name, codex.Name, transcripts.OpenCode} {
		sizes := [][2]int{{small, 0}, {large, 0}}
		if name == transcripts.Pi {
			sizes = append(sizes, [2]int{small, large - small})
		}
		var works []func() (cost, error)
		for _, size := range sizes {
			work, err := b.quitting(name, size[0], size[1])
			if err != nil {
				return err
			}
			works = append(works, work)
		}
		cpu, err := medianCPU(b.rounds, works...)
		if err != nil {
			return err
		}
		b.ratioRow(fmt.Sprintf("Hook's worker, %s, %d old sessions against %d", name, large, small), cpu[1], cpu[0], 2)
		if len(cpu) > 2 {
			b.ratioRow("  those added are in ten other projects", cpu[2], cpu[0], 2)
		}
	}
	return nil
}

// saidFrom moves a session to a time, with a millisecond between its messages.
func saidFrom(at time.Time, session testkit.Session) testkit.Session {
	next := func() time.Time {
		at = at.Add(time.Millisecond)
		return at
	}
	session.Started = next()
	for i := range session.Turns {
		turn := &session.Turns[i]
		turn.At = next()
		for j := range turn.Steps {
			turn.Steps[j].At = next()
		}
	}
	return session
}

// quitting returns a work that adds a session to a history, and runs the worker on it.
func (b *bench) quitting(name transcripts.Agent, here, elsewhere int) (func() (cost, error), error) {
	// A history of its own, since it grows.
	scratch := *b
	scratch.dir = b.product + "-hooks"
	t, err := newTalker(b.seed + 1)
	if err != nil {
		return nil, err
	}
	h, err := scratch.talk(name, here, elsewhere)
	if err != nil {
		return nil, err
	}
	_, installErr := b.command(h, "hook", "install", "--agent", string(name), "--yes").run()
	yesterday := time.Now().AddDate(0, 0, -1)
	touchErr := eachFile(h.store, func(path string, _ int64) error { return os.Chtimes(path, yesterday, yesterday) })
	_, _, err = b.distillReading(h, here+elsewhere, "--all-projects")
	spool := hooks.In(h.state, app.Agents)
	return func() (cost, error) {
		session := saidFrom(time.Now(), t.session(h.project()))
		if err := writeSessions(name, h, 1, func(int) testkit.Session { return session }); err != nil {
			return cost{}, err
		}
		if name == transcripts.OpenCode {
			session.ID = testkit.OpenCodeID(session)
		}
		path := map[transcripts.Agent]string{
			transcripts.Pi: testkit.PiPath(h.store, session), claude.Name: testkit.ClaudePath(h.store, session),
			codex.Name: testkit.CodexPath(h.store, session), transcripts.OpenCode: filepath.Join(h.store, "opencode.db"),
		}[name]
		payload, _ := json.Marshal(map[string]any{"reason": "quit", "cwd": h.project(), "sessionId": session.ID, "transcriptPath": path})
		if due, err := spool.Accept(name, bytes.NewReader(payload)); err != nil || !due {
			return cost{}, errors.Join(err, fmt.Errorf("%s queued no job", name))
		}
		spent, err := b.command(h, "hook", "work").run()
		if err == nil {
			_, _, err = b.distillReading(h, 0, "--session", session.ID, "--dry-run")
		}
		return spent, err
	}, errors.Join(installErr, touchErr, err)
}
