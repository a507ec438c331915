package curate

import (
	"fmt"
	"slices"

	"hmem-import/inbox"
	"hmem-import/manifest"
	"hmem-import/transcripts/redact"
)

// Plan is what a promotion or an undo would do or, once applied, has done.
type Plan struct {
	Entries []PlannedEntry `json:"entries"`
	Files   []FileChange   `json:"files"`
	// Elsewhere counts the ticked entries of other projects.
	Elsewhere int `json:"ticked_elsewhere"`
	// Problems and Notices are those of the [Listing]. Blocked counts the
	// problems that stop a ticked entry or may hide one.
	Problems []inbox.Problem `json:"problems"`
	Notices  []string        `json:"-"`
	Blocked  int             `json:"-"`

	request PromoteRequest
}

// PlannedEntry is the part of a [Plan] that concerns one candidate.
type PlannedEntry struct {
	ID    string         `json:"id"`
	Text  redact.Text    `json:"text"`
	Ticks []inbox.Choice `json:"ticks"`
	// Status is promoted, rejected, undone, restored or failed. An entry that
	// failed stays as it is, though some of its steps may be done.
	Status   string   `json:"status"`
	Steps    []Step   `json:"steps"`
	Warnings []string `json:"warnings"`
	Error    string   `json:"error,omitempty"`
}

// StatusFailed is the status of a [PlannedEntry] that has an Error.
const StatusFailed = "failed"

func (e *PlannedEntry) fail(err error) {
	if e.Status = StatusFailed; e.Error != "" {
		e.Error += "\n"
	}
	e.Error += err.Error()
}

func (e *PlannedEntry) warnf(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(e.Warnings, warning) {
		e.Warnings = append(e.Warnings, warning)
	}
}

// Step is one write to one place. Once it is made, it is also the receipt.
type Step struct {
	Receipt     string                   `json:"receipt,omitempty"`
	Destination string                   `json:"destination"`
	Action      manifest.PromotionAction `json:"action"`
	// Place is a file, a bank or a namespace.
	Place    string      `json:"place"`
	Line     int         `json:"line,omitzero"`
	Document string      `json:"document,omitempty"`
	Replaced redact.Text `json:"replaced,omitzero"`
	// Kept is what a trim left of Replaced.
	Kept redact.Text `json:"kept,omitzero"`
	// Queued says that the server has not answered yet; `retry` goes on.
	Queued bool `json:"queued,omitzero"`
}

// StepOf describes a row of the journal.
func StepOf(p *manifest.Promotion) Step {
	step := Step{
		Destination: p.Destination, Action: p.Action, Place: p.Place, Line: p.Line, Document: p.Document, Replaced: p.Replaced, Kept: p.Kept,
	}
	if p.ID > 0 {
		step.Receipt = p.Receipt()
	}
	return step
}

// FileChange is the effect of a whole [Plan] on one instruction file.
type FileChange struct {
	Path string `json:"path"`
	// Diff is a unified diff, with any secret in its context redacted.
	Diff        redact.Text `json:"diff"`
	BytesBefore int         `json:"bytes_before"`
	BytesAfter  int         `json:"bytes_after"`
	// Loaded is the size of the largest chain that holds the file, afterwards.
	Loaded int `json:"loaded_bytes"`
	Budget int `json:"budget_bytes"`
}

// OnlyAddsProjectRules reports whether the plan does no more than reject entries
// and add lines to projects' own files, without a warning.
func (p *Plan) OnlyAddsProjectRules() bool {
	return !slices.ContainsFunc(p.Entries, func(e PlannedEntry) bool {
		return len(e.Warnings) > 0 || slices.ContainsFunc(e.Steps, func(s Step) bool {
			return s.Destination != string(inbox.AgentsMD) || !s.Replaced.IsEmpty()
		})
	})
}

// Failed counts the entries that have an error.
func (p *Plan) Failed() int {
	failed := 0
	for _, entry := range p.Entries {
		if entry.Status == StatusFailed {
			failed++
		}
	}
	return failed
}
