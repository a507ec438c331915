package cli

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"hmem-import/cmd/internal/app"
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

func (c *inboxAddCmd) Run(ctx context.Context, a *env) error {
	text, err := c.text(a.stdin)
	if err != nil {
		return err
	}
	r, err := a.AddCandidate(ctx, text, manifest.Scope(c.Scope), c.DryRun)
	if err != nil {
		return err
	}
	err = a.report(r, func(w io.Writer) {
		verb := c.verb("Added", "Would add")
		if !r.Added {
			verb = "Already in the inbox as"
		}
		fmt.Fprintf(w, "%s %s: %s\nScope: %s. Relation: %s.\n", verb, r.ID, r.Text, r.Scope, r.Relation)
		if r.Related != nil && r.Related.Candidate != r.ID {
			fmt.Fprintf(w, "  %s\n", relationNote(r.Relation, *r.Related, r.Superseded))
		}
		if r.TurnedDown {
			fmt.Fprintln(w, "You turned down the same idea before.")
		}
	})
	if !r.Added && r.Text.String() != strings.Join(strings.Fields(text), " ") {
		a.hintf("Your wording was not kept. If it says more: hmem-import inbox edit %s --text TEXT", r.ID)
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

type inboxAdoptCmd struct {
	Path string `arg:"" optional:"" help:"The inbox of pi-memories, if it is not where its settings say."`
	dryRunFlag
}

func (*inboxAdoptCmd) Help() string {
	return `Adds the suggestions that pi-memories has collected, each under its own project. Its file is not changed. Running this again adds only what is new, and never what you have rejected.

Example:

  hmem-import inbox adopt --dry-run`
}

func (c *inboxAdoptCmd) Run(ctx context.Context, a *env) error {
	r, err := a.Adopt(ctx, c.Path, c.DryRun)
	if err != nil {
		return err
	}
	return a.report(r, func(w io.Writer) {
		table(w, func(w io.Writer) {
			for _, c := range r.Candidates {
				place := filepath.Base(c.Project)
				if c.Scope == manifest.ScopeGlobal {
					place = "(global)"
				}
				fmt.Fprintf(w, "%s\t%s\t%s\n", c.ID, place, c.Text)
			}
		})
		fmt.Fprintf(w, "%s %s from %s.\n", c.verb("Added", "Would add"), count(len(r.Candidates), "candidate"), tilde(r.Source))
		if len(r.Skipped) > 0 {
			fmt.Fprintf(w, "Left out: %s.\n", tally(r.Skipped))
		}
	})
}
