package shared

import (
	"strings"
	"time"

	"hmem-import/internal/lazy"
	"hmem-import/transcripts"
)

// likeness says how two copies of a session can be compared.
type likeness int

const (
	// sameTimes is for two of the agent's own files.
	sameTimes likeness = iota
	// samePrompts is for a copy with rough times or none. A turn goes with its prompt.
	samePrompts
	// rendered is samePrompts against the agent's own file, which knows better who wrote a prompt.
	rendered
)

// likenessOf is told which of the two are the agent's own files.
func likenessOf(baseIsOriginal, otherIsOriginal bool) likeness {
	switch {
	case baseIsOriginal && otherIsOriginal:
		return sameTimes
	case baseIsOriginal:
		return rendered
	}
	return samePrompts
}

// notIn is the counterpart of a record that the other copy lacks.
const notIn = -1

// counterparts returns, for each record of other, the index of the record in base that stands for it.
func counterparts(base, other *transcripts.Transcript, like likeness) []int {
	if like != sameTimes {
		return counterpartsByPrompt(base, other, like == rendered)
	}
	type moment struct {
		kind   transcripts.Kind
		at     int64
		origin string
	}
	momentOf := func(r *transcripts.Record) moment {
		if r.Origin != "" {
			return moment{kind: r.Kind, origin: r.Origin}
		}
		return moment{kind: r.Kind, at: r.Time.UnixMilli()}
	}
	unused := map[moment][]int{}
	for i := range base.Records {
		at := momentOf(&base.Records[i])
		unused[at] = append(unused[at], i)
	}
	found := make([]int, len(other.Records))
	for i := range other.Records {
		record := &other.Records[i]
		at := momentOf(record)
		found[i], unused[at] = take(unused[at], func(n int) bool {
			known := &base.Records[n]
			return known.Edited || known.Trimmed || record.Trimmed || alike(known.Text, record.Text)
		})
	}
	return found
}

// take removes the first index that fits. It looks only so far, lest a made-up transcript take forever.
func take(indexes []int, fits func(int) bool) (taken int, rest []int) {
	const farthest = 2000
	for i, index := range indexes[:min(len(indexes), farthest)] {
		if fits(index) {
			copy(indexes[1:], indexes[:i])
			return index, indexes[1:]
		}
	}
	return notIn, indexes
}

func counterpartsByPrompt(base, other *transcripts.Transcript, baseDecides bool) []int {
	var unused []int
	prompts := map[int]string{}
	for i := range base.Records {
		if record := &base.Records[i]; record.Kind == transcripts.User {
			unused, prompts[i] = append(unused, i), oneLine(record.Text)
		}
	}
	found := make([]int, len(other.Records))
	current, lastKnown := notIn, notIn
	for i := range other.Records {
		if record := &other.Records[i]; record.Kind == transcripts.User {
			text := oneLine(record.Text)
			current, unused = take(unused, func(n int) bool { return alike(prompts[n], text) })
			if current == notIn && baseDecides && isDuring(base, record.Time) {
				current = 0
			}
		}
		if found[i] = current; current == notIn {
			continue
		}
		// What stands between two prompts of the agent's own file was not typed.
		for n := lastKnown + 1; baseDecides && lastKnown != notIn && n < i; n++ {
			found[n] = found[lastKnown]
		}
		lastKnown = i
	}
	return found
}

// isDuring reports whether a time that has its seconds lies within the transcript.
func isDuring(t *transcripts.Transcript, at time.Time) bool {
	return at.Second() != 0 && len(t.Records) > 0 && !t.Records[0].Time.IsZero() &&
		at.After(t.Records[0].Time) && at.Add(time.Second).Before(t.Records[len(t.Records)-1].Time)
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// redactedMark is what Entire and SpecStory put in a secret's place.
var redactedMark = lazy.Regexp(`\[REDACTED[^\]\s]*\]|REDACTED`)

// alike reports whether two texts are the same but for what one of them has redacted.
func alike(a, b string) bool { return a == b || isRedacted(a, b) || isRedacted(b, a) }

func isRedacted(short, whole string) bool {
	if !strings.Contains(short, "REDACTED") {
		return false
	}
	parts := redactedMark.Split(short, -1)
	rest, ok := strings.CutPrefix(whole, parts[0])
	for _, part := range parts[1 : len(parts)-1] {
		if ok {
			_, rest, ok = strings.Cut(rest, part)
		}
	}
	return ok && strings.HasSuffix(rest, parts[len(parts)-1])
}

// currentBranch marks the records from the root to the current one.
func currentBranch(t *transcripts.Transcript) []bool {
	marked := make([]bool, len(t.Records))
	for i := t.Current; i >= 0 && i < len(marked) && !marked[i]; i = t.Records[i].Parent {
		marked[i] = true
	}
	return marked
}

// merge puts what only other's current branch has into base's. A copy may be a
// slice of the session, or one of two ways in which it went on: neither is abandoned.
func merge(base, other *transcripts.Transcript, like likeness) *transcripts.Transcript {
	type addition struct {
		transcripts.Record
		after int
	}
	var additions []addition
	after, live := notIn, currentBranch(other)
	for i, counterpart := range counterparts(base, other, like) {
		record := other.Records[i]
		if after = max(after, counterpart); counterpart == notIn && live[i] && record.Kind != transcripts.Other && record.Kind != transcripts.Injected {
			additions = append(additions, addition{record, after})
		}
	}
	if additions == nil {
		return base
	}
	merged := &transcripts.Transcript{Title: base.Title, Problems: base.Problems, Current: transcripts.NoParent}
	moved, live := make([]int, len(base.Records)), currentBranch(base)
	for i, record := range base.Records {
		// Additions go between turns.
		for live[i] && record.Kind == transcripts.User && len(additions) > 0 && additions[0].after < i && !additions[0].Time.After(record.Time) {
			merged.Append(additions[0].Record)
			additions = additions[1:]
		}
		if moved[i] = len(merged.Records); live[i] {
			merged.Append(record)
			continue
		}
		if record.Parent >= 0 && record.Parent < i {
			record.Parent = moved[record.Parent]
		}
		merged.Records = append(merged.Records, record)
	}
	for _, rest := range additions {
		merged.Append(rest.Record)
	}
	return merged
}
