package relate

import "math"

//go:generate go test -run TestWeights -refit

// The measurements of an alignment that the verdict is drawn from.
const (
	bias = iota
	candidateCovered
	existingCovered
	sharedWeight
	bothDiffer
	eitherDiffers
	bothSettingsDiffer
	candidateAdds
	denial
	graze
	rivalry
	otherNumber
	otherLocation
	otherName
	otherSetting
	toolAgrees
	bothKnownDiffer
	oneWordSwapped
	featureCount
)

type features [featureCount]float64

func (al alignment) features() features {
	// A swapped value is the clash itself, and no sign of another subject.
	a, b := al.a.left(), al.b.left()
	if al.swapped() {
		a, b = max(a-1, 0), max(b-1, 0)
	}
	return features{
		bias:               1,
		candidateCovered:   al.b.covered(),
		existingCovered:    al.a.covered(),
		sharedWeight:       min(al.shared, 3) / 3,
		bothDiffer:         min(a, b, 1.5),
		eitherDiffers:      min(max(a, b), 4) / 2,
		bothSettingsDiffer: min(al.a.setting, al.b.setting, 1),
		candidateAdds:      min(al.b.core, 3) / 2,
		denial:             bit(al.denied || al.reordered),
		graze:              bit(al.grazed && !al.denied),
		rivalry:            bit(al.rivals),
		otherNumber:        bit(al.a.number && al.b.number),
		otherLocation:      bit(al.a.location && al.b.location),
		otherName:          bit(al.a.name && al.b.name),
		otherSetting:       bit(al.elsewhere),
		bothKnownDiffer:    bit(al.a.knownMissed > 0 && al.b.knownMissed > 0),
		oneWordSwapped:     bit(al.a.missed == 1 && al.b.missed == 1 && al.a.unmatched == al.b.unmatched),
		toolAgrees:         bit(al.sameTool),
	}
}

func bit(set bool) float64 {
	if set {
		return 1
	}
	return 0
}

// model holds two logistic regressions. Whether the rules clash decides which is asked,
// so that no weight can ever turn a clash into a duplicate.
type model struct {
	duplicate, conflict features
}

// sure is the probability from which a verdict is not doubtful.
const sure = 0.8

func (m *model) judge(al alignment) Verdict {
	if al.shared < asideShare {
		return Verdict{Relation: Distinct}
	}
	relation, weights := m.question(al)
	p := weights.probability(al.features())
	if relation == Duplicate && (al.b.chooses || al.elsewhere || al.b.missed >= al.b.matched) {
		// A duplicate is dropped, so one that may add something is shown instead.
		return Verdict{Relation: Distinct, Doubtful: p >= 0.5}
	}
	// The weights were fitted to rules of a line. A long one has something of everything.
	excess := max(al.a.missed, al.b.missed) - min(al.a.matched, al.b.matched)
	if relation == Conflict && excess > 4 {
		return Verdict{Relation: Distinct, Doubtful: p >= 0.5}
	}
	if p < 0.5 {
		return Verdict{Relation: Distinct, Doubtful: p > 1-sure}
	}
	// Light words say little one by one, but enough of them are another sentence.
	wordy := excess > 1 || al.a.lightMissed+al.b.lightMissed > 2*min(al.a.matched, al.b.matched)+1
	return Verdict{Relation: relation, Doubtful: p < sure || wordy}
}

// question returns the relation that an alignment may have, other than Distinct, and its weights.
func (m *model) question(al alignment) (Relation, *features) {
	if al.clashes() || al.grazed {
		return Conflict, &m.conflict
	}
	return Duplicate, &m.duplicate
}

func (weights *features) probability(x features) float64 {
	sum := 0.0
	for i, w := range weights {
		sum += w * x[i]
	}
	return 1 / (1 + math.Exp(-sum))
}
