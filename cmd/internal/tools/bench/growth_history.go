package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"

	"hmem-import/internal/testkit"
	"hmem-import/transcripts"
)

const messagesPerSession = 25

// talker makes sessions of prompts and replies, with no tools. The generator's prompts
// repeat, which is cheap to match, so every second one is a labelled message
// with a third of its words swapped: hardly any two of those are alike.
type talker struct {
	generator      *testkit.Generator
	random         *rand.Rand
	samples, words []string
}

func newTalker(seed uint64) (*talker, error) {
	t := &talker{generator: testkit.NewGenerator(seed), random: rand.New(rand.NewPCG(seed, 2))}
	data, err := os.ReadFile("testdata/eval/ferry.messages.jsonl")
	for line := range bytes.Lines(data) {
		var row struct {
			Text string `json:"text"`
		}
		if err := json.Unmarshal(line, &row); err != nil {
			return nil, err
		}
		t.samples, t.words = append(t.samples, row.Text), append(t.words, strings.Fields(row.Text)...)
	}
	return t, err
}

func (t *talker) session(dir string) testkit.Session {
	session := t.generator.Session(dir, 0)
	for len(session.Turns) < messagesPerSession {
		session = t.generator.Grow(session, 0)
	}
	for i := 0; i < len(session.Turns); i += 2 {
		words := strings.Split(t.samples[t.random.IntN(len(t.samples))], " ")
		for j := range words {
			if t.random.IntN(3) == 0 {
				words[j] = t.word()
			}
		}
		session.Turns[i].Prompt = strings.Join(words, " ")
	}
	return session
}

func (t *talker) word() string { return t.words[t.random.IntN(len(t.words))] }

// talk is a history of so many sessions in its own project, and so many in ten others.
func (b *bench) talk(agent transcripts.Agent, here, elsewhere int) (*history, error) {
	return b.history(fmt.Sprint("talk-", agent, "-", here, "-", elsewhere, "-seed-", b.seed), agent, func(h *history) error {
		t, err := newTalker(b.seed)
		if err != nil {
			return err
		}
		return writeSessions(agent, h, here+elsewhere, func(i int) testkit.Session {
			if i < here {
				return t.session(h.project())
			}
			dir := fmt.Sprint(h.project(), "-", i%10)
			_ = os.MkdirAll(filepath.Join(dir, ".git"), 0o700) // without it, the project counts as gone
			return t.session(dir)
		})
	})
}
