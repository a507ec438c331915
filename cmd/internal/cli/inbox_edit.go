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
	"hmem-import/manifest"
)

type inboxEditCmd struct {
	ID    string  `arg:"" optional:"" name:"id" help:"The entry to open the editor at, or to change."`
	Text  string  `placeholder:"TEXT" help:"Give the entry this wording, with no editor."`
	Scope string  `enum:",project,global" default:"" placeholder:"SCOPE" help:"Make the entry a project or a global one, with no editor."`
	Place *string `placeholder:"PLACE" help:"Send the entry to a section, a file of the project, or FILE#SECTION; \"\" for the usual place."`
	dryRunFlag
}

func (*inboxEditCmd) Help() string {
	return `The editor is $VISUAL, else $EDITOR, else vi (notepad on Windows). The file is checked when the editor ends.

Examples:

  hmem-import inbox edit
  hmem-import inbox edit c-7f3a9c --text "Use pnpm, never npm."
  hmem-import inbox edit c-7f3a9c --place "api/AGENTS.md#Testing"`
}

func (c *inboxEditCmd) Run(ctx context.Context, a *env) error {
	if c.Text == "" && c.Scope == "" && c.Place == nil {
		return c.openEditor(ctx, a)
	}
	if c.ID == "" {
		return app.UsageErrorf("--text, --scope and --place need the id of an entry")
	}
	report, err := a.Reword(ctx, c.ID, c.Text, manifest.Scope(c.Scope), c.DryRun)
	if err == nil && c.Place != nil {
		report, err = a.SetPlace(ctx, c.ID, *c.Place, c.DryRun)
	}
	if err != nil {
		return err
	}
	return a.reportInbox(report, report, func(w io.Writer) {
		for _, e := range report.Candidates {
			fmt.Fprintf(w, "%s %s (%s): %s%s\n", e.Candidate.ID, c.verb("is now", "would be"), e.Candidate.Scope, e.Candidate.Text, remark(e))
		}
	})
}

func (c *inboxEditCmd) openEditor(ctx context.Context, a *env) error {
	editor := strings.TrimSpace(cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR")))
	if editor == "" && !a.interactive() && !c.DryRun {
		path, err := a.InboxPath()
		return cmp.Or(err, app.UsageErrorf("there is no terminal and no $EDITOR; reword an entry with `inbox edit ID --text TEXT`, or open %s yourself", path))
	}
	report, err := a.EditInbox(ctx, c.ID, c.DryRun, func(path string, line int) error { return a.runEditor(cmp.Or(editor, defaultEditor), path, line) })
	if err != nil {
		return err
	}
	ticked := len(slices.DeleteFunc(slices.Clone(report.Candidates), func(e app.EntryJSON) bool { return len(e.Ticks) == 0 }))
	err = a.reportInbox(report, report, func(w io.Writer) {
		fmt.Fprintf(w, "%s in %s, %d ticked.\n", count(len(report.Candidates), "open entry"), tilde(report.Inbox), ticked)
	})
	if ticked > 0 {
		a.advisef("Next: hmem-import promote")
	}
	return err
}

// runEditor lets the shell read the user's editor setting, as git does.
func (c *console) runEditor(editor, path string, line int) error {
	script := editor
	takesLine := []string{"vi", "vim", "nvim", "nano", "pico", "emacs", "emacsclient", "micro", "kak", "hx"}
	if line > 0 && slices.Contains(takesLine, filepath.Base(strings.Fields(editor)[0])) {
		script += fmt.Sprintf(" +%d", line)
	}
	command := shellCommand(script, path)
	command.Stdin, command.Stdout, command.Stderr = c.stdin, c.stdout, c.stderr
	err := command.Run()
	if err == nil {
		return nil
	}
	const notExecutable = 126 // and 127, not found, are the shell's own
	if exit, ran := errors.AsType[*exec.ExitError](err); ran && exit.ExitCode() < notExecutable {
		return fmt.Errorf("the editor %q ended with %w; whatever it saved is in the inbox", editor, err)
	}
	return fmt.Errorf("run the editor %q: %w; set $EDITOR to one that is installed", editor, err)
}
