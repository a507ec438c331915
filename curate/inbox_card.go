package curate

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"hmem-import/curate/agentsmd"
	"hmem-import/inbox"
	"hmem-import/inbox/markdown"
	"hmem-import/manifest"
)

// An entry must be read in a few seconds. `why` shows the rest.
const (
	cardQuotes      = 3
	cardQuoteLength = 280
	cardAfterLength = 60
)

func placeOf(c *manifest.Candidate) inbox.Place {
	if c.Scope == manifest.ScopeGlobal || c.Project == "" {
		return inbox.Place{Global: true}
	}
	return inbox.Place{Name: filepath.Base(c.Project), Path: agentsmd.ShortPath(c.Project)}
}

// card returns all that the inbox should show of a candidate.
func (tx *inboxTx) card(t *trackedEntry) inbox.Card {
	card := inbox.Card{ID: t.ID, Text: t.heading, Place: placeOf(&t.Candidate), Boxes: tx.offers(t)}
	for _, choice := range t.ticks {
		i := slices.IndexFunc(card.Boxes, func(b inbox.Box) bool { return b.Choice == choice })
		if i < 0 {
			i = len(card.Boxes) - 1 // above Reject
			card.Boxes = slices.Insert(card.Boxes, i, inbox.Box{Choice: choice})
		}
		card.Boxes[i].Ticked = true
	}
	// The summary keeps a quoted rule apart from the quoted evidence.
	card.Body = slices.Concat(tx.relations(t), tx.summary(t), tx.quotes(&t.Candidate))
	return card
}

func (tx *inboxTx) offers(t *trackedEntry) []inbox.Box {
	proj, global := tx.projectAt(t.Project), t.Scope == manifest.ScopeGlobal
	var boxes []inbox.Box
	add := func(choice inbox.Choice, detail string) {
		boxes = append(boxes, inbox.Box{Choice: choice, Detail: detail})
	}
	cost := fmt.Sprintf(", +%d tokens", agentsmd.Tokens("- "+t.heading+"\n"))

	switch kind, target := t.record.Proposal, inbox.Choice(t.record.Target); {
	case kind == manifest.ProposeRetire:
		add(inbox.Retire, "")
	case kind.KeepsOldRules():
		add(target, pathList(proj.filesFor(t, target))+cost)
	case kind != "":
		add(target, pathList(proj.filesFor(t, target))+"; in place of what is quoted below")
	case global:
		add(inbox.Global, strings.TrimPrefix(pathList(proj.files(inbox.Global))+cost+"; suggested", ", "))
		if t.Project != "" {
			add(inbox.AgentsMD, pathList(proj.filesFor(t, inbox.AgentsMD))+cost)
		}
	default:
		add(inbox.AgentsMD, pathList(proj.filesFor(t, inbox.AgentsMD))+cost+"; suggested")
		add(inbox.Global, "")
	}
	if t.record.Proposal == "" {
		for _, choice := range inbox.Servers {
			if detail := tx.serverOffer(proj, choice, global); detail != "" {
				add(choice, strings.TrimSpace(detail))
			}
		}
		if len(tx.oldRules(t)) > 0 || tx.contradictedNote(t, "") != nil {
			add(inbox.Replace, "")
		}
	}
	add(inbox.Reject, "")
	return boxes
}

// serverOffer returns the detail of a server's box: "" if it is not on offer,
// and a space if there is nothing to say of it.
func (tx *inboxTx) serverOffer(proj *projectInfo, choice inbox.Choice, global bool) string {
	detail, known := proj.offers[offer{choice, global}]
	if server := tx.Servers[choice]; !known && server != nil {
		if noun, name, offered := server.Describe(proj.project, global); offered && name != "" {
			detail = noun + " " + markdown.CodeSpan(name)
		} else if offered {
			detail = " "
		}
		proj.offers[offer{choice, global}] = detail
	}
	return detail
}

func pathList(targets []agentsmd.Target) string {
	paths := make([]string, len(targets))
	for i, target := range targets {
		paths[i] = markdown.CodeSpan(agentsmd.JoinPlace(agentsmd.ShortPath(target.Path), target.Section))
	}
	return strings.Join(paths, ", ")
}

func (tx *inboxTx) summary(t *trackedEntry) []string {
	if t.record.Proposal != "" {
		return []string{fmt.Sprintf("Proposal to %s. %s", t.record.Proposal, markdown.Escape(t.record.Why.String()))}
	}
	var sentences []string
	if tally := t.Tally(); tally.Sessions > 0 {
		said := "Said in " + english.Plural(tally.Sessions, "session", "")
		if t.HasShared() {
			said = "Said by " + manifest.DescribePeople(tally.People, tally.PeopleAtLeast) + strings.TrimPrefix(said, "Said")
		}
		if len(tally.Projects) > 1 {
			said += ", " + english.Plural(len(tally.Projects), "project", "")
		}
		if len(tally.Agents) > 1 {
			said += " and " + english.Plural(len(tally.Agents), "agent", "")
		}
		if first, last := tx.day(tally.First), tx.day(tally.Last); first != last && first != "" {
			said += ", " + first + " to " + last
		} else if last != "" {
			said += ", " + last
		}
		sentences = append(sentences, said+".")
	}
	switch t.FoundBy {
	case manifest.FoundByRules:
		sentences = append(sentences, "Found without a model.")
	case manifest.FoundByModel:
		sentences = append(sentences, "Found by "+modelOf(&t.Candidate)+".")
	case manifest.FoundByAdopted:
		sentences = append(sentences, "Taken over from another tool's inbox, which keeps no quotes.")
	case manifest.FoundByHand:
		sentences = append(sentences, "Added by hand.")
	}
	if t.Superseded {
		sentences = append(sentences, "You have since said the opposite.")
	}
	if len(sentences) == 0 {
		return nil
	}
	return []string{strings.Join(sentences, " ")}
}

func modelOf(c *manifest.Candidate) string {
	for i := range c.Evidence {
		if model := c.Evidence[i].Model; model != "" {
			return markdown.CodeSpan(model)
		}
	}
	return "a model"
}

// relations quotes the rules that the entry repeats, contradicts or would remove.
func (tx *inboxTx) relations(t *trackedEntry) []string {
	var body []string
	lead := "**Contradicts** "
	if t.record.Proposal != "" {
		lead = "Now in "
	}
	for _, old := range tx.oldRules(t) {
		body = append(body, lead+fileAndLine(old.File, old.Line)+":", inbox.Quote(old.Text))
	}
	switch related := t.Related; {
	case len(body) > 0 || related.Text.IsEmpty():
	case t.Relation == manifest.Conflict:
		body = append(body, lead+"another candidate:", inbox.Quote(related.Text.String()))
	case t.Relation == manifest.Duplicate && related.File != "":
		body = append(body, "Repeats "+fileAndLine(related.File, related.Line)+":", inbox.Quote(related.Text.String()))
	}
	return body
}

func fileAndLine(file string, line int) string {
	return markdown.CodeSpan(fmt.Sprintf("%s:%d", agentsmd.ShortPath(file), line))
}

func (tx *inboxTx) quotes(c *manifest.Candidate) []string {
	var body []string
	for _, e := range c.Sample(cardQuotes) {
		body = append(body, inbox.Quote(e.Quote.OneLine().Truncate(cardQuoteLength).String()), tx.source(&e))
	}
	return body
}

func (tx *inboxTx) source(e *manifest.Evidence) string {
	parts := []string{markdown.Escape(e.Label()), markdown.Escape(string(e.Session.Agent)), tx.day(e.Time)}
	if e.ByAgent {
		parts = append(parts, "in the agent's words")
	}
	if after := markdown.CodeSpan(e.After.OneLine().Truncate(cardAfterLength).String()); after != "" && e.Interrupted {
		parts = append(parts, "interrupting "+after)
	} else if after != "" {
		parts = append(parts, "after "+after)
	}
	switch e.Standing {
	case manifest.Abandoned:
		parts = append(parts, "on an abandoned branch")
	case manifest.Rewound:
		parts = append(parts, "since rewound")
	}
	line := strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
	if e.Gone {
		return line + "; source gone."
	}
	return line + ". " + markdown.CodeSpan("hmem-import show "+e.Session.ID)
}

// day leaves out the year if it is this one.
func (tx *inboxTx) day(at time.Time) string {
	switch {
	case at.IsZero():
		return ""
	case at.Local().Year() == tx.now().Year():
		return at.Local().Format("2 January")
	}
	return at.Local().Format("2 January 2006")
}
