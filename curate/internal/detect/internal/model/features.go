package model

import (
	"math"
	"math/bits"
	"strings"
	"sync"

	"hmem-import/curate/internal/detect/internal/cues"
	"hmem-import/curate/internal/detect/internal/prose"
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
	stemFeature
	outlineFeature
	edge // stands for the start and the end of the sentence
)

// A smaller value makes a weight dearer to learn, so classes, which carry over
// to other wording, are preferred to single words.
const (
	biasValue      = 5
	classValue     = 1
	frameValue     = 1
	stemValue      = 0.7
	outlineValue   = 0.7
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
	// stem stands for the start of the phrase. It is 0 for a function word.
	stem uint32
}

// stemLength is in bytes.
const stemLength = 5

var functionWords = sync.OnceValue(func() map[string]bool {
	words := map[string]bool{prose.Code: true, prose.Path: true, prose.Number: true}
	for word := range strings.FieldsSeq(`the a an this that these those it its them they there is are be was were been
		to of in on at for from with by as and or but so if when then not no dont should must can will we you i my your our
		all any each every only have has do does just also one some before after into than more too , ? :`) {
		words[word] = true
	}
	return words
})

// otherWords stands, in an outline, for a run of words that have no class.
const otherWords = 64

// outline returns what is left of the unit when its subject matter is ignored.
func (u unit) outline() uint32 {
	switch {
	case u.stem == 0:
		return u.phrase
	case u.classes != 0:
		return uint32(bits.TrailingZeros64(uint64(u.classes)))
	}
	return otherWords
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
		u, length := unit{phrase: 2166136261, classes: span.Classes}, 0 // FNV-1a
		for _, word := range s.Words[span.From:span.To] {
			for i := range len(word.Text) {
				u.phrase = (u.phrase ^ uint32(word.Text[i])) * 16777619
				if length++; length <= stemLength {
					u.stem = u.phrase
				}
			}
		}
		if span.To == span.From+1 && functionWords()[s.Words[span.From].Text] {
			u.stem = 0
		}
		all = append(all, u)
	}
	return append(all, all[0])
}

// Features calls emit with each feature of s: its phrases and their classes,
// alone, side by side and one apart, its stems, its outline, its frames, and each
// pair of its classes.
func Features(s Sentence, emit func(Feature)) {
	all := units(s)
	damping := min(1, math.Sqrt(usualLength/float64(len(all))))
	emit(Feature{mix(biasFeature, 0, 0), biasValue})
	for i := 1; i < len(all); i++ {
		if i < len(all)-1 {
			emit(Feature{mix(phraseFeature, all[i].phrase, 0), phraseValue * damping})
		}
		if all[i].stem != 0 {
			emit(Feature{mix(stemFeature, all[i].stem, 0), stemValue * damping})
		}
		emit(Feature{mix(phrasePairFeature, all[i-1].phrase, all[i].phrase), phraseValue * damping})
		emitPairs(neighbourFeature, all[i-1], all[i], neighbourValue*damping, emit)
		if i > 1 {
			emitPairs(skipFeature, all[i-2], all[i], skipValue*damping, emit)
		}
	}
	emitOutline(all, outlineValue*damping, emit)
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

// emitOutline emits the grammar of a sentence in twos and threes, as in
// "_ should be _". It carries over to subjects that no example has.
func emitOutline(all []unit, value float64, emit func(Feature)) {
	last, lastPair := all[0].outline(), uint32(0)
	for _, u := range all[1:] {
		next := u.outline()
		if next == otherWords && last == otherWords {
			continue
		}
		pair := mix(outlineFeature, last, next)
		emit(Feature{pair, value})
		if lastPair != 0 {
			emit(Feature{mix(outlineFeature, lastPair, next), value})
		}
		last, lastPair = next, pair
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
