package bank

import "cmp"

// Missions tell a bank's model what to extract, how to answer and what to
// consolidate.
type Missions struct{ Retain, Reflect, Observations string }

// The retain mission is part of every extraction prompt, so each word is paid
// for once a chunk.
var (
	projectMissions = Missions{
		Retain: "Keep what will matter in later work on this code: decisions and their reasons, conventions, " +
			"commands, causes and fixes of bugs, and the user's corrections. Skip routine steps and passing state.",
		Reflect: "Advise a coding agent at work on this project. Prefer the latest decision, " +
			"and say when memories disagree or may be out of date.",
		Observations: "Track the project's lasting conventions, architecture and recurring problems. " +
			"A later decision replaces an earlier one.",
	}
	personalMissions = Missions{
		Retain: "Keep the user's lasting preferences, habits and ways of working that hold across projects. " +
			"Skip what is true of one repository or one task only.",
		Reflect: "Advise a coding agent on how this user likes to work. " +
			"Prefer what the user said most recently, and do not guess.",
		Observations: "Track the user's stable preferences for tools, style and workflow. " +
			"A later preference replaces an earlier one.",
	}
)

// or fills the missions that the user has not worded in the plugin's settings.
func (m Missions) or(fallback Missions) Missions {
	return Missions{
		Retain:       cmp.Or(m.Retain, fallback.Retain),
		Reflect:      cmp.Or(m.Reflect, fallback.Reflect),
		Observations: cmp.Or(m.Observations, fallback.Observations),
	}
}
