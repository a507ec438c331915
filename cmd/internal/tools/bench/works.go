package main

import (
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"

	"hmem-import/importer/hindsight/hindsighttest"
	"hmem-import/transcripts"
)

// row prints a figure beside its target.
func (b *bench) row(work, measured, target string, met bool) {
	verdict := "met"
	if !met {
		verdict = "MISSED"
		b.missed++
	}
	fmt.Fprintf(b.table, "%s\t%s\t%s\t%s\n", work, measured, target, verdict)
}

func (b *bench) note(work, format string, args ...any) {
	fmt.Fprintf(b.table, "%s\t%s\t\t\n", work, fmt.Sprintf(format, args...))
}

func (c cost) String() string {
	return fmt.Sprintf("%.3f s CPU, %.3f s wall, %.0f MB", c.CPU, c.Wall, c.PeakMB)
}

func (b *bench) importJob(h *history, server *hindsighttest.Server, flags ...string) job {
	return job{history: h, args: append([]string{b.product, "project-sessions", "--json", "--server", server.URL}, flags...)}
}

// realImport keeps its manifest in the scratch folder, so that a kept history stays new.
func (b *bench) realImport(h *history, server *hindsighttest.Server) job {
	j := b.importJob(h, server)
	j.env = []string{"HMEM_HOME=" + filepath.Join(filepath.Dir(b.product), "state-"+filepath.Base(h.home))}
	return j
}

func (b *bench) dryRun(h *history, env ...string) job {
	j := b.importJob(h, b.unasked, "--dry-run")
	j.env = env
	return j
}

// compareDryRuns is compare, with a check that our runs did all the work.
func (b *bench) compareDryRuns(jobs ...job) ([]cost, error) {
	costs, err := b.compare(jobs...)
	if err != nil {
		return nil, err
	}
	for i, j := range jobs {
		if j.args[0] == b.product {
			if err := checkPlan(costs[i].Output); err != nil {
				return nil, fmt.Errorf("%s: %w", j.history.home, err)
			}
		}
	}
	if len(b.unasked.TakeRequests()) > 0 {
		return nil, errors.New("a dry run made a request")
	}
	return costs, nil
}

// checkPlan refuses a run that was spared work: a skipped session, or a message taken for a fork's copy.
func checkPlan(report []byte) error {
	var plan struct {
		Documents []struct{}            `json:"documents"`
		Skipped   []transcripts.Skipped `json:"skipped"`
		LeftOut   map[string]int        `json:"left_out"`
	}
	if err := json.Unmarshal(report, &plan); err != nil {
		return err
	}
	plan.Skipped = slices.DeleteFunc(plan.Skipped, func(s transcripts.Skipped) bool { return s.Reason == "it has no messages" })
	copied := plan.LeftOut["copies of another session's messages"]
	if len(plan.Documents) == 0 || len(plan.Skipped)+copied > 0 {
		return fmt.Errorf("planned %d documents, skipped %d sessions and took %d messages for copies: give sessions without forks",
			len(plan.Documents), len(plan.Skipped), copied)
	}
	return nil
}

// plannedMessages takes a report that has passed checkPlan.
func plannedMessages(report []byte) (messages int) {
	var plan struct {
		Documents []struct {
			Messages int `json:"messages"`
		} `json:"documents"`
	}
	_ = json.Unmarshal(report, &plan)
	for _, document := range plan.Documents {
		messages += document.Messages
	}
	return messages
}

func (b *bench) otherAgents() error {
	agents := []transcripts.Agent{transcripts.Pi, transcripts.Copilot, transcripts.OpenCode}
	var jobs []job
	for _, agent := range agents {
		h, err := b.generated(agent, b.megabytes)
		if err != nil {
			return err
		}
		jobs = append(jobs, b.dryRun(h))
	}
	costs, err := b.compareDryRuns(jobs...)
	if err != nil {
		return err
	}
	perMegabyte := func(i int) float64 { return costs[i].CPU / jobs[i].history.megabytes }
	for i := 1; i < len(agents); i++ {
		if got, want := plannedMessages(costs[i].Output), plannedMessages(costs[0].Output); got != want || got == 0 {
			return fmt.Errorf("the same talk gave %d messages in %s and %d in Pi", got, agents[i], want)
		}
		ratio := perMegabyte(i) / perMegabyte(0)
		b.note(fmt.Sprintf("First dry run, %s, %.0f MB generated", agents[i], jobs[i].history.megabytes), "%v", costs[i])
		b.note("  CPU against the same talk in Pi", "%.2f", costs[i].CPU/costs[0].CPU)
		b.row("  CPU per MB against Pi", fmt.Sprintf("%.2f", ratio), "at most 1.5", ratio <= 1.5)
	}
	return nil
}

func (b *bench) twoCores() error {
	h, err := b.piHistory(b.megabytes)
	if err != nil {
		return err
	}
	costs, err := b.compareDryRuns(b.dryRun(h, "GOMAXPROCS=1"), b.dryRun(h, "GOMAXPROCS=2"))
	if err != nil {
		return err
	}
	if !slices.Equal(costs[0].Output, costs[1].Output) {
		return errors.New("one core and two gave different output")
	}
	gain := costs[0].Wall / costs[1].Wall
	b.row("Two cores against one, same output", fmt.Sprintf("%.2f (%.3f s, %.3f s wall)", gain, costs[1].Wall, costs[0].Wall), "at least 1.6", gain >= 1.6)
	return nil
}

func (b *bench) rerun() error {
	h, err := b.generated(transcripts.Pi, b.megabytes)
	if err != nil {
		return err
	}
	server := hindsighttest.New()
	defer server.Close()
	again := b.realImport(h, server)
	if _, err := again.run(); err != nil {
		return err
	}
	if len(server.TakeRequests()) == 0 {
		return errors.New("the first import sent nothing")
	}
	costs, err := b.compare(again)
	if err != nil {
		return err
	}
	spent, requests := costs[0], server.TakeRequests()
	runs, writes := b.rounds+1, slices.ContainsFunc(requests, func(r hindsighttest.Request) bool { return r.Method != http.MethodGet })
	b.row(fmt.Sprintf("Rerun over %d unchanged sessions", h.files), spent.String(), "0.050 s wall", spent.Wall <= 0.05)
	b.row("  requests, to see what others have changed", fmt.Sprintf("%.1f", float64(len(requests))/float64(runs)), "2, and no write", len(requests) <= 2*runs && !writes)
	b.row("  read, with the manifest", fmt.Sprintf("%.1f of %.0f MB", spent.ReadMB, h.megabytes), "under a tenth", spent.ReadMB > 0 && spent.ReadMB < h.megabytes/10)
	return nil
}

func (b *bench) tenTimes() error {
	small, smallErr := b.piHistory(b.megabytes)
	large, err := b.piHistory(10 * b.megabytes)
	if err := errors.Join(smallErr, err); err != nil {
		return err
	}
	costs, err := b.compareDryRuns(b.dryRun(small), b.dryRun(large))
	if err != nil {
		return err
	}
	cpu, wall := costs[1].CPU/costs[0].CPU, costs[1].Wall/costs[0].Wall
	b.note(fmt.Sprintf("First dry run, Pi, %.0f MB, %d sessions", large.megabytes, large.files), "%v", costs[1])
	b.row("  time against a tenth of it", fmt.Sprintf("%.1f CPU, %.1f wall", cpu, wall), "at most 11", max(cpu, wall) <= 11)
	b.row("  memory", fmt.Sprintf("%.0f MB", costs[1].PeakMB), "under 150 MB", costs[1].PeakMB < 150)
	return nil
}

// largeImport runs once, against a fake server: it is about our memory, not the server's speed.
func (b *bench) largeImport() error {
	h, err := b.piHistory(10 * b.megabytes)
	if err != nil {
		return err
	}
	server := hindsighttest.New()
	defer server.Close()
	importing := b.realImport(h, server)
	for _, work := range []string{"First import", "Rerun"} {
		spent, err := importing.run()
		if err != nil {
			return err
		}
		if err := checkPlan(spent.Output); err != nil {
			return fmt.Errorf("%s: %w", h.home, err)
		}
		b.row(fmt.Sprintf("%s, %.0f MB, %d documents", work, h.megabytes, server.Stats().Operations), spent.String(), "under 150 MB", spent.PeakMB < 150)
	}
	return nil
}
