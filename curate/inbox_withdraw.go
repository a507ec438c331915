package curate

import (
	"cmp"
	"context"
	"slices"

	"hmem-import/inbox"
	"hmem-import/inbox/markdown"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/redact"
)

// Opt-outs and redaction patterns can change at any time, so the inbox applies them
// whenever it is read: to what it shows and, if it may write, to all that is stored.

// isOptedOut asks once for each session.
func (b *Inbox) isOptedOut(session transcripts.Identity, root, path string) bool {
	out, known := b.optedOut[session]
	if !known && b.OptedOut != nil {
		out = b.OptedOut(b.place(session, root, path))
		b.optedOut[session] = out
	}
	return out
}

func (b *Inbox) place(session transcripts.Identity, root, path string) transcripts.Placed {
	placed := transcripts.Placed{
		Ref: transcripts.Ref{Agent: session.Agent, ID: session.ID, Dir: session.Dir, Path: path}, Project: b.Projects.Resolve(session.Dir),
	}
	if placed.Project.Root != root && root != "" {
		placed.Project = b.Projects.Resolve(root) // it was assigned there
	}
	return placed
}

func (tx *inboxTx) hasOldRedaction(s *manifest.DistilledSession) bool {
	proj := tx.projectAt(s.Project)
	return proj.err == nil && s.Redactor != "" && s.Redactor != proj.settings.Redactor.Version()
}

// sessionsToCheck returns those with text, or none if one of each kind shows that nothing is to be withdrawn.
func (tx *inboxTx) sessionsToCheck(ctx context.Context) ([]manifest.DistilledSession, error) {
	sample, err := tx.Manifest.SampleOfSessionsWithText(ctx)
	if err != nil || !slices.ContainsFunc(sample, func(s manifest.DistilledSession) bool {
		return tx.NamesSessions == nil || tx.NamesSessions(tx.place(s.Identity, s.Project, s.Path)) || tx.isOptedOut(s.Identity, s.Project, s.Path) || tx.hasOldRedaction(&s)
	}) {
		return nil, err
	}
	return tx.Manifest.SessionsWithText(ctx)
}

// withdrawFromManifest applies today's opt-outs and patterns to the stored evidence.
// A transaction that cannot rewrite the file only notes that this is due.
func (tx *inboxTx) withdrawFromManifest(ctx context.Context) error {
	if tx.manifestCleared || tx.readOnly {
		return nil
	}
	sessions, err := tx.sessionsToCheck(ctx)
	if err != nil {
		return err
	}
	var optedOut []transcripts.Identity
	redacted := map[string]bool{}
	for i := range sessions {
		s := &sessions[i]
		if tx.isOptedOut(s.Identity, s.Project, s.Path) {
			optedOut = append(optedOut, s.Identity)
		}
		if tx.hasOldRedaction(s) {
			redacted[s.Project] = true
		}
	}
	if tx.Manifest.Mode() == manifest.ReadOnly || tx.appendOnly {
		tx.withdrawalDue = len(optedOut)+len(redacted) > 0
		tx.manifestCleared = !tx.withdrawalDue
		return nil
	}
	for root := range redacted {
		if err := tx.Manifest.RedactEvidence(ctx, root, tx.projectAt(root).settings.Redactor); err != nil {
			return err
		}
	}
	err = tx.Manifest.WithdrawSessions(ctx, optedOut)
	tx.manifestCleared = err == nil
	return err
}

// withdraw takes withdrawn text out of each entry.
func (tx *inboxTx) withdraw(ctx context.Context) error {
	withdrawals, err := tx.Manifest.Withdrawals(ctx)
	if err != nil {
		return err
	}
	ids := make([]string, len(withdrawals))
	for i, w := range withdrawals {
		ids[i] = w.Candidate
	}
	for _, p := range tx.journal {
		if tx.isUndoneWithSecret(p) {
			ids, withdrawals = append(ids, p.Candidate), slices.Insert(withdrawals, 0, manifest.Withdrawal{Candidate: p.Candidate})
		}
	}
	if len(ids) > 0 {
		if err := cmp.Or(tx.loadEvidence(ctx), tx.load(ctx, ids...)); err != nil {
			return err
		}
	}
	lostEvidence := map[string]bool{}
	for _, w := range withdrawals {
		if t := tx.byID[w.Candidate]; t != nil {
			t.cleared, lostEvidence[t.ID] = true, w.LostEvidence
		}
	}
	var gone []string
	for _, t := range tx.all {
		before, listed := len(t.Evidence), t.State == manifest.CandidateListed
		t.Evidence = slices.DeleteFunc(t.Evidence, func(e manifest.Evidence) bool { return tx.isOptedOut(e.Session, e.Project, e.Path) })
		if tx.redact(t); lostEvidence[t.ID] || len(t.Evidence) < before {
			tx.followEvidence(t)
		}
		tx.withdrawalDue = tx.withdrawalDue || t.cleared
		if listed && t.State == manifest.CandidateWithdrawn {
			gone = append(gone, t.ID)
		}
	}
	for _, t := range tx.all {
		if other := tx.byID[t.Related.Candidate]; other != nil && other.cleared && t.Related.File == "" {
			if t.Related.Text = other.Text; other.Text.IsEmpty() {
				t.setRelation(manifest.Distinct, manifest.Related{})
			}
		}
	}
	if len(gone) > 0 && tx.writesFiles() {
		tx.noticef("Taken out of the inbox, since what you said has been opted out or edited: %s.", shortList(gone))
	}
	return nil
}

func (tx *inboxTx) isUndoneWithSecret(p *manifest.Promotion) bool {
	return p.State == manifest.PromotionUndone && tx.projectAt(p.Project).settings.Redactor.Redact(p.Text.String()) != p.Text
}

// withdrawUndone completes a withdrawal that had to spare a rule while it was promoted.
func (tx *inboxTx) withdrawUndone(t *trackedEntry, rows []*manifest.Promotion) {
	t.cleared = t.cleared || slices.ContainsFunc(rows, tx.isUndoneWithSecret)
	if tx.redact(t); t.hasLostItsSource() {
		tx.followEvidence(t)
	}
}

func (t *trackedEntry) hasLostItsSource() bool {
	return t.FromHistory() && !slices.ContainsFunc(t.Evidence, func(e manifest.Evidence) bool { return e.Wording == t.FirstText })
}

// redact applies today's patterns to an entry. A secret that the user has typed into
// the heading stays there, and only there, for them to correct.
func (tx *inboxTx) redact(t *trackedEntry) {
	redactor := tx.projectAt(t.Project).settings.Redactor
	ours := t.heading == markdown.Printable(t.stored.Text.String()) || (t.FromHistory() && t.Text == t.stored.FirstText)
	for i := range t.Evidence {
		e := &t.Evidence[i]
		e.Quote, e.Wording, e.After = redactor.Redact(e.Quote.String()), redactor.Redact(e.Wording.String()), redactor.Redact(e.After.String())
	}
	for _, text := range []*redact.Text{&t.Text, &t.FirstText, &t.Related.Text, &t.record.Why} {
		if now := redactor.Redact(text.String()); now != *text {
			*text, t.cleared, t.related = now, true, true
		}
	}
	if heading := markdown.Printable(t.Text.String()); ours && heading != t.heading {
		t.heading, t.cleared, t.touched = heading, true, true
	}
	if !t.cleared {
		return
	}
	t.record.OldRules = slices.Clone(t.record.OldRules)
	for i, old := range t.record.OldRules {
		t.record.OldRules[i].Text = redactor.Redact(old.Text).String()
	}
	t.record.Edits = withoutSecrets(t.record.Edits, redactor)
}

func withoutSecrets(edits []manifest.InboxEdit, redactor *redact.Redactor) []manifest.InboxEdit {
	return slices.DeleteFunc(slices.Clone(edits), func(e manifest.InboxEdit) bool {
		return redactor.Redact(e.Text).String() != e.Text || redactor.Redact(e.OldText).String() != e.OldText
	})
}

// followEvidence drops a wording that no remaining evidence has. What the user has
// worded or promoted is their own, and stays.
func (tx *inboxTx) followEvidence(t *trackedEntry) {
	t.cleared = true
	if !t.hasLostItsSource() {
		return
	}
	t.record.Edits = nil
	switch {
	case t.Text != t.FirstText || len(tx.inForce(t.ID)) > 0:
	case len(t.Evidence) > 0:
		t.Text = slices.MaxFunc(t.Evidence, func(a, b manifest.Evidence) int { return cmp.Compare(a.Authority(), b.Authority()) }).Wording
		t.replaceHeading()
		// The new wording has not been approved.
		t.ticks = slices.DeleteFunc(t.ticks, func(c inbox.Choice) bool { return c != inbox.Reject })
	default:
		t.Text, t.ticks = redact.Text{}, nil
		t.replaceHeading()
		tx.closeEntry(t, manifest.CandidateWithdrawn)
	}
	t.FirstText = t.Text
}

// replaceHeading makes the heading follow Text, and remembers the old one by its fingerprint.
func (t *trackedEntry) replaceHeading() {
	t.record.Fingerprints = append(slices.Clip(t.record.Fingerprints), inbox.HeadingFingerprint(t.heading))
	t.heading, t.touched = markdown.Printable(t.Text.String()), true
}

// isWithdrawnHeading recognises a replaced heading in an old copy of the file.
func (t *trackedEntry) isWithdrawnHeading(heading string) bool {
	return heading != t.heading && slices.Contains(t.record.Fingerprints, inbox.HeadingFingerprint(heading))
}
