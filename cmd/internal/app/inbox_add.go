package app

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"

	"hmem-import/curate"
	"hmem-import/curate/distill"
	"hmem-import/inbox/pimemories"
	"hmem-import/manifest"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/project"
)

// syncInbox takes in the user's edits to the inbox. In the background it rewrites nothing.
func (a *App) syncInbox(ctx context.Context, box *curate.Inbox, background bool) error {
	if background {
		_, err := box.Append(ctx)
		return err
	}
	listing, err := box.Sync(ctx)
	if err == nil {
		a.WarnOfInbox(box.Path, nil, listing.Notices)
	}
	return err
}

// addToInbox calls find between taking in the user's edits and listing its candidates,
// so that new evidence is matched against the user's rewordings and deletions.
// It returns the candidates that the inbox took. In the background it only appends.
func (a *App) addToInbox(ctx context.Context, box *curate.Inbox, background bool, find func() ([]manifest.Candidate, error)) ([]manifest.Candidate, error) {
	if err := a.syncInbox(ctx, box, background); err != nil {
		return nil, err
	}
	found, err := find()
	if err != nil {
		return nil, err
	}
	ids := make([]string, len(found))
	for i := range found {
		ids[i] = found[i].ID
	}
	if background {
		added, err := box.Append(ctx, ids...)
		return slices.DeleteFunc(slices.Clone(found), func(c manifest.Candidate) bool { return !slices.Contains(added, c.ID) }), err
	}
	listing, err := box.Add(ctx, ids...)
	if err != nil {
		return nil, err
	}
	if box.Manifest.Mode() != manifest.ReadWrite {
		listing.Notices = nil // the file is as it was, so they would come twice
	}
	a.WarnOfInbox(box.Path, listing.Problems, listing.Notices)
	return slices.DeleteFunc(slices.Clone(found), func(c manifest.Candidate) bool { return listing.Find(c.ID) == nil }), nil
}

// AddReport is what came of suggestion a candidate by hand.
type AddReport struct {
	CandidateJSON `json:",embed"`
	// Added is false when an open entry already said it.
	Added  bool `json:"added"`
	DryRun bool `json:"dry_run"`
	// TurnedDown says that the user has rejected or undone the same idea before.
	TurnedDown bool `json:"-"`
}

// AddCandidate files a rule word for word. An empty scope is suggested from the wording.
func (a *App) AddCandidate(ctx context.Context, text string, scope manifest.Scope, dryRun bool) (*AddReport, error) {
	box, err := a.inbox(ctx, writeMode(dryRun))
	if err != nil {
		return nil, err
	}
	var report *AddReport
	_, err = a.addToInbox(ctx, box, false, func() ([]manifest.Candidate, error) {
		distiller := distill.Distiller{Agents: Agents, Manifest: box.Manifest, Loader: a.loader()}
		added, err := distiller.Add(ctx, distill.Suggestion{Project: box.Here, Text: text, Scope: scope})
		if err != nil {
			return nil, err
		}
		a.warnOfAll(added.Warnings)
		report = &AddReport{
			CandidateJSON: candidateJSONOf(&added.Candidate), Added: added.State != manifest.CandidateListed, DryRun: dryRun,
			TurnedDown: added.Was == manifest.CandidateRejected || added.Was == manifest.CandidateUndone,
		}
		return []manifest.Candidate{added.Candidate}, nil
	})
	if errors.Is(err, distill.ErrNoText) {
		return nil, UsageErrorf(`%w: give the rule, as in hmem-import inbox add "Use pnpm, not npm."`, err)
	}
	return report, err
}

func (a *App) warnOfAll(warnings []error) {
	for _, warning := range warnings {
		a.warnf("%v", warning)
	}
}

// AdoptReport is what was taken from the inbox of pi-memories.
type AdoptReport struct {
	Candidates []CandidateJSON `json:"candidates"`
	Skipped    map[string]int  `json:"skipped"`
	Source     string          `json:"source"`
	DryRun     bool            `json:"dry_run"`
}

// Adopt files the suggestions of pi-memories. An empty path is where its settings say.
func (a *App) Adopt(ctx context.Context, path string, dryRun bool) (*AdoptReport, error) {
	path, theirs, err := readPiMemories(path)
	if err != nil {
		return nil, err
	}
	box, err := a.inbox(ctx, writeMode(dryRun))
	if err != nil {
		return nil, err
	}
	var suggestions []distill.Suggestion
	for _, s := range theirs.Suggestions {
		suggestion := distill.Suggestion{Project: box.Projects.Resolve(s.Dir), Text: s.Text, Scope: manifest.ScopeProject}
		if s.Global {
			suggestion.Scope = manifest.ScopeGlobal
		}
		suggestions = append(suggestions, suggestion)
	}
	report := &AdoptReport{Source: path, DryRun: dryRun}
	_, err = a.addToInbox(ctx, box, false, func() ([]manifest.Candidate, error) {
		distiller := distill.Distiller{Agents: Agents, Manifest: box.Manifest, Loader: a.loader()}
		adopted, err := distiller.Adopt(ctx, suggestions)
		if err != nil {
			return nil, err
		}
		a.warnOfAll(adopted.Warnings)
		maps.Copy(adopted.Skipped, theirs.Skipped)
		report.Skipped, report.Candidates = adopted.Skipped, candidatesJSON(adopted.Candidates)
		return adopted.Candidates, nil
	})
	return report, err
}

func readPiMemories(named string) (path string, theirs *pimemories.Inbox, err error) {
	path = project.ExpandHome(named)
	for _, a := range Agents {
		if host, ok := a.(agent.DistillerHost); ok && path == "" {
			settings, _ := host.OtherDistiller() // It takes its defaults too when its settings cannot be read.
			path = settings.Inbox
		}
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
