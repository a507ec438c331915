package model

import (
	"sync"

	"hmem-import/curate/internal/detect/internal/cues"
)

// classOdds is what each class of cue adds to the log-odds that a
// sentence will last. Like the odds of the frames, these were set by judgement.
var classOdds = []struct {
	odds    float64
	classes []string
}{
	{0.8, []string{"future", "consent", "place", "personal", "decided", "again"}},
	{0.6, []string{"always", "never", "workflow", "everywhere", "norm", "banned", "belongs", "taste"}},
	{0.4, []string{"habit", "whenever", "note", "dont", "style"}},
	{0.3, []string{"otherwise", "purpose", "stop", "use", "follow", "craft", "tool"}},
	{0.2, []string{"contrast", "must", "every", "only", "our"}},
	{0.1, []string{"should", "we", "environment"}},
	{-0.3, []string{"praise"}},
	{-0.6, []string{"this", "now", "why", "past"}},
	{-1, []string{"screen", "lets", "order", "hedge", "broken"}},
	{-2.5, []string{"ask"}},
	{-3, []string{"once"}},
}

const (
	baseOdds     = -2.5
	questionOdds = -1.5
	wordOdds     = -0.03 // a long sentence holds more frames by chance
	// Frames overlap with the classes and with each other, so the strongest counts
	// for a share of its odds, and each further one for less.
	frameShare = 0.7
	frameDecay = 0.35
)

var oddsByClass = sync.OnceValue(func() (odds [64]float64) {
	for _, group := range classOdds {
		for class := range cues.Named(group.classes...).Each {
			odds[class] = group.odds
		}
	}
	return odds
})

// RuleOdds returns the log-odds that s will last, by the rules alone.
func RuleOdds(s Sentence) float64 {
	odds, byClass := baseOdds+wordOdds*float64(len(s.Words)), oddsByClass()
	for class := range s.Classes.Each {
		odds += byClass[class]
	}
	index, share := frames(), frameShare
	for _, id := range s.frames {
		odds += share * index.all[id].odds
		share *= frameDecay
	}
	if s.Asks() && !s.AsksPolitely() {
		odds += questionOdds
	}
	return odds
}
