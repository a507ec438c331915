package detect

import (
	"regexp"
	"slices"
	"strings"

	"hmem-import/curate/internal/detect/internal/cues"
	"hmem-import/curate/internal/detect/internal/model"
	"hmem-import/curate/internal/detect/internal/prose"
)

// passage is a sentence, with any that follow and cannot stand without it.
type passage struct {
	model.Sentence
	at prose.Sentence
	// point is the part that may be a rule, and odds are the log-odds that it is.
	point model.Sentence
	odds  float64
	// introduced marks an item of a list that was announced as rules.
	introduced bool
}

const (
	// maxPassage is the length in bytes past which nobody would want it as a rule.
	maxPassage = 600
	// minEcho is the length from which words shared with the agent's reply are a quotation of it.
	minEcho = 40
	// maxReply is how much of the end of that reply is searched.
	maxReply = 8 << 10
)

func (d *Detector) passages(m Message) []passage {
	var (
		all        []passage
		introduced bool
		reply      = m.PrevAssistant[max(0, len(m.PrevAssistant)-maxReply):]
	)
	for _, at := range prose.Sentences(m.Text, d.matches) {
		text := m.Text[at.Start:at.End]
		if len(text) > maxPassage || len(text) >= minEcho && strings.Contains(reply, text) {
			continue
		}
		p := passage{Sentence: model.Read(text), at: at, introduced: introduced && at.Item}
		if len(p.Words) == 0 {
			continue
		}
		if !at.Item {
			introduced = strings.HasSuffix(text, ":") && p.Classes.Has(cue().standing) && !p.Classes.Has(cue().once)
		}
		p.point, p.odds = pointOf(p.Sentence)
		switch last := len(all) - 1; {
		case last < 0 || !p.adjoins(all[last]) || mayRequest(p.Sentence) || d.matches(text):
			all = append(all, p)
		case p.continues(all[last]):
			all[last].extend(m.Text, p)
		case p.explains(all[last]):
			all[last].cover(m.Text, p)
		default:
			all = append(all, p)
		}
	}
	return all
}

func (d *Detector) matches(text string) bool {
	return slices.ContainsFunc(d.patterns, func(re *regexp.Regexp) bool { return re.MatchString(text) })
}

// maxJoined is the length in bytes to which sentences are joined.
const maxJoined = 240

// adjoins reports whether p could be joined to the passage before it.
func (p passage) adjoins(before passage) bool {
	return p.at.Line == before.at.Line && p.at.End-before.at.Start <= maxJoined && !p.Asks() && !before.Asks() && len(before.Words) > 1
}

// continues reports whether p makes no sense without the passage before it.
func (p passage) continues(before passage) bool {
	switch p.Words[0].Text {
	case "not", "otherwise", "because", "except", "unless":
		return true
	case "always", "never", "ever", "anywhere", "everywhere":
		return len(p.Words) <= 2
	case "it", "its", "that", "thats", "they", "theyre", "those":
		// "That's wrong. It goes in lib." gains nothing from its first half.
		return len(before.Words) > 3 && max(p.odds, before.odds) > weakOdds
	}
	return false
}

var harms = []string{"breaks", "broke", "fails", "hangs", "crashes", "causes", "corrupts", "wipes", "messes", "ruins", "slow", "slower", "flaky"}

// explains reports whether p only gives the reason for the rule before it: it
// orders nothing, and names a harm or something that the rule names.
func (p passage) explains(before passage) bool {
	if before.odds < max(p.odds, weakOdds) || p.Classes.Has(cue().demand) {
		return false
	}
	// "It never locks" is a reason, and "never lock it" an order.
	if first := p.Words[0].Text; first == "always" || first == "never" {
		return false
	}
	return slices.ContainsFunc(p.Spans, func(span cues.Span) bool {
		word := p.Words[span.From].Text
		return slices.Contains(harms, word) ||
			span.Classes.Has(cue().tool) && slices.ContainsFunc(before.Words, func(w prose.Word) bool { return w.Text == word })
	})
}

// cover takes next into the quote, and leaves the rule as it is.
func (p *passage) cover(text string, next passage) {
	p.at.End = next.at.End
	p.Sentence = model.Read(text[p.at.Start:p.at.End])
}

// extend takes next into both the quote and the rule.
func (p *passage) extend(text string, next passage) {
	p.cover(text, next)
	var joined float64
	p.point, joined = pointOf(p.Sentence)
	p.odds = max(p.odds, next.odds, joined)
}

// pointOf drops opening clauses that are about the moment, as in "looks good, but
// we never…" or "fix it, we use…". It keeps conditions, and whatever the rest refers to.
func pointOf(s model.Sentence) (model.Sentence, float64) {
	odds := model.Lasting(s)
	opening := firstSpan(s, cue().preamble)
	if opening == len(s.Spans) || !s.Spans[opening].Classes.Has(cue().chatter) || s.Classes.Has(cue().once) {
		return s, odds
	}
	from := s.Spans[opening].From
	comma := from + slices.IndexFunc(s.Words[from:], func(w prose.Word) bool { return s.Text[w.Start] == ',' })
	if comma < from || comma >= len(s.Words)-3 {
		return s, odds
	}
	rest := model.Read(s.Text[s.Words[comma+1].Start:])
	if restOdds := model.Lasting(rest); restOdds > odds-cutCost && !refersBack(rest) {
		return rest, max(odds, restOdds-cutCost)
	}
	return s, odds
}

// cutCost offsets the second chance that a cut gives a sentence.
const cutCost = 0.7

func refersBack(s model.Sentence) bool {
	return slices.ContainsFunc(s.Words[:min(3, len(s.Words))], func(w prose.Word) bool {
		return slices.Contains([]string{"it", "its", "that", "thats", "they", "them", "those", "not", "and", "or", "so"}, w.Text)
	})
}

// instructs reports whether the passage tells the agent how to do something.
func (p passage) instructs() bool {
	first := firstSpan(p.Sentence, cue().preamble)
	if len(p.Words) < 2 || first == len(p.Spans) || p.Classes.Has(cue().once) {
		return false
	}
	if p.Asks() || p.Spans[first].Classes.Has(cue().question) {
		return p.Classes.Has(cue().rebuke|cue().pushback) && p.Classes.Has(cue().directive|cue().tool)
	}
	return p.Classes.Has(cue().directive|cue().tool) || p.namesALapse()
}

// namesALapse reports whether the passage says what the agent has left undone, as "you forgot the changelog" does.
func (p passage) namesALapse() bool {
	you := slices.IndexFunc(p.Words, func(w prose.Word) bool { return w.Text == "you" })
	return you >= 0 && you < len(p.Words)-2 && slices.Contains([]string{"forgot", "didnt", "havent", "skipped"}, p.Words[you+1].Text)
}

// maxVague is the most words in which a pronoun is likely to be the whole subject matter.
const maxVague = 7

// isVague reports whether the passage names nothing, as "always do that" does.
func (p passage) isVague() bool {
	return len(p.Words) <= maxVague && p.Classes.Has(cue().pronoun) && !p.Classes.Has(cue().subject)
}

// maxChore is in words.
const maxChore = 8

var (
	choreVerbs = []string{
		"run", "rerun", "commit", "push", "pull", "merge", "rebase", "deploy", "release", "build", "test", "lint", "format", "check",
		"verify", "read", "review", "write", "add", "fix", "update", "follow", "continue", "restart", "clean",
	}
	// linkWords bring in a manner or an occasion. With a verb, the first word is a noun: "commit titles are short".
	linkWords = []string{
		"with", "without", "via", "through", "from", "in", "as", "before", "after", "first", "when", "if", "every", "each", "often",
		"is", "are", "must", "should", "need", "needs", "go", "get",
	}
)

// isChore reports whether the passage is a bare order such as "run tests". Those
// are said daily, so the least doubt would add up to the head of the inbox.
func (p passage) isChore() bool {
	first := firstSpan(p.Sentence, cue().preamble)
	if first == len(p.Spans) || p.Classes.Has(cue().qualifier) {
		return false
	}
	words := p.Words[p.Spans[first].From:]
	return len(words) <= maxChore && slices.Contains(choreVerbs, words[0].Text) &&
		!slices.ContainsFunc(words, func(w prose.Word) bool { return slices.Contains(linkWords, w.Text) })
}

// isFragment reports whether the passage is a single word or mostly a list of names.
func (p passage) isFragment() bool {
	plain, names := 0, 0
	for _, w := range p.Words {
		if w.Text == prose.Path || w.Text == prose.Number {
			names++
		} else if !isPause(w) {
			plain++
		}
	}
	return len(p.Words) < 2 || names > 2 && names*2 > plain
}
