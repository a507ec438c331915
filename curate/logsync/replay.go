package logsync

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"hmem-import/curate"
	"hmem-import/decisions"
	"hmem-import/inbox"
	"hmem-import/inbox/markdown"
	"hmem-import/manifest"
	"hmem-import/transcripts"
)

// longestWording is the limit of `inbox add`, in characters.
const longestWording = 8 << 10

// replayer works out what later records change in the manifest.
type replayer struct {
	*pass
	changes manifest.LogChanges
	// touched holds the candidates that a record concerns, and withdrawn those that must lose their found wording.
	touched, withdrawn map[string]bool
	// byWords holds the candidates that are not in the log.
	byWords map[string][]*manifest.Candidate
	// lastRow is the highest id in the journal, and lastRowIn the highest for each file and candidate.
	lastRow   int64
	lastRowIn map[string]int64
}

// replay takes in the records that are later than what the manifest has.
func (p *pass) replay(ctx context.Context) error {
	later := map[decisions.Kind][]*decisions.Record{}
	for _, r := range p.latest {
		if last := p.bySubject[r.Subject]; last == nil || last.Kind == r.Kind && r.Compare(last.Version) > 0 {
			later[r.Kind] = append(later[r.Kind], r)
		}
	}
	for _, records := range later {
		slices.SortFunc(records, func(a, b *decisions.Record) int {
			return cmp.Or(cmp.Compare(a.Receipt, b.Receipt), cmp.Compare(a.Subject, b.Subject))
		})
	}
	x := &replayer{pass: p, touched: map[string]bool{}, withdrawn: map[string]bool{}}
	for _, r := range later[decisions.KindErase] {
		if last := p.bySubject[r.Of]; last != nil && p.candidates[last.Local] != nil && last.Words[0] == r.Words[0] {
			x.withdrawn[last.Local] = true
		}
		x.remember(r, r.Of).Digest = r.Subject
	}
	for _, r := range later[decisions.KindCandidate] {
		x.replayCandidate(r)
	}
	if err := x.replayPromotions(ctx, later[decisions.KindPromotion]); err != nil {
		return err
	}
	if err := x.replayForgets(ctx, later[decisions.KindForget]); err != nil {
		return err
	}
	for _, id := range slices.Sorted(maps.Keys(x.touched)) {
		x.finish(p.candidates[id])
	}
	if err := x.withdrawOptedOut(ctx); err != nil {
		return err
	}
	x.changes.Withdrawn = slices.Collect(maps.Keys(x.withdrawn))
	p.changed = p.changed || len(x.changes.Logged) > 0
	return p.Manifest.SaveLogChanges(ctx, x.changes)
}

// remember notes that a record has been taken in.
func (x *replayer) remember(r *decisions.Record, local string) *manifest.Logged {
	last := cmp.Or(x.bySubject[r.Subject], &manifest.Logged{})
	l := &manifest.Logged{
		Subject: r.Subject, Kind: r.Kind, Local: local, Alias: last.Alias, Version: r.Version, Own: x.isOwn[r.ID], State: r.State,
		Words: firstFew(slices.Concat(r.Words, last.Words)), Sources: firstFew(slices.Concat(r.Sources, last.Sources)),
	}
	if r.Candidate != local && r.Candidate != "" {
		l.Alias = r.Candidate
	}
	x.changes.Logged = append(x.changes.Logged, l)
	x.addLogged(l)
	return l
}

// projectFor returns the project in which to replay a record, or nil if it has to wait.
func (x *replayer) projectFor(r *decisions.Record) *projectInfo {
	proj := x.projectOf(r)
	if proj == nil && r.Global {
		proj = x.projectAt("")
	}
	if !proj.usable() || proj.Root == "" && !r.Global {
		return nil
	}
	return proj
}

func (x *replayer) replayCandidate(r *decisions.Record) {
	proj := x.projectFor(r)
	if proj == nil || len(r.Words) == 0 {
		return
	}
	var c *manifest.Candidate
	if last := x.bySubject[r.Subject]; last != nil {
		c = x.candidates[last.Local]
	}
	if c == nil && r.Proposal != "" {
		c = x.proposalFor(r, proj)
	} else if c == nil {
		if c = x.sameCandidate(r, proj); c == nil {
			c = x.newCandidate(r, proj, r.Candidate)
		}
	}
	if c == nil {
		return
	}
	x.takeWording(c, r, proj)
	switch {
	case c.Text.IsEmpty():
		c.State = manifest.CandidateWithdrawn
	case r.State != decisions.Open:
		c.State = manifest.CandidateState(r.State)
	case c.State != manifest.CandidateListed:
		c.State = manifest.CandidateWaiting
	}
	if c.State != manifest.CandidateListed {
		// An open entry stays where the user has it.
		c.Place = x.soundPlace(r.Wording.Place, proj)
		if r.Global {
			c.Scope = manifest.ScopeGlobal
		} else if c.Project = proj.Root; r.State != decisions.Promoted && r.State != decisions.Undone {
			c.Scope = manifest.ScopeProject
		}
	}
	x.remember(r, c.ID)
	x.touched[c.ID] = true
}

func (x *replayer) soundPlace(place string, proj *projectInfo) string {
	if file, _, _ := strings.Cut(place, "#"); file != "" && (isInHome(file) || proj.local(file) == "") {
		return ""
	}
	return proj.redactor.Redact(markdown.Printable(place)).Truncate(longestWording).String()
}

// sameCandidate returns the candidate that this machine found by itself, and has not logged, for a record's idea.
func (x *replayer) sameCandidate(r *decisions.Record, proj *projectInfo) *manifest.Candidate {
	if x.byWords == nil {
		x.byWords = map[string][]*manifest.Candidate{}
		for i := range x.all {
			if c := &x.all[i]; x.byLocal[c.ID] == nil && c.FoundBy != manifest.FoundByAudit && !c.Text.IsEmpty() {
				x.byWords[wordsOf(c.Text.String())] = append(x.byWords[wordsOf(c.Text.String())], c)
			}
		}
	}
	var same []*manifest.Candidate
	// An entry that outlived its manifest may have any wording.
	if c := x.candidates[r.Candidate]; c != nil && c.FoundBy == manifest.FoundInInbox {
		same = append(same, c)
	}
	for _, words := range r.Words {
		same = append(same, x.byWords[words]...)
	}
	same = slices.DeleteFunc(same, func(c *manifest.Candidate) bool {
		return x.byLocal[c.ID] != nil || slices.Contains(x.changes.Repeats, c.ID) || !r.Global && (c.Project != proj.Root || x.inRepository() && x.isGlobal(c))
	})
	if len(same) == 0 {
		return nil
	}
	best := same[max(0, slices.IndexFunc(same, func(c *manifest.Candidate) bool { return c.State == manifest.CandidateListed }))]
	for _, c := range same {
		if c != best && c.State.Unseen() && c.FromHistory() {
			x.changes.Repeats = append(x.changes.Repeats, c.ID)
		}
	}
	return best
}

func (x *replayer) newCandidate(r *decisions.Record, proj *projectInfo, id string) *manifest.Candidate {
	if x.candidates[id] != nil {
		id = manifest.CandidateID(proj.Root, r.Subject, func(id string) bool { return x.candidates[id] != nil })
	}
	c := &manifest.Candidate{
		ID: id, Project: proj.Root, Scope: manifest.ScopeProject, FoundBy: manifest.FoundInLog, Relation: manifest.Distinct,
		Kind: proj.redactor.Redact(markdown.Printable(r.Topic)).Truncate(32).String(), Created: time.Now(),
	}
	if origin := manifest.Origin(r.FoundBy); origin == manifest.FoundByHand || origin == manifest.FoundByAdopted {
		c.FoundBy = origin
	}
	x.candidates[id] = c
	return c
}

// proposalFor returns the candidate under which an audit here lists a record's proposal.
func (x *replayer) proposalFor(r *decisions.Record, proj *projectInfo) *manifest.Candidate {
	entry := &manifest.InboxEntry{Proposal: manifest.ProposalKind(r.Proposal), Target: string(inbox.AgentsMD)}
	if r.Destination == string(inbox.Global) && !x.inRepository() {
		entry.Target = r.Destination
	}
	for _, rule := range r.Wording.Rules {
		entry.OldRules = append(entry.OldRules, manifest.OldRule{File: proj.local(rule.File), Text: rule.Text})
	}
	kinds := []manifest.ProposalKind{manifest.ProposeReword, manifest.ProposeMerge, manifest.ProposeRetire}
	if !slices.Contains(kinds, entry.Proposal) && !entry.Proposal.KeepsOldRules() || len(entry.OldRules) == 0 ||
		slices.ContainsFunc(entry.OldRules, func(old manifest.OldRule) bool { return old.File == "" }) {
		return nil
	}
	key := curate.ProposalKey(*entry)
	entry.Candidate = manifest.CandidateID("", key, func(id string) bool {
		return x.candidates[id] != nil && (x.entries[id] == nil || curate.ProposalKey(*x.entries[id]) != key)
	})
	if c := x.candidates[entry.Candidate]; c != nil {
		if x.byLocal[c.ID] != nil {
			return nil
		}
		return c
	}
	if r.State == decisions.Open {
		return nil // it is for an audit here to list it
	}
	c := x.newCandidate(r, proj, entry.Candidate)
	c.FoundBy, x.entries[c.ID], x.changes.Entries = manifest.FoundByAudit, entry, append(x.changes.Entries, entry)
	return c
}

// takeWording gives a candidate the record's words, and has the inbox file follow.
func (x *replayer) takeWording(c *manifest.Candidate, r *decisions.Record, proj *projectInfo) {
	found := proj.redactor.Redact(r.Wording.Found).OneLine().Truncate(longestWording)
	text, old := proj.redactor.Redact(r.Wording.Text).OneLine().Truncate(longestWording), c.Text
	switch {
	case x.withdrawn[c.ID]:
		// The inbox has yet to erase its own found wording.
	case c.FirstText.IsEmpty():
		c.FirstText, old = cmp.Or(found, text), found
	case !found.IsEmpty() && wordsOf(found.String()) != wordsOf(c.FirstText.String()):
		if c.FirstText = found; c.FromHistory() || c.FoundBy == manifest.FoundInInbox {
			c.FoundBy = manifest.FoundInLog
		}
		fallthrough
	default:
		found = c.FirstText
	}
	if c.Text = cmp.Or(text, found, c.Text); c.Text == old || old.IsEmpty() || x.withdrawn[c.ID] && text.IsEmpty() && found.IsEmpty() {
		return
	}
	entry := cmp.Or(x.entries[c.ID], &manifest.InboxEntry{Candidate: c.ID})
	entry.Edits = append(entry.Edits, manifest.InboxEdit{OldText: markdown.Printable(old.String()), Text: markdown.Printable(c.Text.String()), FromLog: true})
	x.entries[c.ID], x.changes.Entries = entry, append(x.changes.Entries, entry)
}

// finish settles a candidate's state by its promotions: one in force outweighs a rejection
// that was made without knowledge of it. The result is no new decision.
func (x *replayer) finish(c *manifest.Candidate) {
	l, rows := x.byLocal[c.ID], x.rowsOf[c.ID]
	inForce := slices.IndexFunc(rows, (*manifest.Promotion).InForce)
	if inForce >= 0 && c.Text.IsEmpty() {
		c.Text, c.FirstText = rows[inForce].Text, rows[inForce].Text
	}
	switch {
	case c.Text.IsEmpty():
	case inForce >= 0:
		c.State = manifest.CandidatePromoted
	case len(rows) > 0 && c.State == manifest.CandidatePromoted && l.Version.State != decisions.Promoted,
		// A kill left its promotion logged as no more than a receipt, and nobody has opened it again since.
		len(rows) > 0 && c.State.Unseen() && l.Version.Turn == 0:
		c.State = manifest.CandidateUndone
	}
	if !c.FirstText.IsEmpty() {
		l.State, l.Words = stateOf(c, l), firstFew(append([]string{wordsOf(c.FirstText.String())}, l.Words...))
	}
	l.Digest = x.candidateDigest(c)
	x.changes.Candidates, x.changes.Logged = append(x.changes.Candidates, c), append(x.changes.Logged, l)
}

// withdrawOptedOut finds the wordings that came from opted-out sessions, where no evidence is left to show it.
func (x *replayer) withdrawOptedOut(ctx context.Context) error {
	if !slices.ContainsFunc(slices.Collect(maps.Values(x.bySubject)), func(l *manifest.Logged) bool { return len(l.Sources) > 0 }) {
		return nil
	}
	exclusions, err := x.Manifest.Exclusions(ctx, manifest.EveryTarget)
	optedOut := map[string]bool{}
	for _, exclusion := range exclusions {
		if exclusion.Cause == manifest.OptedOut {
			optedOut[sourceOf(exclusion.Session.ID)] = true
		}
	}
	for _, id := range x.ExcludedSessions {
		optedOut[sourceOf(id)] = true
	}
	asked := map[decisions.Session]bool{}
	for _, r := range x.own.Records() {
		for _, s := range r.Local.Sessions {
			if !asked[s] && x.isOptedOut(s, r) {
				optedOut[sourceOf(s.ID)] = true
			}
			asked[s] = true
		}
	}
	for _, l := range x.bySubject {
		if kept := slices.DeleteFunc(slices.Clone(l.Sources), func(source string) bool { return optedOut[source] }); len(kept) < len(l.Sources) {
			l.Sources, x.changes.Logged = kept, append(x.changes.Logged, l)
			if x.candidates[l.Local] != nil {
				x.withdrawn[l.Local] = true
			}
		}
	}
	return err
}

// isOptedOut judges a session that may have left the history, and so is known only from a record.
func (x *replayer) isOptedOut(s decisions.Session, r *decisions.Record) bool {
	placed := transcripts.Placed{Ref: transcripts.Ref{Agent: transcripts.Agent(s.Agent), ID: s.ID, Dir: s.Dir}, Project: x.Projects.Resolve(s.Dir)}
	if proj := x.projectOf(r); proj != nil && proj.Root != "" && proj.Root != placed.Project.Root {
		placed.Project = x.Projects.Resolve(proj.Root) // it was assigned there
	}
	return x.SessionOptedOut(placed)
}
