package main

import (
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"hmem-import/curate/internal/detect/internal/model"
	"hmem-import/curate/internal/detect/internal/prose"
)

// data holds invented, model-labelled messages, one a line, under the label that
// they share. "\n" stands for a line break, and "#" starts a comment. Under
// [session], a sentence lasts only if it is marked {+ so +}, or {* so *} if global.
//
//go:embed data/*.txt
var data embed.FS

type label string

const (
	passing label = "[no]"
	project label = "[project]"
	global  label = "[global]"
	session label = "[session]"
)

type example struct {
	model.Sentence
	label label
}

func readExamples(files fs.FS) ([]example, error) {
	names, err := fs.Glob(files, "data/*.txt")
	if err != nil {
		return nil, err
	}
	var examples []example
	for _, name := range names {
		text, err := fs.ReadFile(files, name)
		if err != nil {
			return nil, err
		}
		var current label
		for i, line := range strings.Split(string(text), "\n") {
			switch line = strings.TrimSpace(line); {
			case line == "" || line[0] == '#':
			case slices.Contains([]label{passing, project, global, session}, label(line)):
				current = label(line)
			case current == "":
				return nil, fmt.Errorf("%s:%d: put %s, %s or %s before the first message", name, i+1, passing, project, global)
			case current == session:
				examples = append(examples, markedSentences(strings.ReplaceAll(line, `\n`, "\n"))...)
			default:
				examples = append(examples, sentencesOf(strings.ReplaceAll(line, `\n`, "\n"), current)...)
			}
		}
	}
	return examples, nil
}

// sentencesOf returns every sentence of a passing message. Of a lasting one it
// returns only the likeliest, since the others may be about the task.
func sentencesOf(message string, l label) []example {
	var all []example
	for _, s := range prose.Sentences(message, nil) {
		all = append(all, example{model.Read(message[s.Start:s.End]), l})
	}
	if l == passing || len(all) == 0 {
		return all
	}
	return []example{slices.MaxFunc(all, func(a, b example) int {
		return cmp.Compare(model.RuleOdds(a.Sentence), model.RuleOdds(b.Sentence))
	})}
}

var mark = regexp.MustCompile(`\{([+*]) (.+?) [+*]\}`)

// markedSentences labels each part of a message by its mark.
func markedSentences(message string) []example {
	all := sentencesOf(mark.ReplaceAllString(message, "\n"), passing)
	for _, marked := range mark.FindAllStringSubmatch(message, -1) {
		l := project
		if marked[1] == "*" {
			l = global
		}
		all = append(all, sentencesOf(marked[2], l)...)
	}
	return all
}
