package audit

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"hmem-import/inbox/markdown"
	"hmem-import/manifest"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/redact"
)

// Description is a commit message, or the title and text of a pull request.
type Description struct {
	Title string `json:"title"`
	// Body is Markdown that also reads as plain text.
	Body string `json:"body"`
	// Candidates are the ids of the rules that it tells of.
	Candidates []string `json:"candidates"`
}

const reasonQuoteLength = 240

// Describe gives the reason for each promotion by which the checkout differs from
// the revision base. Outside git, and before the first commit, that is every one.
func (a *Auditor) Describe(ctx context.Context, base string) (*Description, error) {
	top := project.RealPath(cmp.Or(a.Project.Checkout, a.Project.Root))
	commit := strings.TrimSpace(git(ctx, top, "", "merge-base", "--end-of-options", base, "HEAD"))
	if commit == "" && base != "HEAD" {
		return nil, fmt.Errorf("git finds no branch or commit %q that this checkout comes from: name one such as main", base)
	}
	journal, err := a.Manifest.Promotions(ctx)
	if err != nil {
		return nil, err
	}
	d, verb := &Description{}, "Add"
	var files []string
	var body strings.Builder
	for _, p := range journal {
		file, err := filepath.Rel(top, p.Place)
		if err != nil || !filepath.IsLocal(file) || p.Project != a.Project.Root || !p.InForce() || p.Action == manifest.MergeRule {
			continue
		}
		file = filepath.ToSlash(file)
		now, _ := os.ReadFile(p.Place) // a file that has gone holds no rule
		before := ""
		if commit != "" {
			before = git(ctx, top, "", "cat-file", "blob", commit+":"+file)
		}
		gained := func(rule redact.Text) int { return occurrences(string(now), rule) - occurrences(before, rule) }
		added, removed := !p.TakesOut() && gained(p.Text) > 0, gained(p.Replaced) < 0
		switch {
		case p.TakesOut() && removed:
			fmt.Fprintf(&body, "- Removed: %s\n", inert(p.Replaced))
		case removed && occurrences(string(now), p.Text) > 0:
			fmt.Fprintf(&body, "- %s\n\n  It replaces: %s\n", inert(p.Text), inert(p.Replaced))
		case added:
			fmt.Fprintf(&body, "- %s\n", inert(p.Text))
		default:
			continue
		}
		if removed {
			verb = "Change"
		}
		if !slices.Contains(files, file) {
			files = append(files, file)
		}
		if !slices.Contains(d.Candidates, p.Candidate) {
			d.Candidates = append(d.Candidates, p.Candidate)
			found, err := a.Manifest.CandidatesByID(ctx, p.Candidate)
			if err != nil {
				return nil, err
			}
			for _, c := range found {
				body.WriteString(a.reason(c))
			}
		}
		body.WriteString("\n")
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("no promoted rule is new since %s. For rules that are committed, name the branch to compare with: hmem-import describe main", base)
	}
	where := english.Plural(len(files), "instruction file", "")
	if len(files) == 1 {
		where = unlink(markdown.Printable(files[0]))
	}
	preposition := map[string]string{"Add": "to", "Change": "in"}[verb]
	d.Title = fmt.Sprintf("%s %s %s %s", verb, english.Plural(len(d.Candidates), "rule", ""), preposition, where)
	d.Body = strings.TrimSpace(body.String()) + "\n"
	return d, nil
}

var notLetters = regexp.MustCompile(`[^\pL\pN]+`)

// occurrences counts a rule by its letters and digits, which escaping and wrapping leave alone.
func occurrences(file string, rule redact.Text) int {
	letters := notLetters.ReplaceAllString(rule.String(), "")
	if letters == "" {
		return 0
	}
	return strings.Count(notLetters.ReplaceAllString(file, ""), letters)
}

// reason says how often and when a rule was said, with one quote. What was said in
// another project is none of this project's reviewers' business.
func (a *Auditor) reason(c manifest.Candidate) string {
	c.Evidence = slices.DeleteFunc(c.Evidence, func(e manifest.Evidence) bool { return !e.Votes() || e.Project != a.Project.Root })
	if len(c.Evidence) == 0 {
		return ""
	}
	tally := c.Tally()
	when := "on " + tally.Last.Local().Format("2 January 2006")
	if first := tally.First.Local().Format("2 January 2006"); "on "+first != when {
		when = "from " + first + " to " + strings.TrimPrefix(when, "on ")
	}
	if own := slices.DeleteFunc(slices.Clone(c.Evidence), func(e manifest.Evidence) bool { return e.ByAgent }); len(own) > 0 {
		c.Evidence = own
	}
	best := slices.MaxFunc(c.Evidence, func(x, y manifest.Evidence) int { return cmp.Compare(x.Authority(), y.Authority()) })
	speaker := "to a coding agent"
	if best.ByAgent {
		speaker = "by a coding agent"
	}
	return fmt.Sprintf("\n  Said %s in %s, %s:\n  > %s\n", speaker, english.Plural(tally.Sessions, "session", ""), when,
		inert(best.Quote.OneLine().Truncate(reasonQuoteLength)))
}

// inert returns text as Markdown that shows as that text, without the user's home directory.
func inert(text redact.Text) string {
	plain := text.String()
	if home, err := os.UserHomeDir(); err == nil && len(home) > 1 {
		plain = regexp.MustCompile(regexp.QuoteMeta(home)+`\b`).ReplaceAllString(plain, "~")
	}
	return unlink(markdown.Escape(plain))
}

// reference matches the start of what a forge makes a mention or a link of: @name, #12, !12, GH-12 or an address.
var reference = regexp.MustCompile(`(?i)@\b|[#!]\d|\bGH-\d|://|\bwww\\?\.`)

// unlink puts a word joiner, which has no width, into each reference. Forges ignore
// backslashes there, and in a commit message also code spans.
func unlink(text string) string {
	return reference.ReplaceAllStringFunc(text, func(found string) string { return found[:1] + "\u2060" + found[1:] })
}
