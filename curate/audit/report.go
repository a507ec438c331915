package audit

import (
	"fmt"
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
	Sessions int     `json:"sessions"`
	Rules    []*Rule `json:"rules"`
	Chains   []Chain `json:"chains"`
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

	// Verdict is empty for a rule that the user has never said.
	Verdict Verdict `json:"verdict,omitempty"`
	// Cause explains the verdict, where the counts do not: an agent does not load the file, or the repeats have stopped.
	Cause string `json:"cause,omitempty"`
	Record
	// ByAgent splits the record, if the rule was ever said.
	ByAgent map[string]*Record `json:"by_agent,omitempty"`
	// Quotes are the times that the user said it, oldest first.
	Quotes     []Quote     `json:"quotes,omitempty"`
	Promotions []Promotion `json:"promotions,omitempty"`

	source    agentsmd.Rule
	leadIn    string
	sentences []*sentence
	// step is set for an item of a numbered list or a checklist.
	step bool
	// An aside is only checked for stale names, and shell says that it is a line of a shell block.
	aside, shell bool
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

// Quote is something that the user said.
type Quote struct {
	Agent   string      `json:"agent"`
	Session string      `json:"session"`
	Time    time.Time   `json:"time"`
	Text    redact.Text `json:"quote"`
	// After is what the agent had just done.
	After redact.Text `json:"after,omitzero"`

	wording  redact.Text
	key      transcripts.Key
	sighting int64
	// firm is set if it would be listed as a rule by itself.
	firm bool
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

	remedy *Proposal
}

// Echoes reports whether the finding is about two rules and the rule is the earlier,
// so that a list can show each pair once.
func (f Finding) Echoes(rule *Rule) bool {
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

// Said returns the rules that the user has had to say: those that are not
// working first, then the most often said.
func (r *Report) Said() []*Rule {
	said := slices.DeleteFunc(slices.Clone(r.Rules), func(rule *Rule) bool { return rule.Verdict == "" })
	order := []Verdict{NotWorking, LooksFixed, TooEarly}
	slices.SortStableFunc(said, func(a, b *Rule) int {
		if a.Verdict != b.Verdict {
			return slices.Index(order, a.Verdict) - slices.Index(order, b.Verdict)
		}
		return b.Before.Said + b.Since.Said - a.Before.Said - a.Since.Said
	})
	return said
}

// report adds a finding, and returns it to be completed before the next is added.
func (r *Rule) report(kind Kind, detail string) *Finding {
	r.Findings = append(r.Findings, Finding{Kind: kind, Detail: detail})
	return &r.Findings[len(r.Findings)-1]
}
