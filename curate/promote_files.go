package curate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"hmem-import/curate/agentsmd"
	"hmem-import/curate/internal/compare"
	"hmem-import/inbox"
	"hmem-import/manifest"
	"hmem-import/transcripts/project"
)

// filePlan works out one entry's edits. They are all checked before the first
// is made, and additions come before removals.
type filePlan struct {
	*promoter
	t     *trackedEntry
	proj  *projectInfo
	entry *PlannedEntry
	// earlier are the candidate's promotions that stand.
	earlier []*manifest.Promotion
	// old are the rules that are still to be removed.
	old     []manifest.OldRule
	pending map[string]*agentsmd.Draft
	edits   []fileEdit
}

func (r *promoter) planFiles(ctx context.Context, t *trackedEntry, entry *PlannedEntry) ([]fileEdit, error) {
	p := &filePlan{
		promoter: r, t: t, proj: r.projectAt(t.Project), entry: entry, earlier: r.inForce(t.ID), pending: map[string]*agentsmd.Draft{},
	}
	if t.record.Proposal != "" && !t.record.Proposal.KeepsOldRules() || slices.Contains(t.ticks, inbox.Replace) {
		for _, old := range r.oldRules(t) {
			old.File = p.proj.inCheckout(old.File)
			p.old = append(append(p.old, old), p.copiesOf(old)...)
		}
		for i, old := range p.old {
			p.old[i].File = p.sourceOf(old.File)
		}
		// Several generated files may have one source.
		p.old = slices.CompactFunc(slices.DeleteFunc(p.old, p.wasRemoved), func(a, b manifest.OldRule) bool {
			return t.record.Proposal == "" && a.File == b.File && a.Text == b.Text
		})
	}
	for _, choice := range t.ticks {
		if isFile(choice) {
			if err := p.addTo(ctx, choice); err != nil {
				return nil, err
			}
		}
	}
	for _, old := range p.old {
		if err := p.remove(ctx, old); err != nil {
			return nil, err
		}
	}
	return p.edits, p.checkBudget()
}

// copiesOf finds a replaced rule in the other agents' files: the global ones if
// it is global, and else the project's. A proposal names all that it removes.
func (p *filePlan) copiesOf(old manifest.OldRule) []manifest.OldRule {
	var copies []manifest.OldRule
	global := p.isGlobal(old)
	for _, rule := range p.proj.rules().rules {
		alike := rule.Global == global && rule.Paths == "" && (global || project.Within(rule.File, p.proj.top))
		if alike && p.t.record.Proposal == "" && rule.Says(old.Text) && !agentsmd.SameFile(rule.File, old.File) {
			copies = append(copies, manifest.OldRule{File: rule.File, Line: rule.Line, Text: old.Text})
		}
	}
	return copies
}

func (p *filePlan) isGlobal(old manifest.OldRule) bool {
	return slices.ContainsFunc(p.proj.rules().rules, func(rule agentsmd.Rule) bool { return rule.Global && rule.File == old.File }) ||
		slices.ContainsFunc(p.proj.files(inbox.Global), func(target agentsmd.Target) bool { return agentsmd.SameFile(target.Path, old.File) })
}

// isForThisListing reports whether a promotion was made for the entry as it is now listed.
func (p *filePlan) isForThisListing(row *manifest.Promotion) bool { return row.ID > p.t.record.Since }

func (p *filePlan) wasRemoved(old manifest.OldRule) bool {
	return slices.ContainsFunc(p.earlier, func(row *manifest.Promotion) bool {
		return p.isForThisListing(row) && row.Place == project.RealPath(old.File) && row.Replaced.String() == old.Text
	})
}

// sourceOf returns the file to change so that the change lasts in path.
func (p *filePlan) sourceOf(path string) string {
	source, why := p.madeFrom(path)
	if source == "" || p.force {
		return path
	}
	p.entry.warnOfSource(path, source, why)
	return source
}

func (e *PlannedEntry) warnOfSource(path, source, why string) {
	until := "you make " + agentsmd.ShortPath(path) + " again"
	if why == agentsmd.LinkAsText {
		until = "it is checked out as a link, with git's core.symlinks on"
	}
	e.warnf("%s %s, so the change goes to %s; agents here may not see it until %s", agentsmd.ShortPath(path), why, agentsmd.ShortPath(source), until)
}

func (p *filePlan) open(ctx context.Context, path, within string) (*agentsmd.Draft, error) {
	if _, why := p.madeFrom(path); why != "" && !p.force {
		return nil, fmt.Errorf("%s %s, so a change to it would not last; change what it is made from, or choose another file (--force writes it all the same)",
			agentsmd.ShortPath(path), why)
	}
	draft, err := p.draft(ctx, p.proj, path, within)
	if err == nil && p.pending[draft.Real] != nil {
		draft = p.pending[draft.Real].Clone()
	}
	return draft, err
}

func (p *filePlan) addTo(ctx context.Context, choice inbox.Choice) error {
	targets, within := p.proj.filesFor(p.t, choice), ""
	if choice == inbox.AgentsMD {
		if err := p.checkShareable(); err != nil {
			return err
		}
		within = p.proj.top
	}
	if len(targets) == 0 {
		return fmt.Errorf("no agent is installed here, so there is no global instruction file; start %s once", english.WordSeries(p.Agents.Titles(), "or"))
	}
	for _, target := range targets {
		draft, err := p.open(ctx, p.sourceOf(target.Path), within)
		if err != nil {
			return err
		}
		if err := draft.CheckUnicode(); err != nil {
			return err
		}
		if target.Hides != "" {
			return fmt.Errorf("a new %s would hide %s from an agent; choose that file instead, or rename it first",
				agentsmd.ShortPath(target.Path), agentsmd.ShortPath(target.Hides))
		}
		row := p.newRow(p.t, choice, draft.Real)
		if err := p.write(draft, target.Section, row); err != nil {
			return err
		}
		if row.Action == "" {
			p.addBridges(ctx, target)
			continue // done before
		}
		if p.keep(row, draft); target.Note != "" {
			p.entry.warnf("written to %s: %s", agentsmd.ShortPath(target.Path), target.Note)
		}
		if err := p.checkRoom(ctx, draft, row); err != nil {
			return err
		}
		p.addBridges(ctx, target)
		if draft.IsUTF16() {
			p.entry.warnf("%s is UTF-16, which agents misread; save it as UTF-8", agentsmd.ShortPath(target.Path))
		}
	}
	return nil
}

func (r *promoter) newRow(t *trackedEntry, choice inbox.Choice, place string) *manifest.Promotion {
	global := choice == inbox.Global || (choice != inbox.AgentsMD && t.Scope == manifest.ScopeGlobal)
	return &manifest.Promotion{Candidate: t.ID, Project: t.Project, Global: global, Destination: string(choice), Place: place, Text: t.Text}
}

func (p *filePlan) keep(row *manifest.Promotion, draft *agentsmd.Draft) {
	p.edits, p.pending[draft.Real] = append(p.edits, fileEdit{row, draft}), draft
}

// write puts the entry's wording into one file, and says in row how.
func (p *filePlan) write(draft *agentsmd.Draft, section string, row *manifest.Promotion) (err error) {
	text := p.t.heading
	present, isPresent := draft.Find(text, 0)
	own := p.lastIn(draft.Real)
	if own != nil && own.Text == p.t.Text && (isPresent || p.isForThisListing(own)) {
		p.keepOld(draft, present)
		return nil
	}
	// "Use npm." under "Don't:" is another rule.
	if isPresent && (p.t.record.Proposal != "" || present.Statement() == present.Text) {
		p.keepOld(draft, present)
		p.merge(row, present)
		return nil
	}
	if rule, ok := p.ruleToOverwrite(draft, own); ok {
		if err := errors.Join(p.checkStorable(rule), draft.CheckUnmanaged(rule)); err != nil {
			return err
		}
		row.Action, row.Line, row.Replaced = manifest.ReplaceRule, rule.Line, p.proj.settings.Redactor.Redact(rule.Text)
		row.OldLines = draft.Reword(rule, text)
		return nil
	}
	rules := p.rulesIn(draft, p.proj)
	if rule, ok := rules.sameWords(text); ok && !p.force {
		p.merge(row, rule)
		p.entry.warnf("not added, since %s:%d has the same words; to add it anyway, approve it again and promote with --force",
			agentsmd.ShortPath(rule.File), rule.Line)
		return nil
	}
	if err := p.checkNeighbor(rules); err != nil {
		return err
	}
	if row.Action = manifest.AddRule; section != "" {
		row.Line, err = draft.AddToSection(text, section)
	} else {
		row.Line, err = draft.Add(text, p.proj.settings.Heading)
	}
	return err
}

// checkNeighbor stops a new line beside its plain opposite, and warns of a rule that it
// resembles, or that a model says it contradicts or repeats.
func (p *filePlan) checkNeighbor(rules *ruleSet) error {
	relation, rule := rules.relate(p.t.heading)
	verb, found := map[manifest.Relation]string{manifest.Conflict: "contradicts", manifest.Duplicate: "repeats"}[relation]
	if !found {
		verb = "is similar to"
		rule, found = rules.similar(p.t.heading)
	}
	leaves := func(old manifest.OldRule) bool { return rule.Says(old.Text) && agentsmd.SameFile(old.File, rule.File) }
	if !found || slices.ContainsFunc(p.old, leaves) {
		return nil
	}
	where, statement := fmt.Sprintf("%s:%d", agentsmd.ShortPath(rule.File), rule.Line), p.proj.settings.Redactor.Redact(rule.Statement())
	opposes := func(statement string) bool { return compare.Words(statement, p.t.heading) == manifest.Conflict }
	if !p.force && slices.ContainsFunc(rule.Statements(), opposes) {
		remedy := "tick " + inbox.Replace.Label()
		if slices.Contains(p.t.ticks, inbox.Replace) {
			remedy = "that is not the rule that you agreed to replace, so untick " + inbox.Replace.Label() + " and look again"
		}
		return fmt.Errorf("%s says the opposite: %q; %s, or remove that rule (--force keeps both)", where, statement, remedy)
	}
	p.entry.warnf("this %s %s, which stays: %q", verb, where, statement)
	return nil
}

func (p *filePlan) merge(row *manifest.Promotion, rule agentsmd.Rule) {
	row.Action, row.Line, row.Replaced = manifest.MergeRule, rule.Line, p.proj.settings.Redactor.Redact(rule.Text)
}

// lastIn returns the candidate's latest promotion into a file.
func (p *filePlan) lastIn(file string) *manifest.Promotion {
	for _, row := range slices.Backward(p.earlier) {
		if row.Place == file && !row.TakesOut() {
			return row
		}
	}
	return nil
}

// keepOld spares an old rule that already has the new wording, in the right
// file, unless the entry is there to remove its twin.
func (p *filePlan) keepOld(draft *agentsmd.Draft, present agentsmd.Rule) {
	isKept := func(old manifest.OldRule) bool {
		return project.RealPath(old.File) == draft.Real && present.Says(old.Text)
	}
	named := slices.DeleteFunc(slices.Clone(p.old), func(old manifest.OldRule) bool { return !isKept(old) })
	if i := slices.IndexFunc(p.old, isKept); i >= 0 && len(named) >= len(draft.Copies(present.Text)) {
		p.old = slices.Delete(p.old, i, i+1)
	}
}

// ruleToOverwrite returns the rule in whose place the new wording goes: the entry's
// own earlier wording, or an old rule that this file has.
func (p *filePlan) ruleToOverwrite(draft *agentsmd.Draft, own *manifest.Promotion) (agentsmd.Rule, bool) {
	if own != nil && own.Action != manifest.MergeRule {
		if rule, ok := draft.Find(own.Text.String(), own.Line); ok {
			return rule, true
		}
	}
	for i, old := range p.old {
		if rule, ok := draft.Find(old.Text, old.Line); ok && project.RealPath(old.File) == draft.Real && p.fitsInPlaceOf(rule) {
			p.old = slices.Delete(p.old, i, i+1)
			return rule, true
		}
	}
	// The old rule may stand both in the project and globally.
	if slices.Contains(p.t.ticks, inbox.Replace) {
		for _, old := range p.oldRules(p.t) {
			if rule, ok := draft.Find(old.Text, old.Line); ok && p.fitsInPlaceOf(rule) {
				return rule, true
			}
		}
	}
	return agentsmd.Rule{}, false
}

// fitsInPlaceOf reports whether the new wording can stand where an old rule does.
// A proposal is about the whole of its rule, whatever that is.
func (p *filePlan) fitsInPlaceOf(rule agentsmd.Rule) bool {
	return p.t.record.Proposal != "" || !rule.IsTableRow() && saysOneThing(rule) && rule.Statement() == rule.Text
}

func (p *filePlan) remove(ctx context.Context, old manifest.OldRule) error {
	choice, within := inbox.Global, ""
	if project.Within(old.File, p.proj.top) {
		choice, within = inbox.AgentsMD, p.proj.top
	}
	draft, err := p.open(ctx, old.File, within)
	if err != nil {
		return err
	}
	rule, ok := draft.Find(old.Text, old.Line)
	if !ok && p.t.record.Proposal != "" {
		return fmt.Errorf("%s no longer has the rule %q in those words; reject this entry", agentsmd.ShortPath(old.File), old.Text)
	}
	if !ok {
		return fmt.Errorf("%s no longer has the old rule %q in those words; untick %s", agentsmd.ShortPath(old.File), old.Text, inbox.Replace.Label())
	}
	if err := errors.Join(p.checkReach(old), p.checkStorable(rule), draft.CheckUnmanaged(rule)); err != nil {
		return err
	}
	row := p.newRow(p.t, choice, draft.Real)
	// The removal belongs to the tick that caused it, so that they are undone together.
	if i := slices.IndexFunc(p.t.ticks, func(c inbox.Choice) bool { return c != inbox.Replace && c != inbox.Retire }); i >= 0 {
		row.Destination = string(p.t.ticks[i])
	}
	row.Action, row.Line, row.Text = manifest.RemoveRule, rule.Line, p.proj.settings.Redactor.Redact("")
	row.Replaced = p.proj.settings.Redactor.Redact(old.Text)
	if err := p.takeOut(draft, rule, row); err != nil {
		return err
	}
	p.keep(row, draft)
	return nil
}

// takeOut removes a rule or, from one that says several things, only what the entry contradicts.
func (p *filePlan) takeOut(draft *agentsmd.Draft, rule agentsmd.Rule, row *manifest.Promotion) (err error) {
	if p.t.record.Proposal == "" {
		opposed, ok := p.partsReplaced(p.t, rule)
		if !ok {
			return fmt.Errorf("%s:%d says several things, and it is not clear which this replaces; change it yourself, and untick %s",
				agentsmd.ShortPath(rule.File), rule.Line, inbox.Replace.Label())
		}
		if len(opposed) < len(rule.Sentences()) {
			var kept string
			row.OldLines, kept, err = draft.Trim(rule, opposed)
			row.Action, row.Kept = manifest.TrimRule, p.proj.settings.Redactor.Redact(kept)
			return err
		}
	}
	row.OldLines, err = draft.Remove(rule, gapKey(row))
	return err
}

// gapKey names the place of a removed rule in its file's undo state.
func gapKey(row *manifest.Promotion) string { return fmt.Sprintf("%s:%d", row.Candidate, row.Line) }
