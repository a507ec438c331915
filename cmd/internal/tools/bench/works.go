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

func (b *bench) dryRun(h *history) job { return b.importJob(h, b.unasked, "--dry-run") }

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
	spent := costs[0]
	if slices.ContainsFunc(server.TakeRequests(), func(r hindsighttest.Request) bool { return r.Method != http.MethodGet }) {
		return errors.New("a rerun wrote to the server")
	}
	b.row(fmt.Sprintf("Import rerun, %d unchanged sessions", h.files), spent.String(), "0.050 s wall", spent.Wall <= 0.05)
	return nil
}
