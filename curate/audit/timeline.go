package audit

import (
	"fmt"
	"slices"
	"time"
)

// timeline is the drawing of one rule's history. Positions are percentages of its width.
type timeline struct {
	Bars  []bar
	Dots  []dot
	Ticks []tick
	// Written is where the rule's date lies. Early says that it is before the drawing starts.
	Written     float64
	Early, Late bool
}

// bar shows how many sessions there were in a stretch of time.
type bar struct{ X, Width, Y, Height float64 }

// dot is a quote. Those that would overlap are stacked.
type dot struct {
	X     float64
	Y     int
	Class string
	Quote Quote
}

type tick struct {
	X     float64
	Label string
}

const (
	timelineBins = 60
	baseline     = 64 // in pixels from the top, as in page.html
	barsHeight   = 14
	mostStacked  = 4
	dotPitch     = 9
)

// timeline lays a rule out on the axis that all the rules share: from the first session to the last event.
func (r *Report) timeline(rule *Rule, now time.Time) timeline {
	from, to := r.period(now)
	at := func(t time.Time) float64 { return min(max(100*float64(t.Sub(from))/float64(to.Sub(from)), 0), 100) }
	bin := func(t time.Time) int { return min(int(at(t)*timelineBins/100), timelineBins-1) }
	line := timeline{Written: at(rule.Written), Early: rule.Written.Before(from), Late: at(rule.Written) > 70}

	var sessions, stacked [timelineBins]int
	for _, session := range r.activity {
		if rule.Global || session.Project == r.Project {
			sessions[bin(session.First)]++
		}
	}
	for i, n := range sessions {
		if n > 0 {
			height := max(barsHeight*float64(n)/float64(slices.Max(sessions[:])), 2)
			line.Bars = append(line.Bars, bar{X: 100 * float64(i) / timelineBins, Width: 85.0 / timelineBins, Y: baseline - height, Height: height})
		}
	}
	plot := func(q Quote, class string) {
		level := stacked[bin(q.Time)] % mostStacked
		stacked[bin(q.Time)]++
		line.Dots = append(line.Dots, dot{X: at(q.Time), Y: baseline - barsHeight - 6 - level*dotPitch, Class: class, Quote: q})
	}
	for _, q := range rule.Quotes {
		plot(q, fmt.Sprint("since-", rule.IsRepeat(q)))
	}
	for _, finding := range rule.Findings {
		if finding.Kind == Conflict {
			for _, q := range finding.Quotes {
				plot(q, "against")
			}
		}
	}
	for _, share := range []time.Duration{1, 3, 5, 7} {
		t := from.Add(to.Sub(from) / 8 * share)
		line.Ticks = append(line.Ticks, tick{at(t), t.Local().Format("2 Jan 06")})
	}
	return line
}

// period spans the sessions and the promotions, with a margin.
func (r *Report) period(now time.Time) (from, to time.Time) {
	var times []time.Time
	for _, session := range r.activity {
		times = append(times, session.First, session.Last)
	}
	for _, rule := range r.Rules {
		if rule.DatedBy == ByPromotion || len(times) > 0 && rule.Written.After(times[0]) {
			times = append(times, rule.Written)
		}
	}
	if len(times) == 0 {
		times = append(times, now)
	}
	from, to = slices.MinFunc(times, time.Time.Compare), slices.MaxFunc(times, time.Time.Compare)
	margin := max(to.Sub(from)/40, 48*time.Hour)
	return from.Add(-margin), to.Add(margin)
}
