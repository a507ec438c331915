package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"hmem-import/cmd/internal/app"
	"hmem-import/curate"
	"hmem-import/inbox"
	"hmem-import/manifest"
	"hmem-import/transcripts/redact"
)

type promotionsCmd struct {
	AllProjects bool `help:"List the receipts of every project."`
	Limit       uint `placeholder:"N" help:"List the latest N receipts; 0 is no limit."`
}

func (*promotionsCmd) Help() string {
	return `Lists a receipt for each line or note that was written or removed, for this project and globally, the latest first.

Example:

  hmem-import promotions --limit 10`
}

type receiptJSON struct {
	Step      curate.Step `json:",embed"`
	Candidate string      `json:"candidate"`
	Text      redact.Text `json:"text"`
	Project   string      `json:"project"`
	// Status is done, replaced, undone or unfinished; for a note also queued, given up or unrecalled.
	Status   string    `json:"status"`
	Promoted time.Time `json:"promoted"`
	Undone   time.Time `json:"undone,omitzero"`
}

func (c *promotionsCmd) Run(ctx context.Context, a *env) error {
	here, err := a.Project()
	if err != nil {
		return err
	}
	m, err := a.Manifest(ctx, manifest.ReadOnly)
	if err != nil {
		return err
	}
	journal, err := m.Promotions(ctx)
	if err != nil {
		return err
	}
	var receipts []receiptJSON
	for _, p := range slices.Backward(journal) {
		if (c.AllProjects || p.Global || p.Project == here.Root) && (c.Limit == 0 || uint(len(receipts)) < c.Limit) {
			receipt, err := receiptOf(ctx, m, &p)
			if err != nil {
				return err
			}
			if receipt.Status == string(manifest.PromotionDone) && a.IsUnrecalled(&p) {
				receipt.Status = "unrecalled"
			}
			if p.InForce() && slices.ContainsFunc(journal, func(later manifest.Promotion) bool { return curate.Replaces(&later, &p) }) {
				receipt.Status = "replaced"
			}
			receipts = append(receipts, receipt)
		}
	}
	return a.report(map[string][]receiptJSON{"promotions": receipts}, func(w io.Writer) { writeReceipts(w, receipts) })
}

func receiptOf(ctx context.Context, m *manifest.Manifest, p *manifest.Promotion) (receiptJSON, error) {
	receipt := receiptJSON{
		Step: curate.StepOf(p), Candidate: p.Candidate, Text: p.Text, Project: p.Project,
		Status: string(p.State), Promoted: p.Created, Undone: p.Undone,
	}
	if p.State == manifest.Promoting || p.State == manifest.Undoing {
		receipt.Status = "unfinished"
	}
	if p.Action != manifest.StoreNote || p.Destination != string(inbox.Hindsight) {
		return receipt, nil
	}
	copies, err := app.CopiesOfNote(ctx, m, p.Candidate)
	for _, document := range copies {
		if document.State == manifest.DocumentEmpty && p.InForce() {
			receipt.Status = "unrecalled"
		}
		isDeletion := document.ContentHash == ""
		if !document.Unfinished() || isDeletion != (p.State == manifest.PromotionUndone) {
			continue
		}
		if receipt.Step.Queued = true; document.State == manifest.DocumentFailed {
			receipt.Status = "given up"
		} else if !isDeletion {
			receipt.Status = "queued"
		}
	}
	return receipt, err
}

func writeReceipts(w io.Writer, receipts []receiptJSON) {
	if len(receipts) == 0 {
		fmt.Fprintln(w, "Nothing has been promoted here.")
	}
	for _, r := range receipts {
		text := r.Text
		if text.IsEmpty() {
			text = r.Step.Replaced
		}
		fmt.Fprintf(w, "%s  %s  %s  %-8s  %s\n        %s\n", r.Step.Receipt, r.Promoted.Local().Format(time.DateOnly), r.Candidate,
			r.Status, text, describeStep(r.Step, false))
	}
}
