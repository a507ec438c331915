package relate

import "slices"

// side is how much of one rule the other accounts for.
type side struct {
	total, left float64
	number      bool // an unmatched number
}

func (s side) covered() float64 {
	if s.total == 0 {
		return 0
	}
	return 1 - s.left/s.total
}

// alignment is what two rules share and where they clash.
type alignment struct {
	a, b       side
	shared     float64
	opposed    bool
	sameChoice bool
}

func (al alignment) clashes() bool { return al.opposed || al.a.number && al.b.number }

func (al alignment) sameSubject() bool {
	return min(al.a.left, al.b.left) < 0.9 && (al.opposed || al.shared > 0)
}

func align(a, b Rule) alignment {
	var al alignment
	al.a, al.b = al.account(a, b), al.account(b, a)
	return al
}

func (al *alignment) account(r, other Rule) side {
	var s side
	for _, t := range r.terms {
		s.total += t.weight
		switch {
		case al.meet(t, other):
			al.shared += t.weight / 2
		case t.shape == number:
			s.number = true
		default:
			s.left += t.weight
		}
	}
	return s
}

func (al *alignment) meet(t term, other Rule) bool {
	for _, u := range other.terms {
		if u.concept == t.concept {
			al.opposed = al.opposed || t.stance+u.stance == refused
			al.sameChoice = al.sameChoice || t.family != nil && t.family.kind == "tool" && t.stance == u.stance
			return true
		}
	}
	for _, u := range other.terms {
		if u.family != nil && u.family == t.family {
			al.opposed = al.opposed || t.stance == wanted && u.stance == wanted
			al.sameChoice = al.sameChoice || t.stance+u.stance == refused
			return true
		}
		if u.family != nil && slices.Contains(u.family.topics, t.concept) {
			return true
		}
	}
	return false
}
