package detect

import (
	"sync"

	"hmem-import/curate/internal/detect/internal/cues"
)

// classes are the groups of cues that this package asks about.
type classes struct {
	place, personal, once, decided, taste cues.Set

	question    cues.Set // opens one
	polite      cues.Set // opens a question that is an order
	pushback    cues.Set // refuses what the agent did
	rebuke      cues.Set
	directive   cues.Set // says how things are to be done
	demand      cues.Set // the part of directive that a mere reason never holds
	statement   cues.Set // has a verb
	standing    cues.Set // says that it lasts
	recollected cues.Set // speaks of an event
	pronoun     cues.Set
	subject     cues.Set // names something that a rule can be about
	chatter     cues.Set // opens a clause that is about the moment
	preamble    cues.Set // can go from the start of a rule
	tool        cues.Set
	denial      cues.Set
	qualifier   cues.Set // says when or how, which makes more of an order than a chore
}

var cue = sync.OnceValue(func() *classes {
	return &classes{
		place: cues.Named("place"), personal: cues.Named("personal"), once: cues.Named("once"),
		decided: cues.Named("decided"), taste: cues.Named("taste", "consent", "chat"),

		question: cues.Named("ask"),
		polite:   cues.Named("lets"),
		pushback: cues.Named("no", "stop", "dont", "why"),
		rebuke:   cues.Named("swear", "rebuke", "again", "shouted"),
		directive: cues.Named("always", "never", "dont", "stop", "no", "must", "should", "use", "follow", "belongs",
			"banned", "contrast", "work", "again", "norm", "only", "every"),
		demand:      cues.Named("dont", "stop", "must", "should", "use", "follow", "belongs", "work", "future"),
		statement:   cues.Named("copula", "must", "should", "use", "belongs", "not", "only", "always", "never", "plural"),
		standing:    cues.Named("future", "always", "never", "norm", "place", "personal", "habit", "whenever"),
		recollected: cues.Named("past", "broken"),
		pronoun:     cues.Named("it", "this"),
		subject:     cues.Named("craft", "style", "tool", "environment", "identifier", "plural", "particular", "place", "consent", "workflow", "chat"),
		chatter:     cues.Named("praise", "order", "why", "ask", "rebuke"),
		preamble:    cues.Named("filler", "swear"),
		tool:        cues.Named("tool"),
		denial:      cues.Named("not", "dont", "never", "no", "stop", "contrast"),
		qualifier: cues.Named("future", "always", "never", "habit", "whenever", "workflow", "consent", "place", "personal", "everywhere",
			"norm", "style", "only", "use", "not", "contrast", "otherwise", "chat"),
	}
})
