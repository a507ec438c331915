package faults

import (
	"fmt"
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
	// listed says that a check has seen it in the inbox, and verified in which fate.
	listed   bool
	verified fate
}

func (r *rule) checked() bool { return r.verified == r.fate }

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

// check is for a machine that has had its clean rerun.
func (s *soak) check() verdict {
	var v verdict
	s.checkMessages(&v)
	s.checkRules(&v)
	s.checkOwnText(&v)
	s.checkPrivacy(&v)
	if writes := s.writesOf(daily...); len(writes) > 0 {
		v.addf("a further run wrote: %q", writes)
	}
	return v
}

// checkHook comes straight after a hook, since the clean rerun would make up for one that did nothing.
func (s *soak) checkHook(prompt string) {
	if s.hookImports && !strings.Contains(s.stored(), mark.FindString(prompt)) {
		s.t.Fatalf("the hook did not import %q", prompt)
	}
	for _, r := range s.rulesThatAre(undecided) {
		if strings.Contains(prompt, r.text) && len(r.headingsIn(s.read(s.inbox()))) == 0 {
			s.t.Fatalf("the hook did not list %q", r.text)
		}
	}
}

var mark = regexp.MustCompile(`\bM\d{4}\b`)

func (s *soak) checkMessages(v *verdict) {
	counts := map[string]int{}
	for _, message := range mark.FindAllString(s.stored(), -1) {
		counts[message]++
	}
	prose := s.prose()
	for n := range s.messages {
		message := fmt.Sprintf("M%04d", n+1)
		// A message that was rewound before any import saw it need not arrive.
		v.expect(message, "on the server", counts[message], s.delivered[message] || strings.Contains(prose, message), true)
		s.delivered[message] = counts[message] > 0
	}
	if overlaps := s.server.Stats().Overlaps; overlaps > 0 {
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
		v.expect(r.text, "in the inbox", len(listed), open && (r.listed || strings.Contains(prose, r.text)), open)
		v.expect(r.text, "in AGENTS.md", len(written), done && r.toFile, false)
		v.expect(r.text, "a note on the server", len(noted), done && r.toBank, false)
		for _, line := range slices.Concat(written, noted) {
			if r.reworded && !strings.Contains(line, ", as agreed.") {
				v.addf("lost: the user's wording of %q", line)
			}
		}
		r.listed, r.verified = len(listed) > 0, r.fate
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
		if name := filepath.Base(path); name != "AGENTS.md" && name != "HEAD" {
			v.addf("unwanted: %s is left in the checkout", name)
		}
	}
}
