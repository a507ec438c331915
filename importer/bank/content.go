package bank

import "slices"

// ToolResults says which results of tools are sent.
type ToolResults string

// The choices of [ToolResults]. Only pi-hindsight can ask for successes alone.
const (
	NoResults         ToolResults = "none"
	FailedResults     ToolResults = "errors"
	SuccessfulResults ToolResults = "successes"
	AllResults        ToolResults = "all"
)

// Content says what of a conversation is sent. It is plain data.
type Content struct {
	User, Assistant bool
	ToolCalls       bool
	ToolResults     ToolResults
	Calls, Results  ToolFilter
	// OmitTimestamps leaves the time out of each turn; the document keeps its own.
	OmitTimestamps bool
}

// ToolFilter selects tools by name. A nil Include admits all.
type ToolFilter struct {
	Include []string `json:"include,omitzero"`
	Exclude []string `json:"exclude,omitzero"`
}

func (f ToolFilter) admits(tool string) bool {
	return (f.Include == nil || slices.Contains(f.Include, tool)) && !slices.Contains(f.Exclude, tool)
}

// and returns the filter that admits what both admit.
func (f ToolFilter) and(other ToolFilter) ToolFilter {
	both := ToolFilter{Include: f.Include, Exclude: distinct(f.Exclude, other.Exclude)}
	if other.Include != nil {
		both.Include = slices.DeleteFunc(slices.Clone(other.Include), func(tool string) bool { return !f.admits(tool) })
	}
	return both
}

// KeepsCall reports whether calls of tool are sent.
func (c Content) KeepsCall(tool string) bool { return c.ToolCalls && c.Calls.admits(tool) }

// KeepsResult reports whether a result of tool is sent.
func (c Content) KeepsResult(tool string, failed bool) bool {
	wanted := SuccessfulResults
	if failed {
		wanted = FailedResults
	}
	return (c.ToolResults == AllResults || c.ToolResults == wanted) && c.Results.admits(tool)
}

// NeedsToolOutput reports whether results of tools that succeeded must be read.
func (c Content) NeedsToolOutput() bool {
	return c.ToolResults == AllResults || c.ToolResults == SuccessfulResults
}

func defaultContent() Content {
	return Content{User: true, Assistant: true, ToolCalls: true, ToolResults: FailedResults}
}

// ContentChoice is the user's changes to the plugin's [Content]. An unset field
// changes nothing, and Tools narrows the plugin's filters.
type ContentChoice struct {
	Roles       []string
	ToolCalls   *bool
	ToolResults ToolResults
	Tools       ToolFilter
}

func (c Content) with(choice ContentChoice) Content {
	if choice.Roles != nil {
		c.User, c.Assistant = slices.Contains(choice.Roles, "user"), slices.Contains(choice.Roles, "assistant")
		if !c.Assistant { // tools are the assistant's doing
			c.ToolCalls, c.ToolResults = false, NoResults
		}
	}
	if choice.ToolCalls != nil {
		c.ToolCalls = *choice.ToolCalls
	}
	if choice.ToolResults != "" {
		c.ToolResults = choice.ToolResults
	}
	c.Calls, c.Results = c.Calls.and(choice.Tools), c.Results.and(choice.Tools)
	return c
}
