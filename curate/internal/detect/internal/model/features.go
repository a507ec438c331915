package model

import (
	"math"
	"sync"

	"hmem-import/curate/internal/detect/internal/cues"
)

// Feature is one thing that is true of a sentence.
type Feature struct {
	Hash  uint32
	Value float64
}

// Kinds of feature. They keep the hashes apart.
const (
	biasFeature uint32 = iota + 1
	phraseFeature
	phrasePairFeature
	classFeature
	classPairFeature
	neighbourFeature
	skipFeature
	frameFeature
	edge // stands for the start and the end of the sentence
)

// A smaller value makes a weight dearer to learn, so classes, which carry over
// to other wording, are preferred to single words.
const (
	biasValue      = 5
	classValue     = 1
	frameValue     = 1
	phraseValue    = 0.6
	neighbourValue = 0.5
	skipValue      = 0.3
	classPairValue = 0.3
)

// usualLength is the number of phrases past which each counts for less.
const usualLength = 12

var noise = sync.OnceValue(func() cues.Set { return cues.Named("filler", "swear") })

// unit is a span as the features see it.
type unit struct {
	phrase  uint32
	classes cues.Set
}

// symbols yields the unit's classes, or the phrase itself if it has none.
func (u unit) symbols(yield func(uint32) bool) {
	if u.classes == 0 {
		yield(u.phrase)
	}
	for class := range u.classes.Each {
		if !yield(uint32(class)) {
			return
		}
	}
}

// units returns the spans of s without fillers and swearing, between two edges.
func units(s Sentence) []unit {
	all := append(make([]unit, 0, len(s.Spans)+2), unit{phrase: mix(edge, 0, 0)})
	for _, span := range s.Spans {
		if span.Classes.Has(noise()) || len(all) == 1 && s.Words[span.From].Text == "," {
			continue
		}
		hash := uint32(2166136261) // FNV-1a
		for _, word := range s.Words[span.From:span.To] {
			for i := range len(word.Text) {
				hash = (hash ^ uint32(word.Text[i])) * 16777619
			}
		}
		all = append(all, unit{hash, span.Classes})
	}
	return append(all, all[0])
}

// Features calls emit with each feature of s: its phrases and their classes,
// alone, side by side and one apart, its frames, and each pair of its classes.
func Features(s Sentence, emit func(Feature)) {
	all := units(s)
	damping := min(1, math.Sqrt(usualLength/float64(len(all))))
	emit(Feature{mix(biasFeature, 0, 0), biasValue})
	for i := 1; i < len(all); i++ {
		if i < len(all)-1 {
			emit(Feature{mix(phraseFeature, all[i].phrase, 0), phraseValue * damping})
		}
		emit(Feature{mix(phrasePairFeature, all[i-1].phrase, all[i].phrase), phraseValue * damping})
		emitPairs(neighbourFeature, all[i-1], all[i], neighbourValue*damping, emit)
		if i > 1 {
			emitPairs(skipFeature, all[i-2], all[i], skipValue*damping, emit)
		}
	}
	for _, id := range s.frames {
		emit(Feature{mix(frameFeature, uint32(id), 0), frameValue})
	}
	classes := s.Classes &^ noise()
	for a := range classes.Each {
		emit(Feature{mix(classFeature, uint32(a), 0), classValue})
		for b := range (classes & (1<<a - 1)).Each {
			emit(Feature{mix(classPairFeature, uint32(a), uint32(b)), classPairValue * damping})
		}
	}
}

func emitPairs(kind uint32, first, second unit, value float64, emit func(Feature)) {
	for a := range first.symbols {
		for b := range second.symbols {
			emit(Feature{mix(kind, a, b), value})
		}
	}
}

func mix(kind, a, b uint32) uint32 {
	x := (uint64(a)<<32 | uint64(b)) + uint64(kind)*0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return uint32(x >> 32)
}
