package cut

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"hmem-import/manifest"
)

// Reason says why a document must give up a turn.
type Reason int

// The reasons, of which the later outranks the earlier.
const (
	// Doubled means that another document holds the turn too, as after a race.
	Doubled Reason = iota + 1
	// Barred means that it was forgotten.
	Barred
)

func (x *Index) drop(document *manifest.Document, turn int, reason Reason) {
	if x.dropped[document] == nil {
		x.dropped[document] = map[int]Reason{}
	}
	x.dropped[document][turn] = max(x.dropped[document][turn], reason)
}

// Dropped gives, by their indexes, the turns that a document must give up.
func (x *Index) Dropped(document *manifest.Document) map[int]Reason { return x.dropped[document] }

// CountDropped counts the turns that a document must give up for the reason.
func (x *Index) CountDropped(document *manifest.Document, reason Reason) (n int) {
	for _, r := range x.dropped[document] {
		if r == reason {
			n++
		}
	}
	return n
}

// byRank orders the documents that hold one turn, with the one that keeps it first.
// Every machine must choose the same, or two could each delete the other's.
func byRank(a, b *manifest.Document) int {
	// One that is neither on the server nor on its way there is known to this machine alone.
	unsent := func(d *manifest.Document) int {
		if !d.OperationOpen && d.ServerHash == "" {
			return 1
		}
		return 0
	}
	firstTime := func(d *manifest.Document) string { return d.ID[strings.LastIndex(d.ID, ":")+1:] }
	return cmp.Or(cmp.Compare(unsent(a), unsent(b)), strings.Compare(firstTime(a), firstTime(b)), strings.Compare(a.ID, b.ID))
}

// dropDoubled finds the session's turns that several documents hold. Only the
// session can always tell them from words that were really said twice at one time.
func (c *cutter) dropDoubled() {
	holders := c.contestedHolders()
	if len(holders) < 2 {
		return
	}
	m := newMatcher(c.session, &c.rendered)
	taken := make([]*Draft, len(c.rendered.turns))
	own := c.index.DocumentsOf(c.session.Identity())
	var keepers []*manifest.Document
	for _, document := range slices.SortedFunc(maps.Keys(holders), byRank) {
		if document.Forgotten {
			continue
		}
		keeper := &Draft{ID: document.ID}
		for i, claim := range document.Turns {
			alike := m.alike(claim)
			if len(alike) == 0 || c.index.dropped[document][i] != 0 {
				continue
			}
			// Without its time, it may be the same words from an unrelated session.
			if !claim.HasTime() && !slices.Contains(own, document) && c.isStock(c.rendered.entryAt(c.session, alike[0]), alike[0]) {
				continue
			}
			if at := slices.IndexFunc(alike, func(position int) bool { return taken[position] == nil }); at >= 0 {
				taken[alike[at]] = keeper
			} else if taken[alike[0]] != keeper {
				c.index.drop(document, i, Doubled)
			}
		}
		keepers = append(keepers, document)
	}
	for _, document := range slices.Backward(keepers) {
		c.index.owners.claim(document)
	}
}

// contestedHolders returns the documents with turns of the session that may have a second holder.
func (c *cutter) contestedHolders() map[*manifest.Document]bool {
	o := c.index.owners
	if len(o.byDigest)+len(o.rivals) == 0 {
		return nil
	}
	holders := map[*manifest.Document]bool{}
	for position := range c.rendered.turns {
		turn := &c.rendered.turns[position]
		numbers := [...]int32{o.byID[shorten(turn.TurnID)], o.byDigest[turn.Digest], o.byDigest[c.rendered.otherDigest(position)], o.byDigest[c.rendered.otherMaskings[position]]}
		last := slices.Max(numbers[:])
		if len(o.rivals[last]) > 0 || slices.ContainsFunc(numbers[:], func(n int32) bool { return n != 0 && n != last }) {
			for _, number := range numbers {
				o.addWithRivals(holders, number)
			}
		}
	}
	return holders
}
