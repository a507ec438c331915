package relate

// byOverlap is the plainest method, kept as a baseline: shared stems, and whether
// just one of the two is negated.
func byOverlap(a, b string) Relation {
	stemsA, negatedA := contentStems(a)
	stemsB, negatedB := contentStems(b)
	shared := 0
	for s := range stemsA {
		if stemsB[s] {
			shared++
		}
	}
	overlap := float64(shared) / float64(max(1, min(len(stemsA), len(stemsB))))
	switch {
	case overlap < 0.6:
		return Distinct
	case negatedA != negatedB:
		return Conflict
	}
	return Duplicate
}

func contentStems(text string) (stems map[string]bool, negated bool) {
	stems = map[string]bool{}
	for _, w := range splitWords(text) {
		switch senses := loadLexicon().senses[w.stem]; {
		case senses == nil || senses[0].class == content:
			stems[w.stem] = true
		case senses[0].class == negation:
			negated = true
		}
	}
	return stems, negated
}
