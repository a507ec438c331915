package plain

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// requestForms are the ways of asking for something to be remembered.
type requestForms struct {
	firm     *regexp.Regexp // what follows is the memory
	loose    *regexp.Regexp // what follows may only be a reminder for this task
	bare     *regexp.Regexp // the memory is a neighbouring sentence
	trailing *regexp.Regexp // what precedes is the memory

	opening, aside, quoted, tag                                 *regexp.Regexp
	politeQuestion, recollection, nounPhrase, thisTask, mention *regexp.Regexp
}

var requests = sync.OnceValue(func() *requestForms {
	const (
		polite = `(?:(?:can|could|will|would) you |i (?:want|need) you to |you (?:should|must|need to) |always |just )?(?:please )?`
		keep   = `(?:remember|memori[sz]e|` + doNot + ` forget|never forget)`
		file   = `(?:memory|memories|@?(?:agents|claude|gemini)\.md)`
		store  = `(?:(?:save|store|add|put|write|commit|record)(?: this| that| it| a (?:note|rule))?(?: down)? (?:to|in|into|as) (?:your |the |a |our |my )?(?:long[- ]term |project )?` + file + `)`
		later  = `(?: for (?:later|next time|the future|future (?:reference|sessions)))`
		this   = `(?:(?:` + keep + `|save|note)(?: this| that| the following)` + later + `?|` + store + `|make a note(?: of (?:this|that))?)`
		pause  = `\s*[:,：，–—-]\s*`
	)
	return &requestForms{
		firm: compile(`^` + polite + `(?:(?:` + keep + later + `?|` + store + `|make a note) that |` + store + ` to |` + this + `\s*[:：–—-]\s*|` + keep + later + `?\s*[:!]+\s*|` +
			`(?:` + keep + `|note)` + later + pause + `|for future reference` + pause + `|` +
			`(?:merke? dir|retiens|souviens-toi|n['’]oublie pas|recuerda|no olvides|lembre-se|запомни(?:те)?)(?:,? (?:dass|que|de que|что) |` + pause + `)|请?记住(?:` + pause + `)?)`),
		loose:    compile(`^` + polite + `(?:` + keep + `|keep in mind|bear in mind)(?: to | that,? |` + pause + `| )`),
		bare:     compile(`^` + polite + `(?:` + keep + `(?: this| that| the following)?` + later + `?|(?:save|note) (?:this|that)` + later + `|` + store + `|make a note(?: of (?:this|that))?)(?:,? please)?[.!:]*$`),
		trailing: compile(`(?:[,;–—-] *(?:so |and |please )*` + keep + ` (?:this|that|it)` + later + `?|(?:と|を|ので|から)?、?覚えて(?:おいて|て)(?:ください|ね)?)[.!。]*$`),

		politeQuestion: compile(`^(?:can|could|will|would) you `),
		// "Remember when we…", "remember the plan" and "remember that bug we had" point to the past.
		recollection: compile(`^(?:(?:when|how|what|why|where) (?:we|i|you|it|the \w+) (?:\w+ed|broke|had|was|were|did|said|got|made)\b|(?:what|why|where|me|yesterday|earlier|last (?:time|week|night))\b|` +
			`(?:the )?\w+ (?:we|you|i) (?:had|saw|broke|found|sent|gave|\w+[^e]ed)\b)`),
		nounPhrase: compile(`^the(?: \S+){1,3}$`),
		thisTask:   compile(`\b(?:you just|right now|this time|for this (?:one|task|pr|session|change|step))\b`),
		opening:    compile(`^[^\pL>"#/+|]{0,8}remember\W{0,3}:`),
		aside:      compile(`\band (?:for the future, )?(?:please )?(` + keep + ` (?:that|to always|to never) .*)`),
		quoted:     compile(`^` + polite + `(?:add|put|save) ["“](.+)["”] (?:to|in|into) (?:the |your )?` + file),
		tag:        compile(`,? (?:ok|okay|alright)\?$`),
		mention:    compile(`\b` + keep + `\b|\b(?:add|put|save|write|note|record|document|update)\b.{0,80}` + file),
	}
})

var requestCues = []string{"remember", "memori", "memory", "forget", "save", "note", "mind", ".md", "reference", "merk", "retiens", "souviens", "oublie", "recuerda", "olvides", "lembre"}

// AsksToRecord reports whether a message may ask to keep something that only the
// agent's replies spell out, as "add this to AGENTS.md" does.
func AsksToRecord(text string) bool {
	return len(text) <= maxMessage/2 && hasCue(text, requestCues) && requests().mention.MatchString(text)
}

// opensRequest reports whether a line starts with "Remember:", which vouches for what follows.
func opensRequest(line string) bool {
	return strings.Contains(strings.ToLower(line[:min(len(line), 24)]), "remember") && requests().opening.MatchString(line)
}

func (d *Detector) matchesPattern(line string) bool {
	return slices.ContainsFunc(d.patterns, func(re *regexp.Regexp) bool { return re.MatchString(line) })
}

// requestIn returns what a sentence asks to have remembered. That is empty if it
// only points at it, as "remember this" does.
func (d *Detector) requestIn(said string, document bool) (memory string, requested bool) {
	for _, re := range d.patterns {
		switch at := re.FindStringSubmatchIndex(said); {
		case at == nil:
		case len(at) > 2 && at[2] >= 0 && isMemory(at[2], at[3], len(said)):
			return said[at[2]:at[3]], true
		case at[0] == 0 && at[1] < len(said):
			return strings.TrimLeft(said[at[1]:], " :,.!-"), true
		default:
			return said, true
		}
	}
	if document || !hasCue(said, requestCues) {
		return "", false
	}
	return builtInRequest(withoutLeadIn(said))
}

// isMemory tells a group that captures the text, as in "jot (.+)", from one that
// only lists cues, as in "(nb|psa):". The text ends the sentence or is most of it.
func isMemory(start, end, sentence int) bool {
	return start > 0 && end >= sentence-1 || 2*(end-start) > sentence
}

func builtInRequest(said string) (memory string, requested bool) {
	r := requests()
	said = r.tag.ReplaceAllString(said, "")
	if isQuestion(said) && !r.politeQuestion.MatchString(said) {
		return "", false
	}
	said = strings.TrimRight(said, "?")
	if r.bare.MatchString(said) {
		return "", true
	}
	if quoted := r.quoted.FindStringSubmatch(said); quoted != nil {
		return quoted[1], true
	}
	if aside := r.aside.FindStringSubmatch(said); aside != nil {
		said = aside[1]
	}
	if at := r.trailing.FindStringIndex(said); at != nil {
		return said[:at[0]], true
	}
	opening := r.firm.FindString(said)
	if opening != "" && !strings.HasSuffix(opening, "that ") {
		return said[len(opening):], true
	}
	if opening == "" {
		opening = r.loose.FindString(said)
	}
	memory = said[len(opening):]
	namesAThing := r.nounPhrase.MatchString(memory) && !strings.Contains(memory, " is ") && !strings.Contains(memory, " are ")
	return memory, opening != "" && strings.Contains(memory, " ") && !namesAThing && !r.recollection.MatchString(memory) && !r.thisTask.MatchString(memory)
}

// conclusionOf returns what a lone "remember this" points at: the agent's reply
// if that is short, or else its last statement.
func conclusionOf(reply string) string {
	var statements []string
	for _, s := range sentences(reply, nil) {
		if said := reply[s.Start:s.End]; !isQuestion(said) && strings.Count(said, " ") > 2 {
			statements = append(statements, said)
		}
	}
	if len(reply) > maxRule && len(statements) > 0 {
		return statements[len(statements)-1]
	}
	return strings.Join(statements, " ")
}
