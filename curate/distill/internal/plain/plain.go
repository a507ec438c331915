// Package plain finds, without a model, the rules that a message states as such:
// "remember…", "from now on…", "always…", "never…", "we use X, not Y". It goes by
// the form of a sentence alone, and keeps the user's words.
package plain

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Version changes whenever the same message could give other findings.
const Version = "9"

// Sizes in bytes.
const (
	// A longer message is a specification or a paste, whose "never" is about one task.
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
	all := sentences(text, d.matchesPattern)
	short := len(text) <= maxMessage
	var found []Finding
	others := 0
	for i := 0; i < len(all); i++ {
		s := all[i]
		said := text[s.Start:s.End]
		memory, requested := d.requestIn(said, s.Document)
		list := listAfter(text, all, i)
		switch {
		case requested && memory != "":
			found = append(found, Finding{s.Start, s.End, tidy(memory), Requested})
		case requested && i+1 < len(all) && (i == 0 || strings.HasSuffix(said, ":")):
			for _, item := range all[i+1 : i+1+max(1, len(list))] {
				found = append(found, Finding{item.Start, item.End, tidy(text[item.Start:item.End]), Requested})
				i++
			}
		case requested && i > 0:
			before := all[i-1]
			if last := len(found) - 1; last >= 0 && found[last].End == before.End {
				found[last].End, found[last].Form = s.End, Requested
			} else {
				found = append(found, Finding{before.Start, s.End, tidy(text[before.Start:before.End]), Requested})
			}
		case requested:
			found = append(found, Finding{s.Start, s.End, tidy(conclusionOf(reply)), Requested})
		case len(list) > 0 && forms().negation.MatchString(said):
			// An item by itself would say the opposite of what is meant.
			if short && !s.Document {
				found = append(found, itemsUnder(text, s, list)...)
			}
			i += len(list)
		case s.Document || len(said) > maxRule:
		case short && statesRule(said) && !strings.Contains(reply, said):
			found = append(found, Finding{s.Start, s.End, tidy(said), Stated})
		case len(said) <= maxOther && others < maxOtherPerText && !isQuestion(said):
			found, others = append(found, Finding{s.Start, s.End, strings.Join(strings.Fields(said), " "), Other}), others+1
		}
	}
	kept := found[:0]
	for _, f := range found {
		if f.Rule != "" {
			kept = append(kept, f)
		}
	}
	return kept
}

// listAfter returns the lines that all[i] introduces with a colon, each as one sentence or more.
func listAfter(text string, all []sentence, i int) []sentence {
	if !strings.HasSuffix(strings.TrimRight(text[all[i].Start:all[i].End], "*"), ":") {
		return nil
	}
	end := i + 1
	for end < len(all) && all[end].Item == all[i+1].Item && (all[end].Item || end == i+1 || !strings.Contains(text[all[end-1].End:all[end].Start], "\n\n")) {
		end++
	}
	return all[i+1 : end]
}

// itemsUnder words each item of a list under "Don't:" or "Never do these:" with that negation.
func itemsUnder(text string, lead sentence, list []sentence) []Finding {
	ban := forms().ban.FindStringSubmatch(withoutLeadIn(strings.Trim(text[lead.Start:lead.End], "*")))
	if ban == nil {
		return nil
	}
	var found []Finding
	for i, item := range list {
		if i > 0 && list[i-1].Line == item.Line {
			continue // a reason or a remedy, which is not banned
		}
		rule := text[item.Start:item.End]
		if !forms().negativeStart.MatchString(rule) {
			rule = ban[1] + " " + lowerFirst(rule)
		}
		found = append(found, Finding{lead.Start, item.End, tidy(rule), Stated})
	}
	return found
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
