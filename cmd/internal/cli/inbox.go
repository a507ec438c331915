package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"hmem-import/cmd/internal/config"
	"hmem-import/curate"
	"hmem-import/inbox"
	"hmem-import/manifest"
	"hmem-import/transcripts/project"
)

// inbox returns the inbox. It writes files only if mode is ReadWrite.
func (a *app) inbox(ctx context.Context, mode manifest.Mode) (*curate.Inbox, error) {
	return a.routedInbox(ctx, mode, routeFlags{})
}

// routedInbox is inbox for the commands that reach a server.
func (a *app) routedInbox(ctx context.Context, mode manifest.Mode, flags routeFlags) (*curate.Inbox, error) {
	// Faulty settings of this project stop the command; another's stop only its entries.
	if _, err := a.settings(); err != nil {
		return nil, err
	}
	options := curate.InboxOptions{Settings: a.promoteSettings}
	var err error
	if options.Path, err = a.inboxPath(); err != nil {
		return nil, err
	}
	if options.Here, err = a.project(); err != nil {
		return nil, err
	}
	if options.Projects, err = a.projects(); err != nil {
		return nil, err
	}
	if options.Manifest, err = a.manifest(ctx, mode); err != nil {
		return nil, err
	}
	if options.Servers, err = a.destinations(options.Manifest, flags); err != nil {
		return nil, err
	}
	router, err := a.router(routeFlags{})
	if err != nil {
		return nil, err
	}
	options.OptedOut = router.IsOptedOut
	return curate.NewInbox(options), nil
}

func (a *app) inboxPath() (string, error) {
	const name = "inbox.md"
	settings, err := a.settingsFor(project.Project{})
	if err != nil {
		return "", err
	}
	path := string(settings.Inbox)
	if path == "" {
		dir, err := config.StateDir()
		return filepath.Join(dir, name), err
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, name)
	}
	return path, nil
}

func (a *app) promoteSettings(p project.Project) (curate.PromoteSettings, error) {
	settings, err := a.settingsFor(p)
	if err != nil {
		return curate.PromoteSettings{}, err
	}
	chosen := curate.PromoteSettings{Heading: string(settings.Promote.Heading), Budget: settings.Promote.Budget}
	if settings.Promote.File != "" && p.Root != "" {
		chosen.File = filepath.Join(p.Root, string(settings.Promote.File))
	}
	chosen.Redactor, err = a.redactorFor(p)
	return chosen, err
}

// openEntries returns this project's entries and the global ones, best first.
// It writes nothing, not even a manifest.
func (a *app) openEntries(ctx context.Context) ([]entryJSON, error) {
	box, err := a.inbox(ctx, manifest.ReadOnly)
	if err != nil {
		return nil, err
	}
	listing, err := box.Sync(ctx)
	if err != nil {
		return nil, err
	}
	return entriesJSON(listing.For(box.Here.Root)), nil
}

// withdrawFromInbox takes withdrawn text out of the inbox for a command that has no other use for it.
func (a *app) withdrawFromInbox(ctx context.Context, m *manifest.Manifest) {
	pending, err := m.Withdrawals(ctx)
	if err == nil && len(pending) > 0 && m.Mode() != manifest.ReadOnly {
		var box *curate.Inbox
		if box, err = a.inbox(ctx, m.Mode()); err == nil {
			_, err = a.enter(ctx, box, nil, false)
		}
	}
	if err != nil {
		a.warnf("withdrawn text is still in the inbox: %v", err)
	}
}

// warnOfInbox says what was inferred from the user's edits, and what could not be.
func (a *app) warnOfInbox(path string, problems []inbox.Problem, notices []string) {
	for _, notice := range notices {
		a.hintf("%s", notice)
	}
	for _, problem := range problems {
		a.warnf("%s:%d: %s", path, problem.Line, problem.Message)
	}
}

// entryJSON is a candidate with what the inbox says of it.
type entryJSON struct {
	Candidate candidateJSON  `json:",embed"`
	Line      int            `json:"line"`
	Ticks     []inbox.Choice `json:"ticks"`
	// Proposal and Why are set for a change to existing rules.
	Proposal curate.ProposalKind `json:"proposal,omitzero"`
	Why      string              `json:"why,omitzero"`
	OldRules []curate.OldRule    `json:"old_rules,omitempty"`
}

func entriesJSON(items []curate.Item) []entryJSON {
	entries := make([]entryJSON, len(items))
	for i := range items {
		item := &items[i]
		entries[i] = entryJSON{
			Candidate: candidateJSONOf(&item.Candidate), Line: item.Line, Ticks: item.Ticks(),
			Proposal: item.Proposal, Why: item.Why.String(), OldRules: item.OldRules,
		}
	}
	return entries
}

// destinationName is a destination as typed.
type destinationName inbox.Choice

// UnmarshalText accepts the four destinations, and the file's own name for the first.
func (d *destinationName) UnmarshalText(text []byte) error {
	switch choice := inbox.Choice(text); choice {
	case curate.DestAgentsMD, curate.DestGlobal, curate.DestHindsight, curate.DestMemini:
		*d = destinationName(choice)
	case "AGENTS.md", "agents.md":
		*d = destinationName(curate.DestAgentsMD)
	default:
		return fmt.Errorf("unknown destination %q: choose from agents-md, global, hindsight, memini", text)
	}
	return nil
}
