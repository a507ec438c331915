package faults

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// fate is what the user has decided about a rule.
type fate int

const (
	undecided fate = iota
	ticked
	promoted
	rejected
	undone
)

// rule is something that the user may ask to have remembered.
type rule struct {
	// keyword is in the text, and in no other rule's.
	text, keyword  string
	id             string
	fate           fate
	toFile, toBank bool
	reworded       bool
	// reopened says that it was rejected once, which an old copy of the folder may still say.
	reopened bool
	// heldBy is the machine on which the user has touched it since the last full sync, or both.
	heldBy *soakMachine
	// tickedOn is where it was approved.
	tickedOn *soakMachine
}

var both = &soakMachine{}

func (s *soak) mayDecide(r *rule) bool { return r.heldBy == nil || r.heldBy == s.soakMachine }

func newRules() (rules []*rule) {
	for _, text := range []string{
		"Always install packages with *pnpm*.", "Keep all prices in integer *cents*.", "Never deploy on *Fridays*.",
		"Always indent Makefiles with *tabs*.", "Store every timestamp in *UTC*.", "Never edit the *vendored* folder.",
		"Always sign release *tags*.", "Write the *changelog* in the past tense.", "Never log a customer's *postcode*.",
		"Always run *shellcheck* on scripts.", "Give every image an *alt* attribute.", "Never mock the *ledger* in tests.",
		"Always make migrations *reversible*.", "Name feature branches after their *epic*.", "Always *paginate* list endpoints.",
		"Never hard-code a *currency* symbol.", "Always compress thumbnails as *WebP*.", "Document each queue in the *runbook*.",
	} {
		rules = append(rules, &rule{text: strings.ReplaceAll(text, "*", ""), keyword: " " + strings.Split(text, "*")[1]})
	}
	return rules
}

func (s *soak) rulesThatAre(wanted fate) []*rule {
	return slices.DeleteFunc(slices.Clone(s.rules), func(r *rule) bool { return r.fate != wanted })
}

// verdict collects the differences between a machine and its model.
type verdict []string

func (v *verdict) addf(format string, args ...any) { *v = append(*v, fmt.Sprintf(format, args...)) }

// expect wants a thing once if it must be there, at most once if it may, and otherwise never.
func (v *verdict) expect(what, where string, count int, must, may bool) {
	switch {
	case count > 1:
		v.addf("doubled: %q is %d times %s", what, count, where)
	case count == 0 && must:
		v.addf("lost: %q is not %s", what, where)
	case count == 1 && !must && !may:
		v.addf("unwanted: %q is %s", what, where)
	}
}

// check is for machines that have had their clean rerun.
func (s *soak) check() verdict {
	var v verdict
	s.checkMessages(&v)
	s.onEach(func() {
		var here verdict
		s.checkRules(&here)
		s.checkOwnText(&here)
		s.checkPrivacy(&here)
		if output := s.command("verify").run().output; !strings.Contains(output, "Checked ") || damage.MatchString(output) {
			here.addf("verify finds fault:\n%s", output)
		}
		folder := s.files(s.syncDir())
		if writes := s.writesOf(daily...); len(writes) > 0 || !maps.Equal(folder, s.files(s.syncDir())) {
			here.addf("a further run wrote to the folder, or: %q", writes)
		}
		for _, problem := range here {
			v.addf("%s%s", s.name, problem)
		}
	})
	return v
}

// damage is what verify says of it. Rewound turns and expired sessions are none.
var damage = regexp.MustCompile(`(?m)^(missing|partial|empty|unfinished|erased|doubled|forgotten|redaction): `)

// checkHook comes straight after a hook, since the clean rerun would make up for one that did nothing.
func (s *soak) checkHook(ended *session) {
	prompt := ended.Turns[len(ended.Turns)-1].Prompt
	if s.hookImports && !ended.forgotten && !ended.unsettled && !strings.Contains(s.stored(), mark.FindString(prompt)) {
		s.t.Fatalf("the hook did not import %q", prompt)
	}
	for _, r := range s.rulesThatAre(undecided) {
		if s.mayDecide(r) && !r.reopened && strings.Contains(prompt, r.text) && len(r.headingsIn(s.read(s.inbox()))) == 0 {
			s.t.Fatalf("the hook did not list %q", r.text)
		}
	}
}

var mark = regexp.MustCompile(`\bM\d{4}\b`)

// outline gives each document on the server with the marks in it.
func (s *soak) outline() string {
	var text strings.Builder
	documents := s.server.Documents(shopBank)
	for _, id := range slices.Sorted(maps.Keys(documents)) {
		fmt.Fprintln(&text, id, mark.FindAllString(documents[id].Text, -1))
	}
	return text.String()
}

// noteDelivered makes a message that has been on the server stay there, although it be rewound before the next check.
func (s *soak) noteDelivered() {
	for id, document := range s.server.Documents(shopBank) {
		if slices.ContainsFunc(s.onceForgotten, func(session string) bool { return strings.Contains(id, session) }) {
			continue
		}
		for _, name := range mark.FindAllString(document.Text, -1) {
			s.messages[name].delivered = true
		}
	}
}

func (s *soak) checkMessages(v *verdict) {
	counts, inHistory, outline := map[string]int{}, map[string]bool{}, s.outline()
	for _, name := range mark.FindAllString(outline, -1) {
		counts[name]++
	}
	for _, c := range slices.Concat(s.sessions, s.other.sessions) {
		if c.forgotten {
			s.bar(c)
			v.expect(c.name, "a forgotten session on the server", min(1, strings.Count(outline, c.name)), false, false)
			continue
		}
		for _, name := range mark.FindAllString(c.prose(), -1) {
			inHistory[name] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.messages)) {
		// A message that was rewound before any import saw it need not arrive. Nor can anything
		// show that one in a fork was said in a forgotten session, if it was rewound there.
		m := s.messages[name]
		v.expect(name, "on the server", counts[name], !m.saidIn.forgotten && (m.delivered || inHistory[name]), !m.barred)
		m.delivered = counts[name] > 0
	}
	if overlaps := s.server.Stats().Overlaps - s.racingOverlaps; overlaps > 0 && !s.serverForgets {
		v.addf("doubled: %d operations began while their document had another", overlaps)
	}
	for id, document := range s.server.Documents(shopBank) {
		if document.Partial {
			v.addf("lost: only a part of %s was extracted", id)
		}
	}
}

func (s *soak) checkRules(v *verdict) {
	prose, inbox, agentsMD, stored := s.prose(), s.read(s.inbox()), s.read(s.agentsMD()), s.stored()
	for _, r := range s.rules {
		listed, written, noted := r.headingsIn(inbox), linesWith(agentsMD, "", r.keyword), linesWith(stored, "hmem:note:", r.keyword)
		open, done := r.fate == undecided, r.fate == promoted
		v.expect(r.text, "in the inbox", len(listed), open && (s.listed[r] || strings.Contains(prose, r.text)), open)
		v.expect(r.text, "in AGENTS.md", len(written), done && r.toFile, false)
		v.expect(r.text, "a note on the server", len(noted), done && r.toBank, false)
		for _, line := range slices.Concat(listed, written, noted) {
			if r.reworded && !strings.Contains(line, rewording) {
				v.addf("lost: the user's wording of %q", line)
			}
		}
		s.listed[r] = len(listed) > 0
	}
}

// headingsIn leaves out the heading under which the user's notes on a finished entry stay.
func (r *rule) headingsIn(inbox string) []string {
	return slices.DeleteFunc(linesWith(inbox, "## ", r.keyword), func(line string) bool { return strings.HasPrefix(line, "## Notes on c-") })
}

func linesWith(text, prefix, part string) []string {
	return slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool {
		return !strings.HasPrefix(line, prefix) || !strings.Contains(line, part)
	})
}

func (s *soak) checkOwnText(v *verdict) {
	inbox := s.read(s.inbox())
	for _, note := range s.inboxNotes {
		v.expect(note, "in the inbox", strings.Count(inbox, "\n"+note+"\n"), true, true)
	}
	lines := slices.DeleteFunc(strings.Split(s.read(s.agentsMD()), "\n"), func(line string) bool {
		isRule := slices.ContainsFunc(s.rules, func(r *rule) bool { return strings.HasPrefix(line, "- ") && strings.Contains(line, r.keyword) })
		return isRule || line == "" || line == "## Learned rules"
	})
	if !slices.Equal(lines, s.ownLines) {
		v.addf("lost: the user's lines in AGENTS.md are %q, not %q", lines, s.ownLines)
	}
	for path := range s.files(s.shop) {
		if name := filepath.Base(path); name != "AGENTS.md" && name != "HEAD" && name != "config" {
			v.addf("unwanted: %s is left in the checkout", name)
		}
	}
}
