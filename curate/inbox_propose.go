package curate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"hmem-import/inbox"
	"hmem-import/inbox/markdown"
	"hmem-import/manifest"
)

// Proposal is a change to existing rules, to be reviewed like any candidate.
// Promoting it removes each of Remove and, unless it retires them, writes Text
// to the files of To: in place of an old rule where a file has one. A copy removes nothing.
type Proposal struct {
	Kind manifest.ProposalKind
	// Project is the root of the project that it is listed under, or "" for global.
	Project string
	// Text defaults to the wording of the first old rule.
	Text string
	// To is inbox.AgentsMD or inbox.Global.
	To     inbox.Choice
	Remove []manifest.OldRule
	// Why is a sentence or two of plain text.
	Why string
}

// Propose lists the proposals that are new, and returns their ids. One that
// the user has deleted, rejected or carried out does not return.
func (b *Inbox) Propose(ctx context.Context, proposals ...Proposal) (added []string, err error) {
	_, err = b.rewrite(ctx, func(tx *inboxTx) error {
		for _, proposal := range proposals {
			if len(proposal.Remove) == 0 {
				return fmt.Errorf("a proposal to %s names no rule", proposal.Kind)
			}
			if err := tx.loadWordings(ctx); err != nil {
				return err
			}
			if id := tx.propose(proposal); id != "" {
				added = append(added, id)
			}
		}
		return nil
	})
	return added, err
}

func (tx *inboxTx) propose(p Proposal) (id string) {
	redactor := tx.projectAt(p.Project).settings.Redactor
	record := manifest.InboxEntry{
		Proposal: p.Kind, Target: string(cmp.Or(p.To, inbox.AgentsMD)), Why: redactor.Redact(p.Why).OneLine(),
	}
	for _, old := range p.Remove {
		old.Text = redactor.Redact(old.Text).String()
		record.OldRules = append(record.OldRules, old)
	}
	key := ProposalKey(record)
	// An id that is taken is passed over, unless it is this very proposal's.
	id = manifest.CandidateID("", key, func(id string) bool { return tx.taken[id] && ProposalKey(tx.recordOf(id)) != key })
	if tx.taken[id] {
		if t := tx.byID[id]; t != nil && t.State == manifest.CandidateListed {
			t.record.Why, t.record.OldRules = record.Why, record.OldRules
		}
		return ""
	}
	c := manifest.Candidate{ID: id, Project: p.Project, Scope: manifest.ScopeProject, FoundBy: manifest.FoundByAudit, Relation: manifest.Distinct}
	if c.Text = redactor.Redact(markdown.Printable(cmp.Or(p.Text, p.Remove[0].Text))); p.Project == "" {
		c.Scope = manifest.ScopeGlobal
	}
	t := tx.track(c, false)
	tx.taken[id], record.Candidate = true, id
	t.record = record
	tx.list(t)
	return id
}

func (tx *inboxTx) recordOf(id string) manifest.InboxEntry {
	if t := tx.byID[id]; t != nil {
		return t.record
	}
	return tx.records[id]
}

// ProposalKey identifies a proposal by what it would remove, wherever those lines move.
func ProposalKey(record manifest.InboxEntry) string {
	var parts []string
	for _, old := range record.OldRules {
		parts = append(parts, old.File+"\x00"+old.Text)
	}
	slices.Sort(parts)
	return string(record.Proposal) + "\x00" + strings.Join(parts, "\x00")
}
