package extract

import (
	"cmp"
	_ "embed" // for the prompts
	"fmt"
	"strings"

	"hmem-import/curate/agentsmd"
	"hmem-import/transcripts"
)

var (
	//go:embed guidance.txt
	guidance string
	//go:embed format.txt
	format string
)

// Instructions returns the system prompt. The user's own prompt replaces what to
// look for, but not the form of the answer, on which the checks depend.
func Instructions(usersPrompt string) string {
	return cmp.Or(strings.TrimSpace(usersPrompt), strings.TrimSpace(guidance)) + "\n\n" + format
}

// Known is what a model should be told about a project.
type Known struct{ InForce, Proposed []string }

// Batch is the input of one call.
type Batch struct {
	Items []*Item
	Input string
	known map[string]Known
}

// Packer cuts a queue of items into batches.
type Packer struct {
	// Queue holds what is left. A project's items should be next to each other.
	Queue []*Item
	// Known is by project root.
	Known map[string]Known
}

// Next takes the items that fit into about the given number of tokens. It takes
// one even if that is too large, so that the queue always moves.
func (p *Packer) Next(tokens int) *Batch {
	batch := &Batch{known: p.Known}
	var input strings.Builder
	var last *Item
	for _, item := range p.Queue {
		piece := ""
		if last == nil || item.Project != last.Project {
			piece = projectHeading(p.Known[item.Project], tokens)
		}
		if last == nil || item.Session != last.Session {
			piece += "\n## Session\n"
		}
		piece += fmt.Sprintf("[m%d] %s\n", len(batch.Items)+1, item.render())
		if last != nil && agentsmd.Tokens(input.String())+agentsmd.Tokens(piece) > tokens {
			break
		}
		input.WriteString(piece)
		batch.Items, last = append(batch.Items, item), item
	}
	batch.Input = strings.TrimSpace(input.String())
	return batch
}

// Done removes a batch from the queue.
func (p *Packer) Done(batch *Batch) { p.Queue = p.Queue[len(batch.Items):] }

// projectHeading lists what is known, in at most about a third of a call.
func projectHeading(known Known, tokens int) string {
	return "\n# Project\n" + bullets("In force", known.InForce, tokens/4) + bullets("Proposed", known.Proposed, tokens/10)
}

func bullets(title string, lines []string, tokens int) string {
	var list strings.Builder
	for _, line := range lines {
		if line = "- " + head(line, 240) + "\n"; agentsmd.Tokens(list.String())+agentsmd.Tokens(line) <= tokens {
			list.WriteString(line)
		}
	}
	if list.Len() == 0 {
		return ""
	}
	return title + ":\n" + list.String()
}

// Keys lists the messages that the batch covers.
func (b *Batch) Keys() []transcripts.Key {
	keys := make([]transcripts.Key, len(b.Items))
	for i, item := range b.Items {
		keys[i] = item.Key
	}
	return keys
}
