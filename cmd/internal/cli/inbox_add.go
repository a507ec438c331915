package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"hmem-import/cmd/internal/app"
	"hmem-import/curate/distill"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/textfile"
)

// maxFiledBytes keeps a file that was piped by mistake out of the inbox.
const maxFiledBytes = 8 << 10

type inboxAddCmd struct {
	Words []string `arg:"" name:"text" help:"The rule, as it should be promoted; - reads it from standard input."`
	Scope string   `enum:",project,global" default:"" placeholder:"SCOPE" help:"project or global; suggested from the wording if left out."`
	dryRunFlag
}

func (*inboxAddCmd) Help() string {
	return `The text is kept word for word, and compared with the rules in force. If an open entry says the same, that is shown instead. With --dry-run it only reports the scope and that relation.

Example:

  hmem-import inbox add "Use pnpm here, not npm."`
}

type inboxAddReport struct {
	candidateJSON
	// Added is false when an open entry already said it.
	Added  bool `json:"added"`
	DryRun bool `json:"dry_run"`
}

func (c *inboxAddCmd) Run(ctx context.Context, a *env) error {
	text, err := c.text(a.stdin)
	if err != nil {
		return err
	}
	box, err := a.Inbox(ctx, c.manifestMode())
	if err != nil {
		return err
	}
	if _, err := a.AddToInbox(ctx, box, nil, false); err != nil {
		return err
	}
	distiller := distill.Distiller{Manifest: box.Manifest, Loader: a.Loader()}
	filed, err := distiller.File(ctx, distill.Filing{Project: box.Here, Text: text, Scope: manifest.Scope(c.Scope)})
	if errors.Is(err, distill.ErrNoText) {
		return app.UsageErrorf(`%w: give the rule, as in hmem-import inbox add "Use pnpm, not npm."`, err)
	}
	if err != nil {
		return err
	}
	for _, warning := range filed.Warnings {
		a.warnf("%v", warning)
	}
	listing, err := a.AddToInbox(ctx, box, []manifest.Candidate{filed.Candidate}, false)
	if err != nil {
		return err
	}
	a.WarnOfInbox(box.Path, listing.Problems, nil)
	report := inboxAddReport{candidateJSON: candidateJSONOf(&filed.Candidate), Added: filed.State != manifest.CandidateListed, DryRun: c.DryRun}
	err = a.report(report, func(w io.Writer) { report.write(w, filed) })
	if !report.Added && filed.Text.String() != strings.Join(strings.Fields(text), " ") {
		a.hintf("Your wording was not kept. If it says more: hmem-import inbox edit %s --text TEXT", filed.ID)
	}
	return err
}

func (c *inboxAddCmd) text(stdin io.Reader) (string, error) {
	text := strings.Join(c.Words, " ")
	if text == transcripts.StandardInput {
		piped, err := io.ReadAll(io.LimitReader(stdin, 4*maxFiledBytes))
		if err != nil {
			return "", fmt.Errorf("read standard input: %w", err)
		}
		text = string(textfile.Decode(piped))
	}
	if len(text) > maxFiledBytes {
		return "", app.UsageErrorf("the text is longer than %s: a rule is a sentence or two, so add each by itself", byteSize(maxFiledBytes))
	}
	if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		return "", app.UsageErrorf("the text is not UTF-8: convert it, and add it again")
	}
	return text, nil
}

func (r inboxAddReport) write(w io.Writer, filed *distill.Filed) {
	verb := "Added"
	switch {
	case !r.Added:
		verb = "Already in the inbox as"
	case r.DryRun:
		verb = "Would add"
	}
	fmt.Fprintf(w, "%s %s: %s\nScope: %s. Relation: %s.\n", verb, filed.ID, filed.Text, filed.Scope, filed.Relation)
	if note := relationNote(&filed.Candidate); note != "" && filed.Related.Candidate != filed.ID {
		fmt.Fprintf(w, "  %s\n", note)
	}
	if filed.Was == manifest.CandidateRejected || filed.Was == manifest.CandidateUndone {
		fmt.Fprintln(w, "You turned down the same idea before.")
	}
}
