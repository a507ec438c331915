package model

import (
	"cmp"
	_ "embed"
	"slices"
	"strconv"
	"strings"
	"sync"

	"hmem-import/curate/internal/detect/internal/cues"
)

//go:embed frames.txt
var framesSource string

// frame is one line of frames.txt, which explains the notation.
type frame struct {
	odds  float64
	steps []step
}

type step struct {
	classes cues.Set
	words   []string
	opens   bool // it must start a clause
	gap     int  // phrases that may come before it
}

const (
	nearGap = 4
	farGap  = 12
)

// frameIndex finds frames by their first step.
type frameIndex struct {
	all     []frame
	byClass [64][]int
	byWord  map[string][]int
}

var frames = sync.OnceValue(func() *frameIndex {
	index := &frameIndex{byWord: map[string][]int{}}
	for line := range strings.Lines(framesSource) {
		fields := strings.Fields(line)
		if len(fields) == 0 || fields[0] == "#" {
			continue
		}
		f, id := parseFrame(fields), len(index.all)
		index.all = append(index.all, f)
		for class := range f.steps[0].classes.Each {
			index.byClass[class] = append(index.byClass[class], id)
		}
		for _, word := range f.steps[0].words {
			index.byWord[word] = append(index.byWord[word], id)
		}
	}
	return index
})

func parseFrame(fields []string) frame {
	odds, err := strconv.ParseFloat(fields[0], 64)
	if err != nil {
		panic("frames.txt: " + err.Error())
	}
	f := frame{odds: odds}
	var next step
	for _, field := range fields[1:] {
		switch field {
		case "^":
			next.opens = true
		case "*":
			next.gap = nearGap
		case "**":
			next.gap = farGap
		default:
			for choice := range strings.SplitSeq(field, "|") {
				if choice[0] == '<' {
					next.classes |= cues.Named(strings.Trim(choice, "<>"))
				} else {
					next.words = append(next.words, choice)
				}
			}
			f.steps, next = append(f.steps, next), step{}
		}
	}
	return f
}

// framesIn returns the numbers of the frames that occur in s, strongest first.
func framesIn(s *Sentence) []int {
	index := frames()
	var found []int
	try := func(ids []int, at int) {
		for _, id := range ids {
			if fitsAt(s, index.all[id].steps, at) && !slices.Contains(found, id) {
				found = append(found, id)
			}
		}
	}
	for at, span := range s.Spans {
		try(index.byWord[s.Words[span.From].Text], at)
		for class := range span.Classes.Each {
			try(index.byClass[class], at)
		}
	}
	slices.SortFunc(found, func(a, b int) int { return cmp.Compare(index.all[b].odds, index.all[a].odds) })
	return found
}

func fitsAt(s *Sentence, steps []step, at int) bool {
	if !steps[0].accepts(s, s.Spans[at]) {
		return false
	}
	if len(steps) == 1 {
		return true
	}
	for next := at + 1; next < len(s.Spans) && next <= at+1+steps[1].gap; next++ {
		if fitsAt(s, steps[1:], next) {
			return true
		}
		if steps[1].gap == nearGap && s.Words[s.Spans[next].From].Text == "," {
			break
		}
	}
	return false
}

func (st *step) accepts(s *Sentence, span cues.Span) bool {
	if st.opens && !span.Opens {
		return false
	}
	return span.Classes.Has(st.classes) || slices.Contains(st.words, s.Words[span.From].Text)
}
