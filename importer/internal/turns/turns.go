// Package turns writes and reads the content of a document: a JSON array of
// {"role", "timestamp", "content"} objects, the same bytes on every run.
package turns

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"maps"
	"math"
	"math/bits"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/redact"
)

// maxPiece is the most characters of JSON text in one turn. The server cuts a
// turn that outgrows its 3,000-character chunk, and only the first cut keeps the
// speaker, so a long message is sent as several turns.
const maxPiece = 2850

// mask is what the redactor leaves in a secret's place.
const mask = "[REDACTED]"

// Turn is one element of a document. It does not keep its JSON, which [Join] writes
// again for the turns that are sent.
type Turn struct {
	manifest.Turn
	content redact.Text
	// millis is when it was said, if isTimed.
	millis int64
	// size and characters measure its JSON.
	size, characters int32
	role             uint8
	isTimed          bool
	// Message is set on the first piece of prose, and Prompt if the user said it.
	Message, Prompt bool
}

// Len returns the length of the turn's JSON.
func (t *Turn) Len() int { return int(t.size) }

// roles are those that a turn can have. The first stands for any other too.
var roles = []string{"assistant", "action", "user", "tool", "delegator"}

// Writer renders entries.
type Writer struct {
	// OmitTime leaves the time out of each turn.
	OmitTime bool

	out redact.Builder
}

// Append adds the turns of an entry to list.
func (w *Writer) Append(list []Turn, entry *transcripts.Entry) []Turn {
	rest := w.contentOf(entry)
	for piece := uint32(0); !rest.IsEmpty(); piece++ {
		end := pieceEnd(rest.String())
		turn := w.turn(entry.Role(), entry.Time, rest.Slice(0, end))
		turn.TurnID, turn.Edited = manifest.TurnID{Key: entry.Key, Piece: piece}, entry.Edited
		turn.Message = piece == 0 && entry.IsProse()
		turn.Prompt = piece == 0 && entry.Kind == transcripts.User
		list = append(list, turn)
		rest = rest.Slice(end, rest.Len())
	}
	return list
}

func (w *Writer) turn(role string, at time.Time, content redact.Text) Turn {
	t := Turn{content: content, millis: at.UnixMilli(), role: uint8(max(slices.Index(roles, role), 0)), isTimed: !w.OmitTime && !at.IsZero()}
	w.out.Reset()
	t.write(&w.out)
	encoded := w.out.Bytes()
	t.Turn, t.size, t.characters = claim(role, at, encoded), int32(len(encoded)), int32(countCharacters(encoded))
	return t
}

func claim(role string, at time.Time, encoded []byte) manifest.Turn {
	sum := sha256.Sum256(encoded)
	return manifest.Turn{
		Digest: binary.BigEndian.Uint64(sum[:]), Stamp: Stamp(role, at),
		Masks: uint8(min(bytes.Count(encoded, []byte(mask)), math.MaxUint8)),
	}
}

func (t *Turn) write(out *redact.Builder) {
	switch roles[t.role] {
	case "user":
		out.WriteLiteral(`{"role":"user"`)
	case "action":
		out.WriteLiteral(`{"role":"action"`)
	case "tool":
		out.WriteLiteral(`{"role":"tool"`)
	case "delegator":
		out.WriteLiteral(`{"role":"delegator"`)
	default:
		out.WriteLiteral(`{"role":"assistant"`)
	}
	if t.isTimed {
		out.WriteLiteral(`,"timestamp":"`)
		out.WriteTime(time.UnixMilli(t.millis))
		out.WriteLiteral(`"`)
	}
	out.WriteLiteral(`,"content":`)
	out.WriteJSONString(t.content)
	out.WriteLiteral(`}`)
}

func (w *Writer) contentOf(entry *transcripts.Entry) redact.Text {
	if entry.Tool.IsEmpty() || entry.Text.IsEmpty() || entry.Text == entry.Tool {
		return entry.Text
	}
	content := &w.out
	content.Reset()
	content.WriteText(entry.Tool)
	if entry.Failed {
		content.WriteLiteral(" failed")
	}
	content.WriteLiteral(": ")
	content.WriteText(entry.Text)
	return content.Text()
}

// pieceEnd returns where the first piece of text ends: after a paragraph, a line
// or a word if one ends in the later half of the room.
func pieceEnd(text string) int {
	if len(text) <= maxPiece/2 {
		return len(text)
	}
	characters, at := 0, 0
	for ; at < len(text) && characters <= maxPiece; at++ {
		characters += int(widths[text[at]])
	}
	if characters <= maxPiece {
		return len(text)
	}
	at--
	for _, gap := range []string{"\n\n", "\n", ". ", " "} {
		if end := strings.LastIndex(text[:at], gap); end > at/2 {
			return end + len(gap)
		}
	}
	return at
}

// widths says how many characters of JSON text each byte of valid UTF-8 starts.
var widths = func() (table [256]uint8) {
	for c := range table {
		switch {
		case c == '"' || c == '\\' || c < ' ':
			table[c] = 2
		case utf8.RuneStart(byte(c)):
			table[c] = 1
		}
	}
	return table
}()

// Stamp identifies a turn by when and by whom it was said, whatever its text.
// The first two letters tell our roles apart.
func Stamp(role string, at time.Time) uint64 {
	var speaker [2]byte
	copy(speaker[:], role)
	return uint64(at.UnixMilli())<<16 | uint64(binary.BigEndian.Uint16(speaker[:]))
}

// Time returns when the turn was said, to the millisecond.
func (t Turn) Time() time.Time { return time.UnixMilli(int64(t.Stamp) >> 16).UTC() }

// Size returns the length of the document that holds the turns.
func Size(list []Turn) int {
	size := 1
	for i := range list {
		size += list[i].Len() + 1
	}
	return size
}

// Join returns the document that holds the turns.
func Join(list []Turn) redact.Text {
	var document redact.Builder
	document.Grow(Size(list))
	document.WriteLiteral("[")
	for i := range list {
		if i > 0 {
			document.WriteLiteral(",")
		}
		list[i].write(&document)
	}
	document.WriteLiteral("]")
	return document.Text()
}

// Hash returns a document's hash as the server computes it.
func Hash(content redact.Text) string {
	sum := sha256.Sum256([]byte(content.String()))
	return hex.EncodeToString(sum[:])
}

// Parse reads a document back. given describes its turns as they stand in it, and
// list holds them redacted anew. Neither has keys. The document's own secrets are
// added to secrets, unless that is nil, and all of them are redacted throughout.
func Parse(content string, redactor *redact.Redactor, secrets *redact.Secrets) (given []manifest.Turn, list []Turn, err error) {
	var elements []jsontext.Value
	if err := json.Unmarshal([]byte(content), &elements); err != nil {
		return nil, nil, err
	}
	said := make([]struct {
		Role      string    `json:"role"`
		Timestamp time.Time `json:"timestamp"`
		Content   string    `json:"content"`
	}, len(elements))
	for i, element := range elements {
		if err := json.Unmarshal(element, &said[i]); err != nil {
			return nil, nil, err
		}
		if secrets != nil {
			redactor.RedactAndLearn(said[i].Content, secrets)
		}
	}
	var w Writer
	for i, parsed := range said {
		turn := w.turn(parsed.Role, parsed.Timestamp, redactor.Knowing(secrets).Redact(parsed.Content))
		turn.Message = parsed.Role != "action" && parsed.Role != "tool"
		given, list = append(given, claim(parsed.Role, parsed.Timestamp, elements[i])), append(list, turn)
	}
	return given, list, nil
}

// Chunks returns the length in bytes of each chunk that the server would cut
// from the turns, given its chunk size in characters. Each costs a model call.
// kept is how many of them hold only turns before index firstChanged.
func Chunks(list []Turn, chunkSize, firstChanged int) (sizes []int, kept int) {
	// The server measures a turn with a space after each of its 3 colons and 2 commas.
	const spacing, brackets = 5, 2
	whole, filled := 1, chunkSize
	for i := range list {
		size, characters := list[i].Len(), int(list[i].characters)
		whole += characters + 1
		switch characters += spacing; {
		case characters > chunkSize:
			cuts := (characters + chunkSize - 1) / chunkSize
			sizes, filled = append(sizes, slices.Repeat([]int{size / cuts}, cuts)...), chunkSize
		case filled+characters+1 > chunkSize:
			sizes, filled = append(sizes, size), brackets+characters+1
		default:
			sizes[len(sizes)-1] += size
			filled += characters + 1
			if i == firstChanged {
				kept--
			}
		}
		if i < firstChanged {
			kept = len(sizes)
		}
	}
	if whole <= chunkSize && len(sizes) > 1 {
		return []int{Size(list)}, min(kept/len(sizes), 1)
	}
	// A document that fitted one chunk was stored as sent, and is now written anew.
	if firstChanged < len(list) && Size(list[:firstChanged]) <= chunkSize {
		kept = 0
	}
	return sizes, kept
}

// countCharacters is [utf8.RuneCountInString] for valid text, eight bytes at a
// time: every byte starts a character, unless its top bits are 10.
func countCharacters(text []byte) int {
	count := len(text)
	for ; len(text) >= 8; text = text[8:] {
		if word := binary.LittleEndian.Uint64(text); word&0x8080808080808080 != 0 {
			count -= bits.OnesCount64(word &^ (word << 1) & 0x8080808080808080)
		}
	}
	for _, c := range text {
		if !utf8.RuneStart(c) {
			count--
		}
	}
	return count
}

// Covers reports whether a document has each turn of another, in whatever wording.
func Covers(document, other string) bool {
	type said struct {
		Role      string    `json:"role"`
		Timestamp time.Time `json:"timestamp"`
		Content   string    `json:"content"`
	}
	left := map[said]int{}
	for content, step := range map[*string]int{&document: 1, &other: -1} {
		var list []said
		_ = json.Unmarshal([]byte(*content), &list) // what cannot be parsed has no turns
		for _, turn := range list {
			if turn.Timestamp.Nanosecond() != 0 { // a whole second may be that of several messages
				turn.Content = ""
			}
			left[turn] += step
		}
	}
	return !slices.ContainsFunc(slices.Collect(maps.Values(left)), func(n int) bool { return n < 0 })
}
