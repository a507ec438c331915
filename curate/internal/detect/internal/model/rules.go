package model

import (
	"sync"

	"hmem-import/curate/internal/detect/internal/cues"
)

// classOdds is what each class of cue adds to the log-odds that a sentence will
// last. These were set by judgement; training learns corrections to them.
var classOdds = []struct {
	odds    float64
	classes []string
}{
	{2.5, []string{"future"}},
	{2, []string{"consent", "place", "personal", "decided", "again"}},
	{1.5, []string{"always", "never", "workflow", "everywhere", "norm", "banned", "belongs", "taste"}},
	{1, []string{"habit", "whenever", "note", "dont", "style"}},
	{0.75, []string{"otherwise", "purpose", "stop", "use", "follow", "craft", "tool"}},
	{0.5, []string{"contrast", "must", "every", "only", "our"}},
	{0.3, []string{"should", "we", "environment"}},
	{-0.3, []string{"praise"}},
	{-0.6, []string{"this", "now", "why", "past"}},
	{-1, []string{"screen", "lets", "order", "hedge", "broken"}},
	{-2.5, []string{"ask"}},
	{-3, []string{"once"}},
}

const (
	baseOdds     = -2.5
	questionOdds = -1.5
	wordOdds     = -0.03 // a long sentence holds more cues by chance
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
	if s.Asks() {
		odds += questionOdds
	}
	return odds
}
