package relate

import "slices"

// side is what one rule says that the other does not account for. Amounts are sums of weights.
type side struct {
	total float64
	// core and setting are unmatched: what is asked for, and where or when.
	core, setting float64
	// unmatched and touched are bit sets: of terms, and of phrases with a matched term.
	unmatched, touched uint64
	// matched and missed count terms, light ones apart. knownMissed counts those in the lexicon.
	matched, missed, knownMissed int
	lightMissed                  int
	// Unmatched values that could be rivals of the other side's, though no family lists them.
	number, location, name bool
	// chooses is set if it wants a value that the other does not.
	chooses bool
}

func (s side) left() float64 { return s.core + s.setting }

func (s side) covered() float64 {
	if s.total == 0 {
		return 0
	}
	return 1 - s.left()/s.total
}

// alignment is what two rules share and where they clash.
type alignment struct {
	a, b   side
	shared float64
	// denied: one refuses all of something that the other wants.
	// grazed: one refuses something of which the other wants only a part.
	denied, grazed bool
	// rivals: they want different values of one family.
	rivals bool
	// reordered: they want the same things in the opposite order.
	reordered bool
	// elsewhere: they name different settings, such as staging and production.
	elsewhere bool
	// sameTool: they want the same tool, or one refuses a rival of the other's.
	sameTool bool
}

// swapped reports whether each has a value of one sort where the other has another.
func (al alignment) swapped() bool {
	return al.a.number && al.b.number || al.a.location && al.b.location || al.a.name && al.b.name && al.a.missed+al.b.missed == 2
}

func (al alignment) clashes() bool { return al.denied || al.rivals || al.reordered || al.swapped() }

func align(a, b Rule) alignment {
	var al alignment
	al.a, al.b = al.account(a, b), al.account(b, a)
	al.weighRefusals(a, al.a, b)
	al.weighRefusals(b, al.b, a)
	al.reordered = reordered(a, b)
	return al
}

// account looks for each term of r in other.
func (al *alignment) account(r, other Rule) side {
	var s side
	for i, t := range r.terms {
		weight := float64(t.weight)
		s.total += weight
		if al.meet(t, r, other) {
			al.shared += weight / 2
			s.chooses = s.chooses || t.stance == wanted && t.tool() && other.onlyMentions(t.concept)
			if t.weight > asideShare && other.names(t) {
				s.touched |= 1 << t.phrase
				s.matched++
			}
			continue
		}
		s.unmatched |= 1 << i
		s.miss(t)
	}
	return s
}

func (s *side) miss(t term) {
	weight := float64(t.weight)
	s.lightMissed += int(bit(t.light()))
	if t.weight > asideShare {
		s.missed++
		s.chooses = s.chooses || t.stance == wanted && (t.choice() || t.shape == number)
		s.knownMissed += int(bit(t.known))
	}
	if t.stance == wanted && !t.known && t.weight > asideShare {
		s.number = s.number || t.shape == number
		s.location = s.location || t.shape == path && t.placed
		s.name = s.name || t.shape == proper && !t.quoted
	}
	if t.stance == neutral && (t.placed || t.family != nil) {
		s.setting += weight
	} else {
		s.core += weight
	}
}

// meet reports whether other accounts for t, a term of r, and notes any clash.
func (al *alignment) meet(t term, r, other Rule) bool {
	if u, ok := other.find(t.concept); ok {
		// One wants what the other only mentions, having chosen its rival.
		al.rivals = al.rivals || t.tool() && t.stance == wanted && u.stance == neutral && outranked(other, u)
		al.sameTool = al.sameTool || t.tool() && t.choice() && t.stance == u.stance
		return true
	}
	implied := t.concept == askConcept && decidesGated(other, r)
	for _, u := range other.terms {
		switch {
		case u.family == nil:
		case u.family == t.family:
			implied = al.meetRival(t, u, r) || implied
		case slices.Contains(u.family.topics, t.concept):
			implied = true
		}
	}
	return implied
}

// decidesGated reports whether r wants or refuses outright all that other wants to be asked about.
func decidesGated(r, other Rule) bool {
	found := false
	for _, t := range other.terms {
		if t.stance != gated || t.light() {
			continue
		}
		if u, ok := r.find(t.concept); !ok || u.stance == neutral {
			return false
		}
		found = true
	}
	return found && !slices.ContainsFunc(r.terms, func(t term) bool {
		_, shared := other.find(t.concept)
		return !shared && !t.light() && t.stance != neutral
	})
}

func outranked(r Rule, t term) bool {
	return slices.ContainsFunc(r.terms, func(k term) bool { return outranks(k, t) })
}

// meetRival weighs t against u, another value of its family.
func (al *alignment) meetRival(t, u term, r Rule) bool {
	switch {
	case !t.choice() || !u.choice():
		_, both := r.find(u.concept)
		al.elsewhere = al.elsewhere || !both && !t.tool()
		return t.tool()
	case t.stance == wanted && u.stance == wanted:
		al.rivals = al.rivals || !r.wants(u.concept)
		return !r.wants(u.concept)
	case t.stance.opposes(u.stance):
		al.sameTool = al.sameTool || t.tool()
		// Wanting pnpm implies refusing npm, but refusing npm leaves yarn open.
		return t.stance == refused || t.family.binary
	}
	return false
}

// weighRefusals looks for things that r refuses and other wants. "Never commit secrets"
// only grazes "commit often", because the rest of what it refuses is not there.
func (al *alignment) weighRefusals(r Rule, s side, other Rule) {
	for _, t := range r.terms {
		if t.light() || t.stance != refused && t.stance != gated {
			continue
		}
		if u, ok := other.find(t.concept); !ok || u.stance != wanted || t.stance == gated && other.wants(askConcept) {
			continue
		}
		if t.choice() || refusesNoMore(r, s, t) {
			al.denied = true
		} else {
			al.grazed = true
		}
	}
}

func refusesNoMore(r Rule, s side, with term) bool {
	for i, t := range r.terms {
		if t.clause == with.clause && t.stance == with.stance && !t.light() && s.unmatched&(1<<i) != 0 {
			return false
		}
	}
	return true
}

// reordered reports whether two shared terms are put in opposite orders by "before" and "after".
func reordered(a, b Rule) bool {
	for _, t := range a.terms {
		u, ok := b.find(t.concept)
		if t.order == 0 || !ok {
			continue
		}
		for _, v := range a.terms {
			w, ok := b.find(v.concept)
			if ok && v.order == 0 && !v.light() && v.stance != refused && w.stance != refused && t.order*(u.order-w.order) < 0 {
				return true
			}
		}
	}
	return false
}
