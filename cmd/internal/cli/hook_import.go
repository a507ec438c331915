package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"hmem-import/cmd/internal/app"
	"hmem-import/cmd/internal/config"
	"hmem-import/cmd/internal/hooks"
	"hmem-import/importer"
)

// hookImportWait is short because other sessions wait behind this one. The server
// goes on by itself, and the next import records how it ended.
const hookImportWait = config.Duration(time.Minute)

// hookImportSummary is the part of an import's report that the worker needs.
type hookImportSummary struct {
	Estimate  importer.Estimate       `json:"estimate"`
	Counts    map[importer.Status]int `json:"summary"`
	Skipped   []importer.Skipped      `json:"skipped"`
	Documents []struct {
		Status importer.Status `json:"status"`
		Bytes  int             `json:"bytes"`
	} `json:"documents"`
}

func (s hookImportSummary) String() string {
	documents, size := 0, 0
	for _, document := range s.Documents {
		if document.Status != importer.StatusUnchanged {
			documents, size = documents+1, size+document.Bytes
		}
	}
	text := fmt.Sprintf("%s sent (%s)", count(documents, "document"), byteSize(size))
	if pending := s.Counts[importer.StatusPending]; pending > 0 {
		text += fmt.Sprintf(", %d still pending", pending)
	}
	return text
}

// onlyPending reports that the server is slow and nothing worse. Status lists such documents.
func (s hookImportSummary) onlyPending(err error) bool {
	_, partial := errors.AsType[app.PartialError](err)
	return partial && s.Counts[importer.StatusPending] > 0 && s.Counts[importer.StatusFailed] == 0
}

// importSession charges the preview's estimate to the day's budget, and then imports.
func (j *hookJob) importSession(ctx context.Context, h *app.History) error {
	preview, err := j.runImport(ctx, h, true)
	if err != nil {
		return j.importFailure(err)
	}
	err = j.budget.Spend(preview.Estimate.InputTokens + preview.Estimate.Consolidation.InputTokens)
	if errors.Is(err, hooks.ErrOverBudget) {
		j.notef("not imported, since %v (hook.daily_tokens)", err)
		return nil
	}
	if err != nil {
		return err
	}
	result, err := j.runImport(ctx, h, false)
	if err != nil && !result.onlyPending(err) {
		return j.importFailure(err)
	}
	j.notef("%s", result)
	for _, skipped := range result.Skipped {
		j.notef("not imported: %s", skipped.Reason)
	}
	return nil
}

// runImport is `file --json` on the job's session, with nobody to ask.
func (j *hookJob) runImport(ctx context.Context, h *app.History, dryRun bool) (summary hookImportSummary, err error) {
	var report bytes.Buffer
	defer func(saved console) { j.app.console = saved }(j.app.console)
	// A changed bank is never accepted in the background.
	j.app.stdout, j.app.JSON, j.app.Yes = &report, true, false
	// Other sessions that could not be listed are no failure of this import.
	own := *h
	own.Failures = nil
	flags := importFlags{dryRunFlag: dryRunFlag{DryRun: dryRun}, waitFlag: waitFlag{Wait: hookImportWait}}
	err = j.app.importHistory(ctx, &own, flags)
	err = cmp.Or(err, json.Unmarshal(report.Bytes(), &summary))
	return summary, err
}

// importFailure keeps a server's words from the log, since it may echo what it was sent.
func (j *hookJob) importFailure(err error) error {
	j.app.hintf("error: %v", err)
	return errors.New("the import into Hindsight did not finish")
}
