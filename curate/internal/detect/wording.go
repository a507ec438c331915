package detect

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"hmem-import/curate/internal/detect/internal/cues"
	"hmem-import/curate/internal/detect/internal/model"
	"hmem-import/curate/internal/detect/internal/prose"
)

// Only what cannot change the meaning is taken out of the user's words.
var (
	// leadIns can go from the start of a sentence.
	leadIns = []string{
		"btw", "fyi", "by the way", "heads up", "just so you know", "for the record", "for context", "note that", "keep in mind that",
		"keep in mind", "from now on", "from here on out", "from here on", "going forward", "in the future", "in future", "for future reference",
		"i told you to", "i already told you to", "ive told you to", "as i said", "like i said", "for the last time", "once again",
		"make sure to", "be sure to", "i want you to", "i need you to",
	}
	// interjections can go if a pause follows: "no, tabs" but not "no tabs".
	interjections = []string{
		"no", "no no", "no no no", "no man", "no dude", "wrong", "wait", "stop", "again", "note", "important", "reminder", "remember", "look", "listen",
		"thanks", "good", "great", "fine", "right", "come on", "seriously", "i told you", "i already told you", "nein", "non", "нет",
	}
	// politeOrders turn an order into a question.
	politeOrders = []string{"can you", "could you", "can u", "would you", "will you"}
	// signOffs can go from the end.
	signOffs = []string{"please", "pls", "plz", "thanks", "thx", "dude", "man", "bro", "lol", "btw", "fyi", "ffs", "ok", "okay", "idiot"}
	// intensifiers can go from anywhere.
	intensifiers = []string{"fucking", "fuckin", "fking", "effing", "freaking", "frigging", "goddamn", "goddamned", "damn", "bloody"}
)

// firstSpan returns the index of the first span that is neither a pause nor in
// the skipped classes, or the number of spans.
func firstSpan(s model.Sentence, skipped cues.Set) int {
	for i, span := range s.Spans {
		if !span.Classes.Has(skipped) && !isPause(s.Words[span.From]) {
			return i
		}
	}
	return len(s.Spans)
}

func isPause(w prose.Word) bool { return w.Text == "," || w.Text == ":" }

// reword returns s as one line for an instruction file, or "" if nothing is left of it.
func reword(s model.Sentence) string {
	from, ordered := ruleStart(s)
	if from == len(s.Words) {
		return ""
	}
	start := len(strings.TrimRight(s.Text[:s.Words[from].Start], "(*_'[<$#"))
	asks := s.Asks() && !ordered
	rule := strings.Join(strings.Fields(tidy(s, from, start)), " ")
	rule = strings.TrimRight(rule, " ,;:!?！？。")
	if !strings.HasSuffix(rule, " .") && !strings.HasSuffix(rule, "/...") { // arguments of a command
		rule = strings.TrimRight(rule, ". ")
	}
	if rule == "" {
		return ""
	}
	if !isName(s, from) {
		rule = capitalise(rule)
	}
	return rule + fullStop(rule, asks)
}

// ruleStart returns the first word of the rule itself, and whether the sentence
// was an order put as a question.
func ruleStart(s model.Sentence) (from int, ordered bool) {
	for from < len(s.Words) {
		rest := s.Words[from:]
		n := phraseLength(rest, leadIns)
		for _, span := range s.Spans {
			if span.From == from && (span.Classes.Has(cue().preamble) || isPause(rest[0])) {
				n = max(n, span.To-span.From)
			}
		}
		if i := phraseLength(rest, interjections); i > 0 && i < len(rest) && pausesAfter(s, from+i-1) {
			n = max(n, i)
		}
		if i := phraseLength(rest, politeOrders); i > 0 && i < len(rest) && rest[i].Text != "not" {
			n, ordered = i, true
		}
		if n == 0 {
			break
		}
		from += n
	}
	return from, ordered
}

// pausesAfter reports whether the word is cut off from the next, by punctuation
// or by the start of a new clause.
func pausesAfter(s model.Sentence, word int) bool {
	next := s.Words[word+1]
	return isPause(next) || strings.ContainsAny(s.Text[s.Words[word].End:next.Start], ".!") ||
		s.Words[word].Text == "no" && slices.Contains([]string{"we", "i", "you", "dont", "its", "thats", "the", "always", "never"}, next.Text)
}

// phraseLength returns the number of words in the longest phrase that starts words.
func phraseLength(words []prose.Word, phrases []string) int {
	longest := 0
	for _, phrase := range phrases {
		for i, w := range words {
			first, rest, more := strings.Cut(phrase, " ")
			if first != w.Text {
				break
			}
			if phrase = rest; !more {
				longest = max(longest, i+1)
				break
			}
		}
	}
	return longest
}

// tidy returns the text from start without swearing, shouting and sign-offs.
func tidy(s model.Sentence, from, start int) string {
	words, end := s.Words[from:], len(s.Text)
	if s.Asks() && len(words) > 1 {
		words = words[:len(words)-1]
	}
	for last := len(words) - 1; last > 1 && slices.Contains(signOffs, words[last].Text); last-- {
		// "That is not ok" and "read the man" need their last word.
		if slices.Contains([]string{"ok", "okay", "man", "thanks", "idiot"}, words[last].Text) && !isPause(words[last-1]) {
			break
		}
		words, end = words[:last], words[last].Start
	}
	shouting := len(words) > 2 && !strings.ContainsFunc(s.Text, unicode.IsLower)
	var b strings.Builder
	for _, w := range words {
		b.WriteString(s.Text[start:w.Start])
		switch word := s.Text[w.Start:w.End]; {
		case slices.Contains(intensifiers, w.Text):
		case shouting && w.Shouted:
			b.WriteString(strings.ToLower(word))
		case w.Text == "dont" && len(word) == len("dont"):
			b.WriteString(word[:3] + "'" + word[3:])
		case word == "i":
			b.WriteString("I")
		default:
			b.WriteString(word)
		}
		start = w.End
	}
	b.WriteString(s.Text[start:end])
	return b.String()
}

// isName reports whether the word's case matters, as that of a file or a command does.
func isName(s model.Sentence, word int) bool {
	if slices.Contains([]string{prose.Path, prose.Abroad, prose.Code, prose.Link}, s.Words[word].Text) {
		return true
	}
	return slices.ContainsFunc(s.Spans, func(span cues.Span) bool { return span.From == word && span.Classes.Has(cue().tool) })
}

func capitalise(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if !unicode.IsLower(first) {
		return text
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

func fullStop(rule string, asks bool) string {
	switch last, _ := utf8.DecodeLastRuneInString(rule); {
	case asks:
		return "?"
	case last == '.':
		return ""
	case unicode.In(last, unicode.Han, unicode.Hiragana, unicode.Katakana):
		return "。"
	}
	return "."
}
