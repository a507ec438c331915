package curate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"hmem-import/curate/agentsmd"
	"hmem-import/inbox"
	"hmem-import/inbox/markdown"
	"hmem-import/internal/lazy"
	"hmem-import/manifest"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/project"
)

// checkNamedPlaces stops an entry if a ticked box has been edited to name a place
// other than where the rule would go.
func (r *promoter) checkNamedPlaces(t *trackedEntry) error {
	if t.entry == nil {
		return nil
	}
	proj := r.projectAt(t.Project)
	for _, box := range r.card(t).Boxes {
		server, named := r.Servers[box.Choice], t.entry.Named(box, t.record.Fingerprints)
		if !box.Ticked || len(named) == 0 || (server == nil && !isFile(box.Choice)) {
			continue
		}
		var places []string
		said := proj.settings.Redactor.Redact(strings.Join(named, ", "))
		if server != nil {
			noun, name, _ := server.Describe(proj.project, t.Scope == manifest.ScopeGlobal)
			places = []string{cmp.Or(name, "the server's own choice of "+noun)}
		} else {
			for _, target := range proj.filesFor(t, box.Choice) {
				places = append(places, agentsmd.ShortPath(project.RealPath(target.Path)))
			}
			for i, name := range named {
				if file, _ := agentsmd.SplitPlace(name); box.Choice == inbox.AgentsMD && len(places) > 0 && (file != "" || strings.HasPrefix(name, "#")) {
					name = cmp.Or(file, places[0])
				}
				named[i] = agentsmd.ShortPath(project.RealPath(proj.pathOf(name)))
			}
		}
		slices.Sort(named)
		if slices.Sort(places); !slices.Equal(slices.Compact(named), slices.Compact(places)) {
			return fmt.Errorf("the %s box says %s, but the rule would go to %s; %stake the name off that line",
				box.Choice.Label(), said, strings.Join(places, ", "), redirections[box.Choice])
		}
	}
	return nil
}

// redirections say how to send a rule to another place than its box offers.
var redirections = map[inbox.Choice]string{
	inbox.AgentsMD: "promote this entry with --file, or ", inbox.Hindsight: "promote this entry with --bank, or ", inbox.Memini: "set MEMINI_NAMESPACE, or ",
}

// checkReplace stops an entry whose tick on Replace would leave the old rule in force, or remove too much.
func (r *promoter) checkReplace(t *trackedEntry) error {
	if !slices.Contains(t.ticks, inbox.Replace) {
		return nil
	}
	if len(r.oldRules(t)) == 0 && len(r.inForce(t.ID)) == 0 {
		r.relateIfInForce(t) // the box was typed by hand
		if err := r.checkOffered(t, inbox.Replace); err != nil {
			return fmt.Errorf("%w; untick %s", err, inbox.Replace.Label())
		}
	}
	for _, server := range inbox.Servers {
		contradicted := r.contradictedNote(t, server)
		if contradicted == nil {
			continue
		}
		undo := fmt.Sprintf("`hmem-import undo %s --from %s`", contradicted.Candidate, server)
		if !slices.Contains(t.ticks, server) {
			return fmt.Errorf("the old rule would stay in %s; tick that too, or take it out first with %s", server.Label(), undo)
		}
		old := agentsmd.Rule{Text: contradicted.Text.String()}
		if opposed, ok := r.partsReplaced(t, old); !ok || len(opposed) < len(old.Sentences()) {
			return fmt.Errorf("the old note in %s says more than this replaces: %q; untick %s, and if all of it is to go, run %s",
				server.Label(), contradicted.Text, inbox.Replace.Label(), undo)
		}
	}
	return nil
}

var (
	codeSpans = lazy.Regexp("`[^`]*`")
	// clauseBreak is where a sentence may go on to a second rule.
	clauseBreak = lazy.Regexp(`(?i)[;；。！]\s*\pL|(?:,|\s[-–—]|\sand|\sbut)\s+(?:never|always|do not|don['’]t)\s\S+\s`)
)

// saysOneThing reports whether a rule is a single sentence with a single clause.
func saysOneThing(rule agentsmd.Rule) bool {
	rule.Text = strings.Trim(rule.Text, "| ")
	return len(rule.Sentences()) <= 1 && !clauseBreak.MatchString(codeSpans.ReplaceAllString(rule.Text, "code"))
}

// partsReplaced returns the sentences of an old rule that an entry replaces. It
// fails if they are not known, or cannot be parted from what must stay.
func (r *promoter) partsReplaced(t *trackedEntry, old agentsmd.Rule) (sentences []string, ok bool) {
	if saysOneThing(old) {
		return old.Sentences(), true
	}
	sentences = r.contradicted(old, t.heading, t.FirstText.String())
	saysMore := func(sentence string) bool { return !saysOneThing(agentsmd.Rule{Text: sentence}) }
	return sentences, len(sentences) > 0 && !old.IsTableRow() && !slices.ContainsFunc(sentences, saysMore)
}

// A dot folder under "~" is in the same place for everybody, so it may be shared.
var homePath = lazy.Regexp(`(?:^|[^\w./~-]|file://)((?:/home/|/Users/|/root/|(?:[A-Za-z]:|/mnt/[a-z])[\\/]+Users[\\/]+|~/)[\pL\d_]` + pathTail + `)`)

const pathTail = "[^\\s`'\"()<>,;]*"

// checkShareable stops a rule on its way into a file that the whole team reads.
func (p *filePlan) checkShareable() error {
	if info, err := os.Stat(p.proj.top); err != nil || !info.IsDir() {
		return fmt.Errorf("the project's folder %s is gone; bring it back, or tick another destination", agentsmd.ShortPath(p.proj.top))
	}
	if p.proj.project.CommonDir != "" && p.proj.project.Checkout == "" {
		return fmt.Errorf("%s is a bare repository; run promote in one of its worktrees", agentsmd.ShortPath(p.proj.top))
	}
	path := PrivatePath(p.t.heading)
	if path == "" || p.force {
		return nil
	}
	remedy := "reword it with a path relative to the project"
	if rel, err := filepath.Rel(p.proj.top, project.RealPath(project.ExpandHome(path))); err == nil && filepath.IsLocal(rel) {
		remedy = fmt.Sprintf("reword it with the relative path %s", rel)
	}
	return fmt.Errorf("%s is in a home directory, and a project's instructions are shared; %s, "+
		"or tick Global instructions, which are personal (--force writes it as it is)", path, remedy)
}

// PrivatePath returns the first path in text that lies in somebody's home directory.
func PrivatePath(text string) string {
	path := ""
	if home, err := os.UserHomeDir(); err == nil && len(home) > 1 {
		own := regexp.MustCompile(`(?:^|[^\w./~-])(` + regexp.QuoteMeta(home) + `\b` + pathTail + `)`)
		if match := own.FindStringSubmatch(text); match != nil {
			path = match[1]
		}
	}
	if match := homePath.FindStringSubmatch(text); path == "" && match != nil {
		path = match[1]
	}
	return strings.TrimRight(path, ".:!?")
}

// checkReach stops one project's rule from taking away a rule that other projects have too.
func (p *filePlan) checkReach(old manifest.OldRule) error {
	everywhere := slices.Contains(p.t.ticks, inbox.Global) || (p.t.Scope == manifest.ScopeGlobal && !slices.Contains(p.t.ticks, inbox.AgentsMD))
	if p.force || everywhere || p.t.record.Proposal != "" || (project.Within(old.File, p.proj.top) && !p.isGlobal(old)) {
		return nil
	}
	return fmt.Errorf("other projects would lose the old rule in %s and not get the new one; tick %s too, or untick %s (--force removes it all the same)",
		agentsmd.ShortPath(old.File), inbox.Global.Label(), inbox.Replace.Label())
}

// checkStorable keeps a secret in an old rule out of the journal.
func (p *filePlan) checkStorable(rule agentsmd.Rule) error {
	if text := markdown.Printable(rule.Text); p.proj.settings.Redactor.Redact(text).String() != text {
		return fmt.Errorf("%s:%d holds what looks like a secret, which could not be kept for undo; remove that rule by hand",
			agentsmd.ShortPath(rule.File), rule.Line)
	}
	return nil
}

// dirsOf returns the directories in which the chains that hold a file are weighed.
func (r *promoter) dirsOf(proj *projectInfo, path string) []string {
	if proj.dir == "" {
		proj = r.projectAt(r.Here.Root)
	}
	if project.Within(path, proj.top) {
		return []string{proj.dir, filepath.Dir(path)}
	}
	return []string{proj.dir}
}

// checkRoom refuses a rule that an agent which the user runs here would cut off, and warns
// of one that pushes other text out.
func (p *filePlan) checkRoom(ctx context.Context, draft *agentsmd.Draft, row *manifest.Promotion) error {
	rule, written := draft.Find(p.t.heading, row.Line)
	if !written || !writesLine(row) {
		return nil
	}
	planned, size := p.planned(p.pending), len(draft.Bytes())
	for _, a := range p.Agents.Filter(agent.Used) {
		room := agentsmd.Room(a, planned, draft.Path, filepath.Dir(draft.Path))
		if size <= room || !p.runs(ctx, a, p.proj) {
			continue
		}
		p.full = true
		reads := fmt.Sprintf("%s reads only the first %d bytes of %s", a.Info().Title, room, agentsmd.ShortPath(draft.Path))
		if end := draft.BytesThrough(rule); end > room && !p.force {
			return fmt.Errorf("%s, and this rule would end at %d; make room, choose a section further up, or raise %s (--force writes it all the same)",
				reads, end, a.Instructions(nil, "").LimitSetting)
		}
		p.entry.warnf("%s, so it will miss the last %d", reads, size-room)
	}
	return nil
}

// checkBudget refuses edits that make a chain of files grow past the budget that the user has set.
func (p *filePlan) checkBudget() error {
	budget := p.proj.settings.Budget
	for _, path := range slices.Sorted(maps.Keys(p.pending)) {
		draft := p.pending[path]
		if budget == 0 || len(draft.Bytes()) <= len(p.drafts[path].Bytes()) {
			continue
		}
		dirs := p.dirsOf(p.proj, draft.Path)
		agent, chain := agentsmd.LargestChain(p.Agents, p.planned(p.pending), draft.Path, dirs...)
		_, before := agentsmd.LargestChain(p.Agents, p.planned(nil), draft.Path, dirs...)
		if size := agentsmd.Size(chain); size > budget && size > agentsmd.Size(before) {
			p.full = true
			return p.overBudget(agent, chain)
		}
	}
	return nil
}

func (p *filePlan) overBudget(agent string, chain []agentsmd.File) error {
	const named = 3
	var message strings.Builder
	if agent == "" {
		agent = "an agent"
	}
	size, budget := agentsmd.Size(chain), p.proj.settings.Budget
	fmt.Fprintf(&message, "%s would load %d bytes of instructions, %d over the budget of %d:", agent, size, size-budget, budget)
	var rules []agentsmd.Rule
	for _, file := range chain {
		fmt.Fprintf(&message, "\n  %6d  %s", file.Size, agentsmd.ShortPath(file.Path))
		if file.IsProse() {
			found, _ := agentsmd.ReadRules(file.Path) // it may not exist yet
			rules = append(rules, found...)
		}
	}
	slices.SortStableFunc(rules, func(a, b agentsmd.Rule) int { return len(b.Text) - len(a.Text) })
	if len(rules) > 0 {
		message.WriteString("\nThe longest rules, which could be shortened or retired:")
	}
	for _, rule := range rules[:min(named, len(rules))] {
		fmt.Fprintf(&message, "\n  %6d  %s:%d  %s", len(rule.Text), agentsmd.ShortPath(rule.File), rule.Line,
			p.proj.settings.Redactor.Redact(rule.Text).Truncate(60))
	}
	return fmt.Errorf("%s\nThe setting promote.budget_bytes raises the budget", message.String())
}
