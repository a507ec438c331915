package cut

import (
	"slices"

	"hmem-import/manifest"
)

// A machine with other redaction patterns sends the same message with other masks. In the
// session's own documents resolveChange sees that; this finds it in a parent's or a fork's.

// serverTurn is a turn that is known only from the server.
type serverTurn struct {
	digest   uint64
	isMasked bool
}

// findOtherMaskings fills in rendering.otherMaskings.
func (c *cutter) findOtherMaskings() {
	o, r := c.index.owners, &c.rendered
	if len(o.byStamp) == 0 {
		return
	}
	// related are the documents that have a turn of this session word for word.
	related, taken := map[int32]bool{}, map[uint64]bool{}
	for position := range r.turns {
		if digest := r.turns[position].Digest; o.hasDigest(digest) {
			related[o.byDigest[digest]], taken[digest] = true, true
		}
	}
	own := c.index.DocumentsOf(c.session.Identity())
	for i := range c.session.Entries {
		entry := &c.session.Entries[i]
		isCopy := !r.isCoarse && entry.Time.Before(c.session.Started)
		theirs := slices.DeleteFunc(slices.Clone(o.byStamp[StampOf(entry)]), func(turn serverTurn) bool {
			holder := o.byDigest[turn.digest]
			return holder == 0 || taken[turn.digest] || (!isCopy && !related[holder]) || slices.Contains(own, o.documents[holder-1])
		})
		if len(theirs) == 0 {
			continue
		}
		var ours []int
		isMasked := slices.ContainsFunc(theirs, func(turn serverTurn) bool { return turn.isMasked })
		for position := r.starts[i]; position < r.starts[i+1]; position++ {
			if turn := &r.turns[position]; !taken[turn.Digest] {
				ours, isMasked = append(ours, position), isMasked || turn.Masks > 0
			}
		}
		if !isMasked {
			continue
		}
		// A mask moves the cuts of a long message, so the pieces may differ in number.
		for n, position := range ours {
			digest := theirs[min(n, len(theirs)-1)].digest
			r.otherMaskings[position], taken[digest] = digest, true
		}
	}
}

func (o *owners) noteServerTurn(turn manifest.Turn) {
	if found := (serverTurn{turn.Digest, turn.Masks > 0}); turn.HasTime() && !slices.Contains(o.byStamp[turn.Stamp], found) {
		o.byStamp[turn.Stamp] = append(o.byStamp[turn.Stamp], found)
	}
}
