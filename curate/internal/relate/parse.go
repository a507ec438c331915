package relate

import "slices"

// mostTerms bounds the cost of comparing a pasted page.
const mostTerms = 48

// Concepts that the grammar treats specially.
const (
	askConcept    = "ask"
	deleteConcept = "delete"
)

// Parse reads an instruction. It is safe for concurrent use.
func Parse(text string) Rule {
	lex, words := loadLexicon(), splitWords(text)
	p := parser{terms: make([]term, 0, min(len(words), mostTerms))}
	for len(words) > 0 && len(p.terms) < mostTerms {
		p.noteBlame(words)
		senses, n := lex.longest(words)
		if senses == nil || words[0].quoted && senses[0].class != content && n == 1 {
			senses = []sense{{concept: words[0].stem}}
		}
		if n == 1 && complains(words) {
			senses = []sense{{class: negation}}
		}
		for _, s := range senses {
			p.read(s, words[0])
		}
		words = words[n:]
	}
	p.endClause()
	p.terms = supplySubject(p.terms)
	r := Rule{text: text, terms: settle(p.terms), insists: p.insists}
	for _, t := range r.terms {
		if !t.light() {
			r.topics |= 1 << (hash(t.topic()) % 64)
		}
	}
	return r
}

// complains reports whether words start like "you added comments", which asks for the opposite.
func complains(words []word) bool {
	if words[0].stem != "you" && words[0].stem != "youv" || len(words) < 3 {
		return false
	}
	return words[1].past || words[1].stem == "just" && words[2].past
}

// noteBlame takes "npm breaks the links" for a remark, if words start at its verb.
func (p *parser) noteBlame(words []word) {
	if len(p.terms) != p.start+1 || !p.terms[p.start].tool() || p.stance != wanted {
		return
	}
	if senses, _ := loadBlame().longest(words); senses != nil {
		p.terms[p.start].stance, p.terms[p.start].weight = neutral, asideShare
		p.qualify(reason)
	}
}

// parser reads a clause at a time, from left to right.
type parser struct {
	terms   []term
	clauses uint8 // finished clauses that had content
	phrases uint8
	insists bool
	clauseState
}

type clauseState struct {
	start   int    // the clause's first term
	stance  stance // of the terms to come
	placed  bool
	linked  bool // by "with" or "to", not "in" or "for"
	order   int8
	aside   bool
	negated bool
	prefers bool
	writes  bool
	// In "if it is not installed" and "those that do not", a negation only picks out cases.
	conditional, describing, excepts bool
	listing                          bool // just after a comma in a negated clause
}

func (p *parser) read(s sense, w word) {
	if p.listing {
		p.continueList(s)
	}
	switch s.class {
	case content, light, writing:
		p.writes = p.writes || s.class == writing
		p.add(s, w)
	case comma:
		if p.listing = p.stance == refused && p.hasContent(); !p.listing {
			p.endClause()
		}
	case pause:
		p.endClause()
	case negation, banned, outside, contrast, preference, over, without, unless:
		p.insists = p.insists || s.class != over && s.class != outside
		p.turn(s.class)
	case insistence:
		p.insists = true
	case before, after, place, link, reason, and:
		p.qualify(s.class)
	case exception:
		p.excepts = true
	case condition:
		p.conditional = true
		p.qualify(place)
	case copula:
		p.describing = p.conditional
	case filler, only:
	}
}

// continueList decides what a comma after a negation meant. A noun goes on with the
// list ("no mocks, stubs or spies"); a verb or a rival starts a clause ("not npm, pnpm").
func (p *parser) continueList(s sense) {
	p.listing = false
	if s.class != content || s.family != nil || s.concept == askConcept {
		p.endClause()
	}
}

// turn handles the words that change what is asked for into what is ruled out, or back.
func (p *parser) turn(c class) {
	switch {
	case c == preference:
		p.prefers = true
	case c == negation && p.describing:
		p.excepts = true
	case c == negation, c == banned && !p.hasContent():
		p.negate()
	case c == banned, c == outside && !p.negated:
		p.restate(wanted, refused)
		p.stance, p.placed = neutral, c == outside
	case (c == without || c == unless) && p.negated:
		// "Never X without Y" asks for Y whenever X.
		p.restate(refused, neutral)
		p.stance, p.placed, p.negated = wanted, false, false
	case c == contrast && p.negated, c == unless:
		p.stance, p.aside = neutral, true
	case c == contrast, c == over && p.prefers:
		p.stance, p.placed, p.aside = refused, false, p.hasContent()
	case c == without:
		p.stance, p.placed = refused, false
	}
}

func (p *parser) negate() {
	if p.negated && p.hasStance(refused) {
		return // "no mocks and no stubs"
	}
	// What came before is the subject: "tests must not sleep".
	for i := p.start; i < len(p.terms); i++ {
		if t := &p.terms[i]; t.stance == wanted && !t.choice() {
			t.stance = neutral
		}
	}
	p.negated, p.placed, p.stance = !p.negated, false, wanted
	if p.negated {
		p.stance = refused
	}
}

// qualify handles the words that start a phrase about where, when or why.
func (p *parser) qualify(c class) {
	switch c {
	case reason:
		p.stance, p.aside = neutral, true
	case and:
		p.phrases = min(p.phrases+1, mostTerms)
		if !p.negated {
			p.placed = false
		}
	case link:
		p.placed, p.linked = p.stance == refused && p.hasStance(refused), true
	case before:
		p.placed, p.order = true, -1
	case after:
		p.placed, p.order = true, 1
	default:
		p.placed, p.linked = true, false
	}
}

// units belong to the number before them: 5 minutes are not 5 hours.
var units = []string{"ms", "second", "minute", "hour", "day", "week", "month", "year", "kb", "mb", "gb"}

func (p *parser) add(s sense, w word) {
	if last := len(p.terms) - 1; last >= p.start && p.terms[last].shape == number && slices.Contains(units, s.concept) {
		p.terms[last].concept += " " + s.concept
		return
	}
	t := term{
		concept: s.concept, family: s.family, known: s.known, inverted: s.inverted, shape: w.shape, quoted: w.quoted,
		stance: p.stance, placed: p.placed, order: p.order, clause: p.clauses, phrase: p.phrases, weight: fullWeight,
	}
	switch {
	case s.class != content:
		t.weight, t.known = lightWeight, true
	case p.aside:
		t.weight *= asideShare
	case p.clauses > 0:
		t.weight *= laterShare
	}
	if t.known {
		t.shape = plain
	}
	if p.describesSetting(t) {
		t.stance = neutral
	}
	if p.excepts && !t.light() {
		t.concept, t.family, t.stance, t.placed = "non-"+t.concept, nil, neutral, true
	} else if s.inverted {
		t.stance = invert(p.stance)
	}
	p.terms = append(p.terms, t)
}

// describesSetting tells "in tests" from "in English", which is the point of its rule.
func (p *parser) describesSetting(t term) bool {
	switch {
	case t.family != nil && t.family.kind == languageFamily:
		return t.placed != p.writes || !t.placed && p.hasContent()
	case t.tool() && p.linked:
		return false
	case t.family != nil:
		return t.family.kind == settingFamily || t.placed && t.stance == refused && p.hasStance(refused)
	case t.shape == number, t.shape == path && t.stance == wanted:
		return false
	}
	return t.placed && (t.stance != refused || p.hasStance(refused))
}

func invert(s stance) stance {
	if s == refused {
		return wanted
	}
	return refused
}

func (p *parser) restate(from, to stance) {
	for i := p.start; i < len(p.terms); i++ {
		if p.terms[i].stance == from {
			p.terms[i].stance = to
		}
	}
}

func (p *parser) hasContent() bool {
	return slices.ContainsFunc(p.terms[p.start:], func(t term) bool { return !t.light() })
}

func (p *parser) hasStance(s stance) bool {
	return slices.ContainsFunc(p.terms[p.start:], func(t term) bool { return t.stance == s && !t.light() })
}

func (p *parser) endClause() {
	clause := p.terms[p.start:]
	if p.negated && !p.hasStance(refused) && !p.hasStance(wanted) {
		// "Mocks must not be used": the subject is all there is to rule out.
		for i := range clause {
			if !clause[i].placed && clause[i].family == nil {
				clause[i].stance = refused
			}
		}
	}
	settleClause(clause)
	if p.hasContent() {
		p.clauses++
		p.phrases = min(p.phrases+1, mostTerms)
	}
	p.clauseState = clauseState{start: len(p.terms)}
}
