package main

import (
	"math"

	"hmem-import/curate/internal/detect/internal/model"
)

// regression is a logistic regression with a penalty on squared weights.
type regression struct {
	size    int // of the hash table: a power of two
	penalty float64
	// caution multiplies the penalty on weights above zero. Real talk is more
	// varied than the examples, and chance evidence for a rule adds up in it.
	caution float64
	rows    []row
}

type row struct {
	features       []model.Feature // each Hash is an index into the table
	offset, target float64
}

func (r *regression) add(s model.Sentence, offset float64, positive bool) {
	added := row{offset: offset}
	if positive {
		added.target = 1
	}
	model.Features(s, func(f model.Feature) {
		f.Hash &= uint32(r.size - 1)
		added.features = append(added.features, f)
	})
	r.rows = append(r.rows, added)
}

const (
	rounds   = 150
	momentum = 0.9
)

// fit descends the whole gradient with momentum, so nothing is random and the
// order of the examples does not matter.
func (r *regression) fit() model.Weights {
	weights, velocity, gradient := make([]float64, r.size), make([]float64, r.size), make([]float64, r.size)
	penalties := r.penalties()
	curvature := r.curvature(penalties)
	for range rounds {
		r.gradient(penalties, weights, gradient)
		for i := range weights {
			velocity[i] = momentum*velocity[i] - gradient[i]/curvature[i]
			weights[i] += velocity[i]
		}
	}
	stored := make([]byte, r.size)
	for i, w := range weights {
		stored[i] = byte(int8(max(math.MinInt8, min(math.MaxInt8, math.Round(w/model.Step)))))
	}
	return model.Weights(stored)
}

// penalties makes a weight cheaper the better its feature tells the labels apart
// by itself, as naive Bayes would judge it.
func (r *regression) penalties() []float64 {
	var rows [2]float64
	counts := make([][2]float64, r.size)
	for _, row := range r.rows {
		rows[int(row.target)]++
		for _, f := range row.features {
			counts[f.Hash][int(row.target)]++
		}
	}
	penalties := make([]float64, r.size)
	for i, count := range counts {
		const least, most = 0.2, 3
		telling := min(most, max(least, math.Abs(math.Log((count[1]+1)/rows[1]/((count[0]+1)/rows[0])))))
		penalties[i] = r.penalty / (telling * telling)
	}
	return penalties
}

// curvature bounds the second derivative for each weight, which sizes its steps.
func (r *regression) curvature(penalties []float64) []float64 {
	bounds := make([]float64, r.size)
	for i := range bounds {
		bounds[i] = penalties[i] * r.caution
	}
	for _, row := range r.rows {
		total := 0.0
		for _, f := range row.features {
			total += f.Value
		}
		for _, f := range row.features {
			bounds[f.Hash] += f.Value * total / 4
		}
	}
	return bounds
}

func (r *regression) gradient(penalties, weights, gradient []float64) {
	for i, w := range weights {
		gradient[i] = penalties[i] * (min(w, 0) + r.caution*max(w, 0))
	}
	for _, row := range r.rows {
		odds := row.offset
		for _, f := range row.features {
			odds += weights[f.Hash] * f.Value
		}
		miss := 1/(1+math.Exp(-odds)) - row.target
		for _, f := range row.features {
			gradient[f.Hash] += miss * f.Value
		}
	}
}
