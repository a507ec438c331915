package manifest

import (
	"database/sql/driver"
	"encoding/binary"
	"errors"
	"slices"

	"hmem-import/transcripts"
)

// TurnID names a message, or one piece of a long one.
type TurnID struct {
	Key   transcripts.Key
	Piece uint32
}

// Turn is a document's claim on one turn.
type Turn struct {
	// TurnID is zero for a turn that is known only from the server's copy.
	TurnID
	// Edited says that the user had replaced the message's text.
	Edited bool
	// Masks counts its redactions, up to 255, so that weaker rules are noticed.
	Masks uint8
	// Digest is a hash of the turn as it is sent, and Stamp one of its time and
	// role alone. They recognise a turn on the server, where there are no keys.
	Digest, Stamp uint64
}

// turnList stores turns end to end: key, piece, digest and stamp, big-endian,
// then a byte that is 1 for an edited turn, and one for its masks.
type turnList struct{ turns *[]Turn }

const packedTurnSize = keySize + 4 + 8 + 8 + 1 + 1

func (l turnList) Value() (driver.Value, error) {
	packed := make([]byte, 0, len(*l.turns)*packedTurnSize)
	for _, turn := range *l.turns {
		packed = append(packed, turn.Key[:]...)
		packed = binary.BigEndian.AppendUint32(packed, turn.Piece)
		packed = binary.BigEndian.AppendUint64(packed, turn.Digest)
		packed = binary.BigEndian.AppendUint64(packed, turn.Stamp)
		var edited byte
		if turn.Edited {
			edited = 1
		}
		packed = append(packed, edited, turn.Masks)
	}
	return packed, nil
}

func (l turnList) Scan(column any) error {
	packed, _ := column.([]byte)
	if len(packed)%packedTurnSize != 0 {
		return errors.New("a list of turns is cut short")
	}
	*l.turns = make([]Turn, 0, len(packed)/packedTurnSize)
	for turn := range slices.Chunk(packed, packedTurnSize) {
		rest := turn[keySize:]
		*l.turns = append(*l.turns, Turn{
			TurnID: TurnID{Key: transcripts.Key(turn), Piece: binary.BigEndian.Uint32(rest)},
			Digest: binary.BigEndian.Uint64(rest[4:]),
			Stamp:  binary.BigEndian.Uint64(rest[12:]),
			Edited: rest[20] == 1,
			Masks:  rest[21],
		})
	}
	return nil
}
