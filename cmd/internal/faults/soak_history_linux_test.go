package faults

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"hmem-import/internal/testkit"
	"hmem-import/transcripts"
)

// session is one machine's copy of a conversation.
type session struct {
	testkit.Session
	*conversation
	// keeps is the number of turns that no rewind takes, since the last names an earlier one's secret.
	keeps int
}

// conversation is what all copies of a session share.
type conversation struct {
	agent transcripts.Agent
	// name is the id that the agent shows.
	name string
	// forgotten is the user's last wish, and unsettled says that a fault has cut it short.
	forgotten, unsettled bool
	// carried holds the marks of all that any copy has ever had.
	carried map[string]bool
}

// message is a prompt or a part of an answer.
type message struct {
	saidIn *conversation
	// delivered says that a check has seen it on the server, and barred that a forget has seen it in its session.
	delivered, barred bool
}

func newSession(started testkit.Session, agent transcripts.Agent) *session {
	c := &conversation{agent: agent, name: started.ID, carried: map[string]bool{}}
	if agent == transcripts.OpenCode {
		c.name = testkit.OpenCodeID(started)
	}
	return &session{Session: started, conversation: c}
}

func (s *soak) startSession() bool {
	started := newSession(s.generator.Session(s.shop, 1), pick(s, []transcripts.Agent{transcripts.Pi, transcripts.Pi, transcripts.Copilot, transcripts.OpenCode}))
	s.sessions = append(s.sessions, started)
	s.speak(started)
	return true
}

// copySession gives the other machine all of a session or its start. Each copy then goes its own way.
func (s *soak) copySession() bool {
	original := pick(s, s.sessions)
	copied := *original
	copied.Turns = slices.Clone(original.Turns[:pick(s, []int{len(original.Turns), 1 + s.random.IntN(len(original.Turns))})])
	if endsUnnamed(copied.Turns) {
		return false
	}
	copied.keeps, copied.Dir = min(copied.keeps, len(copied.Turns)), s.other.shop
	if at := slices.IndexFunc(s.other.sessions, func(old *session) bool { return old.conversation == copied.conversation }); at < 0 {
		s.other.sessions = append(s.other.sessions, &copied)
	} else if old := s.other.sessions[at]; len(old.Turns) < len(copied.Turns) && strings.HasPrefix(copied.prose(), old.prose()) {
		old.Turns, old.keeps = copied.Turns, copied.keeps
		copied = *old
	} else {
		return false
	}
	s.on(s.other, func() {
		s.notef("%s is copied here", copied.name)
		s.store(&copied)
	})
	return true
}

func (s *soak) grow() bool {
	s.addTurn(pick(s, s.sessions))
	return true
}

func (s *soak) fork() bool {
	parent := pick(s, s.sessions)
	return s.forkAt(parent, 1+s.random.IntN(len(parent.Turns)))
}

func (s *soak) forkAt(parent *session, turns int) bool {
	forked := newSession(s.generator.Fork(parent.Session, turns), parent.agent)
	if endsUnnamed(forked.Turns) {
		return false
	}
	forked.keeps, forked.Dir = min(parent.keeps, len(forked.Turns)), s.shop
	s.sessions = append(s.sessions, forked)
	s.notef("%s is a fork of %s", forked.name, parent.name)
	s.goOnOrStop(forked)
	return true
}

func (s *soak) rewind() bool {
	rewound := pick(s, s.sessions)
	if len(rewound.Turns) < 2 {
		return false
	}
	kept := rewound.Turns[:1+s.random.IntN(len(rewound.Turns)-1)]
	if len(kept) < rewound.keeps {
		return false
	}
	rewound.Turns = kept
	s.notef("%s is rewound", rewound.name)
	s.goOnOrStop(rewound)
	return true
}

// expire deletes a session, as agents do with old ones. One that names a secret late is needed to redact it.
func (s *soak) expire() bool {
	old := pick(s, s.sessions)
	if old.agent != transcripts.Pi || old.keeps > 0 || old.unsettled || len(s.sessions) == 1 {
		return false
	}
	s.notef("%s expires", old.name)
	s.must(os.Remove(testkit.PiPath(s.piDir(), old.Session)))
	s.sessions = slices.DeleteFunc(s.sessions, func(c *session) bool { return c == old })
	return true
}

func (s *soak) goOnOrStop(changed *session) {
	if s.oneIn(3) {
		s.store(changed)
	} else {
		s.addTurn(changed)
	}
}

func (s *soak) addTurn(grown *session) {
	grown.Session = s.generator.Grow(grown.Session, 1)
	s.speak(grown)
}

// speak gives the last turn words that the model can recognise.
func (s *soak) speak(spoken *session) {
	turn := &spoken.Turns[len(spoken.Turns)-1]
	turn.Prompt = fmt.Sprintf("Now look at ticket %s.", s.newMark(spoken))
	if !s.oneIn(4) {
		turn.Prompt += "\n\nRemember this: " + pick(s, s.rules).text
	}
	answer := &turn.Steps[len(turn.Steps)-1]
	answer.Text = fmt.Sprintf("That closes %s.", s.newMark(spoken))
	if s.oneIn(6) {
		// A few of these fill a document, so that the session is cut into parts.
		for range 5 {
			answer.Text += strings.Repeat(" The totals agree again.", 100) + " So does " + s.newMark(spoken) + "."
		}
	}
	if s.oneIn(3) {
		s.plantSecret(turn)
	}
	s.store(spoken)
}

func (s *soak) newMark(spoken *session) string {
	name := fmt.Sprintf("M%04d", len(s.messages)+1)
	s.messages[name] = &message{saidIn: spoken.conversation}
	return name
}

func (s *soak) store(saved *session) {
	marks := mark.FindAllString(saved.prose(), -1)
	s.notef("%s %s has %s, to %q", saved.agent, saved.name, marks, saved.Turns[len(saved.Turns)-1].Prompt)
	for _, name := range marks {
		saved.carried[name] = true
	}
	switch saved.agent {
	case transcripts.Pi:
		s.must(testkit.WritePi(s.piDir(), saved.Session))
	case transcripts.Copilot:
		s.must(testkit.WriteCopilot(s.path(".copilot"), saved.Session))
	default:
		db, err := testkit.OpenOpenCode(s.path(".local/share/opencode"))
		s.must(err)
		s.must(errors.Join(db.Write(saved.Session), db.Close()))
	}
}

func (c *session) prose() string {
	var text strings.Builder
	for _, turn := range c.Turns {
		fmt.Fprintln(&text, turn.Prompt, turn.Steps[len(turn.Steps)-1].Text)
	}
	return text.String()
}

// prose returns all that the machine's histories hold now.
func (m *soakMachine) prose() string {
	var text strings.Builder
	for _, session := range m.sessions {
		text.WriteString(session.prose())
	}
	return text.String()
}
