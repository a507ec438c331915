package extract

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"hmem-import/transcripts/redact"
)

const (
	// maxRule is the longest rule, in characters, that is still one line of a file.
	maxRule = 400
	// leastQuote, in bytes, keeps a single common word from passing as evidence.
	leastQuote = 6
	// maxMargin is how far a quote is widened, each way, to complete its sentence.
	maxMargin = 160
)

// Finding is a rule with one quote that was found where the model said.
type Finding struct {
	Item *Item
	// Rule is the model's own text: it is yet to be redacted.
	Rule   string
	Quote  redact.Text
	Kind   string
	Global bool
}

// Check reads the answer to the batch. It counts as dropped each proposal for
// which no quote bears out the rule.
func (b *Batch) Check(answer string) (findings []Finding, dropped int, err error) {
	list, err := listIn(answer, "memories", "candidates")
	if err != nil {
		return nil, 0, err
	}
	wellFormed := 0
	for _, value := range list {
		p := proposalOf(value)
		// A weak model may hand back the format's own "...", and that is not "nothing durable".
		if strings.ContainsFunc(p.rule, unicode.IsLetter) {
			wellFormed++
		}
		verified := b.verify(p)
		if len(verified) == 0 {
			dropped++
		}
		findings = append(findings, verified...)
	}
	if len(list) > 0 && wellFormed == 0 {
		return nil, 0, ErrMalformed
	}
	return findings, dropped, nil
}

func (b *Batch) verify(p proposal) []Finding {
	rule := strings.Join(strings.Fields(strings.TrimLeft(p.rule, "-* ")), " ")
	if !isSentence(rule) || utf8.RuneCountInString(rule) > maxRule {
		return nil
	}
	if !slices.Contains([]string{"preference", "convention", "correction", "decision", "fact"}, p.kind) {
		p.kind = ""
	}
	var findings []Finding
	for _, cited := range p.citations {
		item, quote := b.locate(cited)
		if item != nil && !slices.ContainsFunc(findings, func(f Finding) bool { return f.Item == item }) {
			findings = append(findings, Finding{Item: item, Rule: rule, Quote: quote, Kind: p.kind, Global: p.scope == "global"})
		}
	}
	// A real quote can be pinned to an invented rule. A paraphrase with no word in
	// common is believed only beside one that has some, or for a known rule.
	if !slices.ContainsFunc(findings, b.supported) {
		return nil
	}
	return findings
}

// isSentence tells a rule from a bare name or a run of debris, which has no spaces though its script does.
func isSentence(rule string) bool {
	spaced := strings.Contains(rule, " ")
	return strings.ContainsFunc(rule, func(r rune) bool { return unicode.IsLetter(r) && (spaced || !unicode.Is(unicode.Latin, r)) })
}

func (b *Batch) supported(f Finding) bool {
	known := b.known[f.Item.Project]
	if slices.Contains(known.InForce, f.Rule) || slices.Contains(known.Proposed, f.Rule) {
		return true
	}
	said := strings.ToLower(f.Item.render())
	return slices.ContainsFunc(stems(f.Rule), func(stem string) bool { return strings.Contains(said, stem) })
}

// stems returns the starts of a rule's words, less those that any rule may have.
func stems(rule string) []string {
	const common = " the and for not use with that this when always never must should from are any all don user agent "
	var found []string
	for _, word := range strings.FieldsFunc(strings.ToLower(rule), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		letters := []rune(word)
		switch {
		case len(word) >= 3*len(letters)-2 && len(letters) > 2 && !unicode.Is(unicode.Latin, letters[len(letters)/2]):
			// A script without spaces: any two characters in a row.
			for i := 1; i < len(letters); i++ {
				found = append(found, string(letters[i-1:i+1]))
			}
		case len(word) >= 3 && !strings.Contains(common, " "+word+" "):
			found = append(found, string(letters[:min(len(letters), 4)]))
		}
	}
	return found
}

// locate finds a quote in the message cited. Under a wrong label it still counts
// if only one message holds it.
func (b *Batch) locate(cited citation) (*Item, redact.Text) {
	if n, err := strconv.Atoi(strings.Trim(cited.label, "[]mM")); err == nil && n >= 1 && n <= len(b.Items) {
		if quote, ok := findQuote(b.Items[n-1].Text, cited.quote); ok {
			return b.Items[n-1], quote
		}
	}
	var holder *Item
	var found redact.Text
	for _, item := range b.Items {
		if quote, ok := findQuote(item.Text, cited.quote); ok {
			if holder != nil {
				return nil, redact.Text{}
			}
			holder, found = item, quote
		}
	}
	return holder, found
}

// findQuote returns the message's own words for a quote, widened to whole
// sentences so that "use npm" cannot be cut out of "do not use npm".
func findQuote(message redact.Text, quote string) (redact.Text, bool) {
	wanted, _ := fold(strings.Trim(strings.TrimPrefix(quote, "USER:"), "\"“”«»….!?, \n"))
	folded, offsets := fold(message.String())
	at := strings.Index(folded, wanted)
	if len(wanted) < leastQuote || at < 0 {
		return redact.Text{}, false
	}
	text := message.String()
	start, end := offsets[at], offsets[at+len(wanted)]
	for margin := 0; start > 0 && !endsSentence(text, start) && (margin < maxMargin || text[start-1] != ' ') && margin < 2*maxMargin; margin++ {
		start--
	}
	for margin := 0; end < len(text) && !endsSentence(text, end) && (margin < maxMargin || text[end] != ' ') && margin < 2*maxMargin; margin++ {
		end++
	}
	passage := text[start:end]
	start += len(passage) - len(strings.TrimLeftFunc(passage, unicode.IsSpace))
	end -= len(passage) - len(strings.TrimRightFunc(passage, unicode.IsSpace))
	return message.Slice(start, end), true
}

// endsSentence reports whether a sentence or a line ends just before an offset.
func endsSentence(text string, at int) bool {
	last, _ := utf8.DecodeLastRuneInString(text[:at])
	return strings.ContainsRune("\n。！？", last) || strings.ContainsRune(".!?", last) && (text[at] == ' ' || text[at] == '\n')
}

// fold evens out what models do not copy faithfully: case, spacing, the shape of
// quotation marks, and Markdown. offsets maps each of its bytes, and its end,
// back into text.
func fold(text string) (folded string, offsets []int) {
	out := make([]byte, 0, len(text))
	offsets = make([]int, 0, len(text)+1)
	for at, r := range text {
		switch {
		case r == '`' || r == '*':
			continue
		case strings.ContainsRune("‘’“”\"", r):
			r = '\''
		case unicode.IsSpace(r):
			if len(out) == 0 || out[len(out)-1] == ' ' {
				continue
			}
			r = ' '
		}
		for out = utf8.AppendRune(out, unicode.ToLower(r)); len(offsets) < len(out); {
			offsets = append(offsets, at)
		}
	}
	return string(out), append(offsets, len(text))
}
