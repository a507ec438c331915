package logsync

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"hmem-import/curate/agentsmd"
	"hmem-import/curate/internal/compare"
	"hmem-import/decisions"
	"hmem-import/internal/safefile"
	"hmem-import/manifest"
	"hmem-import/transcripts"
)

// mostHashes bounds a record's wordings, and its sources.
const mostHashes = 48

// writer collects new records, and what the manifest must remember of them.
type writer struct {
	*pass
	records []*decisions.Record
	logged  []*manifest.Logged
}

// forgetLostRecords has records written again that this machine's log has lost.
func (p *pass) forgetLostRecords() {
	for _, l := range p.bySubject {
		if l.Own && !p.isOwn[l.Version.ID] {
			l.Digest = ""
		}
	}
}

// write logs each subject that differs from its last record. The log comes first, so a crash only repeats a record.
func (p *pass) write(ctx context.Context) error {
	w := &writer{pass: p}
	if err := w.addCandidates(ctx); err != nil {
		return err
	}
	if err := w.addPromotions(ctx); err != nil {
		return err
	}
	if err := w.addForgets(ctx); err != nil {
		return err
	}
	for _, l := range p.bySubject {
		if l.Kind == decisions.KindErase && l.Digest == "" {
			w.addErase(l.Local, l.Words[0])
		}
	}
	if len(w.records) == 0 {
		return nil
	}
	if p.changed = true; p.writesFiles() {
		if err := appendToLog(p.OwnDir(), w.records); err != nil {
			return err
		}
	}
	return p.Manifest.SaveLogChanges(ctx, manifest.LogChanges{Logged: w.logged})
}

// appendToLog is for the logs in the state folder.
func appendToLog(dir string, records []*decisions.Record) error {
	err := os.MkdirAll(dir, safefile.PrivateDir)
	if err == nil {
		err = decisions.Append(filepath.Join(dir, "log.jsonl"), records, safefile.PrivateFile)
	}
	if err != nil {
		return fmt.Errorf("write the decision log: %w", err)
	}
	return nil
}

// add gives a record the version that follows the last one of its subject.
func (w *writer) add(r *decisions.Record, local, digest string) {
	last := cmp.Or(w.bySubject[r.Subject], &manifest.Logged{State: decisions.Open})
	if r.Turn, r.Edit = last.Version.Turn, last.Version.Edit+1; r.State != last.State {
		r.Turn, r.Edit = r.Turn+1, 0
	}
	r.Seal()
	l := &manifest.Logged{
		Subject: r.Subject, Kind: r.Kind, Local: local, Alias: last.Alias, Version: r.Version, Own: true,
		State: r.State, Digest: digest, Words: r.Words, Sources: r.Sources,
	}
	w.records, w.logged = append(w.records, r), append(w.logged, l)
	w.addLogged(l)
}

// stateOf returns what has been decided on a candidate. One that has lost its wording stays as it was.
func stateOf(c *manifest.Candidate, last *manifest.Logged) decisions.State {
	switch state := decisions.State(c.State); {
	case c.State == manifest.CandidateWithdrawn && last != nil && last.State == decisions.Promoted:
		return decisions.Undone
	case c.State == manifest.CandidateWithdrawn && last != nil:
		return last.State
	case state == decisions.Rejected, state == decisions.Promoted, state == decisions.Undone:
		return state
	}
	return decisions.Open
}

func (p *pass) candidateDigest(c *manifest.Candidate) string {
	if c.State.Unseen() && c.Text == c.FirstText {
		return draftDigest
	}
	return decisions.Hash(c.Text.String(), c.FirstText.String(), p.projectAt(c.Project).id())
}

// draftDigest stands for any wording of a candidate that distilling may still change.
const draftDigest = "draft"

// isGlobal reports whether the decision on a candidate reaches beyond its project.
func (p *pass) isGlobal(c *manifest.Candidate) bool {
	rows := p.rowsOf[c.ID]
	onlyInProject := len(rows) > 0 && !slices.ContainsFunc(rows, func(row *manifest.Promotion) bool { return row.Global })
	return c.Scope == manifest.ScopeGlobal && !onlyInProject
}

func (w *writer) addCandidates(ctx context.Context) error {
	var due []string
	for i := range w.all {
		c, last := &w.all[i], w.byLocal[w.all[i].ID]
		if last == nil && (c.Text.IsEmpty() || stateOf(c, nil) == decisions.Open && c.Text == c.FirstText && len(w.rowsOf[c.ID]) == 0) {
			continue
		}
		if last == nil || stateOf(c, last) != last.State || w.hasNewWording(c, last) {
			due = append(due, c.ID)
		}
	}
	if len(due) == 0 {
		return nil
	}
	candidates, err := w.Manifest.CandidatesByID(ctx, due...)
	for i := range candidates {
		w.addCandidate(&candidates[i])
	}
	return err
}

func (w *writer) hasNewWording(c *manifest.Candidate, last *manifest.Logged) bool {
	digest := w.candidateDigest(c)
	stillFound := last.Digest == draftDigest && c.Text == c.FirstText && c.State != manifest.CandidateWithdrawn
	return digest != last.Digest && digest != draftDigest && !stillFound
}

func (w *writer) addCandidate(c *manifest.Candidate) {
	proj, last := w.projectAt(c.Project), w.byLocal[c.ID]
	r := &decisions.Record{
		Kind: decisions.KindCandidate, Project: proj.id(), Global: w.isGlobal(c), Candidate: c.ID, FoundBy: string(c.FoundBy), Topic: c.Kind,
		Local: decisions.Local{Root: c.Project},
	}
	r.State = stateOf(c, last)
	if !c.FirstText.IsEmpty() {
		r.Wording.Found, r.Wording.Place, r.Words = c.FirstText.String(), c.Place, []string{wordsOf(c.FirstText.String()), wordsOf(c.Text.String())}
	}
	if c.Text != c.FirstText {
		r.Wording.Text = c.Text.String()
	}
	w.addEvidence(r, c)
	if last != nil {
		if c.FirstText.IsEmpty() || r.Words[0] != last.Words[0] {
			if last.Digest != draftDigest {
				w.addErase(last.Subject, last.Words[0])
			}
		} else {
			r.Sources = append(r.Sources, last.Sources...)
		}
		r.Subject, r.Words = last.Subject, append(r.Words, last.Words...)
	}
	if !proj.usable() || !w.addProposal(r, proj, w.entries[c.ID]) {
		return
	}
	r.Words, r.Sources = firstFew(r.Words), firstFew(r.Sources)
	if last == nil {
		// The same words are one subject on every machine, unless they are two candidates here.
		r.Subject = decisions.Hash(r.Project, r.Words[0], r.Proposal, fmt.Sprint(r.Wording.Rules))
		for taken := w.bySubject[r.Subject]; taken != nil && w.candidates[taken.Local] != nil; taken = w.bySubject[r.Subject] {
			r.Subject = decisions.Hash(r.Subject, c.ID)
		}
	}
	r.Wording = redacted(r.Wording, proj.redactor)
	w.add(r, c.ID, w.candidateDigest(c))
}

// addEvidence notes the words of a candidate's findings, and the sessions that its own came from.
func (w *writer) addEvidence(r *decisions.Record, c *manifest.Candidate) {
	var sources, others []transcripts.Identity
	for i := range c.Evidence {
		if e := &c.Evidence[i]; e.Wording == c.FirstText {
			sources = append(sources, e.Session)
		} else if e.Score > 0 {
			r.Words, others = append(r.Words, wordsOf(e.Wording.String())), append(others, e.Session)
		}
	}
	if len(sources) == 0 && c.FromHistory() {
		sources = others // a model worded it from all of them
	}
	for _, source := range firstFew(sources) {
		r.Sources = append(r.Sources, sourceOf(source.ID))
		r.Local.Sessions = append(r.Local.Sessions, decisions.Session{Agent: string(source.Agent), ID: source.ID, Dir: source.Dir})
	}
}

// addProposal reports whether every machine can tell which rules an entry is about.
func (w *writer) addProposal(r *decisions.Record, proj *projectInfo, entry *manifest.InboxEntry) bool {
	if entry == nil || entry.Proposal == "" {
		return true
	}
	r.Proposal, r.Destination = string(entry.Proposal), entry.Target
	for _, old := range entry.OldRules {
		r.Wording.Rules = append(r.Wording.Rules, decisions.Rule{File: w.portable(proj, old.File, false), Text: old.Text})
	}
	return !slices.ContainsFunc(r.Wording.Rules, func(rule decisions.Rule) bool { return rule.File == "" })
}

func (w *writer) addErase(candidate, words string) {
	r := &decisions.Record{Kind: decisions.KindErase, Subject: decisions.Hash("erase", candidate, words), Of: candidate, Words: []string{words}}
	if last := w.bySubject[r.Subject]; last == nil || last.Digest == "" {
		w.add(r, candidate, r.Subject)
	}
}

func wordsOf(text string) string { return compare.WordsHash(text) }

func sourceOf(session string) string { return decisions.Hash("session", strings.ToLower(session)) }

// firstFew drops repeats, and keeps the order.
func firstFew[T comparable](all []T) []T {
	var kept []T
	for _, each := range all {
		if len(kept) < mostHashes && !slices.Contains(kept, each) {
			kept = append(kept, each)
		}
	}
	return kept
}

func (p *pass) rowDigest(row *manifest.Promotion) string {
	parts := []string{p.projectAt(row.Project).id(), string(row.State), fmt.Sprint(p.queued[row.Document])}
	if row.State != manifest.PromotionUndone {
		parts = append(parts, string(row.Action), row.Text.String(), row.Replaced.String())
	}
	return decisions.Hash(parts...)
}

func rowState(row *manifest.Promotion) decisions.State {
	return map[manifest.PromotionState]decisions.State{manifest.PromotionDone: decisions.Promoted, manifest.PromotionUndone: decisions.Undone}[row.State]
}

func (w *writer) addPromotions(ctx context.Context) error {
	var due []*manifest.Promotion
	lastInFile := map[string]*manifest.Promotion{}
	for _, row := range w.journal {
		last := w.byLocal[rowID(row)]
		if rowState(row) == "" || w.byLocal[row.Candidate] == nil || !w.projectAt(row.Project).usable() {
			continue
		}
		if last == nil || last.State != rowState(row) || last.Digest != w.rowDigest(row) {
			due, lastInFile[row.Place] = append(due, row), row
		}
	}
	for _, row := range due {
		r := w.promotionRecord(row)
		if lastInFile[row.Place] == row && row.Action != manifest.StoreNote {
			stored, err := w.Manifest.UndoStateOf(ctx, row.Place)
			if err != nil {
				return err
			}
			r.Wording.FileState = renameGaps([]byte(stored), func(id string) string { return cmp.Or(w.byLocal[id], &manifest.Logged{}).Subject })
		}
		r.Wording = redacted(r.Wording, w.projectAt(row.Project).redactor)
		w.add(r, rowID(row), w.rowDigest(row))
	}
	return nil
}

func (w *writer) promotionRecord(row *manifest.Promotion) *decisions.Record {
	proj := w.projectAt(row.Project)
	r := &decisions.Record{
		Kind: decisions.KindPromotion, Of: w.byLocal[row.Candidate].Subject, Project: proj.id(), Global: row.Global,
		Words: []string{wordsOf(row.Text.String())}, Receipt: row.ID, Destination: row.Destination, Action: string(row.Action),
		Line: row.Line, Made: row.Created, TakenBack: row.Undone, Local: decisions.Local{Root: row.Project},
		Wording: decisions.Wording{Text: row.Text.String(), Replaced: row.Replaced.String(), Kept: row.Kept.String()},
	}
	if r.State = rowState(row); r.State == decisions.Promoted {
		r.Wording.OldLines = string(row.OldLines)
	}
	switch {
	case row.Action == manifest.StoreNote:
		r.Bank, r.Document, r.Queued = row.Place, row.Document, w.queued[row.Document]
	case row.Action.IsBridge():
		r.File, r.Document = w.portable(proj, row.Place, false), w.portable(proj, row.Document, false)
	default:
		r.File = w.portable(proj, row.Place, row.Global)
		if row.Arrival == manifest.MadeHere {
			r.Local.File = row.Place
		}
	}
	if replaced := w.byLocal[fmt.Sprint(row.Supersedes)]; replaced != nil {
		r.Supersedes = replaced.Subject
	}
	if last := w.byLocal[rowID(row)]; last != nil {
		r.Subject = last.Subject
	} else {
		r.Subject = decisions.Hash(r.Of, r.Destination, r.File, rowID(row), row.Created.Format(time.RFC3339Nano))
	}
	r.Local.Made = row.Arrival == manifest.MadeHere
	return r
}

// renameGaps returns a file's undo state with other names for its candidates, or nil if it is unsound.
func renameGaps(stored []byte, rename func(candidate string) string) []byte {
	var state agentsmd.UndoState
	if json.Unmarshal(stored, &state) != nil || !state.IsSound() {
		return nil
	}
	state.RenameGaps(func(key string) string {
		candidate, line, _ := strings.Cut(key, ":")
		return rename(candidate) + ":" + line
	})
	renamed, _ := json.Marshal(state) // it has just been decoded
	return renamed
}
