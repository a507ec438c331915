package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"hmem-import/internal/testkit"
	"hmem-import/transcripts"
)

const (
	megabyte     = 1_000_000
	sessionBytes = 100_000
)

// history is a scratch home in which one agent has worked on one project.
type history struct {
	home      string
	store     string // the agent's folder
	megabytes float64
	files     int
}

var stores = map[transcripts.Agent]string{
	transcripts.Pi: ".pi/agent", transcripts.Copilot: ".copilot", transcripts.OpenCode: ".local/share/opencode",
}

func (h *history) project() string { return filepath.Join(h.home, "src", "shop") }

// piHistory is the user's choice of copies or generated sessions.
func (b *bench) piHistory(megabytes int) (*history, error) {
	if b.from == "" {
		return b.generated(transcripts.Pi, megabytes)
	}
	return b.history(fmt.Sprint("copies-of-", filepath.Base(b.from), "-", megabytes), transcripts.Pi, func(h *history) error {
		return copySessions(b.from, h, megabytes*megabyte)
	})
}

// generated holds the same conversations whichever the agent, so it has the given size only for Pi.
func (b *bench) generated(agent transcripts.Agent, megabytes int) (*history, error) {
	return b.history(fmt.Sprint(agent, "-", megabytes, "-seed-", b.seed), agent, func(h *history) (err error) {
		write := func(s testkit.Session) error { return testkit.WritePi(h.store, s) }
		switch agent {
		case transcripts.Copilot:
			write = func(s testkit.Session) error { return testkit.WriteCopilot(h.store, s) }
		case transcripts.OpenCode:
			db, openErr := testkit.OpenOpenCode(h.store)
			if openErr != nil {
				return openErr
			}
			defer func() { err = errors.Join(err, db.Close()) }()
			write = db.Write
		}
		generator, sizes := testkit.NewGenerator(b.seed), rand.New(rand.NewPCG(b.seed, 1))
		for i := 0; i < megabytes*megabyte/sessionBytes && err == nil; i++ {
			err = write(generator.Session(h.project(), int(sizes.ExpFloat64()*sessionBytes)))
		}
		return err
	})
}

// history fills a home, unless an earlier call or run has finished doing so.
func (b *bench) history(name string, agent transcripts.Agent, fill func(*history) error) (*history, error) {
	h := &history{home: filepath.Join(b.dir, name)}
	h.store = filepath.Join(h.home, stores[agent])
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

var timestamp = regexp.MustCompile(`"timestamp":("[^"]+"|\d+)`)

// copySessions repeats the Pi sessions below a folder until they fill size bytes.
// Each copy has its own id, times and text, or it would count as a fork.
func copySessions(from string, h *history, size int) error {
	for copies := 0; size > 0; {
		before := copies
		err := eachFile(from+string(filepath.Separator), func(path string, _ int64) error {
			if size <= 0 || filepath.Ext(path) != ".jsonl" {
				return nil
			}
			original, err := os.ReadFile(path)
			header, entries, _ := bytes.Cut(original, []byte("\n"))
			if err != nil || !bytes.Contains(header, []byte(`"type":"session"`)) {
				return err
			}
			copies++
			size -= len(original)
			return writeCopy(h, copies, entries)
		})
		if err != nil {
			return err
		}
		if copies == before {
			return fmt.Errorf("%s holds no Pi session", from)
		}
	}
	return nil
}

func writeCopy(h *history, number int, entries []byte) error {
	shift := time.Duration(number) * (time.Hour + time.Millisecond)
	session := testkit.Session{ID: fmt.Sprintf("copy-%06d", number), Dir: h.project(), Started: time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC).Add(shift)}
	if err := testkit.WritePi(h.store, session); err != nil {
		return err
	}
	entries = bytes.ReplaceAll(entries, []byte(`"text":"`), fmt.Appendf(nil, `"text":"(%d) `, number))
	entries = timestamp.ReplaceAllFunc(entries, func(field []byte) []byte {
		value := string(bytes.Trim(field[len(`"timestamp":`):], `"`))
		if at, err := time.Parse(time.RFC3339, value); err == nil {
			return fmt.Appendf(nil, `"timestamp":%q`, at.Add(shift).UTC().Format("2006-01-02T15:04:05.000Z"))
		}
		if ms, err := strconv.ParseInt(value, 10, 64); err == nil {
			return fmt.Appendf(nil, `"timestamp":%d`, ms+shift.Milliseconds())
		}
		return field
	})
	file, err := os.OpenFile(testkit.PiPath(h.store, session), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(entries)
	return errors.Join(err, file.Close())
}
