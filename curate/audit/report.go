package audit

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"hmem-import/curate/agentsmd"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/redact"
)

// Report is the result of an audit.
type Report struct {
	Project string `json:"project"`
	// Sessions counts the project's sessions in which the user spoke.
	Sessions int `json:"sessions"`
	// Team is set if the sessions that the repository shares are among them.
	Team bool `json:"team,omitzero"`
	// Unread counts those that no model has read.
	Unread int     `json:"sessions_unread_by_model"`
	Rules  []*Rule `json:"rules"`
	Chains []Chain `json:"chains"`
	// Problems name the instruction files that could not be read.
	Problems []string `json:"problems"`

	activity []manifest.Activity
	// top is the checkout, or outside git the directory.
	top string
}

// Chain is the instruction files that one agent loads.
type Chain struct {
	Agent string   `json:"agent"`
	Files []string `json:"files"`
	Bytes int      `json:"bytes"`
	// Tokens is an estimate.
	Tokens int `json:"tokens"`
	Budget int `json:"budget"`
	// Sessions counts the agent's sessions in this project.
	Sessions int `json:"sessions"`
}

// OverBudget reports whether the chain is larger than it should be.
func (c Chain) OverBudget() bool { return c.Budget > 0 && c.Bytes > c.Budget }

// Rule is one rule and all that is known of it.
type Rule struct {
	Text   redact.Text `json:"text"`
	File   string      `json:"file"`
	Line   int         `json:"line"`
	Global bool        `json:"global"`
	// LoadedBy lists the agents that load the file.
	LoadedBy []string  `json:"loaded_by"`
	Findings []Finding `json:"findings"`
	// Ignored is set if it carries the [IgnoreMark], and so has no findings.
	Ignored bool `json:"ignored,omitzero"`

	Written time.Time `json:"written,omitzero"`
	DatedBy Dating    `json:"dated_by,omitempty"`
	Commit  string    `json:"commit,omitempty"`

	// Judged is set if a model has been shown the rule. If not, only its very words are counted.
	Judged bool `json:"judged"`
	// Verdict is empty for a rule that the user has never said.
	Verdict Verdict `json:"verdict,omitempty"`
	// Cause explains the verdict, where the counts do not: an agent does not load the file, or the repeats have stopped.
	Cause string `json:"cause,omitempty"`
	Record
	// People is set in a team's audit. It counts those who have said it; if it is not working, since it was written.
	People        *int `json:"people,omitzero"`
	PeopleAtLeast bool `json:"people_at_least,omitzero"`
	// ByAgent splits the record, if the rule was ever said.
	ByAgent map[string]*Record `json:"by_agent,omitempty"`
	// Quotes are the times that the user said it, oldest first.
	Quotes     []Quote     `json:"quotes,omitempty"`
	Promotions []Promotion `json:"promotions,omitempty"`

	source agentsmd.Rule
	// statements are the redacted [agentsmd.Rule.Statements]. A lead-in has none.
	statements []string
	// intro is the last prose above it in its section.
	intro *Rule
	// personal is set, in a team's audit, for a rule that only the user has.
	personal bool
	// step is set for an item of a numbered list or a checklist.
	step bool
	// An aside is only checked for stale names.
	aside bool
	// midList is set for a numbered item whose removal would leave a gap in the numbers.
	midList bool
	// pastBudget is set if a size limit would cut it off.
	pastBudget bool
	// candidates are the ids of those that it came from.
	candidates []string
	// objections are the times that the user said the opposite, oldest first.
	objections []objection
	// undone are the quotes behind its promotion that no longer stand.
	undone []Quote
	// later holds the sessions that began after it was written, and in which it was said.
	later map[sessionID]bool
	// blind lists the agents in use here that do not see it.
	blind []string
	// copiedFor lists those that load a copy of it instead, which answers for their sessions.
	copiedFor []string
}

// Dating says where a rule's date comes from.
type Dating string

// The sources of a date, best first.
const (
	ByPromotion Dating = "promotion"
	ByGit       Dating = "git"
	// ByEdit is the first known save of the file with a line that is not committed yet.
	ByEdit Dating = "uncommitted"
	// ByFile is the first known copy of the file that holds the rule, which may be far older.
	ByFile Dating = "file"
)

// Record is how often the user had to say a rule before it was written, and since.
type Record struct {
	Before Count `json:"before"`
	Since  Count `json:"since"`
}

// Count is in how many of some sessions a rule was said.
type Count struct {
	Said     int `json:"said"`
	Sessions int `json:"sessions"`
}

func (c Count) String() string { return fmt.Sprintf("%d of %d", c.Said, c.Sessions) }

// Quote is something that the user or a teammate said.
type Quote struct {
	Agent   string      `json:"agent"`
	Session string      `json:"session"`
	Time    time.Time   `json:"time"`
	Text    redact.Text `json:"quote"`
	// After is what the agent had just done.
	After redact.Text `json:"after,omitzero"`
	// Teammate marks another's words, and Author names them if they are known.
	Teammate bool        `json:"teammate,omitzero"`
	Author   redact.Text `json:"author,omitzero"`

	evidence *manifest.Evidence
	wording  redact.Text
	key      transcripts.Key
	sighting int64
	// byModel is set if a model, and not its words, tied it to a rule.
	byModel bool
}

// Kind is a sort of finding.
type Kind string

// The kinds of finding.
const (
	Repeated  Kind = "repeated"
	Unseen    Kind = "unseen"
	Stale     Kind = "stale"
	Conflict  Kind = "conflict"
	Duplicate Kind = "duplicate"
)

// Finding is something wrong with a rule.
type Finding struct {
	Kind   Kind   `json:"kind"`
	Detail string `json:"detail"`
	// Quotes are the user's words that it rests on, if any.
	Quotes []Quote `json:"quotes,omitempty"`
	// OtherFile and OtherLine give the rule that it conflicts with or duplicates.
	OtherFile string `json:"other_file,omitempty"`
	OtherLine int    `json:"other_line,omitzero"`

	remedy *remedy
	// mayOverride marks a conflict between a project's rule and a global one, which may be meant.
	mayOverride bool
}

// IsEarlierOfPair reports whether the finding is about two rules and the rule is the earlier,
// so that a list can show each pair once.
func (f Finding) IsEarlierOfPair(rule *Rule) bool {
	return f.OtherFile > rule.File || f.OtherFile == rule.File && f.OtherLine > rule.Line
}

// Has reports whether the rule has a finding of any of the kinds.
func (r *Rule) Has(kinds ...Kind) bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return slices.Contains(kinds, f.Kind) })
}

// With returns the rules that have a finding of any of the kinds.
func (r *Report) With(kinds ...Kind) []*Rule {
	return slices.DeleteFunc(slices.Clone(r.Rules), func(rule *Rule) bool { return !rule.Has(kinds...) })
}

// Failing returns the rules that are certainly stale or in conflict.
func (r *Report) Failing() []*Rule {
	fails := func(f Finding) bool { return f.Kind == Stale || f.Kind == Conflict && !f.mayOverride }
	return slices.DeleteFunc(slices.Clone(r.Rules), func(rule *Rule) bool { return !slices.ContainsFunc(rule.Findings, fails) })
}

// Unjudged counts the rules that no model has been shown.
func (r *Report) Unjudged() int {
	return len(slices.DeleteFunc(slices.Clone(r.Rules), func(rule *Rule) bool { return rule.Judged || len(rule.statements) == 0 }))
}

// Said returns the rules that the user has had to say: those that are not
// working first, by people, then the most often said.
func (r *Report) Said() []*Rule {
	said := slices.DeleteFunc(slices.Clone(r.Rules), func(rule *Rule) bool { return rule.Verdict == "" })
	order := []Verdict{NotWorking, LooksFixed, TooEarly}
	slices.SortStableFunc(said, func(a, b *Rule) int {
		if a.Verdict != b.Verdict {
			return slices.Index(order, a.Verdict) - slices.Index(order, b.Verdict)
		}
		return cmp.Or(b.peopleLetDown()-a.peopleLetDown(), b.timesSaid()-a.timesSaid())
	})
	return said
}

// report adds a finding, and returns it to be completed before the next is added.
func (r *Rule) report(kind Kind, detail string) *Finding {
	r.Findings = append(r.Findings, Finding{Kind: kind, Detail: detail})
	return &r.Findings[len(r.Findings)-1]
}

// Place names a file for a person: from the project's top if it lies there.
func (r *Report) Place(file string) string {
	if relative, err := filepath.Rel(r.top, file); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return agentsmd.ShortPath(file)
}

// Where names a rule's file and line.
func (r *Report) Where(rule *Rule) string { return fmt.Sprintf("%s:%d", r.Place(rule.File), rule.Line) }

// Origin says when a rule was written, and how that is known.
func (r *Rule) Origin() string {
	switch r.DatedBy {
	case ByPromotion:
		return "promoted on " + Day(r.Written)
	case ByGit:
		return "written on " + Day(r.Written) + ", in commit " + r.Commit
	case ByEdit:
		return "not committed yet, and there since " + Day(r.Written)
	}
	return "there since " + Day(r.Written) + " or earlier"
}

// Day writes a date as the reports do.
func Day(t time.Time) string { return t.Local().Format("2 January 2006") }
