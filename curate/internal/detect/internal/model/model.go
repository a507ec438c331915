// Package model scores a sentence: will it still matter in a later session, and
// is it about the user or about the project?
//
// Each answer is a logistic regression over hashed [Features]. The first starts
// from [RuleOdds] and learns only corrections to it, so that it falls back on the
// rules where the wording is new. The weights are read in place from the binary.
// Run "go generate" here after changing the features, the cues or the examples.
package model

import _ "embed" // for the weights

//go:generate go run ../train .

// Weights is a hash table of signed bytes, each a multiple of Step.
type Weights string

// Step is the unit of a stored weight.
const Step = 1.0 / 128

var (
	//go:embed lasting.bin
	lasting Weights
	//go:embed personal.bin
	personal Weights
)

// Odds returns the weighted sum of the features of s.
func (w Weights) Odds(s Sentence) float64 {
	sum, mask := 0.0, uint32(len(w)-1) // the length is a power of two
	Features(s, func(f Feature) { sum += float64(int8(w[f.Hash&mask])) * f.Value })
	return sum * Step
}

// trust scales what was learned. Invented examples are tidier than real
// messages, on which the full correction does worse than half of it.
const trust = 0.6

// Lasting returns the log-odds that s will still matter in a later session.
func Lasting(s Sentence) float64 { return RuleOdds(s) + trust*lasting.Odds(s) }

// Personal returns the log-odds that s, if it lasts, holds in every project.
func Personal(s Sentence) float64 { return personal.Odds(s) }
