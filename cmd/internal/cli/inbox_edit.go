package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"hmem-import/cmd/internal/app"
	"hmem-import/curate"
	"hmem-import/manifest"
)

type inboxEditCmd struct {
	ID    string `arg:"" optional:"" name:"id" help:"The entry to open the editor at, or to change."`
	Text  string `placeholder:"TEXT" help:"Give the entry this wording, with no editor."`
	Scope string `enum:",project,global" default:"" placeholder:"SCOPE" help:"Make the entry a project or a global one, with no editor."`
	dryRunFlag
}

func (*inboxEditCmd) Help() string {
	return `The editor is $VISUAL, else $EDITOR, else vi. The file is checked when the editor ends.

Examples:

  hmem-import inbox edit
  hmem-import inbox edit c-7f3a9c --text "Use pnpm, never npm."`
}

func (c *inboxEditCmd) Run(ctx context.Context, a *env) error {
	direct := c.Text != "" || c.Scope != ""
	if direct && c.ID == "" {
		return app.UsageErrorf("--text and --scope need the id of an entry")
	}
	box, err := a.Inbox(ctx, c.manifestMode())
	if err != nil {
		return err
	}
	if !direct {
		return c.openEditor(ctx, a, box)
	}
	listing, err := box.Reword(ctx, c.ID, c.Text, manifest.Scope(c.Scope))
	if err != nil {
		return err
	}
	return a.reportEntries(listing, []string{c.ID}, func(w io.Writer, entry entryJSON) {
		candidate := entry.Candidate
		fmt.Fprintf(w, "%s %s (%s): %s%s\n", candidate.ID, c.verb("is now", "would be"), candidate.Scope, candidate.Text, entry.remark())
	})
}

func (c *inboxEditCmd) openEditor(ctx context.Context, a *env, box *curate.Inbox) error {
	editor := strings.TrimSpace(cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR")))
	if editor == "" && !a.interactive() && !c.DryRun {
		return app.UsageErrorf("there is no terminal and no $EDITOR; reword an entry with `inbox edit ID --text TEXT`, or open %s yourself", box.Path)
	}
	listing, err := box.Prepare(ctx)
	if err != nil {
		return err
	}
	line := 0
	if c.ID != "" {
		item := listing.Find(curate.CandidateNamed(c.ID))
		if item == nil {
			return fmt.Errorf("the inbox has no entry %s; `hmem-import inbox list` shows the ids", c.ID)
		}
		line = item.Line
	}
	if !c.DryRun {
		command := editorCommand(cmp.Or(editor, "vi"), box.Path, line)
		command.Stdin, command.Stdout, command.Stderr = a.stdin, a.stdout, a.stderr
		if err := command.Run(); err != nil {
			return editorError(cmp.Or(editor, "vi"), err)
		}
		// Only a check: some editors return at once, with the file still open.
		if listing, err = box.Look(ctx); err != nil {
			return err
		}
	}
	a.WarnOfInbox(listing.Path, listing.Problems, nil)
	items := listing.For(box.Here.Root)
	ticked := len(slices.DeleteFunc(slices.Clone(items), func(i curate.Item) bool { return len(i.Ticks()) == 0 }))
	err = a.report(inboxReport{Candidates: entriesJSON(items), Problems: listing.Problems, Inbox: listing.Path}, func(w io.Writer) {
		fmt.Fprintf(w, "%s in %s, %d ticked.\n", count(len(items), "open entry"), tilde(listing.Path), ticked)
	})
	if ticked > 0 && !a.JSON {
		a.hintf("Next: hmem-import promote")
	}
	return err
}

// editorCommand lets the shell read the user's editor setting, as git does. The
// path is an argument, never part of the script.
func editorCommand(editor, path string, line int) *exec.Cmd {
	args := []string{"-c", editor + ` "$@"`, "sh"}
	takesLine := []string{"vi", "vim", "nvim", "nano", "pico", "emacs", "emacsclient", "micro", "kak", "hx"}
	if line > 0 && slices.Contains(takesLine, filepath.Base(strings.Fields(editor)[0])) {
		args = append(args, fmt.Sprintf("+%d", line))
	}
	return exec.Command("sh", append(args, path)...)
}

func editorError(editor string, err error) error {
	const notExecutable = 126 // and 127, not found, are the shell's own
	if exit, ran := errors.AsType[*exec.ExitError](err); ran && exit.ExitCode() < notExecutable {
		return fmt.Errorf("the editor %q ended with %w; whatever it saved is in the inbox", editor, err)
	}
	return fmt.Errorf("run the editor %q: %w; set $EDITOR to one that is installed", editor, err)
}
