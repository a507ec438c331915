package audit

import (
	_ "embed" // for the page's template
	"fmt"
	"html/template"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"hmem-import/manifest"
)

//go:embed page.html
var pageTemplate string

// WriteHTML writes the report as one page that has no script and loads nothing.
func (r *Report) WriteHTML(w io.Writer, now time.Time) error {
	page, err := template.New("page").Funcs(template.FuncMap{
		"day":      Day,
		"spans":    codeSpans,
		"sessions": func(n int) string { return english.Plural(n, "session", "") },
		"people":   manifest.DescribePeople,
		"latest":   latestRepeats,
		"class":    func(name any) string { return strings.ReplaceAll(fmt.Sprint(name), " ", "-") },
		"kB":       func(bytes int) string { return fmt.Sprintf("%.1f kB", float64(bytes)/1000) },
		"timeline": func(rule *Rule) timeline { return r.timeline(rule, now) },
	}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	shown := r.Said()
	var quiet []*Rule
	unseen := map[string][]*Rule{} // by the reason, which is mostly that of a whole file
	for _, rule := range r.Rules {
		switch {
		case rule.Verdict != "":
		case len(rule.Findings) == 1 && rule.Has(Unseen) && rule.DatedBy != ByPromotion:
			unseen[rule.Findings[0].Detail] = append(unseen[rule.Findings[0].Detail], rule)
		case slices.ContainsFunc(rule.Findings, func(f Finding) bool { return !f.IsEarlierOfPair(rule) }) || rule.DatedBy == ByPromotion:
			shown = append(shown, rule)
		case healthy(rule):
			quiet = append(quiet, rule)
		}
	}
	// What needs attention comes first.
	shown = slices.Concat(slices.DeleteFunc(slices.Clone(shown), healthy), slices.DeleteFunc(shown, func(r *Rule) bool { return !healthy(r) }))
	return page.Execute(w, map[string]any{
		"Report": r, "Name": filepath.Base(r.Project), "Now": now, "Method": Method, "Shown": shown, "Unseen": unseen, "Quiet": quiet, "Totals": r.totals(),
	})
}

// latestRepeats are the quotes that a rule which is not working shows unfolded.
func latestRepeats(rule *Rule) []Quote {
	if !rule.Has(Repeated) {
		return nil
	}
	quotes := rule.Findings[0].Quotes
	return quotes[max(0, len(quotes)-3):]
}

func healthy(rule *Rule) bool { return len(rule.Findings) == 0 }

type total struct {
	Label string
	Rules int
}

func (r *Report) totals() []total {
	fixed := slices.DeleteFunc(r.Said(), func(rule *Rule) bool { return rule.Verdict != LooksFixed })
	totals := []total{{string(NotWorking), len(r.With(Repeated))}, {string(LooksFixed), len(fixed)}}
	for _, kind := range []Kind{Stale, Conflict, Unseen, Duplicate} {
		totals = append(totals, total{string(kind), len(r.With(kind))})
	}
	return totals
}

// span is a stretch of text, which is code if it stood between backticks.
type span struct {
	Text string
	Code bool
}

func codeSpans(text any) []span {
	parts := strings.Split(fmt.Sprint(text), "`")
	if len(parts)%2 == 0 {
		return []span{{Text: fmt.Sprint(text)}}
	}
	spans := make([]span, len(parts))
	for i, part := range parts {
		spans[i] = span{part, i%2 == 1}
	}
	return spans
}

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
	at    time.Time
}

const (
	timelineBins = 60
	baseline     = 64 // in pixels from the top, as in page.html
	barsHeight   = 14
	mostStacked  = 4
	dotPitch     = 9
	dotWidth     = 1.6 // per cent
)

// timeline lays a rule out on the axis that all the rules share: from the first session to the last event.
func (r *Report) timeline(rule *Rule, now time.Time) timeline {
	from, to := r.period(now)
	at := func(t time.Time) float64 { return min(max(100*float64(t.Sub(from))/float64(to.Sub(from)), 0), 100) }
	bin := func(t time.Time) int { return min(int(at(t)*timelineBins/100), timelineBins-1) }
	line := timeline{Written: at(rule.Written), Early: rule.Written.Before(from), Late: at(rule.Written) > 70}

	var sessions [timelineBins]int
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
		d := dot{X: at(q.Time), Y: baseline - barsHeight - 6, Class: class, Quote: q}
		overlaps := func(other dot) bool { return other.Y == d.Y && math.Abs(other.X-d.X) < dotWidth }
		for level := 1; level < mostStacked && slices.ContainsFunc(line.Dots, overlaps); level++ {
			d.Y -= dotPitch
		}
		line.Dots = append(line.Dots, d)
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
	for _, t := range ticksBetween(from, to) {
		if t.X = at(t.at); t.X > 4 && t.X < 96 { // nearer an edge, its label would stick out
			line.Ticks = append(line.Ticks, t)
		}
	}
	return line
}

// mostTicks is how many labels fit on a phone.
const mostTicks = 5

// ticksBetween marks the starts of days, months or years, as the period allows.
func ticksBetween(from, to time.Time) []tick {
	var ticks []tick
	year, month, _ := from.Local().Date()
	for _, step := range []struct{ months, days int }{{0, 1}, {0, 2}, {0, 7}, {0, 14}, {1, 0}, {2, 0}, {3, 0}, {6, 0}, {12, 0}, {60, 0}} {
		start, format := time.Date(year, time.January, 1, 0, 0, 0, 0, time.Local), "Jan 2006"
		if step.days > 0 {
			start, format = start.AddDate(0, int(month)-1, 0), "2 Jan"
		}
		ticks = nil
		for t := start; t.Before(to) && len(ticks) <= mostTicks; t = t.AddDate(0, step.months, step.days) {
			if t.After(from) {
				ticks = append(ticks, tick{at: t, Label: t.Format(format)})
			}
		}
		if len(ticks) <= mostTicks {
			break
		}
	}
	return ticks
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
