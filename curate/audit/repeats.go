package audit

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"hmem-import/manifest"
)

// lately is how far back from the last session the user's words still speak for today.
const lately = 90 * 24 * time.Hour

// findRepeats gives each rule its record and verdict.
func (r *run) findRepeats() {
	for _, rule := range r.report.Rules {
		if rule.aside {
			continue
		}
		sessions := r.sessionsFor(rule)
		// What it took a model to find may go unnoticed in the sessions that none has read.
		if slices.ContainsFunc(rule.Quotes, func(q Quote) bool { return q.byModel }) {
			said := sessionsOf(rule.Quotes)
			sessions = slices.DeleteFunc(slices.Clone(sessions), func(s manifest.Activity) bool {
				return !s.ModelRead && !said[sessionID{string(s.Agent), s.Session}]
			})
		}
		rule.tally(sessions)
		if rule.Verdict = rule.verdict(rule.DatedBy != ByFile); rule.Verdict == NotWorking {
			rule.forgiveOldRepeats(sessions)
		}
		if rule.Verdict == NotWorking {
			rule.Findings = slices.Insert(rule.Findings, 0, r.repeated(rule))
		}
	}
}

// forgiveOldRepeats keeps a bad first month from marking a rule for ever.
func (r *Rule) forgiveOldRepeats(sessions []manifest.Activity) {
	last := len(sessions) - 1
	for !r.later[sessionID{string(sessions[last].Agent), sessions[last].Session}] {
		last--
	}
	said, quiet := r.Quotes[len(r.Quotes)-1].Time, len(sessions)-1-last
	if sessions[len(sessions)-1].Last.Sub(said) < lately {
		return
	}
	if r.Verdict = r.afterRepeats(quiet); r.Verdict != NotWorking {
		r.Cause = fmt.Sprintf("last said on %s, and not in the %s after that", Day(said), english.Plural(quiet, "session", ""))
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

func (r *Rule) repeats() []Quote {
	return slices.DeleteFunc(slices.Clone(r.Quotes), func(q Quote) bool { return !r.IsRepeat(q) })
}

func (r *run) repeated(rule *Rule) Finding {
	quotes := rule.repeats()
	var agents, shares []string
	blindly := 0
	// A teammate may use an agent that is not among ours.
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(rule.ByAgent)), func(agent string) bool { return slices.Contains(r.Agents.Names(), agent) })
	for _, agent := range slices.Concat(r.Agents.Names(), others) {
		if record := rule.ByAgent[agent]; record != nil && record.Since.Said > 0 {
			shares = append(shares, fmt.Sprintf("%s %s", agent, record.Since))
			if slices.Contains(rule.blind, agent) {
				agents, blindly = append(agents, agent), blindly+record.Since.Said
			}
		}
	}
	by := ""
	if HasTeammates(quotes) {
		by = " by " + manifest.DescribePeople(peopleOf(quotes))
	}
	detail := fmt.Sprintf("not working: said%s in %s sessions since %s (%s), and in %s before",
		by, rule.Since, Day(rule.Written), strings.Join(shares, ", "), rule.Before)
	finding := Finding{Kind: Repeated, Detail: detail, Quotes: quotes}
	if blindly > 0 {
		share := fmt.Sprint(blindly)
		if blindly == rule.Since.Said {
			share = "all " + share
		}
		rule.Cause = fmt.Sprintf("%s in %s, which %s load %s", share, english.WordSeries(agents, "and"), english.PluralWord(len(agents), "does not", "do not"), r.report.Place(rule.File))
	} else if rule.pastBudget {
		rule.Cause = "it lies past the size budget, which may be why"
	}
	if rule.Cause != "" {
		finding.Detail += "; " + rule.Cause
	}
	if rule.Since.Said-blindly >= leastRepeats {
		finding.remedy = emphasize(rule)
	}
	return finding
}

// findReversals reports the rules whose opposite the user has been saying, and not gone back on.
func (r *run) findReversals() {
	candidateOf := map[int64]manifest.Candidate{} // by sighting
	for _, c := range r.candidates {
		for i := range c.Evidence {
			candidateOf[c.Evidence[i].ID] = c
		}
	}
	for _, rule := range r.report.Rules {
		// To reject the new rule in the inbox is to stand by the old one.
		objections := slices.DeleteFunc(r.standingObjections(rule), func(o objection) bool {
			return candidateOf[o.sighting].State == manifest.CandidateRejected
		})
		if len(objections) == 0 {
			continue
		}
		var quotes []Quote
		for _, o := range objections {
			quotes = append(quotes, o.Quote)
		}
		quotes = slices.CompactFunc(quotes, func(a, b Quote) bool { return a.key == b.key })
		last, who, by := objections[len(objections)-1], "you have", ""
		if HasTeammates(quotes) {
			n, atLeast := peopleOf(quotes)
			who, by = manifest.DescribePeople(n, atLeast)+english.PluralWord(n, " has", " have"), " by "+cmp.Or(last.evidence.Label(), "you")
		}
		finding := rule.report(Conflict, fmt.Sprintf("%s said otherwise in %s, last%s on %s: “%s”",
			who, english.Plural(len(sessionsOf(quotes)), "session", ""), by, Day(last.Time), last.Text.Truncate(120)))
		finding.Quotes = quotes
		if c := candidateOf[last.sighting]; c.State == manifest.CandidateListed {
			finding.Detail += "; that is in the inbox as " + c.ID
		} else if !last.evidence.Shared {
			finding.remedy = reverse(rule, last)
		}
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
	// Only its own speaker can go back on an objection.
	return slices.DeleteFunc(slices.Clone(rule.objections), func(o objection) bool {
		return !o.Time.After(from) || slices.ContainsFunc(rule.Quotes, func(q Quote) bool {
			return !o.Time.After(q.Time) && q.Teammate == o.Teammate && q.evidence.Person == o.evidence.Person
		})
	})
}

// Verdict says whether writing a rule down has spared the user from saying it.
type Verdict string

// The verdicts.
const (
	LooksFixed Verdict = "looks fixed"
	NotWorking Verdict = "not working"
	TooEarly   Verdict = "too early to say"
)

const (
	// leastRepeats is in how many sessions a rule must be said for that to be a pattern.
	leastRepeats = 2
	// clearDrop is by what factor the rate must fall for remaining repeats to be forgiven.
	clearDrop = 10
	// significance is the most often that chance may explain a drop.
	significance = 0.05
)

// Method states the statistical rule, for the reports.
const Method = `"Not working": said in 2 or more sessions since it was written, at a tenth of the earlier rate or more, unless the repeats have long stopped. ` +
	`"Looks fixed": said in 2 or more, and so much less since it was written, or since the repeats stopped, that chance would do it under 1 time in 20 (Fisher's exact test).`

// verdict applies [Method]. Without a true date, "before" may hold sessions in which
// the rule already stood, so no drop can be credited to it.
func (r Record) verdict(dated bool) Verdict {
	switch {
	case r.Before.Said+r.Since.Said == 0:
		return ""
	case r.Since.Said >= leastRepeats && r.Since.Said*r.Before.Sessions*clearDrop >= r.Before.Said*r.Since.Sessions:
		return NotWorking
	case dated && r.Before.Said >= leastRepeats && r.chanceOfDrop() < significance:
		return LooksFixed
	}
	return TooEarly
}

// afterRepeats is the verdict on a rule that was not working, and has not been said in the
// last quiet of its sessions since. It is not cleared before two more repeats were due.
func (r Record) afterRepeats(quiet int) Verdict {
	troubled := r.Since.Sessions - quiet
	switch {
	case quiet*r.Since.Said < leastRepeats*troubled:
		return NotWorking
	case Record{Before: Count{r.Since.Said, troubled}, Since: Count{0, quiet}}.chanceOfDrop() < significance:
		return LooksFixed
	}
	return TooEarly
}

// chanceOfDrop is how often so few of the sayings would fall after the rule's
// date if they were dealt out among all the sessions at random.
func (r Record) chanceOfDrop() float64 {
	said := r.Before.Said + r.Since.Said
	all := logChoose(r.Before.Sessions+r.Since.Sessions, said)
	chance := 0.0
	for since := max(0, said-r.Before.Sessions); since <= r.Since.Said; since++ {
		chance += math.Exp(logChoose(r.Since.Sessions, since) + logChoose(r.Before.Sessions, said-since) - all)
	}
	return chance
}

func logChoose(n, k int) float64 { return logFactorial(n) - logFactorial(k) - logFactorial(n-k) }

func logFactorial(n int) float64 {
	value, _ := math.Lgamma(float64(n + 1))
	return value
}
