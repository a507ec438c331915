package detect

import (
	"slices"
	"strings"

	"hmem-import/curate/internal/detect/internal/prose"
)

// An order is spent once it is carried out, but the manner in it may be a habit:
// "run a.py with --quiet" today, "run b.py with --quiet" tomorrow. Such orders are
// worded without their particular file so that the repeats meet, and are scored
// so that it takes two sessions to list one.
const mannerScore = 0.27

// sureScore is the score from which a sentence is a rule as it stands.
const sureScore = 0.75

// maxObject is the most words between the verb and its manner.
const maxObject = 5

var (
	routineVerbs = []string{
		"read", "reread", "re-read", "review", "run", "rerun", "execute", "test", "check", "edit", "build", "compile",
		"install", "search", "lint", "format", "commit", "push", "merge", "deploy", "start",
	}
	manners = []string{
		"in full", "fully", "completely", "entirely", "in its entirety", "in their entirety", "end to end", "top to bottom",
		"from top to bottom", "line by line", "in one go", "one at a time", "one by one", "separately", "in parallel",
		"serially", "sequentially", "in the background", "in isolation", "in the container", "in a container", "headless",
	}
	// An instrument is a manner too: "with --quiet", "via docker".
	instrumentWords = []string{"with", "without", "using", "via", "through", "inside", "under", "in"}
)

// mannerOf returns the order in p as a general rule, or "" if it names no
// manner. In a message that names a file, "it" is taken to be that file.
func mannerOf(p passage, namesFile bool) string {
	if p.at.Document || p.Classes.Has(cue().once|cue().standing) {
		return ""
	}
	for verb, w := range p.Words {
		if !slices.Contains(routineVerbs, w.Text) || !isOrder(p.Words[:verb]) {
			continue
		}
		for _, span := range p.Spans {
			if span.From <= verb+1 {
				continue
			}
			if span.From > verb+1+maxObject || p.Words[span.From-1].Text == "," {
				break
			}
			if manner := mannerAt(p, span.From); manner != "" {
				if object := generalObject(p, p.Words[verb+1:span.From], namesFile); object != "" {
					return capitalise(w.Text) + " " + object + " " + manner + "."
				}
			}
		}
	}
	return ""
}

// isOrder reports whether a verb that follows these words asks for the action.
func isOrder(before []prose.Word) bool {
	if len(before) == 0 {
		return true
	}
	for _, w := range before[max(0, len(before)-4):] {
		if slices.Contains([]string{"dont", "not", "no", "never", "i", "ill", "we", "when", "if"}, w.Text) {
			return false
		}
	}
	return slices.Contains([]string{",", ":", "and", "then", "now", "first", "please", "just", "ok", "also", "to", "you", "should", "must"}, before[len(before)-1].Text)
}

func mannerAt(p passage, at int) string {
	rest := p.Text[p.Words[at].Start:]
	for _, manner := range manners {
		last := at + strings.Count(manner, " ")
		if last < len(p.Words) && strings.EqualFold(rest[:p.Words[last].End-p.Words[at].Start], manner) {
			return manner
		}
	}
	if at+1 == len(p.Words) || !slices.Contains(instrumentWords, p.Words[at].Text) {
		return ""
	}
	next := p.Words[at+1]
	instrument := p.Text[next.Start:next.End]
	isTool := false
	for _, span := range p.Spans {
		isTool = isTool || span.From == at+1 && span.Classes.Has(cue().tool)
	}
	if isTool || strings.HasPrefix(strings.TrimPrefix(instrument, "`"), "-") && next.Text == prose.Code {
		return p.Words[at].Text + " " + instrument
	}
	return ""
}

// generalObject turns a particular file into "files", and keeps "the tests".
func generalObject(p passage, object []prose.Word, namesFile bool) string {
	switch first := object[0].Text; {
	case slices.ContainsFunc(object, isFile):
		return "files"
	case first == "the" && len(object) > 1 && len(object) <= 3:
		return p.Text[object[0].Start:object[len(object)-1].End]
	case namesFile && len(object) == 1 && (first == "it" || first == "them" || first == "both"):
		return "files"
	}
	return ""
}

func isFile(w prose.Word) bool {
	return w.Text == prose.Path || w.Text == prose.Abroad || w.Text == "file" || w.Text == "files"
}
