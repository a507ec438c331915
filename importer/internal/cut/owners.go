package cut

import (
	"encoding/binary"

	"hmem-import/manifest"
)

// owners says which turns some document holds. It has an item for every turn of
// a bank, so its items are small and free of pointers for the collector to follow.
type owners struct {
	// byID and byDigest give a document's number. A turn known only from the server has no id.
	byID     map[shortID]int32
	byDigest map[uint64]int32
	numbers  map[*manifest.Document]int32
}

// shortID is 64 bits of a turn's id, as many as its digest has.
type shortID [2]uint32

func shorten(id manifest.TurnID) shortID {
	folded := binary.BigEndian.Uint64(id.Key[:8]) ^ binary.BigEndian.Uint64(id.Key[8:])
	return shortID{uint32(folded>>32) + id.Piece, uint32(folded)}
}

func newOwners() *owners {
	return &owners{byID: map[shortID]int32{}, byDigest: map[uint64]int32{}, numbers: map[*manifest.Document]int32{}}
}

func (o *owners) hasID(id manifest.TurnID) bool { return o.byID[shorten(id)] != 0 }

func (o *owners) hasDigest(digest uint64) bool { return o.byDigest[digest] != 0 }

func (o *owners) claim(document *manifest.Document) {
	number := o.numbers[document]
	if number == 0 {
		number = int32(len(o.numbers) + 1)
		o.numbers[document] = number
	}
	for _, turn := range document.Turns {
		if turn.TurnID == (manifest.TurnID{}) {
			o.byDigest[turn.Digest] = number
		} else {
			o.byID[shorten(turn.TurnID)] = number
		}
	}
}

// release frees the turns that the document still owns.
func (o *owners) release(document *manifest.Document) {
	number := o.numbers[document]
	for _, turn := range document.Turns {
		if id := shorten(turn.TurnID); o.byID[id] == number {
			delete(o.byID, id)
		}
		if o.byDigest[turn.Digest] == number {
			delete(o.byDigest, turn.Digest)
		}
	}
}
