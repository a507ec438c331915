package relate

import "slices"

// settleClause corrects the stances that reading from left to right got wrong.
func settleClause(clause []term) {
	ask := slices.IndexFunc(clause, func(t term) bool { return t.concept == askConcept })
	switch {
	case ask >= 0 && clause[ask].stance != refused:
		gate(clause)
	case len(clause) > 1 && clause[0].concept == deleteConcept && clause[0].stance == wanted:
		// "Remove debug output" says "no debug output".
		clause[0].weight *= laterShare
		for i := range clause[1:] {
			if t := &clause[i+1]; t.stance == wanted {
				t.stance = refused
			}
		}
	default:
		narrow(clause)
	}
}

// gate makes "ask before X", "only X when asked" and "never X unless I say so" alike.
func gate(clause []term) {
	for i := range clause {
		t := &clause[i]
		t.order, t.placed, t.stance = 0, false, gated
		if t.concept == askConcept {
			t.stance, t.weight = wanted, max(t.weight, laterShare)
		}
	}
}

// narrow keeps a refusal to the word that it is about: "avoid large PRs" has nothing
// against PRs, nor "migrations are immutable" anything for migrations.
func narrow(clause []term) {
	// A tool before a noun only says which: "no Tailwind configs" allows Tailwind.
	for i := 1; i < len(clause); i++ {
		tool, noun := &clause[i-1], clause[i]
		if tool.tool() && tool.stance == refused && noun.stance == refused && noun.phrase == tool.phrase &&
			!noun.light() && noun.family == nil && !slices.Contains(tool.family.topics, noun.concept) {
			tool.stance = neutral
		}
	}
	pointed := func(t term) bool { return t.inverted && t.concept != askConcept || t.choice() && t.stance == refused }
	if !slices.ContainsFunc(clause, pointed) {
		return
	}
	inverted := slices.ContainsFunc(clause, func(t term) bool { return t.inverted })
	for i := range clause {
		if t := &clause[i]; !t.inverted && !t.choice() && (t.stance == refused || inverted) {
			t.stance = neutral
		}
	}
}

// supplySubject makes a bare "be brief" about replies.
func supplySubject(terms []term) []term {
	bare := !slices.ContainsFunc(terms, func(t term) bool { return !t.light() && t.topic() != "length" })
	if i := slices.IndexFunc(terms, term.choice); bare && i >= 0 {
		return append(terms, term{concept: "reply", weight: fullWeight, stance: neutral, known: true, clause: terms[i].clause, phrase: terms[i].phrase})
	}
	return terms
}

// settle leaves each concept once. One that is both wanted and refused is the subject:
// "write unit tests, not snapshot tests".
func settle(terms []term) []term {
	kept := terms[:0]
	for _, t := range terms {
		i := slices.IndexFunc(kept, func(k term) bool { return k.concept == t.concept })
		switch {
		case i < 0:
			if t.tool() && t.stance == wanted && slices.ContainsFunc(kept, func(k term) bool { return outranks(k, t) }) {
				t.stance, t.weight = neutral, asideShare
			}
			kept = append(kept, t)
		case t.shape == path && kept[i].shape != path: // "docs live in docs/"
			t.concept += "/"
			kept = append(kept, t)
		case kept[i].stance.opposes(t.stance) && t.family == nil:
			kept[i].stance = neutral
		case kept[i].stance == neutral && t.stance == refused && t.family != nil:
			kept[i].stance = refused
		}
	}
	return kept
}

// outranks reports whether an earlier clause chose a rival of t, which is then only
// talked about: "we use pnpm, npm breaks the links".
func outranks(earlier, t term) bool {
	return earlier.family == t.family && earlier.stance == wanted && earlier.clause < t.clause
}
