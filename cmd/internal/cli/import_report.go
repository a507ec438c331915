package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"hmem-import/cmd/internal/app"
	"hmem-import/importer"
	"hmem-import/importer/hindsight"
	"hmem-import/transcripts"
)

// mostRows bounds each list for people; --json has everything.
const mostRows = 40

func writeImport(w io.Writer, r *app.ImportReport) {
	for _, b := range r.Banks {
		writeBank(w, r, b)
	}
	writeSkipped(w, r)
	if len(r.LeftOut) > 0 {
		fmt.Fprintf(w, "Left out: %s.\n", tally(r.LeftOut))
	}
	fmt.Fprintln(w, describeTotals(r))
	if r.Remaining > 0 {
		fmt.Fprintf(w, "The cap leaves %s for a later run.\n", count(r.Remaining, "document"))
	}
	if (r.DryRun && r.Queued() > 0) || r.Estimate.LLMCalls > 0 {
		fmt.Fprintln(w, describePrice(r))
	}
	fmt.Fprintf(w, "Manifest: %s\n", r.Manifest)
	if !r.DryRun {
		return
	}
	fmt.Fprint(w, "Dry run: nothing was sent or written.")
	if slices.ContainsFunc(r.Banks, func(b *importer.Bank) bool { return !b.Asked }) {
		fmt.Fprint(w, " The server was not asked what it already holds; --check-server asks.")
	}
	fmt.Fprintln(w)
}

func writeBank(w io.Writer, r *app.ImportReport, b *importer.Bank) {
	documents := slices.DeleteFunc(slices.Clone(r.Documents), func(d *importer.Document) bool { return d.Address != b.Address })
	fmt.Fprintf(w, "Bank %q on %s\n", b.Bank, b.Server)
	if b.Plugin != "" {
		fmt.Fprintf(w, "  Plugin:      %s\n", b.Plugin)
	}
	if b.Reason != "" {
		fmt.Fprintf(w, "  Why:         %s\n", b.Reason)
	}
	if len(documents) > 0 {
		fmt.Fprintf(w, "  Tags:        %s\n  Update mode: %s\n", describeTags(documents), hindsight.UpdateMode)
	}
	fmt.Fprintln(w)
	// What needs attention comes first, in case the list is cut.
	if len(documents) > mostRows || !r.DryRun {
		documents = slices.DeleteFunc(documents, func(d *importer.Document) bool { return d.Status == importer.StatusUnchanged && d.Content.IsEmpty() })
		slices.SortStableFunc(documents, func(x, y *importer.Document) int { return urgency(y) - urgency(x) })
	}
	writeDocuments(w, documents)
}

func urgency(d *importer.Document) int {
	return slices.Index([]importer.Status{importer.StatusEmpty, importer.StatusPending, importer.StatusFailed}, d.Status)
}

func writeDocuments(w io.Writer, documents []*importer.Document) {
	if len(documents) == 0 {
		return
	}
	table(w, func(w io.Writer) {
		fmt.Fprintln(w, "  STATUS\tMESSAGES\tSIZE\tDOCUMENT")
		for _, d := range documents[:min(len(documents), mostRows)] {
			fmt.Fprintf(w, "  %s\t%d\t%s\t%s", d.Status, d.Messages, byteSize(d.Bytes), d.ID)
			if d.Detail != "" {
				fmt.Fprintf(w, " (%s)", d.Detail)
			}
			fmt.Fprintln(w)
		}
	})
	writeMore(w, len(documents))
	fmt.Fprintln(w)
	for _, d := range documents {
		if !d.Content.IsEmpty() {
			fmt.Fprintf(w, "--- %s\n%s\n\n", d.ID, d.Content)
		}
	}
}

func writeMore(w io.Writer, rows int) {
	if rows > mostRows {
		fmt.Fprintf(w, "  and %s more; --json lists them all\n", thousands(rows-mostRows))
	}
}

// describeTags lists the tags that all documents share, and the kinds of those that vary.
func describeTags(documents []*importer.Document) string {
	uses := map[string]int{}
	for _, d := range documents {
		for _, tag := range d.Tags {
			uses[tag]++
		}
	}
	var shown []string
	for _, d := range documents {
		for _, tag := range d.Tags {
			if kind, _, hasKind := strings.Cut(tag, ":"); uses[tag] < len(documents) && hasKind {
				tag = kind + ":…"
			} else if uses[tag] < len(documents) {
				tag = "…"
			}
			if !slices.Contains(shown, tag) {
				shown = append(shown, tag)
			}
		}
	}
	return strings.Join(shown, ", ")
}

func writeSkipped(w io.Writer, r *app.ImportReport) {
	if len(r.Skipped) == 0 {
		return
	}
	fmt.Fprintf(w, "Skipped %s:\n", count(len(r.Skipped), "session"))
	var reasons []string
	sessions := map[string][]transcripts.Skipped{}
	for _, s := range r.Skipped {
		if sessions[s.Reason] = append(sessions[s.Reason], s); len(sessions[s.Reason]) == 1 {
			reasons = append(reasons, s.Reason)
		}
	}
	for _, reason := range reasons[:min(len(reasons), mostRows)] {
		first := sessions[reason][0]
		fmt.Fprintf(w, "  %s %s", first.Agent, first.Session)
		if others := len(sessions[reason]) - 1; others > 0 {
			fmt.Fprintf(w, " and %s more", thousands(others))
		}
		fmt.Fprintf(w, ": %s\n", reason)
	}
	writeMore(w, len(reasons))
	fmt.Fprintln(w)
}

func describeTotals(r *app.ImportReport) string {
	outcomes := []importer.Status{importer.StatusStored, importer.StatusEmpty, importer.StatusPending, importer.StatusFailed}
	var parts []string
	for _, status := range app.Statuses {
		if r.Summary[status] > 0 || (!r.DryRun && r.Queued() > 0 && slices.Contains(outcomes, status)) {
			parts = append(parts, thousands(r.Summary[status])+" "+string(status))
		}
	}
	if len(parts) == 0 {
		return "No documents."
	}
	messages, bytes, retagged := 0, 0, 0
	for _, d := range r.Documents {
		if d.Retagged() {
			retagged++
		}
		messages, bytes = messages+d.Messages, bytes+d.Bytes
	}
	totals := fmt.Sprintf("%s (%s, %s): %s.", count(len(r.Documents), "document"), count(messages, "message"), byteSize(bytes), strings.Join(parts, ", "))
	if r.Queued() == 0 {
		totals += " Nothing to send."
	} else if retagged > 0 {
		totals += fmt.Sprintf(" Of those stored, %s only got new tags.", thousands(retagged))
	}
	return totals
}

func describePrice(r *app.ImportReport) string {
	estimate := r.Estimate
	text := fmt.Sprintf("Estimate: %s and %s for extraction", count(estimate.LLMCalls, "model call"), count(estimate.InputTokens, "input token"))
	if r.Price != nil {
		text += fmt.Sprintf(" (%s%.2f)", r.Price.Currency, r.Price.Extraction)
	}
	if estimate.Consolidation.LLMCalls == 0 {
		return text + "."
	}
	text += fmt.Sprintf(".\nConsolidation adds perhaps %s and %s", count(estimate.Consolidation.LLMCalls, "call"), count(estimate.Consolidation.InputTokens, "input token"))
	if r.Price != nil {
		text += fmt.Sprintf(" (%s%.2f)", r.Price.Currency, r.Price.Consolidation)
	}
	return text + "; output tokens come on top."
}
