package detect

import (
	"regexp"
	"strings"
	"sync"

	"hmem-import/curate/internal/detect/internal/model"
	"hmem-import/curate/internal/detect/internal/prose"
)

// requestForms are the ways of asking for something to be remembered.
type requestForms struct {
	firm     *regexp.Regexp // what follows is the memory
	loose    *regexp.Regexp // what follows may only be a reminder for this task
	bare     *regexp.Regexp // the memory is a neighbouring sentence
	trailing *regexp.Regexp // what precedes is the memory
}

var forms = sync.OnceValue(func() requestForms {
	const (
		polite = `(?:(?:can|could|will|would) you |i (?:want|need) you to |you (?:should|must|need to) |always |just )?(?:please )?`
		keep   = `(?:remember|memori[sz]e|don['’]?t forget|do not forget|never forget)`
		store  = `(?:(?:save|store|add|put|write|commit|record)(?: this| that| it)?(?: down)? (?:to|in|into|as) (?:your |the |a |our |my )?(?:long[- ]term |project )?(?:memory|memories|@?(?:agents|claude)\.md))`
		later  = `(?: for (?:later|next time|the future|future (?:reference|sessions)))`
		this   = `(?:(?:` + keep + `|save|note)(?: this| that| the following)` + later + `?|` + store + `|make a note(?: of (?:this|that))?)`
		pause  = `\s*[:,：，–—-]\s*`
	)
	compile := func(pattern string) *regexp.Regexp { return regexp.MustCompile(`(?is)` + pattern) }
	return requestForms{
		firm: compile(`^` + polite + `(?:(?:` + keep + later + `?|` + store + `|make a note) that |` + this + `\s*[:：–—-]\s*|` + keep + later + `?\s*:\s*|` +
			`(?:` + keep + `|note)` + later + pause + `|for future reference` + pause + `|` +
			`(?:merke? dir|retiens|souviens-toi|n['’]oublie pas|recuerda|no olvides|lembre-se|запомни(?:те)?)(?:,? (?:dass|que|de que|что) |` + pause + `)|请?记住(?:` + pause + `)?)`),
		loose:    compile(`^` + polite + `(?:` + keep + `|keep in mind|bear in mind)(?: to | that |` + pause + `| )`),
		bare:     compile(`^` + polite + `(?:` + this + `|` + keep + `)(?:,? please)?[.!:]*$`),
		trailing: compile(`(?:[,;–—-] *(?:so |and |please )*` + keep + ` (?:this|that|it)` + later + `?|(?:と|を|ので|から)?、?覚えて(?:おいて|て)(?:ください|ね)?)[.!。]*$`),
	}
})

// mayRequest spares nearly all sentences the regular expressions.
func mayRequest(s model.Sentence) bool {
	for _, w := range s.Words {
		switch w.Text {
		case "remember", "memorize", "memorise", "forget", "save", "note", "mind", "memory", "memories", "reference",
			"merk", "merke", "retiens", "souviens", "souviens-toi", "noublie", "recuerda", "olvides", "lembre-se", "запомни", "запомните", "记", "覚":
			return true
		}
	}
	return strings.Contains(s.Text, "AGENTS.md") || strings.Contains(s.Text, "CLAUDE.md")
}

// takeRequests returns the explicit requests, and the passages that are not part of one.
func (d *Detector) takeRequests(m Message, passages []passage) (found []Sighting, rest []passage) {
	rest = passages[:0]
	add := func(quote, memory string) {
		s := model.Read(memory)
		if rule := reword(s); rule != "" {
			found = append(found, Sighting{Quote: quote, Rule: rule, Score: 1, Kind: setting{}.kindOf(s), Global: isGlobal(s), Explicit: true})
		}
	}
	for i := 0; i < len(passages); i++ {
		p := passages[i]
		memory, asked := d.requestIn(p)
		switch {
		case !asked:
			rest = append(rest, p)
		case memory != "":
			add(p.Text, memory)
		case i+1 < len(passages) && (len(rest) == 0 || strings.HasSuffix(p.Text, ":")):
			for first := true; i+1 < len(passages) && (first || passages[i+1].at.Item); first = false {
				i++
				add(passages[i].Text, passages[i].Text)
			}
		case len(rest) > 0:
			before := rest[len(rest)-1]
			rest = rest[:len(rest)-1]
			add(m.Text[before.at.Start:p.at.End], before.Text)
		case len(found) == 0 && !strings.Contains(m.Text, "\n"):
			add(p.Text, conclusionOf(m.PrevAssistant))
		}
	}
	return found, rest
}

// requestIn returns what p asks to have remembered. That is empty if p only
// points at it, as "remember this" does.
func (d *Detector) requestIn(p passage) (memory string, asked bool) {
	for _, re := range d.patterns {
		switch at := re.FindStringSubmatchIndex(p.Text); {
		case at == nil:
		case len(at) > 2 && at[2] >= 0 && isMemory(at[2], at[3], len(p.Text)):
			return p.Text[at[2]:at[3]], true
		case at[0] == 0 && at[1] < len(p.Text):
			return strings.TrimLeft(p.Text[at[1]:], " :,.!-"), true
		default:
			return p.Text, true
		}
	}
	first := firstSpan(p.Sentence, cue().preamble)
	if p.at.Document || first == len(p.Spans) || !mayRequest(p.Sentence) {
		return "", false
	}
	return builtInRequest(p.Text[p.Words[p.Spans[first].From].Start:], p.Asks() && !p.Spans[first].Classes.Has(cue().polite))
}

// isMemory tells a group that captures the text, as in "jot (.+)", from one that
// only lists cues, as in "(nb|psa):". The text ends the sentence or is most of it.
func isMemory(start, end, sentence int) bool {
	return start > 0 && end >= sentence-1 || 2*(end-start) > sentence
}

func builtInRequest(text string, question bool) (memory string, asked bool) {
	f := forms()
	if question {
		return "", false
	}
	text = strings.TrimRight(text, "?")
	if f.bare.MatchString(text) {
		return "", true
	}
	if at := f.trailing.FindStringIndex(text); at != nil {
		return text[:at[0]], true
	}
	opening := f.firm.FindString(text)
	firm := opening != ""
	if !firm {
		if opening = f.loose.FindString(text); opening == "" {
			return "", false
		}
	}
	s := model.Read(text[len(opening):])
	if len(s.Words) < 2 || s.Classes.Has(cue().once) || !firm && reminisces(s) {
		return "", false
	}
	// "Remember that bug we had" has the form of a request, and only its tense gives it away.
	doubtful := !firm || strings.HasSuffix(opening, "that ") && s.Classes.Has(cue().recollected) && !startsStatement(s)
	if !firm && s.Words[0].Text == "the" && !s.Classes.Has(cue().statement) {
		return "", false // "remember the plan" names a thing, and says nothing of it
	}
	return s.Text, !doubtful || model.Lasting(s) > weakOdds
}

func reminisces(s model.Sentence) bool {
	switch s.Words[0].Text {
	case "when", "how", "what", "why", "where", "if", "me", "yesterday", "earlier", "last":
		return true
	}
	return false
}

func startsStatement(s model.Sentence) bool {
	switch s.Words[0].Text {
	case "the", "we", "i", "you", "our", "my", "this", "all", "every", "a", "an", "it", "if", "when", prose.Path, prose.Code:
		return true
	}
	return false
}

// conclusionOf returns the sentence of the agent's reply that a lone "remember
// this" most likely means.
func conclusionOf(reply string) string {
	var best passage
	for _, p := range new(Detector).passages(Message{Text: reply}) {
		if !p.Asks() && len(p.Words) > 3 && (best.Text == "" || p.odds > best.odds) {
			best = p
		}
	}
	return best.Text
}
