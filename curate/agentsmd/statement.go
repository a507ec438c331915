package agentsmd

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"hmem-import/inbox/markdown"
	"hmem-import/internal/lazy"
)

// Statement is what the rule says when taken out of its file: its text, joined
// with a lead-in or a negative heading that changes its meaning. "Use npm." under
// "Don't:" is "Do not use npm." Compare rules by this.
func (r Rule) Statement() string { return r.under(r.Text) }

// Statements returns the statement and, if the rule has several sentences, that of each.
func (r Rule) Statements() []string {
	statements := []string{r.Statement()}
	if sentences := r.Sentences(); len(sentences) > 1 {
		for _, sentence := range sentences {
			statements = append(statements, r.under(sentence))
		}
	}
	return statements
}

// HasStatementsOf reports cheaply whether two rules have the same text under the same lead-ins.
func (r *Rule) HasStatementsOf(other *Rule) bool {
	return r.Text == other.Text && r.leadIns == other.leadIns
}

// IsLeadIn reports whether the text only introduces what follows it, such as
// "All strategies implement:".
func (r Rule) IsLeadIn() bool {
	return strings.HasSuffix(strings.TrimRight(r.Text, "*_"), ":") || boldLabel.MatchString(r.Text)
}

func (r Rule) under(text string) string {
	for _, lead := range slices.Backward(strings.Split(r.leadIns, "\n")) {
		switch {
		case lead == "" || neutralLabel.MatchString(lead):
		case negativeLabel.MatchString(lead) && negativeStart.MatchString(text):
		case doNotLabel.MatchString(lead):
			text = "Do not " + lowerFirst(strings.TrimLeft(text, "❌🚫✗ "))
		default:
			text = lead + ": " + text
		}
	}
	return text
}

const doNot = `(?:(?:please|you must|you should|must) )?(?:never|don'?ts?|do not|not)(?: ever)?(?: do)?(?: any of)?(?: this| these| that| the following)?(?: things)?`

var (
	boldLabel     = lazy.Regexp(`^\PL*\*\*[^*]*[^*.!]\*\*$`)
	doNotLabel    = lazy.Regexp(`(?i)^(?:` + doNot + `|(?:what|things) (?:not to|to never|to not|you must not|you should never) do)$`)
	negativeLabel = lazy.Regexp(doNotLabel.String() + `|^(?:\S+ ){0,2}(?:avoid|anti-?patterns?|mistakes|forbidden|prohibited|banned|disallowed|not allowed)$` +
		`|^(?:forbidden|prohibited|banned|bad|wrong|incorrect|deprecated)(?: \S+)?$`)
	negativeStart  = lazy.Regexp(`(?i)^\PL*(?:never|don['’]?t|do not|no|avoid)\b`)
	generalHeading = lazy.Regexp(`(?i)^(?:(?:learned|other|more|rules|notes|git|commits|workflow|setup|tools|tooling|formatting|dependencies|commands|development|and|&)(?: |$))+$`)
	neutralLabel   = lazy.Regexp(`(?i)^(?:(?:always|do'?s?|please|remember|follow|you|must|should|here|are|some|these|this|the|following|our|my|` +
		`important|critical|key|general|core|project|code|coding|style|best|practices|rules?|guidelines|conventions|principles|instructions|notes?)(?: |$))+$`)
)

func lowerFirst(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if second, _ := utf8.DecodeRuneInString(text[size:]); unicode.IsLower(second) {
		return string(unicode.ToLower(first)) + text[size:]
	}
	return text
}

// labelOf strips a lead-in or a heading of emphasis, icons, numbering and its colon.
func labelOf(text string) string {
	text = strings.NewReplacer("**", "", "’", "'").Replace(text)
	text = strings.TrimLeftFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && r != '`' })
	return strings.TrimRightFunc(text, func(r rune) bool {
		return strings.ContainsRune(":!*_ \ufe0f", r) || unicode.Is(unicode.So, r)
	})
}

// outline follows a file's headings and lists, to know what introduces each item.
type outline struct {
	headings  [7]string // the negative ones, by level
	topics    [7]string // those that may narrow where a rule holds, by level
	titled    bool      // a heading has been seen
	paragraph string    // the lead-in of the current list
	parents   []Rule    // the items that the current one may be nested in
}

func (o *outline) heading(level int, text string) {
	clear(o.headings[level:])
	clear(o.topics[level:])
	o.paragraph, o.parents = "", nil
	switch label := labelOf(text); {
	case negativeLabel.MatchString(label):
		o.headings[level] = label
	case (level > 1 || o.titled) && !neutralLabel.MatchString(label) && !generalHeading.MatchString(label):
		o.topics[level] = label
	}
	o.titled = true
}

// scope returns the [Rule.Scope] of the rule that leadIns took last.
func (o *outline) scope(rule Rule) string {
	parts := slices.Clone(o.topics[:])
	for _, parent := range o.parents {
		if parent.Line != rule.Line && leadInOf(parent) == "" {
			parts = append(parts, parent.Text)
		}
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n")
}

// leadIns takes the next rule, and returns its lead-ins as lines, the outermost first.
func (o *outline) leadIns(rule Rule, block markdown.Block) string {
	if !rule.Bullet {
		if !block.Nested {
			o.paragraph, o.parents = leadInOf(rule), nil
		}
		return ""
	}
	// A child is indented by two columns or more; "10." after "9." by one.
	o.parents = slices.DeleteFunc(o.parents, func(parent Rule) bool { return parent.column+1 >= rule.column })
	leads := []string{o.paragraph}
	if o.paragraph == "" { // "Instead:" ends what a heading forbids
		leads = slices.Clone(o.headings[:])
	}
	for _, parent := range o.parents {
		leads = append(leads, leadInOf(parent))
	}
	if rule.hasChildren {
		o.parents = append(o.parents, rule)
	}
	return strings.Join(slices.DeleteFunc(leads, func(lead string) bool { return lead == "" }), "\n")
}

func leadInOf(rule Rule) string {
	sentences := rule.Sentences()
	label := labelOf(sentences[len(sentences)-1])
	if rule.IsLeadIn() || negativeLabel.MatchString(strings.TrimSuffix(label, ".")) || (rule.hasChildren && !endsSentence(rule.Text)) {
		return strings.TrimSuffix(label, ".")
	}
	return ""
}
