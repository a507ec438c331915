package prompt

import (
	_ "embed" // for the prompt
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"hmem-import/curate/agentsmd"
	"hmem-import/manifest"
)

//go:embed consolidation.txt
var consolidationFormat string

// ConsolidationInstructions returns the system prompt, with the user's own idea of what is worth keeping.
func ConsolidationInstructions(usersPrompt string) string {
	if usersPrompt = strings.TrimSpace(usersPrompt); usersPrompt != "" {
		return "The proposals were picked by this brief, which decides what is worth keeping:\n" + usersPrompt + "\n\n" + consolidationFormat
	}
	return consolidationFormat
}

// Status says what an item of a consolidation is.
type Status string

// The statuses, as the instructions explain them.
const (
	Stated    Status = "stated"
	Habit     Status = "habit"
	Requested Status = "requested"
	InForce   Status = "in force"
	Open      Status = "open"
	Held      Status = "held"
	Rejected  Status = "rejected"
)

// Item is a proposal, a candidate or a rule in force.
type Item struct {
	Status Status
	Text   string
	// Under holds the headings above a rule in force, one to a line.
	Under string
	// Sessions, Last and Quotes are left out of what a person has decided on.
	Sessions int
	Last     time.Time
	Quotes   []string
	// People and TeammatesOnly are set for what was said in a team's shared sessions.
	People        int
	TeammatesOnly bool
}

// Sizes in characters.
const (
	maxItem  = 400
	maxQuote = 200
	maxUnder = 60
)

// render numbers the quotes from firstQuote on, unless that is 0.
func (it Item) render(firstQuote int) string {
	facts := string(it.Status)
	if it.Under != "" {
		facts += "; under: " + head(strings.ReplaceAll(it.Under, "\n", " > "), maxUnder)
	}
	if it.Sessions > 0 {
		facts += fmt.Sprintf("; sessions: %d; last: %s", it.Sessions, it.Last.UTC().Format(time.DateOnly))
	}
	if it.People > 1 {
		facts += fmt.Sprintf("; people: %d", it.People)
	}
	if it.TeammatesOnly {
		facts += "; teammates"
	}
	line := fmt.Sprintf("(%s) %s", facts, head(it.Text, maxItem))
	for i, quote := range it.Quotes {
		label := "said"
		if firstQuote > 0 {
			label = "q" + strconv.Itoa(firstQuote+i)
		}
		line += " | " + label + ": " + head(quote, maxQuote)
	}
	return strings.Join(strings.Fields(line), " ")
}

// Tokens is the item's share of a call.
func (it Item) Tokens() int { return labelTokens + agentsmd.Tokens(it.render(100)) }

// Consolidation is the input of one call.
type Consolidation struct {
	New, Known []Item
	// Places are the sections and files that a new rule could go to.
	Places []string
}

// PlaceInstructions follow the instructions of a call that has places.
const PlaceInstructions = `
Places are the sections ("file#heading") of the project's instruction files, and the files that hold for only a part of it. ` +
	`Add "place": "p3" to a group that has a rule if a maintainer would look for that rule there, beside rules on the same subject: ` +
	`a file for a part only if the rule concerns nothing but that part. It will be added to the end of that section's rules, so choose none ` +
	`whose rules there are of another sort, such as commands, caveats or examples. If none clearly fits, give no place. ` +
	`With a place, write the rule in the form of the rules in force under that heading: if they open with a bold label, give it one in the same style.
`

// TeamInstructions follow the instructions of a run that reads a team's shared sessions.
const TeamInstructions = `
These conversations are a whole team's. "teammates" marks an item that only others said, and "people" says how many said one, if several did. ` +
	`Different people word one rule differently, so look for its group with care: a way of working that several ask for is worth more than one person's habit. ` +
	`Nobody overturns another person's decision: where people disagree, rate each side by itself, and name the other in contradicts.
`

// Input writes the items for the model.
func (c Consolidation) Input() string {
	var input strings.Builder
	if len(c.Places) > 0 {
		input.WriteString("# Places\n")
		for i, place := range c.Places {
			fmt.Fprintf(&input, "[p%d] %s\n", i+1, place)
		}
		input.WriteString("\n")
	}
	input.WriteString("# Known\n")
	for i, item := range c.Known {
		fmt.Fprintf(&input, "[k%d] %s\n", i+1, item.render(0))
	}
	input.WriteString("\n# New\n")
	quotes := 0
	for i, item := range c.New {
		fmt.Fprintf(&input, "[n%d] %s\n", i+1, item.render(quotes+1))
		quotes += len(item.Quotes)
	}
	return strings.TrimSpace(input.String())
}

// Group is items that the model takes for one rule. Items are numbered through
// New and then Known. None is in two groups.
type Group struct {
	Items, Contradicts []int
	// Loose are the quotes of its new items that do not bear it out. One is always left.
	Loose []string
	// Rule, Worth and Scope are zero where the model gave none. Rule is yet to be redacted.
	Rule  string
	Worth manifest.Worth
	Scope manifest.Scope
	// Place is one of the call's places, or empty.
	Place string
}

// Check reads the answer, and passes over labels that name no item.
func (c Consolidation) Check(answer string) ([]Group, error) {
	memories, err := memoriesIn(answer)
	var groups []Group
	grouped := map[int]bool{}
	for _, memory := range memories {
		group := Group{
			Contradicts: c.numbers(field(memory, "contradicts")), Rule: ruleOf(memory),
			Scope: manifest.Scope(choice(memory, "scope", string(manifest.ScopeProject), string(manifest.ScopeGlobal))),
		}
		if worth, err := strconv.Atoi(text(field(memory, "worth"))); err == nil {
			group.Worth = min(max(manifest.Worth(worth), manifest.WorthNothing), manifest.WorthMost)
		}
		for i, place := range c.Places {
			if named := strings.Trim(text(field(memory, "place")), "[]"); named == place || strings.EqualFold(named, "p"+strconv.Itoa(i+1)) {
				group.Place = place
			}
		}
		for _, item := range c.numbers(field(memory, "ids")) {
			if !grouped[item] {
				group.Items, grouped[item] = append(group.Items, item), true
			}
		}
		if len(group.Items) > 0 {
			group.Loose = c.looseQuotes(group.Items, listOf(field(memory, "loose")))
			groups = append(groups, group)
		}
	}
	return groups, err
}

func (c Consolidation) looseQuotes(items []int, labels []any) []string {
	var loose, all []string
	n := 0
	for i, item := range c.New {
		for _, quote := range item.Quotes {
			if n++; !slices.Contains(items, i) {
				continue
			}
			if all = append(all, quote); slices.ContainsFunc(labels, func(label any) bool { return text(label) == "q"+strconv.Itoa(n) }) {
				loose = append(loose, quote)
			}
		}
	}
	if !slices.ContainsFunc(all, func(quote string) bool { return !slices.Contains(loose, quote) }) {
		return nil
	}
	return loose
}

func (c Consolidation) numbers(labels any) []int {
	var numbers []int
	for _, value := range listOf(labels) {
		label := strings.ToLower(strings.Trim(text(value), "[]"))
		switch n, _ := strconv.Atoi(strings.TrimLeft(label, "nk")); {
		case n < 1:
		case label[0] == 'n' && n <= len(c.New):
			numbers = append(numbers, n-1)
		case label[0] == 'k' && n <= len(c.Known):
			numbers = append(numbers, len(c.New)+n-1)
		}
	}
	return numbers
}
