// Package inbox reads and edits the Markdown file in which a person reviews
// candidate memories. It knows the file's syntax, and neither disk nor manifest.
//
//	<!-- hmem batch 3 -->
//
//	# shop (`~/src/shop`)
//
//	## Use pnpm here, not npm.
//	<!-- hmem c-7f3a9c -->
//
//	- [x] AGENTS.md (`~/src/shop/AGENTS.md`, +8 tokens; suggested)
//	- [ ] Reject
//
// [Parse] finds each [Entry] and reports what is unclear as a [Problem]. A
// [Card] is what the program has to say about an entry. [File.Insert],
// [File.Update] and [File.Remove] splice cards in and out, and never touch a
// line that the program did not write: its own lines are known by their
// [Fingerprints]. [File.Appendix] serves writers that may only append.
//
// An entry's identity is its comment, not its wording. The highest batch
// comment, wherever it stands, says which additions the saved copy had seen;
// that tells a deleted entry from one that an editor's stale buffer dropped.
package inbox

import (
	"slices"

	"hmem-import/inbox/markdown"
)

// Choice is what a box stands for.
type Choice string

// The choices. The first four are destinations.
const (
	AgentsMD  Choice = "agents-md"
	Global    Choice = "global"
	Hindsight Choice = "hindsight"
	Memini    Choice = "memini"
	// Replace removes the rule that the entry contradicts.
	Replace Choice = "replace"
	// Retire removes a rule and adds none.
	Retire Choice = "retire"
	Reject Choice = "reject"
)

// Servers are the destinations that are memory servers.
var Servers = []Choice{Hindsight, Memini}

// Destinations are the places to which a rule can be promoted.
var Destinations = append([]Choice{AgentsMD, Global}, Servers...)

var labels = map[Choice]string{
	AgentsMD: "AGENTS.md", Global: "Global instructions", Hindsight: "Hindsight", Memini: "memini",
	Replace: "Replace the old rule", Retire: "Retire the rule", Reject: "Reject",
}

// Label returns the words beside the box.
func (c Choice) Label() string { return labels[c] }

// Box is one line of an entry's task list.
type Box struct {
	Choice Choice
	Ticked bool
	// Detail is the Markdown that a card shows in brackets after the label.
	Detail string
}

// Place is a first-level heading: a project, or the global entries.
type Place struct {
	Global bool
	// Name and Path are as written. A person may have given only one of them.
	Name, Path string
}

// Entry is a candidate as it stands in the file.
type Entry struct {
	// ID is empty in an entry that a person has just written.
	ID string
	// Text is the heading, without Markdown escapes.
	Text string
	// Line is the heading's line, counted from 1.
	Line int
	// Place is the first-level heading above it, if there is one.
	Place Place
	// Broken says that a Problem makes the entry unsafe to act on.
	Broken bool

	heading markdown.Block
	end     int // the line after its last
	idLine  int
	boxes   []foundBox
}

// Ticks returns the ticked choices, in the order of their lines.
func (e *Entry) Ticks() []Choice {
	var ticks []Choice
	for _, box := range e.boxes {
		if box.ticked && !slices.Contains(ticks, box.choice) {
			ticks = append(ticks, box.choice)
		}
	}
	return ticks
}

// HasBoxes reports whether the entry has a box that stands for a choice.
func (e *Entry) HasBoxes() bool {
	return slices.ContainsFunc(e.boxes, func(b foundBox) bool { return b.choice != "" })
}

// Problem is something in the file that only its owner can fix.
type Problem struct {
	Line int `json:"line"`
	// ID names the entry concerned, if there is one.
	ID      string `json:"id,omitempty"`
	Message string `json:"message"`
}

// File is a parsed inbox, with the changes made to it since. Its exported
// fields go on describing the file as parsed.
type File struct {
	Entries  []*Entry
	Problems []Problem
	// Batch is the number in the highest batch comment.
	Batch int
	// Ambiguous says that entries may be hidden or muddled, so that the absence
	// of one proves nothing.
	Ambiguous bool

	source    *markdown.Source
	eol       string
	mentioned map[string]int // id -> first line that has its comment
	markers   []int
	sections  []section
	top       int // the line of the first section or entry

	edited []string // one slot for each line; a slot holds any number of lines
	added  []addition
	batch  int
}

// section is the run of lines under one first-level heading.
type section struct {
	place Place
	end   int
	// heading has no lines in a section that is being added.
	heading markdown.Block
}

// CheckUnicode fails for a file in a legacy encoding, whose headings would be misread.
func (f *File) CheckUnicode() error { return f.source.CheckUnicode() }

// Mentions reports whether the bytes of the file hold an id's comment, even
// where Markdown hides it.
func (f *File) Mentions(id string) bool {
	_, ok := f.mentioned[id]
	return ok
}
