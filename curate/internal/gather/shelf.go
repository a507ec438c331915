package gather

import (
	"slices"
	"strings"

	"hmem-import/curate/internal/relate"
)

// maxWordings bounds the forms under which one idea is looked up.
const maxWordings = 4

// A shelf finds ideas by their wordings.
type shelf struct {
	index  relate.Index
	owners []*Idea // by id in the index
	exact  map[string][]*Idea
}

func newShelf() *shelf { return &shelf{exact: map[string][]*Idea{}} }

// Plain is the form in which two wordings count as the very same.
func Plain(text string) string {
	return strings.TrimRight(strings.ToLower(strings.Join(strings.Fields(text), " ")), ".!。！ ")
}

// note makes the idea known under the very words of text.
func (s *shelf) note(idea *Idea, text string) (isNew bool) {
	plain := Plain(text)
	if slices.Contains(s.exact[plain], idea) {
		return false
	}
	s.exact[plain] = append(s.exact[plain], idea)
	return true
}

func (s *shelf) put(idea *Idea, rule relate.Rule) {
	s.index.Add(rule)
	s.owners = append(s.owners, idea)
}

// likeliest returns the few wordings that may be the same as rule. Looking
// further down the list costs much and finds little.
func (s *shelf) likeliest(rule relate.Rule) []int {
	ids := s.index.Near(rule)
	return ids[:min(len(ids), 6)]
}

// near returns the ideas that may relate to a rule, each once, the likeliest first.
func (s *shelf) near(text string, rule relate.Rule) []*Idea {
	ideas := slices.Clone(s.exact[Plain(text)])
	for _, id := range s.likeliest(rule) {
		if !slices.Contains(ideas, s.owners[id]) {
			ideas = append(ideas, s.owners[id])
		}
	}
	return ideas
}

// shelfOf returns a project's shelf, which is filled when first needed.
func (b *Board) shelfOf(project string) *shelf {
	if s := b.shelves[project]; s != nil {
		return s
	}
	s := newShelf()
	b.shelves[project] = s
	// A lookup scans only so many ideas, and must reach those that a person has seen.
	for _, open := range []bool{false, true} {
		for _, idea := range b.byProject[project] {
			if idea.open() == open {
				b.shelveStored(s, idea)
			}
		}
	}
	return s
}

func (b *Board) shelveStored(s *shelf, idea *Idea) {
	if idea.retired = b.overturned(idea); idea.retired || idea.open() && len(idea.own) == 0 {
		return
	}
	b.shelve(s, idea, idea.Text.String(), true)
	b.shelve(s, idea, idea.FirstText.String(), true)
	for i := range idea.own {
		b.shelve(s, idea, idea.own[i].Wording.String(), !faint(&idea.own[i]))
	}
}

// shelve adds a wording of the idea. Only a telling one draws in rewordings.
func (b *Board) shelve(s *shelf, idea *Idea, text string, telling bool) {
	if s.note(idea, text) && telling && len(idea.wordings) < maxWordings {
		rule := b.parse(text)
		idea.wordings = append(idea.wordings, rule)
		s.put(idea, rule)
	}
}
