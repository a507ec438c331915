package faults

import (
	"errors"
	"fmt"
	"strings"

	"hmem-import/internal/testkit"
	"hmem-import/transcripts"
)

type session struct {
	testkit.Session
	agent transcripts.Agent
	// keeps is the number of turns that no rewind takes, since the last names an earlier one's secret.
	keeps int
}

func (s *soak) startSession() bool {
	agent := pick(s, []transcripts.Agent{transcripts.Pi, transcripts.Pi, transcripts.Copilot, transcripts.OpenCode})
	started := &session{Session: s.generator.Session(s.shop, 1), agent: agent}
	s.sessions = append(s.sessions, started)
	s.speak(started)
	return true
}

func (s *soak) grow() bool {
	s.addTurn(pick(s, s.sessions))
	return true
}

func (s *soak) fork() bool {
	parent := pick(s, s.sessions)
	forked := &session{Session: s.generator.Fork(parent.Session, 1+s.random.IntN(len(parent.Turns))), agent: parent.agent}
	if endsUnnamed(forked.Turns) {
		return false
	}
	forked.keeps = min(parent.keeps, len(forked.Turns))
	s.sessions = append(s.sessions, forked)
	s.notef("%s is a fork of %s", forked.ID, parent.ID)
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
	s.notef("%s is rewound", rewound.ID)
	s.goOnOrStop(rewound)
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
	turn.Prompt = fmt.Sprintf("Now look at ticket %s.", s.newMark())
	if !s.oneIn(4) {
		turn.Prompt += "\n\nRemember this: " + pick(s, s.rules).text
	}
	answer := &turn.Steps[len(turn.Steps)-1]
	answer.Text = fmt.Sprintf("That closes %s.", s.newMark())
	if s.oneIn(6) {
		// A few of these fill a document, so that the session is cut into parts.
		for range 5 {
			answer.Text += strings.Repeat(" The totals agree again.", 100) + " So does " + s.newMark() + "."
		}
	}
	if s.oneIn(3) {
		s.plantSecret(turn)
	}
	s.store(spoken)
}

func (s *soak) newMark() string {
	s.messages++
	return fmt.Sprintf("M%04d", s.messages)
}

func (s *soak) store(saved *session) {
	s.notef("%s %s has %d turns, to %q", saved.agent, saved.ID, len(saved.Turns), saved.Turns[len(saved.Turns)-1].Prompt)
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

// prose returns all that the histories hold now.
func (s *soak) prose() string {
	var text strings.Builder
	for _, session := range s.sessions {
		for _, turn := range session.Turns {
			fmt.Fprintln(&text, turn.Prompt, turn.Steps[len(turn.Steps)-1].Text)
		}
	}
	return text.String()
}
