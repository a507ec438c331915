package faults

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// entry is a rule's place in the text of an inbox.
type entry struct {
	rule       *rule
	id         string
	start, end int
}

// Read without the product's parser, which is under test.
var wholeEntry = regexp.MustCompile(`(?m)^## (.*)\n<!-- hmem (c-\w+) -->\n(?:\n|- \[.\] .*\n)*?- \[.\] Reject\n`)

func (s *soak) entriesOf(inbox string, wanted fate) (entries []entry) {
	for _, at := range wholeEntry.FindAllStringSubmatchIndex(inbox, -1) {
		for _, r := range s.rulesThatAre(wanted) {
			if strings.Contains(inbox[at[2]:at[3]], r.keyword) {
				entries = append(entries, entry{rule: r, id: inbox[at[4]:at[5]], start: at[0], end: at[1]})
			}
		}
	}
	return entries
}

// openEntries leaves out what the other machine has touched since the last full sync (see decideOnBoth),
// and a wording that the user has since changed.
func (s *soak) openEntries(inbox string) []entry {
	return slices.DeleteFunc(s.entriesOf(inbox, undecided), func(e entry) bool {
		return !s.mayDecide(e.rule) || e.rule.reworded != strings.Contains(inbox[e.start:e.end], rewording)
	})
}

const rewording = ", as agreed."

func (s *soak) openEditor() bool {
	if s.buffer != "" {
		return false
	}
	s.buffer = s.read(s.inbox())
	s.notef("an editor reads the inbox")
	return s.buffer != ""
}

// editInbox saves the editor's buffer, however old, with one entry changed.
func (s *soak) editInbox() bool {
	text, current := s.buffer, s.read(s.inbox())
	if text == "" {
		text = current
	}
	entries := s.openEntries(text)
	if len(entries) == 0 {
		s.buffer = ""
		return false
	}
	if text != current {
		s.tally.add("fault: an editor saves an old copy")
	}
	e := pick(s, entries)
	edited := s.editEntry(e, text[e.start:e.end])
	s.notef("the editor saves (an old copy: %t):\n%s", text != current, edited)
	text, s.buffer = text[:e.start]+edited+text[e.end:], ""
	s.save(s.inbox(), text, s.oneIn(2))
	return true
}

func (s *soak) editEntry(e entry, text string) string {
	r := e.rule
	r.id, r.heldBy = e.id, s.soakMachine
	if s.oneIn(4) && !r.reworded {
		r.reworded = true
		text = strings.Replace(text, ".\n", rewording+"\n", 1)
	}
	switch kind := s.random.IntN(8); {
	case kind < 5:
		r.fate, r.toFile, r.toBank, r.tickedOn = ticked, kind < 4, kind > 2, s.soakMachine
		if r.toFile {
			text = tick(text, "AGENTS.md")
		}
		if r.toBank {
			text = tick(text, "Hindsight")
		}
	case kind == 5:
		r.fate = rejected
		text = tick(text, "Reject")
	default:
		s.inboxNotes = append(s.inboxNotes, fmt.Sprintf("My note %d: ask *Finance* first.", len(s.inboxNotes)))
		text += "\n" + s.inboxNotes[len(s.inboxNotes)-1] + "\n"
	}
	return text
}

func (s *soak) editAgentsMD() bool {
	line := fmt.Sprintf("Section %d describes  the _warehouse_.", len(s.ownLines))
	if text := s.read(s.agentsMD()); s.oneIn(2) {
		s.ownLines = slices.Insert(s.ownLines, 0, line)
		s.write(s.agentsMD(), line+"\n\n"+text)
	} else {
		s.ownLines = append(s.ownLines, line)
		s.write(s.agentsMD(), text+"\n"+line+"\n")
	}
	s.notef("AGENTS.md gets %q", line)
	return true
}
