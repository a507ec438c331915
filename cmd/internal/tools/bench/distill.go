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

const distilledMessages = 50_000

// distill times a first run without a model, on a history and on ten times as much.
func (b *bench) distill() error {
	var costs []cost
	for _, messages := range []int{distilledMessages, 10 * distilledMessages} {
		h, err := b.talkativeHistory(messages)
		if err != nil {
			return err
		}
		var runs []cost
		for range b.rounds {
			run, err := b.firstDistill(h, messages)
			if err != nil {
				return err
			}
			runs = append(runs, run)
		}
		costs = append(costs, cost{
			CPU:    median(runs, func(c cost) float64 { return c.CPU }),
			Wall:   median(runs, func(c cost) float64 { return c.Wall }),
			PeakMB: median(runs, func(c cost) float64 { return c.PeakMB }),
		})
	}
	b.row("First distill, 50,000 messages", costs[0].String(), "under 10 s CPU", costs[0].CPU < 10)
	ratio := costs[1].CPU / costs[0].CPU
	b.row("  ten times as many", fmt.Sprintf("%.1f times the CPU, %.0f MB", ratio, costs[1].PeakMB), "at most 12 times", ratio <= 12)
	return nil
}

func (b *bench) firstDistill(h *history, messages int) (cost, error) {
	state := filepath.Join(h.home, "state")
	if err := os.RemoveAll(state); err != nil {
		return cost{}, err
	}
	run, err := job{history: h, args: []string{b.product, "distill", "--json"}, env: []string{"HMEM_HOME=" + state}}.run()
	if err != nil {
		return run, err
	}
	var report struct {
		Candidates []struct{} `json:"candidates"`
		Read       []struct {
			Messages int `json:"messages"`
		} `json:"read"`
	}
	if err := json.Unmarshal(run.Output, &report); err != nil {
		return run, err
	}
	if len(report.Read) != 1 || report.Read[0].Messages != messages || len(report.Candidates) == 0 {
		return run, fmt.Errorf("%s: read %v of %d messages and listed %d candidates", h.home, report.Read, messages, len(report.Candidates))
	}
	return run, nil
}

// talkativeHistory has prompts and replies but no tools. The generator's prompts
// repeat, which is cheap to match, so every second one is a labelled message
// with a third of its words swapped: hardly any two of those are alike.
func (b *bench) talkativeHistory(messages int) (*history, error) {
	return b.history(fmt.Sprint("talk-", messages, "-seed-", b.seed), transcripts.Pi, func(h *history) error {
		samples, words, err := labelledMessages()
		generator, random := testkit.NewGenerator(b.seed), rand.New(rand.NewPCG(b.seed, 2))
		for left := messages; left > 0 && err == nil; {
			session := generator.Session(h.project(), 10*sessionBytes)
			session.Turns = session.Turns[:min(len(session.Turns), left)]
			left -= len(session.Turns)
			for i := range session.Turns {
				turn := &session.Turns[i]
				turn.Steps = turn.Steps[len(turn.Steps)-1:]
				if i%2 == 0 {
					turn.Prompt = varied(random, samples[random.IntN(len(samples))], words)
				}
			}
			err = testkit.WritePi(h.store, session)
		}
		return err
	})
}

func labelledMessages() (samples, words []string, err error) {
	data, err := os.ReadFile("testdata/eval/ferry.messages.jsonl")
	for line := range bytes.Lines(data) {
		var row struct {
			Text string `json:"text"`
		}
		if err := json.Unmarshal(line, &row); err != nil {
			return nil, nil, err
		}
		samples, words = append(samples, row.Text), append(words, strings.Fields(row.Text)...)
	}
	return samples, words, err
}

func varied(random *rand.Rand, text string, vocabulary []string) string {
	words := strings.Split(text, " ")
	for i := range words {
		if random.IntN(3) == 0 {
			words[i] = vocabulary[random.IntN(len(vocabulary))]
		}
	}
	return strings.Join(words, " ")
}
