// Package detect finds, without a language model, the sentences of a user's
// message that will still matter in a later session: preferences, conventions,
// corrections that generalise, decisions and gotchas.
//
// Start with [Find], or with [New] when the user has request patterns of their
// own. Everything here is a pure function of one message. Counting repeats and
// merging rewordings are the caller's job.
//
// A message goes through four steps: package prose drops what was pasted and
// splits the rest; package model scores each sentence alone; the setting (a
// rebuke, an interruption, a pasted document) shifts that score; and the sentence
// is reworded as a rule. Requests to remember skip the scoring.
package detect

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"hmem-import/curate/internal/detect/internal/model"
	"hmem-import/curate/internal/detect/internal/prose"
)

// Thresholds on [Sighting.Score].
const (
	// Strong is the least score of a sighting that is worth listing alone.
	Strong = 0.5
	// Weak is the least score that Find reports. Below Strong, a sighting is
	// worth listing only if it is repeated.
	Weak = 0.15
)

// Message is what a user typed, and what had just happened.
type Message struct {
	Text          string
	PrevAssistant string // the agent's last prose; its end is enough
	AfterTool     bool   // the agent ran a tool since the user last spoke
	Interrupted   bool   // the user stopped the agent or refused a tool call
}

// Kind says what sort of memory a sighting is. The edges are soft.
type Kind string

// The kinds of memory.
const (
	Preference Kind = "preference"
	Convention Kind = "convention"
	Correction Kind = "correction"
	Decision   Kind = "decision"
	Fact       Kind = "fact"
)

// Sighting is one passage that may be worth remembering.
type Sighting struct {
	Quote    string  // a substring of the message
	Rule     string  // the wording proposed, on one line
	Score    float64 // from 0 to 1; see Strong and Weak
	Kind     Kind
	Global   bool // worded as true of the user, or of all their projects
	Explicit bool // the user asked for it to be remembered; Score is 1
}

// Detector finds sightings. The zero value knows the built-in requests only.
// It is safe for concurrent use.
type Detector struct {
	patterns []*regexp.Regexp
}

// New returns a detector for which a sentence that matches one of patterns is an
// explicit request. Patterns are regular expressions that ignore case. The first
// group is the text to remember if it ends the sentence or is most of it.
func New(patterns []string) (*Detector, error) {
	d := &Detector{}
	for _, pattern := range patterns {
		re, err := regexp.Compile("(?i)" + pattern)
		if err != nil {
			return nil, fmt.Errorf("request pattern %q: %w", pattern, err)
		}
		if re.MatchString("") {
			return nil, fmt.Errorf("request pattern %q matches every message: make it require a word", pattern)
		}
		d.patterns = append(d.patterns, re)
	}
	return d, nil
}

// Version changes whenever the same message could give other sightings, so it
// belongs in a checkpoint, beside the user's patterns.
func Version() string { return "8" }

// Find is [Detector.Find] with no patterns of the user's.
func Find(m Message) []Sighting { return new(Detector).Find(m) }

// Find returns the sightings in m that score at least Weak, best first.
func (d *Detector) Find(m Message) []Sighting {
	return d.sightings(m, func(_ passage, score float64) bool { return score >= Weak })
}

// Instructions returns every sentence of m that tells the agent something,
// however little it looks like a lasting rule, best first. It serves to notice
// that a known rule was said again.
func (d *Detector) Instructions(m Message) []Sighting {
	return d.sightings(m, func(p passage, score float64) bool { return score >= Weak || p.instructs() })
}

func (d *Detector) sightings(m Message, wanted func(passage, float64) bool) []Sighting {
	passages := d.passages(m)
	found, passages := d.takeRequests(m, passages)
	around := newSetting(m, passages)
	for _, p := range passages {
		score := around.score(p)
		s := Sighting{Quote: p.Text, Score: score}
		if manner := mannerOf(p, around.namesFile); manner != "" && score < sureScore {
			s.Rule, s.Score, s.Kind = manner, mannerScore, Preference
		} else if wanted(p, score) {
			s.Rule, s.Kind, s.Global = reword(p.point), around.kindOf(p.Sentence), score >= Weak && isGlobal(p.Sentence)
		}
		if s.Rule != "" {
			found = append(found, s)
		}
	}
	slices.SortStableFunc(found, func(a, b Sighting) int { return cmp.Compare(b.Score, a.Score) })
	return found
}

// IsGlobal reports whether text is worded as true of the user or of all their
// projects, and not of one project.
func IsGlobal(text string) bool { return isGlobal(model.Read(text)) }

// isGlobal is cautious, since a global candidate shows in every project's inbox:
// the sentence must speak of the user, or of how the agent is to talk to them.
func isGlobal(s model.Sentence) bool {
	switch {
	case s.Classes.Has(cue().personal):
		return !s.Classes.Has(cue().place) || model.Personal(s) > 0
	case s.Classes.Has(cue().place):
		return false
	}
	firstPerson := slices.ContainsFunc(s.Words, func(w prose.Word) bool {
		return slices.Contains([]string{"i", "im", "id", "ill", "me", "my"}, w.Text)
	})
	return (firstPerson || s.Classes.Has(cue().taste)) && model.Personal(s) > 0
}
