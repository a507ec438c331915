package relate

// Rule is an instruction, parsed for comparison. The zero Rule relates to nothing.
type Rule struct {
	text  string
	terms []term
}

// Text returns the instruction as it was given.
func (r Rule) Text() string { return r.text }

// Empty reports whether the instruction has no content to compare, as in "no, not that".
func (r Rule) Empty() bool { return len(r.terms) == 0 }

// stance is what an instruction says of one of its terms.
type stance uint8

const (
	wanted  stance = iota // "use pnpm"
	refused               // "not npm"
	setting               // "in tests"
	aside                 // "because it is slow"
)

type term struct {
	sense
	shape  shape
	stance stance
	weight float64
}

// mostTerms bounds the cost of comparing a pasted page.
const mostTerms = 48

// Parse reads an instruction. It is safe for concurrent use.
func Parse(text string) Rule {
	var p parser
	lex := loadLexicon()
	for words := splitWords(text); len(words) > 0 && len(p.terms) < mostTerms; {
		senses, n := lex.longest(words)
		if senses == nil {
			senses = []sense{{concept: words[0].stem}}
		}
		for _, s := range senses {
			p.read(s, words[0].shape)
		}
		words = words[n:]
	}
	return Rule{text: text, terms: p.terms}
}

type parser struct {
	terms   []term
	clause  int // where the clause's terms start
	stance  stance
	negated bool
	prefers bool
}

func (p *parser) read(s sense, sh shape) {
	switch s.class {
	case content, light:
		p.add(s, sh)
	case pause, comma:
		*p = parser{terms: p.terms, clause: len(p.terms)}
	case negation:
		p.restate(wanted, setting)
		p.negated = !p.negated
		p.stance = wanted
		if p.negated {
			p.stance = refused
		}
	case banned:
		p.restate(wanted, refused)
	case contrast:
		p.stance = refused
	case preference:
		p.prefers = true
	case over:
		if p.prefers {
			p.stance = refused
		}
	case without, unless:
		p.stance = refused
		if p.negated {
			p.restate(refused, setting)
			p.stance = wanted
		}
	case before, place:
		p.stance = setting
	case reason:
		p.stance = aside
	case filler, and, only, copula:
	}
}

func (p *parser) restate(from, to stance) {
	for i := p.clause; i < len(p.terms); i++ {
		if p.terms[i].stance == from {
			p.terms[i].stance = to
		}
	}
}

func (p *parser) add(s sense, sh shape) {
	if s.class == light {
		return
	}
	t := term{sense: s, shape: sh, stance: p.stance, weight: 1}
	if s.family != nil && t.stance == setting && !p.negated {
		t.stance = wanted
	}
	if t.stance == aside {
		t.weight = 0.2
	}
	for _, seen := range p.terms {
		if seen.concept == t.concept {
			return
		}
	}
	p.terms = append(p.terms, t)
}
