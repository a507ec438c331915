package audit

import (
	_ "embed" // for the page's template
	"fmt"
	"html/template"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
)

//go:embed page.html
var pageTemplate string

// WriteHTML writes the report as one page that has no script and loads nothing.
func (r *Report) WriteHTML(w io.Writer, now time.Time) error {
	page, err := template.New("page").Funcs(template.FuncMap{
		"day":      Day,
		"spans":    codeSpans,
		"sessions": func(n int) string { return english.Plural(n, "session", "") },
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
		case slices.ContainsFunc(rule.Findings, func(f Finding) bool { return !f.Echoes(rule) }) || rule.DatedBy == ByPromotion:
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
