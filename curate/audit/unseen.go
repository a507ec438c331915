package audit

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"hmem-import/curate/agentsmd"
	"hmem-import/curate/internal/compare"
	"hmem-import/manifest"
	"hmem-import/transcripts/agent"
)

// agentsInUse lists the agents that have sessions here lately.
func (r *run) agentsInUse() []string {
	var agents []string
	for _, session := range slices.Backward(r.sessions) {
		recent := session.Last.After(r.sessions[len(r.sessions)-1].Last.Add(-2 * lately))
		if recent && !slices.Contains(agents, string(session.Agent)) {
			agents = append(agents, string(session.Agent))
		}
	}
	return slices.DeleteFunc(r.Agents.Names(), func(agent string) bool { return !slices.Contains(agents, agent) })
}

// agentsToServe is the agents in use or, without a history, any that may come.
func (r *run) agentsToServe() []string {
	if agents := r.agentsInUse(); len(agents) > 0 {
		return agents
	}
	return slices.DeleteFunc(r.Agents.Names(), func(agent string) bool { return !r.covers(agent) })
}

// findUnseen measures each agent's chain, and reports the rules that an agent never reads.
func (r *run) findUnseen() {
	r.byAgent = map[string]*compare.Index{}
	r.findBlind()
	agents := r.agentsToServe()
	for _, rule := range r.report.Rules {
		place := r.report.Place(rule.File)
		switch {
		case len(rule.LoadedBy) == 0 && !slices.ContainsFunc(agents, func(agent string) bool { return r.sees(agent, rule) }):
			rule.report(Unseen, "no agent loads "+place+": another file takes its place").remedy = r.copyOf(rule, agents)
		case len(rule.blind) > 0:
			runs := "you run"
			if r.Team {
				runs = "your team runs"
			}
			detail := fmt.Sprintf("%s, which %s here, %s load %s", english.WordSeries(rule.blind, "and"), runs, english.PluralWord(len(rule.blind), "does not", "do not"), place)
			rule.report(Unseen, detail).remedy = r.copyOf(rule, rule.blind)
		}
	}
	for _, a := range r.Agents {
		if slices.Contains(agents, string(a.Agent())) {
			r.measureChain(a)
		}
	}
}

// findBlind notes for each rule which of the agents in use do not load its file.
func (r *run) findBlind() {
	for _, agent := range r.agentsInUse() {
		onlyTeammates := !slices.ContainsFunc(r.sessions, func(s manifest.Activity) bool { return string(s.Agent) == agent && !s.Teammate })
		for _, rule := range r.report.Rules {
			switch {
			case slices.Contains(rule.LoadedBy, agent), rule.personal && onlyTeammates:
			case r.sees(agent, rule):
				rule.copiedFor = append(rule.copiedFor, agent)
			default:
				rule.blind = append(rule.blind, agent)
			}
		}
	}
}

// sees reports whether an agent loads the rule, or one that says the same.
func (r *run) sees(agent string, rule *Rule) bool {
	if slices.Contains(rule.LoadedBy, agent) {
		return true
	}
	loads := func(text string) bool {
		return slices.ContainsFunc(r.index.Related(text), func(m compare.Match) bool {
			return m.Relation == manifest.Duplicate && slices.Contains(r.statements[m.ID].rule.LoadedBy, agent)
		})
	}
	all := rule.statements
	return len(all) == 0 || loads(all[0]) || loads(r.withScope(rule)) ||
		len(all) > 1 && !slices.ContainsFunc(all[1:], func(text string) bool { return !loads(text) })
}

// loadedBy indexes the statements that an agent loads.
func (r *run) loadedBy(agent string) *compare.Index {
	if r.byAgent[agent] == nil {
		r.byAgent[agent] = compare.NewIndex(nil)
		for _, s := range r.statements {
			if slices.Contains(s.rule.LoadedBy, agent) {
				r.byAgent[agent].Add(s.text)
			}
		}
	}
	return r.byAgent[agent]
}

func (r *run) measureChain(a agent.Agent) {
	agent := string(a.Agent())
	chain := Chain{Agent: agent, Budget: r.Budget}
	for _, file := range agentsmd.Chain(a, r.Project.Dir) {
		if file.Paths != "" {
			continue
		}
		if room := agentsmd.Room(a, nil, file.Path, r.Project.Dir); file.Size > room {
			r.cutOff(file, room, fmt.Sprintf("lies past the first %d bytes, which is all that %s reads of this file", room, agent))
		}
		if room := r.Budget - chain.Bytes; r.Budget > 0 && file.Size > room {
			r.cutOff(file, room, fmt.Sprintf("lies past the budget of %d bytes in the files that %s loads, where a size limit would cut it off", r.Budget, agent))
		}
		chain.Files, chain.Bytes = append(chain.Files, file.Path), chain.Bytes+file.Size
	}
	chain.Tokens = (chain.Bytes + 3) / 4
	for _, session := range r.sessions {
		if string(session.Agent) == agent {
			chain.Sessions++
		}
	}
	r.report.Chains = append(r.report.Chains, chain)
}

// cutOff reports the rules that end after the first room bytes of a file.
func (r *run) cutOff(file agentsmd.File, room int, detail string) {
	wholeLines := 0
	for _, line := range r.layoutOf(file.Path).Lines {
		if room -= len(line); room >= 0 {
			wholeLines++
		}
	}
	for _, rule := range r.report.Rules {
		if rule.source.EndLine > wholeLines && !rule.Has(Unseen) && agentsmd.SameFile(rule.File, file.Path) {
			rule.pastBudget = true
			rule.report(Unseen, detail)
		}
	}
}
