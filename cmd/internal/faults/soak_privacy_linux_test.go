package faults

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"hmem-import/internal/testkit"
	"hmem-import/transcripts"
	"hmem-import/transcripts/redact/redacttest"
)

// unnamedMark ends a turn whose password only the next turn gives away.
const unnamedMark = "It still fails."

// newPrivateWord returns a word that no rule would redact for its look.
func (s *soak) newPrivateWord() string {
	word := "zebra"
	for range 5 {
		word += pick(s, []string{"ma", "li", "no", "ra", "te", "ko"})
	}
	s.private = append(s.private, word+"n")
	return word + "n"
}

// plantSecret has the user give a secret, and the agent repeat its bare value.
func (s *soak) plantSecret(turn *testkit.Turn) {
	answer := &turn.Steps[len(turn.Steps)-1]
	secret := pick(s, redacttest.Secrets(s.random.Uint64()))
	if s.oneIn(2) {
		secret.Value = s.newPrivateWord()
		secret.Text = fmt.Sprintf(pick(s, []string{"password=%s", "<private>%s</private>", "das Passwort dafür ist %s"}), secret.Value)
		answer.Text += " I tried " + secret.Value + "."
	} else {
		s.private = append(s.private, secret.Value)
	}
	turn.Prompt = secret.Text + "\n\n" + turn.Prompt
	s.tally.add("secrets planted")
}

// nameSecretLate lets a bare value be imported and distilled, and only then calls it a password.
func (s *soak) nameSecretLate() bool {
	late, word := pick(s, s.sessions), s.newPrivateWord()
	s.addTurn(late)
	turn := &late.Turns[len(late.Turns)-1]
	turn.Prompt = "Try " + word + " there. " + turn.Prompt
	turn.Steps[len(turn.Steps)-1].Text += " I tried " + word + ". " + unnamedMark
	s.store(late)
	s.attempt(true, "project-sessions")
	s.attempt(false, "distill")
	s.addTurn(late)
	late.Turns[len(late.Turns)-1].Prompt += "\n\npassword=" + word
	s.store(late)
	late.keeps = len(late.Turns)
	return true
}

// endsUnnamed reports whether a session cut to these turns would never name its last password.
func endsUnnamed(turns []testkit.Turn) bool {
	steps := turns[len(turns)-1].Steps
	return strings.HasSuffix(steps[len(steps)-1].Text, unnamedMark)
}

// optOut starts a session and excludes it: at once, when its rule is listed, or when the other machine has its rejection.
func (s *soak) optOut() bool {
	excluded := newSession(s.generator.Session(s.shop, 1), pick(s, []transcripts.Agent{transcripts.Pi, transcripts.Copilot, transcripts.OpenCode}))
	wording := "Always send the invoices to " + s.newPrivateWord() + "."
	excluded.Turns[0].Prompt = "Remember this: " + wording
	s.store(excluded)
	if s.oneIn(3) {
		s.attempt(false, "distill")
	} else if s.oneIn(2) {
		s.attempt(false, "inbox", "reject", s.distill()[wording])
		s.syncFolder()
		s.on(s.other, func() { s.attempt(false, "distill") })
	}
	id := excluded.name
	if excluded.agent != transcripts.OpenCode && s.oneIn(2) {
		id = strings.ToUpper(id)
	}
	s.excluded = append(s.excluded, id)
	s.notef("%s is opted out", id)
	s.onEach(s.writeSettings)
	return true
}

func (s *soak) writeSettings() {
	excluded, err := json.Marshal(s.excluded)
	s.must(err)
	s.configure(fmt.Sprintf(`{"distill": {"limit": 0}, "hook": {"import": %t, "daily_tokens": 90000000}, "exclude": {"sessions": %s}, "sync": {"dir": %q}}`,
		s.hookImports, excluded, s.syncDir()))
}

// checkPrivacy searches the bytes of every file of ours, and the server.
func (s *soak) checkPrivacy(v *verdict) {
	places := s.files(s.state)
	maps.Copy(places, s.files(s.syncDir()))
	places["the server"], places[s.agentsMD()] = s.stored()+fmt.Sprint(s.server.Directives(shopBank)), s.read(s.agentsMD())
	for path, content := range places {
		isLog := strings.HasPrefix(path, s.syncDir()) || strings.HasPrefix(path, s.state+"/decisions/")
		if isLog && (mark.MatchString(content) || strings.Contains(content, "Remember this")) || strings.HasPrefix(path, s.syncDir()) && strings.Contains(content, s.home) {
			v.addf("leaked: a quote or a path is in %s", path)
		}
	}
	for place, content := range places {
		if i := slices.IndexFunc(s.private, func(value string) bool { return strings.Contains(content, value) }); i >= 0 {
			v.addf("leaked: %q is in %s", s.private[i], place)
		}
	}
}
