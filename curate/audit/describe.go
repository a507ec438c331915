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

	"hmem-import/curate"
	"hmem-import/inbox/markdown"
	"hmem-import/internal/git"
	"hmem-import/internal/lazy"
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
	commit := strings.TrimSpace(git.Output(ctx, top, "", "merge-base", "--end-of-options", base, "HEAD"))
	if commit == "" && base != "HEAD" {
		return nil, fmt.Errorf("git finds no branch or commit %q that this checkout comes from: name one such as main", base)
	}
	journal, journalErr := a.Manifest.Promotions(ctx)
	bridges, bridgesErr := a.Manifest.Bridges(ctx)
	if err := cmp.Or(journalErr, bridgesErr); err != nil {
		return nil, err
	}
	versions := map[string]fileVersions{}
	d, verb := &Description{}, "Add"
	var files []string
	var body strings.Builder
	for _, p := range slices.Concat(journal, bridges) {
		file, err := filepath.Rel(top, p.Place)
		if err != nil || !filepath.IsLocal(file) || p.Project != a.Project.Root || !p.InForce() || p.Action == manifest.MergeRule {
			continue
		}
		file = filepath.ToSlash(file)
		if _, known := versions[file]; !known {
			versions[file] = readVersions(ctx, top, commit, file)
		}
		line, removed := versions[file].change(&p, file)
		if p.Action.IsBridge() && strings.Contains(body.String(), line) {
			continue // made again with a rule that was put back
		}
		if body.WriteString(line); line == "" || p.Action.IsBridge() {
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
		return nil, nothingNew(base)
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

func nothingNew(base string) error {
	hint := ""
	if base == "HEAD" {
		hint = ". For rules that are committed, name the branch to compare with: hmem-import describe main"
	}
	return fmt.Errorf("no promoted rule is new since %s%s", base, hint)
}

// fileVersions are the letters of a file in a commit, and in the checkout.
type fileVersions struct{ before, now string }

func readVersions(ctx context.Context, top, commit, file string) fileVersions {
	if git.Ignores(ctx, filepath.Join(top, file)) {
		return fileVersions{} // a personal file, of which no reviewer sees a line
	}
	now, _ := os.ReadFile(filepath.Join(top, file)) // a file that has gone holds no rule
	v := fileVersions{now: letters(string(now))}
	if commit != "" {
		v.before = letters(git.Output(ctx, top, "", "cat-file", "blob", commit+":"+file))
	}
	return v
}

// change words what a promotion has changed between the versions, if anything.
func (v fileVersions) change(p *manifest.Promotion, file string) (text string, removed bool) {
	removed = occurrences(v.now, p.Replaced) < occurrences(v.before, p.Replaced)
	switch target := filepath.Base(p.Document); {
	case p.Action.IsBridge():
		if v.now != "" && !strings.Contains(v.before, letters(target)) {
			text = unlink(markdown.Escape(file+" now leads to "+target)) + ", for an agent that would not load it otherwise.\n\n"
		}
	case p.TakesOut():
		if removed {
			text = fmt.Sprintf("- Removed: %s\n", inert(p.Replaced))
		}
	case removed && occurrences(v.now, p.Text) > 0:
		text = fmt.Sprintf("- %s\n\n  It replaces: %s\n", inert(p.Text), inert(p.Replaced))
	case occurrences(v.now, p.Text) > occurrences(v.before, p.Text):
		text = fmt.Sprintf("- %s\n", inert(p.Text))
	}
	return text, removed
}

var notLetters = lazy.Regexp(`[^\pL\pN]+`)

// letters keeps what escaping and wrapping leave alone.
func letters(text string) string { return notLetters.ReplaceAllString(text, "") }

func occurrences(lettersOfFile string, rule redact.Text) int {
	if wanted := letters(rule.String()); wanted != "" {
		return strings.Count(lettersOfFile, wanted)
	}
	return 0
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
	speaker := "to a coding agent"
	if c.Evidence[0].ByAgent {
		speaker = "by a coding agent"
	}
	if c.HasShared() && !c.Evidence[0].ByAgent {
		speaker += " by " + manifest.DescribePeople(tally.People, tally.PeopleAtLeast)
	}
	said := fmt.Sprintf("\n  Said %s in %s, %s", speaker, english.Plural(tally.Sessions, "session", ""), when)
	quotable := slices.DeleteFunc(c.Evidence, func(e manifest.Evidence) bool {
		return curate.PrivatePath(e.Quote.String()) != "" || withoutAddresses(e.Quote.String()) != e.Quote.String()
	})
	if len(quotable) == 0 {
		return said + ".\n"
	}
	best := slices.MaxFunc(quotable, func(x, y manifest.Evidence) int { return cmp.Compare(x.Authority(), y.Authority()) })
	if best.Teammate {
		said += ". From a teammate's session"
		if name := best.Name.String(); name != "" && !strings.Contains(name, "@") {
			said += " (" + inert(best.Name) + ")"
		}
	}
	return fmt.Sprintf("%s:\n  > %s\n", said, inert(best.Quote.OneLine().Truncate(reasonQuoteLength)))
}

// inert returns text as Markdown that shows as that text, without the user's home directory or an e-mail address.
func inert(text redact.Text) string {
	plain := withoutAddresses(text.String())
	if home, err := os.UserHomeDir(); err == nil && len(home) > 1 {
		plain = regexp.MustCompile(regexp.QuoteMeta(home)+`\b`).ReplaceAllString(plain, "~")
	}
	return unlink(markdown.Escape(plain))
}

var address = lazyRegexp(`[\pL\pN._%+-]+@[\pL\pN.-]+\.\pL{2,}`)

func withoutAddresses(text string) string {
	return address().ReplaceAllStringFunc(text, func(found string) string {
		if strings.HasPrefix(found, "git@") { // a remote
			return found
		}
		return "(e-mail address)"
	})
}

// reference matches the start of what a forge makes a mention or a link of: @name, #12, !12, GH-12 or an address.
var reference = lazy.Regexp(`(?i)@\b|[#!]\d|\bGH-\d|://|\bwww\\?\.`)

// unlink puts a word joiner, which has no width, into each reference. Forges ignore
// backslashes there, and in a commit message also code spans.
func unlink(text string) string {
	return reference.ReplaceAllStringFunc(text, func(found string) string { return found[:1] + "\u2060" + found[1:] })
}
