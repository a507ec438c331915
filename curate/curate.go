// Package curate turns what users keep telling their agents into rules that a
// person has approved.
//
// Package distill finds each [Candidate]. The best go to the inbox, a
// Markdown file in which the user ticks, rewords or rejects them. Promotion
// then writes the ticked ones to their destinations, and can be undone.
//
// Three things hold throughout. Every quote was found in a transcript by code,
// and every count comes from the manifest, whatever a model says. Nothing is
// promoted without a tick. The inbox is the authority on ticks and wording, and
// the manifest on what has happened.
package curate

import (
	"hmem-import/manifest"
)

// The vocabulary of this package is what the manifest stores.
type (
	// Candidate is one idea that may be worth remembering.
	Candidate = manifest.Candidate
	// Evidence is a quote in the one session that it counts for.
	Evidence = manifest.Evidence
	// Scope says where a candidate is suggested to hold.
	Scope = manifest.Scope
	// Relation is how a candidate bears on a rule.
	Relation = manifest.Relation
)
