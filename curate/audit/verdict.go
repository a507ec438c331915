package audit

import "math"

// Verdict says whether writing a rule down has spared the user from saying it.
type Verdict string

// The verdicts.
const (
	LooksFixed Verdict = "looks fixed"
	NotWorking Verdict = "not working"
	TooEarly   Verdict = "too early to say"
)

const (
	// leastRepeats is in how many sessions a rule must be said for that to be a pattern.
	leastRepeats = 2
	// clearDrop is by what factor the rate must fall for remaining repeats to be forgiven.
	clearDrop = 10
	// significance is the most often that chance may explain a drop.
	significance = 0.05
)

// Method states the statistical rule, for the reports.
const Method = `"Not working": said in 2 or more sessions since it was written, at a tenth of the earlier rate or more, unless the repeats have long stopped. ` +
	`"Looks fixed": said in 2 or more, and so much less since it was written, or since the repeats stopped, that chance would do it under 1 time in 20 (Fisher's exact test).`

// verdict applies [Method]. Without a true date, "before" may hold sessions in which
// the rule already stood, so no drop can be credited to it.
func (r Record) verdict(dated bool) Verdict {
	switch {
	case r.Before.Said+r.Since.Said == 0:
		return ""
	case r.Since.Said >= leastRepeats && r.Since.Said*r.Before.Sessions*clearDrop >= r.Before.Said*r.Since.Sessions:
		return NotWorking
	case dated && r.Before.Said >= leastRepeats && r.chanceOfDrop() < significance:
		return LooksFixed
	}
	return TooEarly
}

// afterRepeats is the verdict on a rule that was not working, and has not been said in the
// last quiet of its sessions since. It is not cleared before two more repeats were due.
func (r Record) afterRepeats(quiet int) Verdict {
	troubled := r.Since.Sessions - quiet
	switch {
	case quiet*r.Since.Said < leastRepeats*troubled:
		return NotWorking
	case Record{Before: Count{r.Since.Said, troubled}, Since: Count{0, quiet}}.chanceOfDrop() < significance:
		return LooksFixed
	}
	return TooEarly
}

// chanceOfDrop is how often so few of the sayings would fall after the rule's
// date if they were dealt out among all the sessions at random.
func (r Record) chanceOfDrop() float64 {
	said := r.Before.Said + r.Since.Said
	all := logChoose(r.Before.Sessions+r.Since.Sessions, said)
	chance := 0.0
	for since := max(0, said-r.Before.Sessions); since <= r.Since.Said; since++ {
		chance += math.Exp(logChoose(r.Since.Sessions, since) + logChoose(r.Before.Sessions, said-since) - all)
	}
	return chance
}

func logChoose(n, k int) float64 { return logFactorial(n) - logFactorial(k) - logFactorial(n-k) }

func logFactorial(n int) float64 {
	value, _ := math.Lgamma(float64(n + 1))
	return value
}
