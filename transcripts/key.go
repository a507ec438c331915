package transcripts

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
)

// Key identifies a message by its time or [Record.Origin], its kind and its stored
// text, so that copies in forks and migrated files share it. It is made from
// unredacted text, and never leaves the machine.
type Key [16]byte

func (k Key) String() string { return hex.EncodeToString(k[:]) }

// repeat returns the key of the nth further message with the same time and text.
func (k Key) repeat(n int) Key {
	var input [len(k) + 1 + 8]byte
	copy(input[:], k[:])
	input[len(k)] = 'r'
	binary.BigEndian.PutUint64(input[len(k)+1:], uint64(n))
	sum := sha256.Sum256(input[:])
	return Key(sum[:len(k)])
}

// keyMaker makes the keys of one stored copy of a session.
type keyMaker struct {
	sessionID string
	seen      map[Key]int
	input     []byte
}

func (m *keyMaker) keyOf(record *Record) Key {
	m.input = append(m.input[:0], byte(record.Kind))
	switch {
	case record.Origin != "":
		m.input = append(append(append(m.input, 'o'), record.Origin...), 0)
	case record.Time.IsZero():
		// Without a time, "yes" in two sessions would pass for a copy.
		m.input = append(append(m.input, m.sessionID...), 0)
	default:
		m.input = binary.BigEndian.AppendUint64(m.input, uint64(record.Time.UnixMilli()))
	}
	if record.Identity != "" {
		m.input = append(m.input, record.Identity...)
	} else {
		m.input = append(m.input, record.Text...)
	}
	sum := sha256.Sum256(m.input)
	key := Key(sum[:len(Key{})])
	distinct := len(m.seen)
	if m.seen[key]++; len(m.seen) == distinct {
		return key.repeat(m.seen[key] - 1)
	}
	return key
}

// hashOfOrigin is stored on servers, so it must never change.
func hashOfOrigin(origin string) uint64 {
	sum := sha256.Sum256([]byte(origin))
	return binary.BigEndian.Uint64(sum[:])
}
