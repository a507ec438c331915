package bank

import (
	"cmp"
	"fmt"

	"hmem-import/transcripts"
)

func (p *piHindsight) draft(what subject) (draft, error) {
	d := draft{Route: p.base, endpoint: &p.endpoint, aliases: p.aliases}
	d.personal = p.userBank.enabled && (what.personal || !p.projectBank.enabled)
	if d.personal {
		d.Bank, d.Reason, d.Missions = p.userBank.id.Value, "its user bank, from "+p.userBank.id.Source, p.userBank.missions
	} else {
		p.nameProjectBank(&d, what)
	}
	if p.generation == piDomain && !what.isNote() {
		d.Strategy = "conversation"
	}
	inUserBank := d.personal
	d.finish = func(route *Route) {
		route.Tags = p.tagsOf(what)
		switch {
		case inUserBank || (p.userBank.enabled && route.Bank == p.userBank.id.Value):
			p.fitUserBank(route, what)
		case what.personal:
			route.Scopes, route.Recall = "shared", Filter{}
		default:
			route.Scopes = p.fillScopes(route, what)
			route.Recall.TagGroups = p.recallGroups(p.projectTags(), p.includeShared)
		}
		if !what.isNote() {
			p.checkRecords(route)
		}
	}
	return d, nil
}

func (p *piHindsight) nameProjectBank(d *draft, what subject) {
	d.Missions = p.projectBank.missions
	if id := p.projectBank.id; id.Value != "" {
		d.Bank, d.Reason = id.Value, "bankId in "+id.Source
		// A note for all projects can live here only if untagged observations are recalled.
		d.perProject = what.personal && !p.includeShared
		return
	}
	d.Bank, d.Reason, d.perProject, d.NamedAfterProject = p.derivedBank, "derived from "+p.derivedFrom, true, p.plainName
	if p.needsBank {
		d.needsBank = fmt.Errorf("%s is waiting for a bank name, and recalls nothing until it has one: "+
			"set banks.project.bankId in %s (or run /hindsight in Pi), or pass --bank",
			piHindsightName, cmp.Or(piUserFile(p.disk), inHome(".pi", "agent", "hindsight.json")))
	}
}

func (p *piHindsight) tagsOf(what subject) []string {
	switch {
	case what.personal:
		return p.agentTags()
	case what.isNote():
		return distinct(p.agentTags(), p.projectTags())
	case what.agent != transcripts.Pi:
		return p.projectTags()
	}
	return distinct(p.agentTags(), p.projectTags(), []string{"session:" + what.copies.piFiles[0]}, p.sessionMeta(what).tags)
}

// fitUserBank uses one scope with every tag that any generation filters the
// user's bank by. The plugin's own scopes do not always have one.
func (p *piHindsight) fitUserBank(route *Route, what subject) {
	scope := distinct(p.userTags, []string{"source:pi"})
	route.Tags, route.Scopes = distinct(route.Tags, scope), [][]string{scope}
	wanted := p.userTags
	if !p.knowsProjects() {
		wanted = p.agentTags()
	}
	route.Recall.TagGroups = p.recallGroups(wanted, false)
	if !what.isNote() && route.Bank == p.userBank.id.Value {
		route.Warnings = append(route.Warnings, fmt.Sprintf("%s is %s's bank for you as a person, "+
			"so a bulk import can crowd out your own notes: consider distill instead", route.Bank, piHindsightName))
	}
}

func (p *piHindsight) recallGroups(tags []string, withShared bool) []TagGroup {
	groups := []TagGroup{{Tags: tags, Match: "any_strict"}}
	if withShared {
		groups = []TagGroup{{Or: []TagGroup{groups[0], {Tags: []string{}, Match: "exact"}}}}
	}
	if len(p.excludedTags) > 0 {
		groups = append(groups, TagGroup{Not: &TagGroup{Tags: p.excludedTags, Match: "any_strict"}})
	}
	return groups
}
