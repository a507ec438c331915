package curate

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"hmem-import/curate/agentsmd"
	"hmem-import/inbox"
	"hmem-import/inbox/markdown"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/project"
)

// Places lists where a rule of the project at root could go, besides the usual place.
func (b *Inbox) Places(root string) []string {
	proj := (&inboxTx{Inbox: b, projects: map[string]*projectInfo{}}).projectAt(cmp.Or(root, b.Here.Root))
	return agentsmd.Places(b.Agents, proj.top, proj.files(inbox.AgentsMD)[0].Path)
}

// SetPlace sends an entry to a file, a section, or both. An empty place is the usual one.
func (b *Inbox) SetPlace(ctx context.Context, id, place string) (*Listing, error) {
	return b.change(ctx, []string{id}, func(tx *inboxTx, t *trackedEntry) error {
		if err := tx.reopen(t); err != nil {
			return err
		}
		if tx.assignToThisProject(t); len(tx.typedPlaces(t, t.record.Fingerprints)) > 0 {
			return fmt.Errorf("a place has been typed beside the box of %s; change it there, with `hmem-import inbox edit %s`", t.ID, t.ID)
		}
		proj := tx.projectAt(t.Project)
		t.Place = ""
		if !proj.setPlace(t, markdown.Printable(place)) {
			return fmt.Errorf("%s has no file %s; `hmem-import promote --file` makes a new one", agentsmd.ShortPath(proj.top), place)
		}
		for _, target := range proj.filesFor(t, inbox.AgentsMD) {
			source, _ := agentsmd.MadeFrom(target.Path)
			draft, err := agentsmd.Open(cmp.Or(source, target.Path), proj.top, agentsmd.UndoState{})
			if err == nil && target.Section != "" {
				err = draft.CheckSection(target.Section)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// typedPlaces returns what an entry's box names, unless that is among what we wrote.
func (tx *inboxTx) typedPlaces(t *trackedEntry, ours inbox.Fingerprints) []string {
	if t.entry == nil || t.Project == "" {
		return nil
	}
	boxes := append(tx.offers(t), inbox.Box{Choice: inbox.AgentsMD})
	return t.entry.Named(boxes[slices.IndexFunc(boxes, func(b inbox.Box) bool { return b.Choice == inbox.AgentsMD })], ours)
}

// readPlace takes the place that the user has typed beside the box, or has changed it back to.
func (tx *inboxTx) readPlace(t *trackedEntry) {
	names := tx.typedPlaces(t, t.record.Latest)
	if len(names) == 0 {
		return
	}
	if typed := tx.typedPlaces(t, t.record.Fingerprints); len(typed) > 0 {
		names = typed
	}
	for _, name := range names {
		file, _ := agentsmd.SplitPlace(name)
		if (file != "" || strings.HasPrefix(name, "#")) && tx.projectAt(t.Project).setPlace(t, name) && t.Place != "" {
			return
		}
	}
}

// setPlace reports false for a file that does not exist, which may be a slip of the pen.
func (proj *projectInfo) setPlace(t *trackedEntry, place string) bool {
	file, section := agentsmd.SplitPlace(proj.settings.Redactor.Redact(place).String())
	path := proj.pathOf(cmp.Or(file, proj.filesFor(t, inbox.AgentsMD)[0].Path))
	usual := slices.ContainsFunc(proj.files(inbox.AgentsMD), func(target agentsmd.Target) bool { return agentsmd.SameFile(target.Path, path) })
	name, err := filepath.Rel(proj.top, path)
	switch {
	case err != nil || !usual && !agent.Files{}.Exists(path):
		return false
	case usual && (section == "" || strings.EqualFold(section, proj.settings.Heading)):
		t.Place = ""
	default:
		t.Place = agentsmd.JoinPlace(name, section)
	}
	return true
}

// keepPlace makes the file that was chosen for one run the entry's own, so that a missing rule goes back there.
func (proj *projectInfo) keepPlace(t *trackedEntry) {
	target := proj.filesFor(t, inbox.AgentsMD)[0]
	if name, err := filepath.Rel(proj.top, target.Path); err == nil {
		t.Place = agentsmd.JoinPlace(name, target.Section)
	}
}

func (proj *projectInfo) pathOf(name string) string {
	if name = project.ExpandHome(name); filepath.IsAbs(name) {
		return proj.inCheckout(name)
	}
	return filepath.Join(proj.top, name)
}

// filesFor is [projectInfo.files] for one entry, which may have a place of its own.
func (proj *projectInfo) filesFor(t *trackedEntry, choice inbox.Choice) []agentsmd.Target {
	targets := proj.files(choice)
	if choice != inbox.AgentsMD || t.Place == "" {
		return targets
	}
	file, section := agentsmd.SplitPlace(t.Place)
	path := proj.pathOf(file)
	i := slices.IndexFunc(targets, func(target agentsmd.Target) bool { return agentsmd.SameFile(target.Path, path) })
	if i < 0 && proj.settings.OnlyFile {
		return targets
	}
	if i < 0 {
		if proj.chosen[path] == nil {
			proj.chosen[path] = []agentsmd.Target{agentsmd.ChosenTarget(proj.agents, path, proj.dir)}
		}
		i, targets = 0, proj.chosen[path]
	}
	targets = slices.Clone(targets)
	targets[i].Section = section
	return targets
}
