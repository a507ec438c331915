package curate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/go-json-experiment/json"

	"hmem-import/curate/agentsmd"
	"hmem-import/inbox"
	"hmem-import/manifest"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/project"
)

// A bridge makes an agent load the file that rules are promoted to. It is made with the
// first rule that the agent would miss, and taken back with the last rule in that file.

// addBridges plans the bridges to a target for the agents that the user runs here.
// One that cannot be made does not hold the rule back from the other agents.
func (p *filePlan) addBridges(ctx context.Context, target agentsmd.Target) {
	for _, bridge := range target.Bridges {
		if !agent.Used(bridge.Agent) || !p.runs(ctx, bridge.Agent, p.proj) {
			continue
		}
		if err := p.addBridge(ctx, bridge, target.Path); err != nil {
			p.entry.warnf("%s will not see this rule: %v", bridge.Agent.Info().Title, err)
		}
	}
}

func (p *filePlan) addBridge(ctx context.Context, bridge agentsmd.Bridge, target string) error {
	row := &manifest.Promotion{
		Candidate: p.t.ID, Project: p.t.Project, Destination: string(inbox.AgentsMD), Action: manifest.AddImport, Place: bridge.Path, Document: target,
	}
	if bridge.Link {
		if runtime.GOOS == "windows" { // few users there may make links, and git checks them out as text
			return fmt.Errorf("it reads only %s, and no link is made on Windows; copy the rule there", agentsmd.ShortPath(bridge.Path))
		}
		isPlanned := slices.ContainsFunc(p.links, func(c FileChange) bool { return c.Path == row.Place }) ||
			slices.ContainsFunc(p.edits, func(e fileEdit) bool { return e.row.Place == row.Place })
		if row.Action = manifest.AddLink; !isPlanned {
			p.edits = append(p.edits, fileEdit{row: row})
		}
		return nil
	}
	draft, err := p.open(ctx, bridge.Path, p.proj.top)
	if err != nil {
		return err
	}
	if draft.AddImport(target) {
		p.keep(row, draft)
	}
	return nil
}

// writeBridge makes a bridge that is new, and takes back one that is not. It is on record
// for as long as it may be on disk, since taking back one that is missing does nothing.
func (r *promoter) writeBridge(ctx context.Context, e fileEdit) error {
	write := func() error { return writeLink(e.row) }
	if e.row.Action == manifest.AddImport {
		state, err := json.Marshal(e.after.UndoState())
		if err != nil {
			return err
		}
		e.row.UndoState, write = string(state), func() error { return r.writeDraft(r.drafts[e.after.Real], e.after) }
	}
	if e.row.State == manifest.PromotionUndone {
		if err := write(); err != nil {
			return err
		}
		return r.record(ctx, e.row)
	}
	e.row.State, e.row.Created = manifest.PromotionDone, r.now()
	if err := r.copyIntent(e.row); err != nil {
		return err
	}
	if err := r.record(ctx, e.row); err != nil {
		return err
	}
	if err := write(); err != nil {
		return errors.Join(err, r.Manifest.DropPromotion(ctx, e.row.ID))
	}
	return nil
}

func writeLink(row *manifest.Promotion) error {
	if row.State != manifest.PromotionUndone {
		return os.Symlink(filepath.Base(row.Document), row.Place)
	}
	if target, _ := os.Readlink(row.Place); target != filepath.Base(row.Document) {
		return nil // The user has removed or replaced it.
	}
	return os.Remove(row.Place)
}

func (r *promoter) linkChange(row *manifest.Promotion) FileChange {
	format := "--- %[1]s\n+++ %[1]s\n@@ -0,0 +1 @@\n+(a symbolic link to %[2]s)\n"
	if row.State == manifest.PromotionUndone {
		format = "--- %[1]s\n+++ %[1]s\n@@ -1 +0,0 @@\n-(a symbolic link to %[2]s)\n"
	}
	diff := fmt.Sprintf(format, agentsmd.ShortPath(row.Place), filepath.Base(row.Document))
	return FileChange{Path: row.Place, Diff: r.projectAt(row.Project).settings.Redactor.Redact(diff)}
}

// undoBridges takes back the bridges to the files that have lost their last promoted rule with undone.
func (r *promoter) undoBridges(ctx context.Context, undone []*manifest.Promotion, entry *PlannedEntry) error {
	bridges, err := r.Manifest.Bridges(ctx)
	for _, row := range bridges {
		isInTarget := func(p *manifest.Promotion) bool { return p.Place == project.RealPath(row.Document) && !p.TakesOut() }
		stays := func(p *manifest.Promotion) bool { return isInTarget(p) && p.InForce() && !slices.Contains(undone, p) }
		// An undo that was cut short has no rows left, so the whole journal is asked.
		wasOurs := func(p *manifest.Promotion) bool { return isInTarget(p) && p.Candidate == entry.ID }
		if !slices.ContainsFunc(r.journal, wasOurs) || slices.ContainsFunc(r.journal, stays) || r.checkLogged(&row) != nil {
			continue
		}
		row.State, row.Undone = manifest.PromotionUndone, r.now()
		edit := fileEdit{row: &row}
		if row.Action == manifest.AddImport {
			if edit.after, err = r.draft(ctx, r.projectAt(row.Project), row.Place, ""); err != nil {
				return err
			}
			edit.after.RemoveImport(row.Document)
		}
		if err := r.commit(ctx, edit); err != nil {
			return err
		}
		entry.Steps = append(entry.Steps, StepOf(&row))
	}
	return err
}
