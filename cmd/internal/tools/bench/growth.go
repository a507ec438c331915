package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"hmem-import/internal/testkit"
	"hmem-import/transcripts"
)

// The sizes at the default -mb, of which they are a multiple.
func (b *bench) oldSessions() int { return 20 * b.megabytes }

func (b *bench) promotedEntries() int { return 6 * b.megabytes }

// command runs the product with its state in the history's own folder.
func (b *bench) command(h *history, args ...string) job {
	return job{history: h, args: append([]string{b.product}, args...), env: []string{"HMEM_HOME=" + h.state}}
}

// distillReport is what the checks need of one.
type distillReport struct {
	Candidates []struct {
		ID string `json:"id"`
	} `json:"candidates"`
	Read []struct {
		Sessions int `json:"sessions"`
	} `json:"read"`
}

// distillReading runs distill, and checks that it read so many sessions.
func (b *bench) distillReading(h *history, sessions int, flags ...string) (cost, distillReport, error) {
	var report distillReport
	spent, err := b.command(h, append([]string{"distill", "--json"}, flags...)...).run()
	if err == nil {
		err = json.Unmarshal(spent.Output, &report)
	}
	if err == nil && (len(report.Read) != 1 || report.Read[0].Sessions != sessions) {
		err = fmt.Errorf("%s: distill %s read %v sessions, not %d", h.home, flags, report.Read, sessions)
	}
	return spent, report, err
}

func (b *bench) firstDistill(h *history, sessions int, flags ...string) (cost, distillReport, error) {
	if err := os.RemoveAll(h.state); err != nil {
		return cost{}, distillReport{}, err
	}
	return b.distillReading(h, sessions, flags...)
}

// medianCPU takes the works in turn, so that a busy spell hits all alike.
func medianCPU(rounds int, works ...func() (cost, error)) ([]float64, error) {
	runs := make([][]cost, len(works))
	for range rounds {
		for i, work := range works {
			spent, err := work()
			if err != nil {
				return nil, err
			}
			runs[i] = append(runs[i], spent)
		}
	}
	medians := make([]float64, len(works))
	for i := range runs {
		medians[i] = median(runs[i], func(c cost) float64 { return c.CPU })
	}
	return medians, nil
}

func (b *bench) ratioRow(work string, cpu, against, most float64) {
	b.row(work, fmt.Sprintf("%.2f (%.3f s, %.3f s CPU)", cpu/against, cpu, against), fmt.Sprint("at most ", most), cpu <= most*against)
}

// distill measures the memory of first runs on a large history. They run once, side by side.
func (b *bench) distill() error {
	sessions := 10 * b.oldSessions()
	large, err := b.talk(transcripts.Pi, sessions, 0)
	if err != nil {
		return err
	}
	model := newModel(0)
	defer model.Close()
	runs := []struct {
		work  string
		flags []string
		spent cost
		err   error
	}{
		{work: fmt.Sprintf("Memory of a first distill, %d messages", sessions*messagesPerSession)},
		{work: "  in a dry run", flags: []string{"--dry-run"}},
		{work: "  in the estimate for a model", flags: append(model.flags(), "--dry-run")},
	}
	var running sync.WaitGroup
	for i := range runs {
		run, h := &runs[i], *large
		h.state = fmt.Sprint(b.product, "-state-", i)
		running.Go(func() { run.spent, _, run.err = b.distillReading(&h, sessions, run.flags...) })
	}
	running.Wait()
	for _, run := range runs {
		if run.err != nil {
			return run.err
		}
		b.row(run.work, fmt.Sprintf("%.0f MB (%.0f s CPU)", run.spent.PeakMB, run.spent.CPU), "at most 250 MB", run.spent.PeakMB <= 250)
	}
	return nil
}

// nothingNew sets the runs that follow a first one against it. They still list what its limit held back.
func (b *bench) nothingNew() error {
	sessions := b.oldSessions()
	h, err := b.talk(transcripts.Pi, sessions, 0)
	if err != nil {
		return err
	}
	first, _, err := b.firstDistill(h, sessions)
	if err != nil {
		return err
	}
	again, err := medianCPU(b.rounds, func() (cost, error) {
		spent, _, err := b.distillReading(h, 0)
		return spent, err
	})
	if err == nil {
		b.ratioRow(fmt.Sprintf("Distill with nothing new against a first run, %d sessions", sessions), again[0], first.CPU, 0.1)
	}
	return err
}

func (b *bench) promote() error {
	entries := b.promotedEntries()
	promoting := func(entries int) func() (cost, error) {
		return func() (cost, error) { return b.promoteRules(entries) }
	}
	cpu, err := medianCPU(min(b.rounds, 3), promoting(entries), promoting(entries/10))
	if err == nil {
		b.ratioRow(fmt.Sprintf("Promote, %d entries against %d", entries, entries/10), cpu[0], cpu[1], 12)
	}
	return err
}

// promoteRules distills and approves so many rules, and measures their promotion to one file.
func (b *bench) promoteRules(entries int) (cost, error) {
	h, err := b.history(fmt.Sprint("rules-", entries), transcripts.Pi, func(h *history) error {
		things := strings.Fields("invoice cache router theme editor queue ledger parser client header cursor buffer schema layout")
		return writeSessions(transcripts.Pi, h, entries, func(i int) testkit.Session {
			n := len(things)
			rule := fmt.Sprintf("From now on, always check the %s before you change the %s of the %s.", things[i%n], things[i/n%n], things[i/n/n%n])
			return testkit.Said(fmt.Sprint("rule-", i), h.project(), time.Date(2026, 1, 1, i, 0, 0, 0, time.UTC), rule)
		})
	})
	if err != nil {
		return cost{}, err
	}
	file := filepath.Join(h.project(), "AGENTS.md")
	if err := os.WriteFile(file, []byte("# Shop\n\n## Testing\n\n- Run `make test` before a commit.\n"), 0o600); err != nil {
		return cost{}, err
	}
	_, report, err := b.firstDistill(h, entries, "--limit", "0")
	if err != nil {
		return cost{}, err
	}
	approve := []string{"inbox", "approve", "--to", "agents-md"}
	for _, c := range report.Candidates {
		approve = append(approve, c.ID)
	}
	if _, err := b.command(h, slices.Clip(approve)...).run(); err != nil {
		return cost{}, err
	}
	spent, err := b.command(h, "promote", "--yes").run()
	written, _ := os.ReadFile(file)
	if got := strings.Count(string(written), "before you change"); err == nil && got != entries {
		err = fmt.Errorf("%s has %d of %d rules", file, got, entries)
	}
	return spent, err
}
