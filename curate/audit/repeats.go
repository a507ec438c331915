package audit

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"hmem-import/curate/agentsmd"
	"hmem-import/manifest"
)

// findRepeats gives each dated rule its record and verdict.
func (r *run) findRepeats() {
	for _, rule := range r.report.Rules {
		if rule.DatedBy == "" {
			continue
		}
		rule.tally(r.sessionsFor(rule))
		rule.Verdict = rule.verdict(rule.DatedBy != ByFile)
		if rule.Verdict == NotWorking {
			rule.Findings = slices.Insert(rule.Findings, 0, r.repeated(rule))
		}
	}
}

// tally counts sessions on each side of the rule's date. A session belongs to the
// side on which it began, since agents read their instructions at the start.
func (r *Rule) tally(sessions []manifest.Activity) {
	said := sessionsOf(r.Quotes)
	byAgent := map[string]*Record{}
	r.later = map[sessionID]bool{}
	for _, session := range sessions {
		id := sessionID{string(session.Agent), session.Session}
		since := session.First.After(r.Written)
		r.count(since, said[id])
		if len(said) == 0 {
			continue
		}
		if byAgent[id.agent] == nil {
			byAgent[id.agent] = &Record{}
		}
		byAgent[id.agent].count(since, said[id])
		if since && said[id] {
			r.later[id] = true
		}
	}
	r.ByAgent = byAgent
}

func (r *Record) count(since, said bool) {
	side := &r.Before
	if since {
		side = &r.Since
	}
	side.Sessions++
	if said {
		side.Said++
	}
}

// IsRepeat reports whether a quote of the rule's is from a session that began after it was written.
func (r *Rule) IsRepeat(q Quote) bool { return r.later[sessionID{q.Agent, q.Session}] }

func (r *run) repeated(rule *Rule) Finding {
	quotes := slices.DeleteFunc(slices.Clone(rule.Quotes), func(q Quote) bool { return !rule.IsRepeat(q) })
	var agents, shares []string
	blindly := 0
	for _, agent := range agentsmd.Agents {
		if record := rule.ByAgent[agent]; record != nil && record.Since.Said > 0 {
			shares = append(shares, fmt.Sprintf("%s %s", agent, record.Since))
			if slices.Contains(rule.blind, agent) {
				agents, blindly = append(agents, agent), blindly+record.Since.Said
			}
		}
	}
	detail := fmt.Sprintf("not working: said in %s sessions since %s (%s), and in %s before",
		rule.Since, Day(rule.Written), strings.Join(shares, ", "), rule.Before)
	finding := Finding{Kind: Repeated, Detail: detail, Quotes: quotes}
	if blindly > 0 {
		share := fmt.Sprint(blindly)
		if blindly == rule.Since.Said {
			share = "all " + share
		}
		rule.Cause = fmt.Sprintf("%s in %s, which %s load %s", share, list(agents), doNot(agents), r.report.Place(rule.File))
		finding.Detail += "; " + rule.Cause
	}
	if rule.Since.Said-blindly >= leastRepeats {
		finding.remedy = sharpen(rule, quotes)
	}
	return finding
}

// lately is how far back from the last session an objection to an undated rule counts.
const lately = 90 * 24 * time.Hour

// findReversals reports the rules whose opposite the user has been saying, and not gone back on.
func (r *run) findReversals() {
	for _, rule := range r.report.Rules {
		objections := r.standingObjections(rule)
		quotes := make([]Quote, len(objections))
		best := 0
		for i, o := range objections {
			quotes[i] = o.Quote
			if o.firm || !objections[best].firm {
				best = i
			}
		}
		sessions := len(sessionsOf(quotes))
		if sessions == 0 || sessions < leastRepeats && !objections[best].firm {
			continue
		}
		last := quotes[len(quotes)-1]
		rule.Findings = append(rule.Findings, Finding{
			Kind: Conflict, Quotes: quotes, remedy: reverse(rule, objections[best]),
			Detail: fmt.Sprintf("you have said otherwise in %s, last on %s: “%s”", sessionCount(sessions), Day(last.Time), last.Text.Truncate(120)),
		})
	}
}

func (r *run) standingObjections(rule *Rule) []objection {
	if len(rule.objections) == 0 || len(r.sessions) == 0 {
		return nil
	}
	from := rule.Written
	if rule.DatedBy == ByFile {
		from = r.sessions[len(r.sessions)-1].Last.Add(-lately)
	}
	if n := len(rule.Quotes); n > 0 && rule.Quotes[n-1].Time.After(from) {
		from = rule.Quotes[n-1].Time
	}
	return slices.DeleteFunc(slices.Clone(rule.objections), func(o objection) bool { return !o.Time.After(from) })
}
