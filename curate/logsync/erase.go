package logsync

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"hmem-import/curate"
	"hmem-import/curate/agentsmd"
	"hmem-import/decisions"
	"hmem-import/transcripts/redact"
)

// erase takes out of every file the wording that has been withdrawn, what today's rules
// redact, and this machine's records of projects that have opted out. It is repeated
// whenever a file changes, so that an old copy brings nothing back.
func (p *pass) erase() error {
	erased := map[[2]string]bool{}
	var subjects []string
	for _, r := range p.records {
		if r.Kind == decisions.KindErase {
			erased[[2]string{r.Of, r.Words[0]}], subjects = true, append(subjects, r.Of)
		}
	}
	for _, l := range p.bySubject {
		if l.Kind == decisions.KindErase {
			erased[[2]string{l.Local, l.Words[0]}], subjects = true, append(subjects, l.Local)
		}
	}
	user := p.projectAt("")
	e := decisions.Erasure{Wordings: map[*decisions.Record]decisions.Wording{}, Removed: map[*decisions.Record]bool{}}
	e.Torn = func(head, wording string) bool {
		return slices.ContainsFunc(subjects, func(subject string) bool { return strings.Contains(head, subject) }) ||
			user.redactor != nil && user.redactor.Redact(wording).String() != wording
	}
	isReceived := map[*decisions.Record]bool{}
	for _, r := range p.received.Records() {
		isReceived[r] = true
	}
	for _, r := range p.records {
		proj, wording := cmp.Or(p.projectOf(r), user), r.Wording
		if proj.optedOut && (p.isOwn[r.ID] || isReceived[r]) && r.Kind != decisions.KindErase {
			e.Removed[r] = true
			continue
		}
		switch {
		case len(r.Words) == 0:
		case r.Kind == decisions.KindCandidate && erased[[2]string{r.Subject, r.Words[0]}]:
			wording.Found = ""
		// A rule in force is the user's own, and stays until it is undone.
		case r.Kind == decisions.KindPromotion && erased[[2]string{r.Of, r.Words[0]}] && p.latest[r.Subject].State == decisions.Undone:
			wording = decisions.Wording{FileState: wording.FileState}
		}
		if proj.redactor != nil {
			wording = redacted(wording, proj.redactor)
		}
		if !reflect.DeepEqual(wording, r.Wording) {
			e.Wordings[r], r.Wording = wording, wording
		}
	}
	for r := range e.Removed {
		if p.latest[r.Subject] == r {
			delete(p.latest, r.Subject)
		}
	}
	if !p.writesFiles() {
		return nil
	}
	ownChanged, err := p.own.Erase(e)
	if err == nil {
		_, err = p.received.Erase(e)
	}
	if err != nil {
		return fmt.Errorf("erase text from the decision log: %w", err)
	}
	sharedChanged, err := p.shared.Erase(e)
	if p.changed = p.changed || ownChanged || sharedChanged; err != nil {
		p.warnIf(fmt.Errorf("withdrawn text is still in a decision log: %w", err))
	}
	return nil
}

// redacted returns a wording as the rules leave it. What undo needs byte for byte is kept whole or not at all.
func redacted(w decisions.Wording, redactor *redact.Redactor) decisions.Wording {
	w.Rules = slices.Clone(w.Rules)
	texts := []*string{&w.Found, &w.Text, &w.Place, &w.Replaced, &w.Kept}
	for i := range w.Rules {
		texts = append(texts, &w.Rules[i].Text)
	}
	for _, text := range texts {
		if *text != "" {
			*text = redactor.Redact(*text).String()
		}
	}
	if w.OldLines != "" && !curate.IsFreeOfSecrets(w.OldLines, redactor) {
		w.OldLines = ""
	}
	var state agentsmd.UndoState
	if len(w.FileState) > 0 && (json.Unmarshal(w.FileState, &state) != nil || !curate.IsFreeOfSecrets(strings.Join(slices.Concat(state.AddedHeadings...), ""), redactor)) {
		w.FileState = nil
	}
	return w
}
