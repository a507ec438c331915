package audit

import (
	"strings"

	"hmem-import/curate/audit/internal/lazy"
	"hmem-import/curate/internal/relate"
)

// Instruction files describe far more than they order, and a description leans on what
// surrounds it. This file tells which sentences can be held against one another.

const (
	code       = `\x60[^\x60]+\x60`
	bold       = `\*\*[^*]+\*\*`
	orderVerbs = `Add|Ask|Call|Check|Commit|Document|Ensure|Follow|Format|Handle|Include|Indent|Keep|Make|Name|Place|Prefer|Put|Read|Return|Run|Sign|Store|Update|Use|Validate|Write`
)

var (
	// reference matches a table row, a link or a pointer to one, or a name with a note on what or where it is.
	reference = lazy.Regexp(`^(` + strings.Join([]string{
		`\|`,
		`(See|Refer to) [\x60[]`,
		`([*_]*(` + code + `|\[[^]]+\]\([^)]*\))[*_]*( or |[ /,]*))+([:–—-]|\W*$)`,
		`\*\*[^*\s]+\*\* [–—-]`,
		bold + `:? ` + code + ` [–—-]`,
		bold + ` \(` + code + `\)$`,
	}, "|") + `)`)
	// runInHeading matches the likes of "**Error handling.**" at the start of a paragraph.
	runInHeading = lazy.Regexp(`^[*_]+[^*_]+\.[*_]+$`)
	condition    = lazy.Regexp(`(?i)^(if|when|unless|otherwise)\b[^,]*`)
	// pointsBack matches a subject that is only named in an earlier sentence or heading.
	pointsBack = lazy.Regexp(`(?i)^\W*(it|they|(this|that|these|those)(['’]s| is| are| was| were| will| can| does| do| has| have))\b`)
	order      = lazy.Regexp(`^\W*(` + orderVerbs + `) |(?i:\b(must|should|always|never|only|don['’]?t|do not|avoid)\b)`)
	copula     = lazy.Regexp(`(?i)\b(is|are)\b`)
	doing      = lazy.Regexp(`^(` + code + ` \w+s|Allows|Contains|Creates|Enables|Ensures|Handles|Keeps|Makes|Prevents|Provides|Reduces|Returns|Supports) `)
	// field matches the likes of "Timeout: 5 minutes".
	field = lazy.Regexp(`^[^:.,]{1,48}:[*_]* `)
)

func (s *sentence) instructs() bool {
	heads := boldHeading().MatchString(s.text) && !s.rule.source.Bullet || runInHeading().MatchString(s.text) && len(s.rule.sentences) > 1
	if heads && !s.standsAlone() {
		return false
	}
	return !s.parsed.Empty() && !introducesList().MatchString(s.text) && !reference().MatchString(s.text) && !pointsBack().MatchString(s.text)
}

func (s *sentence) orders() bool { return order().MatchString(s.spoken.Text()) }

// standsAlone reports whether it is a whole sentence, and no phrase under a heading.
func (s *sentence) standsAlone() bool {
	return s.spoken.Insists() || s.orders() || copula().MatchString(s.spoken.Text())
}

// explains reports whether it only adds a remark to its rule's first sentence.
func (s *sentence) explains() bool { return s != s.rule.sentences[0] && !s.orders() }

func (s *sentence) isField() bool {
	return field().MatchString(s.text) && !order().MatchString(field().ReplaceAllString(s.text, "")) && !order().MatchString(s.text)
}

func conditionOf(text string) string { return strings.ToLower(condition().FindString(text)) }

// sameCircumstances reports whether two sentences are instructions for the same circumstances.
func sameCircumstances(a, b *sentence) bool {
	if !a.instructs() || !b.instructs() || conditionOf(a.text) != conditionOf(b.text) {
		return false
	}
	return a.rule.leadIn == b.rule.leadIn || !relate.Elsewhere(relate.Parse(a.rule.leadIn), relate.Parse(b.rule.leadIn))
}

// mayContradict reports whether two sentences that clash speak of one thing.
func mayContradict(a, b *sentence) bool {
	switch {
	case a.describesAThing() || b.describesAThing(), bansOnlyAManner(a, b) || bansOnlyAManner(b, a), onOneMenu(a, b):
		return false
	case relate.Rivals(a.parsed, b.parsed):
		return !forOtherCases(a.text, b.text)
	case a.explains() || b.explains(), subjectsDiffer(a, b):
		return false
	case a.isField() && b.isField() && a.rule.File == b.rule.File:
		return a.rule.leadIn == b.rule.leadIn // each section has its own value
	}
	return true
}

var (
	manner    = lazy.Regexp(`(?i)\b(directly|straight|manually|by hand)\b`)
	properWay = lazy.Regexp(`(?i)[,;:–—-] (always |instead,? )?(use|go through)\b`)
	// subject splits the subject of a statement before its last word.
	subject   = lazy.Regexp(`^((?:\S+ ){1,3}?)(\S+) (?:is|are|live|go|belong) `)
	qualifier = lazy.Regexp(`(?i) (when|if|for) (.*)`)
)

// bansOnlyAManner reports whether a is the likes of "Never run it directly; use the task", and b does it in no such way.
func bansOnlyAManner(a, b *sentence) bool {
	return prohibits().MatchString(a.text) && manner().MatchString(a.text) && properWay().MatchString(a.text) && !manner().MatchString(b.text)
}

// onOneMenu reports whether two sentences offer different tasks of one program, as a list of commands does.
func onOneMenu(a, b *sentence) bool {
	if !a.offersCommand() || !b.offersCommand() {
		return false
	}
	first, second := commandsIn(a.text)[0], commandsIn(b.text)[0]
	program, _, _ := strings.Cut(first, " ")
	return first != second && strings.HasPrefix(second, program+" ")
}

// subjectsDiffer reports whether two statements are about things of one family, as "API tools" and "API prompts" are.
func subjectsDiffer(a, b *sentence) bool {
	first, second := subject().FindStringSubmatch(a.text), subject().FindStringSubmatch(b.text)
	if first == nil || second == nil || !strings.EqualFold(first[1], second[1]) {
		return false
	}
	one, other := relate.Parse(first[2]), relate.Parse(second[2])
	return !strings.EqualFold(first[2], second[2]) && !relate.SameIdea(one, other)
}

// forOtherCases reports whether two choices each name their own case: "Use X when…" and "Use Y for…".
func forOtherCases(a, b string) bool {
	first, second := qualifier().FindStringSubmatch(a), qualifier().FindStringSubmatch(b)
	if first == nil || second == nil || strings.EqualFold(first[1], "for") && strings.EqualFold(second[1], "for") {
		return false
	}
	one, other := relate.Parse(first[2]), relate.Parse(second[2])
	return !one.Empty() && !other.Empty() && !relate.SameIdea(one, other)
}

// describesAThing reports whether it says what something does, and so neither asks for anything
// nor rules it out: "`main` answers every message", or in a list of merits, "Prevents races".
func (s *sentence) describesAThing() bool { return doing().MatchString(s.text) && !s.standsAlone() }

// mayDuplicate reports whether one of two sentences that are alike could be dropped. Under
// different headings, a step belongs to its own procedure, and a mere phrase to its own subject.
func mayDuplicate(a, b *sentence) bool {
	return a.rule.leadIn == b.rule.leadIn || !a.rule.step && !b.rule.step && a.standsAlone() && b.standsAlone()
}
