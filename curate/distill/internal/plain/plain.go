// Package plain finds, without a model, the rules that a message states as such:
// "remember…", "from now on…", "always…", "never…", "we use X, not Y". It goes by
// the form of a sentence alone, and keeps the user's words.
package plain

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Version changes whenever the same message could give other findings.
const Version = "9"

// Sizes in bytes.
const (
	// More prose than this is a specification or a paste, whose "never" is about one task.
	maxMessage = 1000
	maxRule    = 300
	// Other sentences are kept only if they could be a rule's very words.
	maxOther        = 160
	maxOtherPerText = 4
)

// Form says how a sentence was put.
type Form int

// The forms.
const (
	Other     Form = iota // not stated as a rule
	Stated                // stated as a rule
	Requested             // the user asked for it to be remembered
)

// Finding is a passage of a message.
type Finding struct {
	Start, End int
	// Rule is its wording, on one line.
	Rule string
	Form Form
}

// Detector finds rules. It is safe for concurrent use.
type Detector struct {
	patterns []*regexp.Regexp
}

// New returns a detector for which a sentence that matches one of patterns is a
// request to remember. Patterns are regular expressions that ignore case. The first
// group is the text to remember if it ends the sentence or is most of it.
func New(patterns []string) (*Detector, error) {
	d := &Detector{}
	for _, pattern := range patterns {
		re, err := regexp.Compile("(?i)" + pattern)
		if err != nil {
			return nil, fmt.Errorf("request pattern %q: %w", pattern, err)
		}
		if re.MatchString("") {
			return nil, fmt.Errorf("request pattern %q matches every message: make it require a word", pattern)
		}
		d.patterns = append(d.patterns, re)
	}
	return d, nil
}

// Find returns the findings in a message, in order. reply is what the agent said before it.
func (d *Detector) Find(text, reply string) []Finding {
	s := scan{text: text, reply: reply, short: len(text) <= maxMessage}
	s.all = sentences(text, func(line string) bool { return d.matchesPattern(line) || s.short && opensRequest(line) })
	typed := 0
	for _, one := range s.all {
		typed += one.End - one.Start
	}
	s.short = typed <= maxMessage
	for ; s.at < len(s.all); s.at++ {
		said := s.said(s.at)
		memory, requested := d.requestIn(said, s.all[s.at].Document)
		switch {
		case requested && s.takeList(memory, Requested):
		case requested:
			s.takeRequest(memory)
		case !s.takeList(said, Stated):
			s.takeSentence(said)
		}
	}
	return slices.DeleteFunc(s.found, func(f Finding) bool { return f.Rule == "" })
}

// scan is one pass over the sentences of a message.
type scan struct {
	text, reply string
	short       bool
	all         []sentence
	at, others  int
	found       []Finding
}

// said returns a sentence without the bold type or the icon that opens it.
func (s *scan) said(i int) string { return withoutDecoration(s.text[s.all[i].Start:s.all[i].End]) }

// add records a rule that starts at all[from] and ends with the current sentence, or with an exception that follows it.
func (s *scan) add(from int, rule string, form Form) {
	rule = tidy(rule)
	for s.at+1 < len(s.all) && s.all[s.at+1].Line == s.all[s.at].Line && forms().exception.MatchString(s.said(s.at+1)) {
		s.at++
		rule += " " + tidy(s.said(s.at))
	}
	s.found = append(s.found, Finding{s.all[from].Start, s.all[s.at].End, rule, form})
}

func (s *scan) takeSentence(said string) {
	switch now := s.all[s.at]; {
	case now.Document || len(said) > maxRule:
	case (s.short || s.at == 0) && statesRule(said) && !strings.Contains(s.reply, said):
		s.add(s.at, said, Stated)
	case len(said) <= maxOther && s.others < maxOtherPerText && !isQuestion(said):
		s.found, s.others = append(s.found, Finding{now.Start, now.End, strings.Join(strings.Fields(said), " "), Other}), s.others+1
	}
}

// takeRequest looks around for what is to be remembered, if the sentence only points at it.
func (s *scan) takeRequest(memory string) {
	switch last := len(s.found) - 1; {
	case memory != "":
		s.add(s.at, memory, Requested)
	case s.at == 0 && len(s.all) > 1:
		if s.at++; !s.takeList(s.said(s.at), Requested) {
			s.add(s.at, s.said(s.at), Requested)
		}
	case s.at == 0:
		s.add(s.at, conclusionOf(s.reply), Requested)
	case last >= 0 && s.found[last].End == s.all[s.at-1].End && s.found[last].Form == Stated:
		s.found[last].End, s.found[last].Form = s.all[s.at].End, Requested
	default:
		s.add(s.at-1, s.said(s.at-1), Requested)
	}
}

// takeList reports whether the current sentence introduces a list that it has
// dealt with. Under "Don't:" an item by itself would say the opposite of what is
// meant, so it gets the lead's words or is passed over.
func (s *scan) takeList(lead string, form Form) bool {
	from, end := s.at, s.listEnd()
	if end == from+1 {
		return false
	}
	prefix, isRule := prefixFor(withoutLeadIn(lead))
	if form == Stated && (!isRule || !s.short || s.all[from].Document) {
		negative := forms().negation.MatchString(lead)
		if negative {
			s.at = end - 1
		}
		return negative
	}
	for s.at+1 < end {
		s.at++
		item, said := s.all[s.at], s.said(s.at)
		// A later sentence or a nested item is a reason or a remedy.
		if item.Line == s.all[s.at-1].Line && s.at > from+1 || item.Indent > s.all[from+1].Indent || s.takeList(said, form) {
			continue
		}
		if prefix != "" && !forms().negativeStart.MatchString(said) {
			said = prefix + " " + lowerFirst(said)
		}
		if prefix == "" {
			s.add(s.at, said, form)
		} else {
			s.add(from, said, form)
		}
	}
	return true
}

// listEnd returns where the lines end that the current sentence introduces with a colon.
func (s *scan) listEnd() int {
	first := s.at + 1
	end := first
	for introduces := strings.HasSuffix(s.said(s.at), ":"); introduces && end < len(s.all); end++ {
		next := s.all[end]
		if end > first && (next.Item != s.all[first].Item || !next.Item && strings.Contains(s.text[s.all[end-1].End:next.Start], "\n\n")) {
			break
		}
	}
	return end
}

// prefixFor returns the words that each item under a lead needs, and whether the lead makes rules of them.
func prefixFor(lead string) (prefix string, isRule bool) {
	f := forms()
	if order := f.listOrder.FindStringSubmatch(lead); order != nil {
		return order[1], true
	}
	if f.negation.MatchString(lead) {
		return lead, f.listBan.MatchString(lead)
	}
	return "", f.fromNowOn.FindString(lead) == strings.TrimSuffix(lead, ":")
}

func isQuestion(said string) bool {
	return strings.HasSuffix(strings.TrimRight(said, "!) "), "?") || strings.HasSuffix(said, "？")
}

// tidy makes a line for an instruction file of a sentence: it drops "ok, so" and
// "from now on", and adds the capital and the full stop.
func tidy(said string) string {
	said = withoutLeadIn(strings.Join(strings.Fields(said), " "))
	if at := forms().fromNowOn.FindStringIndex(said); at != nil && at[0] == 0 {
		said = withoutLeadIn(strings.TrimLeft(said[at[1]:], " ,:，"))
	}
	said = strings.TrimRight(said, " ,;:!?")
	if !strings.ContainsFunc(said, unicode.IsLetter) {
		return ""
	}
	// A name such as pnpm, gen/ or iOS keeps its case.
	if first, _, _ := strings.Cut(said, " "); !strings.ContainsAny(first, "/._-") && first == strings.ToLower(first) && !forms().named.MatchString(said) {
		r, size := utf8.DecodeRuneInString(said)
		said = string(unicode.ToUpper(r)) + said[size:]
	}
	switch last, _ := utf8.DecodeLastRuneInString(said); {
	case strings.ContainsRune(".。！", last):
		return said
	case unicode.In(last, unicode.Han, unicode.Hiragana, unicode.Katakana):
		return said + "。"
	}
	return said + "."
}

func lowerFirst(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if second, _ := utf8.DecodeRuneInString(text[size:]); unicode.IsLower(second) {
		return string(unicode.ToLower(first)) + text[size:]
	}
	return text
}
