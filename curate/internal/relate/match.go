package relate

// Match relates two things that a user typed, in either order. Duplicate means
// that they are one idea, though each may carry words that the other lacks:
// file names, reasons, abuse.
func Match(a, b Rule) Relation {
	if a.topics&b.topics == 0 {
		return Distinct
	}
	al := align(a, b)
	shared := float64(al.a.matched+al.b.matched) / 2
	if shared == 0 || al.elsewhere || !mostlyShared(a, al.a) && !mostlyShared(b, al.b) {
		return Distinct
	}
	restA, restB := remainder(a, al.a, shared), remainder(b, al.b, shared)
	least, most := min(restA, restB), max(restA, restB)
	switch {
	case al.denied || al.rivals || al.reordered:
		return relationIf(Conflict, least < 1 && most <= 2*shared)
	case al.grazed:
		return Distinct
	case al.a.number && al.b.number, al.a.location && al.b.location && shared < 2:
		return relationIf(Conflict, max(al.a.missed, al.b.missed) == 1)
	case al.sameTool && least < 1:
		// "Use pnpm" is repeated by "no, run it with pnpm" and "pnpm for scripts", and not by "run pnpm test".
		fuller, rest := a, al.a
		if restB > restA {
			fuller, rest = b, al.b
		}
		return relationIf(Duplicate, most < 1 || most < 2.5 && (fuller.insists || rest.core < laterShare))
	case shared < 1.5: // one word: there must be nothing else
		return relationIf(Duplicate, most < 1)
	case least < 1: // one is contained in the other
		return relationIf(Duplicate, most <= shared+mostAside)
	}
	return relationIf(Duplicate, least+most <= 0.7*shared)
}

// SameIdea reports whether [Match] takes a and b for one idea.
func SameIdea(a, b Rule) bool { return Match(a, b) == Duplicate }

// Rivals reports whether a and b want different values of one family, as
// "use Jest" and "we moved to Vitest" do.
func Rivals(a, b Rule) bool { return align(a, b).rivals }

// Elsewhere reports whether two headings name different settings, as "Frontend"
// and "Backend" do. Rules under them do not bear on each other.
func Elsewhere(a, b Rule) bool {
	for _, t := range a.terms {
		for _, u := range b.terms {
			if _, both := a.find(u.concept); !both && (t.family != nil && t.family == u.family || t.shape == path && u.shape == path) {
				return true
			}
		}
	}
	return false
}

func relationIf(r Relation, holds bool) Relation {
	if holds {
		return r
	}
	return Distinct
}

// mostlyShared reports whether what matched is the gist of an utterance. Two long
// ones that merely have a phrase in common are not one idea.
func mostlyShared(r Rule, s side) bool {
	others := 0
	for i, t := range r.terms {
		if s.unmatched&(1<<i) != 0 && t.weight > asideShare && t.shape != path {
			others++
		}
	}
	return others < s.matched || others == 1
}

// mostAside is the most that all the asides of an utterance count for, in words.
const mostAside = 0.9

// remainder counts the words that one utterance has beyond the other. A phrase in which
// nothing matches is an aside, and beside two shared words a file name is an example.
func remainder(r Rule, s side, shared float64) float64 {
	var words, asides float64
	for i, t := range r.terms {
		switch {
		case s.unmatched&(1<<i) == 0, t.light():
		case t.shape == path && shared >= 2:
		case s.touched&(1<<t.phrase) == 0, t.weight <= asideShare:
			asides += asideShare
		default:
			words++
		}
	}
	return words + min(asides, mostAside)
}
