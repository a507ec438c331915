package faults

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

func (s *soak) promote() bool {
	waiting := slices.DeleteFunc(s.rulesThatAre(ticked), func(r *rule) bool { return r.heldBy != s.soakMachine })
	if len(waiting) == 0 {
		return false
	}
	if s.attempt(slices.ContainsFunc(waiting, func(r *rule) bool { return r.toBank }), "promote") {
		for _, r := range waiting {
			r.fate = promoted
		}
	}
	return true
}

func (s *soak) reject() bool {
	entries := s.openEntries(s.read(s.inbox()))
	if len(entries) == 0 {
		return false
	}
	e := pick(s, entries)
	e.rule.id, e.rule.fate, e.rule.heldBy = e.id, rejected, s.soakMachine
	if !s.attempt(false, "inbox", "reject", e.id) {
		s.owed = append(s.owed, func() { s.rejectAgain(e) })
	}
	return true
}

// rejectAgain repeats a rejection that a fault has cut short. If the manifest was lost and an
// editor has saved a copy without the entry, nothing may know the id, and the rule stays undecided.
func (s *soak) rejectAgain(e entry) {
	isListed := strings.Contains(s.read(s.inbox()), "<!-- hmem "+e.id+" -->")
	isLogged := slices.ContainsFunc(linesWith(s.read(s.state+"/decisions/log.jsonl"), "", e.id), func(line string) bool { return json.Valid([]byte(line)) })
	switch again := s.command("inbox", "reject", e.id).run(); {
	case again.code == 0:
	case !isListed && !isLogged && strings.Contains(again.output, "no candidate has the id"):
		e.rule.fate, s.listed[e.rule] = undecided, false
	default:
		s.t.Fatalf("the rejection cannot be repeated: %s", again.output)
	}
}

// undo is given on either machine. The user first lets the promotion arrive.
func (s *soak) undo() bool {
	done := slices.DeleteFunc(s.rulesThatAre(promoted), func(r *rule) bool { return r.heldBy == both })
	if len(done) == 0 {
		return false
	}
	r := pick(s, done)
	command := func() []string {
		if r.tickedOn != s.soakMachine {
			s.catchUp()
			return []string{"undo", s.idOfPromoted(r)}
		}
		return []string{"undo", r.id}
	}
	if r.fate, r.heldBy = undone, s.soakMachine; r.tickedOn != s.soakMachine {
		s.tally.add("undos of the other machine's promotion")
	}
	if !s.attempt(r.toBank, command()...) {
		s.owed = append(s.owed, func() {
			if again := s.command(command()...).run(); again.code != 0 && !strings.Contains(again.output, "undone already") {
				s.t.Fatalf("the undo cannot be repeated: %s", again.output)
			}
		})
	}
	return true
}

var candidateID = regexp.MustCompile(`\bc-[0-9a-f]{6,}\b`)

// idOfPromoted looks a rule up among the receipts.
func (s *soak) idOfPromoted(r *rule) string {
	id := candidateID.FindString(strings.Join(linesWith(s.run("promotions"), "", r.text[:20]), "\n"))
	if id == "" {
		s.t.Fatalf("lost: there is no receipt for %q", r.text)
	}
	return id
}

// reopen takes back a rejection, by the id that the user saw on either machine.
func (s *soak) reopen() bool {
	// An old copy of an inbox may have a tick on Reject, which would be a new rejection.
	closed := slices.DeleteFunc(s.rulesThatAre(rejected), func(r *rule) bool { return r.heldBy != nil })
	if len(closed) == 0 || s.buffer != "" || s.other.buffer != "" {
		return false
	}
	r := pick(s, closed)
	s.catchUp()
	s.run("undo", r.id)
	r.fate, r.heldBy, r.reopened, s.listed[r] = undecided, s.soakMachine, true, true
	return true
}

// decideOnBoth has each machine decide on a rule without knowing of the other. A promotion
// outweighs a rejection, and either outweighs a rewording.
func (s *soak) decideOnBoth() bool {
	theirs := s.entriesOf(s.other.read(s.other.inbox()), undecided)
	entries := slices.DeleteFunc(s.entriesOf(s.read(s.inbox()), undecided), func(e entry) bool {
		return e.rule.heldBy != nil || e.rule.reworded || e.rule.reopened || !slices.ContainsFunc(theirs, func(o entry) bool { return o.rule == e.rule })
	})
	if len(entries) == 0 {
		return false
	}
	r := pick(s, entries).rule
	insist := func(usesServer bool, args ...string) {
		if !s.attempt(usesServer, args...) {
			s.run(args...)
		}
	}
	s.onEach(func() {
		id := s.entries()[r.text]
		switch kind := s.random.IntN(6); {
		case kind == 0:
			insist(false, "inbox", "edit", id, "--text", strings.TrimSuffix(r.text, ".")+rewording)
		case kind < 3:
			insist(false, "inbox", "reject", id)
			if r.id = id; r.fate != promoted {
				r.fate = rejected
			}
		default:
			r.fate, r.toFile, r.toBank = promoted, r.toFile || kind < 5, r.toBank || kind > 3
			s.run("inbox", "approve", id, "--to", []string{"agents-md", "agents-md,hindsight", "hindsight"}[kind-3])
			insist(kind > 3, "promote", id, "--yes")
		}
	})
	r.heldBy, r.tickedOn, r.reworded = both, both, r.fate == undecided
	return true
}

// forget names a session that this machine has, or that the other has imported.
func (s *soak) forget() bool {
	c := pick(s, slices.Concat(s.sessions, s.other.sessions))
	if c.forgotten || c.unsettled || s.copyOf(c) == nil && !strings.Contains(s.outline(), c.name) {
		return false
	}
	s.noteForgotten(c)
	s.wish(c, "forget", "--session", c.name, "--yes")
	return true
}

func (s *soak) noteForgotten(c *session) {
	c.forgotten, s.onceForgotten = true, append(s.onceForgotten, c.name)
	// What it had sent for its parent goes with it, unless a history still has that.
	for name := range c.carried {
		s.messages[name].delivered = false
	}
}

func (s *soak) lift() bool {
	c := pick(s, s.sessions)
	if !c.forgotten || c.unsettled {
		return false
	}
	c.forgotten = false
	for name := range c.carried {
		if m := s.messages[name]; m.saidIn == c.conversation {
			m.barred = false
		}
	}
	s.wish(c, "forget", "--session", c.name, "--lift")
	return true
}

func (s *soak) wish(c *session, args ...string) {
	settle := func() {
		if c.unsettled = false; c.forgotten && s.copyOf(c) != nil {
			s.bar(s.copyOf(c))
		}
	}
	// If the server was not told, the other machine has no way to take it back yet.
	c.unsettled = true
	if r := s.runIntoFault(true, args...); r.code == 0 && !strings.Contains(r.output, "only through sync.dir") {
		settle()
		return
	}
	s.owed = append(s.owed, func() {
		// Another machine's session may have lost its last document meanwhile, and is then known only there.
		if again := s.command(args...).run(); s.copyOf(c) == nil && strings.Contains(again.output, "no session has") {
			s.other.run(args...)
		} else if again.code != 0 {
			s.t.Fatalf("%q cannot be repeated: %s", args, again.output)
		}
		settle()
	})
}

// bar notes that a machine has seen these messages in a forgotten session, so that no fork may bring them back.
func (s *soak) bar(c *session) {
	for _, name := range mark.FindAllString(c.prose(), -1) {
		if m := s.messages[name]; m.saidIn == c.conversation {
			m.barred = true
		}
	}
}

func (m *soakMachine) copyOf(c *session) *session {
	if at := slices.IndexFunc(m.sessions, func(own *session) bool { return own.conversation == c.conversation }); at >= 0 {
		return m.sessions[at]
	}
	return nil
}
