package main

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"

	"hmem-import/internal/testkit"
	"hmem-import/transcripts"
	"hmem-import/transcripts/claude"
	"hmem-import/transcripts/codex"
)

const (
	megabyte     = 1_000_000
	sessionBytes = 100_000
)

// history is a scratch home in which one agent has worked on one project.
type history struct {
	home      string
	store     string // the agent's folder
	state     string // ours
	megabytes float64
	files     int
}

var stores = map[transcripts.Agent]string{
	transcripts.Pi: ".pi/agent", transcripts.OpenCode: ".local/share/opencode",
	claude.Name: ".claude", codex.Name: ".codex",
}

func (h *history) project() string { return filepath.Join(h.home, "src", "shop") }

// chosenHistory is copies of the agent's sessions if the user named some, and otherwise generated.
func (b *bench) chosenHistory(agent transcripts.Agent, megabytes int) (*history, error) {
	from := b.originals[agent]
	if from == nil {
		return b.generated(agent, megabytes)
	}
	return b.history(fmt.Sprint(agent, "-", megabytes, "-from-", filepath.Base(from.folder)), agent, func(h *history) error {
		return from.copyTo(h, megabytes*megabyte)
	})
}

// generated holds the same conversations whichever the agent, so it has the given size only for Pi.
func (b *bench) generated(agent transcripts.Agent, megabytes int) (*history, error) {
	return b.history(fmt.Sprint(agent, "-", megabytes, "-seed-", b.seed), agent, func(h *history) error {
		generator, sizes := testkit.NewGenerator(b.seed), rand.New(rand.NewPCG(b.seed, 1))
		return writeSessions(agent, h, megabytes*megabyte/sessionBytes, func(int) testkit.Session {
			return generator.Session(h.project(), int(sizes.ExpFloat64()*sessionBytes))
		})
	})
}

func writeSessions(agent transcripts.Agent, h *history, count int, next func(i int) testkit.Session) (err error) {
	write := func(s testkit.Session) error { return testkit.WritePi(h.store, s) }
	switch agent {
	case claude.Name:
		write = func(s testkit.Session) error { return testkit.WriteClaude(h.store, s) }
	case codex.Name:
		write = func(s testkit.Session) error { return testkit.WriteCodex(h.store, s) }
	case transcripts.OpenCode:
		db, openErr := testkit.OpenOpenCode(h.store)
		if openErr != nil {
			return openErr
		}
		defer func() { err = errors.Join(err, db.Close()) }()
		write = db.Write
	}
	for i := 0; i < count && err == nil; i++ {
		err = write(next(i))
	}
	return err
}

// history fills a home, unless an earlier call or run has finished doing so.
func (b *bench) history(name string, agent transcripts.Agent, fill func(*history) error) (*history, error) {
	h := &history{home: filepath.Join(b.dir, name)}
	h.store, h.state = filepath.Join(h.home, stores[agent]), filepath.Join(h.home, "state")
	if _, err := os.Stat(h.project()); err != nil {
		fmt.Fprintln(os.Stderr, "writing", name)
		if err := fill(h); err != nil {
			return nil, err
		}
		if err := prepare("git", "init", "--quiet", h.project()); err != nil {
			return nil, err
		}
	}
	return h, eachFile(h.store, func(_ string, size int64) error {
		h.megabytes += float64(size) / megabyte
		h.files++
		return nil
	})
}

func eachFile(root string, fn func(path string, size int64) error) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		return fn(path, info.Size())
	})
}
