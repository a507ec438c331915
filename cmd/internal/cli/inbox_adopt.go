package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"

	"hmem-import/curate/distill"
	"hmem-import/inbox/pimemories"
	"hmem-import/manifest"
	"hmem-import/transcripts/pi"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/textfile"
)

type inboxAdoptCmd struct {
	Path string `arg:"" optional:"" help:"The inbox of pi-memories, if it is not where its settings say."`
	dryRunFlag
}

func (*inboxAdoptCmd) Help() string {
	return `Adds the suggestions that pi-memories has collected, each under its own project. Its file is not changed. Running this again adds only what is new, and never what you have rejected.

Example:

  hmem-import inbox adopt --dry-run`
}

type adoptReport struct {
	Candidates []candidateJSON `json:"candidates"`
	Skipped    map[string]int  `json:"skipped"`
	Source     string          `json:"source"`
	DryRun     bool            `json:"dry_run"`
}

func (c *inboxAdoptCmd) Run(ctx context.Context, a *env) error {
	path, theirs, err := c.read()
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
	var filings []distill.Filing
	for _, s := range theirs.Suggestions {
		filing := distill.Filing{Project: box.Projects.Resolve(s.Dir), Text: s.Text, Scope: manifest.ScopeProject}
		if s.Global {
			filing.Scope = manifest.ScopeGlobal
		}
		filings = append(filings, filing)
	}
	distiller := distill.Distiller{Manifest: box.Manifest, Loader: a.Loader()}
	adopted, err := distiller.Adopt(ctx, filings)
	if err != nil {
		return err
	}
	for _, warning := range adopted.Warnings {
		a.warnf("%v", warning)
	}
	listing, err := a.AddToInbox(ctx, box, adopted.Candidates, false)
	if err != nil {
		return err
	}
	a.WarnOfInbox(box.Path, listing.Problems, nil)
	report := adoptReport{Skipped: adopted.Skipped, Source: path, DryRun: c.DryRun}
	maps.Copy(report.Skipped, theirs.Skipped)
	for i := range adopted.Candidates {
		report.Candidates = append(report.Candidates, candidateJSONOf(&adopted.Candidates[i]))
	}
	return a.report(report, report.write)
}

func (c *inboxAdoptCmd) read() (path string, theirs *pimemories.Inbox, err error) {
	if path = project.ExpandHome(c.Path); path == "" {
		var settings struct {
			Inbox string `json:"inboxPath"`
		}
		// pi-memories itself takes its defaults when its settings cannot be read.
		if file, err := textfile.ReadJSONC(filepath.Join(pi.AgentDir(), "pi-memories.json")); err == nil {
			_ = file.Unmarshal(&settings)
		}
		path = cmp.Or(project.ExpandHome(settings.Inbox), filepath.Join(pi.AgentDir(), "memory-inbox.md"))
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return path, nil, fmt.Errorf("there is no %s; give the path of pi-memories' inbox", path)
	}
	if err == nil {
		theirs, err = pimemories.Parse(data)
	}
	if err != nil {
		return path, nil, fmt.Errorf("read %s: %w", path, err)
	}
	return path, theirs, nil
}

func (r adoptReport) write(w io.Writer) {
	table(w, func(w io.Writer) {
		for _, c := range r.Candidates {
			place := filepath.Base(c.Project)
			if c.Scope == manifest.ScopeGlobal {
				place = "(global)"
			}
			fmt.Fprintf(w, "%s\t%s\t%s\n", c.ID, place, c.Text)
		}
	})
	fmt.Fprintf(w, "%s %s from %s.\n", dryRunFlag{r.DryRun}.verb("Added", "Would add"), count(len(r.Candidates), "candidate"), tilde(r.Source))
	if len(r.Skipped) > 0 {
		fmt.Fprintf(w, "Left out: %s.\n", tally(r.Skipped))
	}
}
