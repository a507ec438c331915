package jsonl

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
)

// Limits on one record, far above what any agent writes.
const (
	maxRecordBytes = 128 << 20
	maxValues      = 2_000_000
	maxDepth       = 10_000
)

var (
	errCutShort = errors.New("the record is cut short")
	errSyntax   = errors.New("not valid JSON")
	errTooLong  = fmt.Errorf("the record is longer than the limit of %d MiB", maxRecordBytes>>20)
	errTooWide  = fmt.Errorf("the record holds more than the limit of %d values", maxValues)
	errTooDeep  = fmt.Errorf("the record is nested deeper than the limit of %d levels", maxDepth)
)

// Limits names the limits on one record, for a message.
func Limits() string {
	return fmt.Sprintf("%d MiB, %d values, %d levels", maxRecordBytes>>20, maxValues, maxDepth)
}

// A node says where one value lies in the text. Nodes are kept in the order of
// the text, so those inside a container come straight after it.
type node struct {
	name, nameEnd uint32 // a member's name, without its quotes
	start, end    uint32
	next          uint32 // index of the first node that is not inside this one
	tag           uint16 // of the name
	first         byte   // of the value, which tells its kind
}

// tagOf tells most names apart in one comparison.
func tagOf(first byte, length int) uint16 { return uint16(length)<<8 | uint16(first) }

// A scanner checks the grammar of one JSON value and indexes it. Its methods
// take the offset where something starts, and return the offset just past it or
// failed.
type scanner struct {
	text         []byte
	nodes        []node
	escapedNames bool // some name must be decoded before it is compared
	err          error
	errAt        int
}

const failed = -1

// These are for tests on eight bytes at once.
const ones, highs = 0x0101010101010101, 0x8080808080808080

// scan reads the value that starts text, and returns its length. On an error,
// it returns how far it got.
func (s *scanner) scan(text []byte) (int, error) {
	*s = scanner{text: text, nodes: s.nodes[:0]}
	if end := s.value(0, 0, 0, 0); end != failed {
		return end, nil
	}
	return s.errAt, s.err
}

func (s *scanner) fail(at int, err error) int {
	s.err, s.errAt = err, at
	return failed
}

// unexpected fails on the byte at i, or on the lack of one.
func (s *scanner) unexpected(i int) int {
	if i >= len(s.text) {
		return s.fail(len(s.text), errCutShort)
	}
	return s.fail(i, errSyntax)
}

// peek skips white space, and returns the next byte (0 at the end) and its offset.
func peek(text []byte, i int) (byte, int) {
	for ; i < len(text); i++ {
		if c := text[i]; c > ' ' || (c != ' ' && c != '\n' && c != '\r' && c != '\t') {
			return c, i
		}
	}
	return 0, i
}

func (s *scanner) value(i, name, nameEnd, depth int) int {
	first, i := peek(s.text, i)
	index := len(s.nodes)
	if index == maxValues {
		return s.fail(i, errTooWide)
	}
	s.nodes = append(s.nodes, node{})
	n := &s.nodes[index]
	n.name, n.nameEnd, n.tag, n.start, n.first = uint32(name), uint32(nameEnd), tagOf(s.at(name), nameEnd-name), uint32(i), first

	var end int
	switch first {
	case '"':
		end = s.quoted(i)
	case '{':
		end = s.object(i, depth+1)
	case '[':
		end = s.array(i, depth+1)
	case 't':
		end = s.literal(i, "true")
	case 'f':
		end = s.literal(i, "false")
	case 'n':
		end = s.literal(i, "null")
	default:
		end = s.number(i)
	}
	n = &s.nodes[index]
	n.end, n.next = uint32(end), uint32(len(s.nodes))
	return end
}

func (s *scanner) object(i, depth int) int {
	if depth > maxDepth {
		return s.fail(i, errTooDeep)
	}
	text := s.text
	c, i := peek(text, i+1)
	if c == '}' {
		return i + 1
	}
	for c == '"' {
		name, afterName := i+1, s.name(i)
		if afterName == failed {
			return failed
		}
		if c, i = peek(text, afterName); c != ':' {
			break
		}
		if i = s.value(i+1, name, afterName-1, depth); i == failed {
			return failed
		}
		if c, i = peek(text, i); c == '}' {
			return i + 1
		} else if c != ',' {
			break
		}
		c, i = peek(text, i+1)
	}
	return s.unexpected(i)
}

func (s *scanner) array(i, depth int) int {
	if depth > maxDepth {
		return s.fail(i, errTooDeep)
	}
	c, i := peek(s.text, i+1)
	if c == ']' {
		return i + 1
	}
	for {
		if i = s.value(i, 0, 0, depth); i == failed {
			return failed
		}
		if c, i = peek(s.text, i); c == ']' {
			return i + 1
		} else if c != ',' {
			return s.unexpected(i)
		}
		i++
	}
}

// quoted jumps to the first quote that an even number of backslashes precedes.
func (s *scanner) quoted(i int) int {
	text := s.text
	for i++; ; i++ {
		n := bytes.IndexByte(text[i:], '"')
		if n < 0 {
			return s.unexpected(len(text))
		}
		i += n
		run := i
		for text[run-1] == '\\' {
			run--
		}
		if (i-run)%2 == 0 {
			return i + 1
		}
	}
}

// name is quoted for members' names. They are short, so testing eight bytes at
// a time beats a call, and it also finds the rare name with an escape.
func (s *scanner) name(start int) int {
	text := s.text
	for i := start + 1; i+8 <= len(text); i += 8 {
		word := binary.LittleEndian.Uint64(text[i:])
		quotes, slashes := word^('"'*ones), word^('\\'*ones)
		if found := ((quotes-ones)&^quotes | (slashes-ones)&^slashes) & highs; found != 0 {
			if i += bits.TrailingZeros64(found) / 8; text[i] == '"' {
				return i + 1
			}
			break
		}
	}
	end := s.quoted(start)
	if end != failed && bytes.IndexByte(text[start:end], '\\') >= 0 {
		s.escapedNames = true
	}
	return end
}

func (s *scanner) literal(i int, word string) int {
	for j := range len(word) {
		if s.at(i+j) != word[j] {
			return s.unexpected(i + j)
		}
	}
	return i + len(word)
}

func (s *scanner) number(i int) int {
	if s.at(i) == '-' {
		i++
	}
	if s.at(i) == '0' {
		i++
	} else {
		i = s.digits(i)
	}
	if s.at(i) == '.' {
		i = s.digits(i + 1)
	}
	if s.at(i)|0x20 == 'e' {
		if i++; s.at(i) == '+' || s.at(i) == '-' {
			i++
		}
		i = s.digits(i)
	}
	return i
}

func (s *scanner) digits(start int) int {
	text, i := s.text, start
	for i < len(text) && text[i]-'0' <= 9 {
		i++
	}
	if i == start {
		return s.unexpected(i)
	}
	return i
}

// at returns the byte at i, or 0 if i is past the end or failed.
func (s *scanner) at(i int) byte {
	if uint(i) < uint(len(s.text)) {
		return s.text[i]
	}
	return 0
}
