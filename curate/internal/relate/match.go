package relate

import "cmp"

// Match relates two things that a user typed, in either order. Duplicate means
// that they are one idea, though each may carry words that the other lacks:
// file names, reasons, abuse.
func Match(a, b Rule) Relation {
	if a.topics&b.topics == 0 {
		return Distinct
	}
	al := align(a, b)
	shared := max(float64(al.a.matched+al.b.matched)/2, bit(al.sameTool))
	if shared < 1 || al.elsewhere {
		return Distinct
	}
	lesser, fuller := surplusOf(a, al.a, shared), surplusOf(b, al.b, shared)
	if cmp.Or(cmp.Compare(lesser.words(), fuller.words()), cmp.Compare(lesser.near, fuller.near), cmp.Compare(a.text, b.text)) > 0 {
		lesser, fuller = fuller, lesser
	}
	switch {
	case al.denied || al.rivals || al.reordered:
		return relationIf(Conflict, lesser.words() < 1 && fuller.words() <= shared+bit(al.rivals || al.sameTool)+0.5)
	case al.grazed:
		return Distinct
	case al.a.number && al.b.number, al.a.location && al.b.location && shared < 2:
		return relationIf(Conflict, max(al.a.missed, al.b.missed) == 1)
	}
	return relationIf(Duplicate, oneIdea(lesser, fuller, shared, al.sameTool))
}

// oneIdea weighs what two utterances share against what each has beyond that.
func oneIdea(lesser, fuller surplus, shared float64, sameTool bool) bool {
	contained := lesser.near == 0 && lesser.far <= 1
	switch {
	case !contained:
		return lesser.words()+fuller.words() <= 0.6*shared
	case shared >= 2:
		return fuller.near <= shared && fuller.far <= 3*shared
	case sameTool:
		// "Use pnpm" is repeated by "no, run it with pnpm" and "pnpm for scripts", and not by "run pnpm test".
		return !fuller.task && fuller.near <= 2 && fuller.words() <= 3.5
	}
	// One word carries an idea only if it is laid down, and little else is said.
	return fuller.words() == 0 || lesser.far == 0 && fuller.near == 0 && fuller.far <= 2 && lesser.insists && fuller.insists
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

// surplus is what one utterance says beyond another, in words.
type surplus struct {
	// near words stand in a phrase that matches. Far ones are asides, and count for half.
	near, far float64
	insists   bool
	// task is set if the near words ask calmly for something more.
	task bool
}

func (s surplus) words() float64 { return s.near + s.far/2 }

func surplusOf(r Rule, s side, shared float64) surplus {
	extra := surplus{insists: r.insists}
	for i, t := range r.terms {
		switch {
		case s.unmatched&(1<<i) == 0, t.light():
		case t.shape == path && shared >= 2: // beside two shared words, a file name is an example
		case s.touched&(1<<t.phrase) == 0, t.weight <= asideShare:
			extra.far++
		case t.stance == neutral && t.family != nil && t.family.kind == languageFamily: // "in TypeScript" goes without saying
			extra.far++
		default:
			extra.near++
			extra.task = extra.task || !r.insists && t.stance == wanted
		}
	}
	return extra
}
