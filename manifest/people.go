package manifest

import (
	"cmp"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"hmem-import/transcripts"
	"hmem-import/transcripts/redact"
)

// Speaker says whose session it is. The zero value is the user's own history.
type Speaker struct {
	// Shared marks a session that came with a repository. Anyone can commit under the user's
	// name, so it has none of the privileges of their own words even if Teammate is not set.
	Shared bool
	// Teammate is set unless the author is the user.
	Teammate bool
	// Person tells teammates apart. It is empty for a bot and for an unknown author.
	Person string
	Name   redact.Text
}

// Label says, as plain text, whose shared session it is. It is empty for the user's own history.
func (s *Speaker) Label() string {
	switch {
	case !s.Shared:
		return ""
	case !s.Teammate:
		return "you (shared copy)"
	case s.Name.IsEmpty():
		return "a teammate"
	}
	return "teammate " + s.Name.String()
}

// Surroundings holds two hashes: of the stretch of a message that ends with a quote, and
// of the one that starts with it. A template's arguments seldom change both. It is 0 for a
// message so short that two people may well have typed it alike.
type Surroundings int64

// The length of a stretch, in bytes: the quote and a margin, within these bounds.
const (
	stretchMargin   = 40
	shortestStretch = 120
	longestStretch  = 200
)

// SurroundingsOf takes a quote that is a part of the message.
func SurroundingsOf(message, quote redact.Text) Surroundings {
	text, size := message.String(), min(max(quote.Len()+stretchMargin, shortestStretch), longestStretch)
	start := strings.Index(text, quote.String())
	if len(text) < size || start < 0 {
		return 0
	}
	hash := func(from int) Surroundings {
		from = min(max(from, 0), len(text)-size)
		return Surroundings(crc32.ChecksumIEEE([]byte(text[from : from+size])))
	}
	return hash(start+quote.Len()-size)<<32 | hash(start)
}

// CountPeople returns how many people the votes are known to come from, and at least 1 if
// there is a vote. Text that several of them pasted is none of theirs, nor are an agent's words.
// atLeast says that sessions of unknown authors may hide more.
func CountPeople(evidence []Evidence) (n int, atLeast bool) {
	if !slices.ContainsFunc(evidence, func(e Evidence) bool { return e.Votes() }) {
		return 0, false
	}
	if !slices.ContainsFunc(evidence, func(e Evidence) bool { return e.Teammate }) {
		return 1, false
	}
	firstUser, pasted := map[uint32]string{}, map[uint32]bool{}
	for i := range evidence {
		for _, hash := range evidence[i].Surroundings.hashes() {
			if person, used := firstUser[hash]; !used {
				firstUser[hash] = evidence[i].who()
			} else if person != evidence[i].who() {
				pasted[hash] = true
			}
		}
	}
	people, unknown := map[string]bool{}, map[transcripts.Identity]bool{}
	for i := range evidence {
		e := &evidence[i]
		switch {
		case !e.Votes() || e.ByAgent || slices.ContainsFunc(e.Surroundings.hashes(), func(hash uint32) bool { return pasted[hash] }):
		case e.who() == "":
			unknown[e.Session] = true
		default:
			people[e.who()] = true
		}
	}
	n = max(1, len(people))
	return n, len(people)+len(unknown) > n
}

// DescribePeople words what [CountPeople] returns.
func DescribePeople(n int, atLeast bool) string {
	if atLeast {
		return "at least " + DescribePeople(n, false)
	}
	return english.Plural(n, "person", "people")
}

func (s Surroundings) hashes() []uint32 {
	if s == 0 {
		return nil
	}
	return []uint32{uint32(s >> 32), uint32(s)}
}

func (s *Speaker) who() string {
	if !s.Teammate {
		return "user"
	}
	return s.Person
}

// MostSaidFirst orders candidates by people, and then by sessions.
func MostSaidFirst(a, b Candidate) int {
	x, y := a.Tally(), b.Tally()
	return cmp.Or(y.People-x.People, y.Sessions-x.Sessions)
}

// HasShared reports whether any of its evidence came with a repository.
func (c *Candidate) HasShared() bool {
	for i := range c.Evidence {
		if c.Evidence[i].Shared {
			return true
		}
	}
	return false
}

// Sample returns the latest evidence, from as many people as possible and then from as many sessions.
func (c *Candidate) Sample(most int) []Evidence {
	var chosen []int
	people, sessions := map[string]bool{}, map[transcripts.Identity]bool{}
	for _, needsNewPerson := range []bool{true, false} {
		for i := 0; i < len(c.Evidence) && len(chosen) < most; i++ {
			if e := &c.Evidence[i]; !sessions[e.Session] && (!needsNewPerson || e.Votes() && !people[e.who()]) {
				chosen, people[e.who()], sessions[e.Session] = append(chosen, i), true, true
			}
		}
	}
	slices.Sort(chosen)
	sample := make([]Evidence, len(chosen))
	for i, at := range chosen {
		sample[i] = c.Evidence[at]
	}
	return sample
}
