package detect

import (
	"math"
	"slices"
	"strings"

	"hmem-import/curate/internal/detect/internal/cues"
	"hmem-import/curate/internal/detect/internal/model"
)

// The model learns from examples of which a third last, so its log-odds are
// moved and scaled to put the best threshold for real messages at Strong.
const (
	strongOdds = -0.2
	oddsScale  = 1.2
	weakOdds   = strongOdds - 1.7/oddsScale
)

// What the setting adds to the log-odds of a passage.
const (
	interruptedOdds = 0.6 // the user stopped the agent to say it
	pushbackOdds    = 0.3 // it opens with a refusal
	correctingOdds  = 0.2 // and the agent has just run something
	exclaimedOdds   = 0.3
	rebukeOdds      = 0.5  // people lose their temper over what they have said before
	answerOdds      = -0.7 // it answers the agent's question, so it is about this task
	limitOdds       = -0.5 // another sentence limits the message to this turn
	typesetOdds     = -1   // long, and with dashes that few people type: probably another agent's words
	documentOdds    = -2   // a plan or review that someone else wrote
	templateOdds    = -4   // its orders are for the role that it assigns
	introducedOdds  = 2    // an item under "our conventions:"
	vagueOdds       = -1.5 // what it is about was said elsewhere
	denyingOdds     = 0.3  // people state a rule when it has been broken
	itemOdds        = -0.5 // most lists are of things to do
	detailOdds      = -0.4 // for each of a figure, a bracket and a quotation: they belong to one task
	choreOdds       = -3
	fragmentOdds    = -3 // a word, a heading or a list of names
)

// usualPassages is the size past which a message gets too many chances to look like a rule.
const usualPassages = 6

// longMessage is a length in bytes.
const longMessage = 400

// setting is what surrounds the passages of one message.
type setting struct {
	odds       float64
	correcting bool
	template   bool
	namesFile  bool
}

func newSetting(m Message, passages []passage) setting {
	var s setting
	if len(passages) == 0 {
		return s
	}
	var all cues.Set
	for _, p := range passages {
		all |= p.Classes
		s.namesFile = s.namesFile || slices.ContainsFunc(p.Words, isFile)
	}
	pushesBack := passages[0].Classes.Has(cue().pushback)
	for _, shift := range []struct {
		holds bool
		odds  float64
	}{
		{m.Interrupted, interruptedOdds},
		{pushesBack, pushbackOdds},
		{m.AfterTool && pushesBack, correctingOdds},
		{strings.Contains(m.Text, "!"), exclaimedOdds},
		{all.Has(cue().rebuke), rebukeOdds},
		{strings.HasSuffix(strings.TrimSpace(m.PrevAssistant), "?") && !pushesBack, answerOdds},
		{all.Has(cue().once), limitOdds},
		{len(m.Text) > longMessage && strings.Contains(m.Text, "—"), typesetOdds},
	} {
		if shift.holds {
			s.odds += shift.odds
		}
	}
	s.odds -= max(0, math.Log(float64(len(passages))/usualPassages))
	s.correcting = m.Interrupted || all.Has(cue().rebuke) || pushesBack && (m.AfterTool || m.PrevAssistant != "")
	s.template = len(passages) > 2 && assignsRole(passages[0].Sentence)
	return s
}

// assignsRole recognises the opening of a prompt template: "You are a reviewer".
func assignsRole(s model.Sentence) bool {
	opening := strings.ToLower(s.Text[:min(len(s.Text), 16)])
	return len(s.Words) > 5 && slices.ContainsFunc([]string{"you are a ", "you are an ", "you are the ", "act as ", "your task is", "your job is"},
		func(role string) bool { return strings.HasPrefix(opening, role) })
}

func (s setting) score(p passage) float64 {
	odds := p.odds + s.odds
	switch {
	case s.template:
		odds += templateOdds
	case p.introduced:
		odds += introducedOdds
	case p.at.Document:
		odds += documentOdds
	case p.at.Item:
		odds += itemOdds
	}
	if p.point.Classes.Has(cue().denial) {
		odds += denyingOdds
	}
	for _, marks := range []string{"0123456789", "(", `"`} {
		if strings.ContainsAny(p.Text, marks) {
			odds += detailOdds
		}
	}
	if !p.introduced && p.isChore() {
		odds += choreOdds
	}
	if p.isVague() {
		odds += vagueOdds
	}
	if p.isFragment() || strings.HasSuffix(p.Text, ":") {
		odds += fragmentOdds
	}
	return maxScore / (1 + (2*maxScore-1)*math.Exp(-oddsScale*(odds-strongOdds)))
}

// maxScore leaves a score of 1 to explicit requests.
const maxScore = 0.99

func (s setting) kindOf(sentence model.Sentence) Kind {
	switch c := sentence.Classes; {
	case c.Has(cue().decided):
		return Decision
	case s.correcting:
		return Correction
	case c.Has(cue().taste | cue().personal):
		return Preference
	case c.Has(cue().directive | cue().standing):
		return Convention
	}
	return Fact
}
