// Package turns writes and reads the content of a document: a JSON array of
// {"role", "timestamp", "content"} objects, the same bytes on every run.
package turns

import (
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

// Turn is one element of a document.
type Turn struct {
	manifest.Turn
	JSON redact.Text
	// Message is set on the first piece of prose, and Prompt if the user said it.
	Message, Prompt bool
}

// Writer renders entries. Its turns share one buffer.
type Writer struct {
	// OmitTime leaves the time out of each turn.
	OmitTime bool

	out     redact.Builder
	scratch []byte
}

// Append adds the turns of an entry to list.
func (w *Writer) Append(list []Turn, entry *transcripts.Entry) []Turn {
	rest := contentOf(entry)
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

// Grow makes room for about n bytes of turns.
func (w *Writer) Grow(n int) { w.out.Grow(n) }

func (w *Writer) turn(role string, at time.Time, content redact.Text) Turn {
	encoded := w.write(role, at, content)
	return Turn{Turn: w.claim(role, at, encoded.String()), JSON: encoded}
}

func (w *Writer) claim(role string, at time.Time, encoded string) manifest.Turn {
	w.scratch = append(w.scratch[:0], encoded...)
	sum := sha256.Sum256(w.scratch)
	return manifest.Turn{
		Digest: binary.BigEndian.Uint64(sum[:]), Stamp: Stamp(role, at),
		Masks: uint8(min(strings.Count(encoded, mask), math.MaxUint8)),
	}
}

func (w *Writer) write(role string, at time.Time, content redact.Text) redact.Text {
	start := w.out.Len()
	switch role {
	case "user":
		w.out.WriteLiteral(`{"role":"user"`)
	case "action":
		w.out.WriteLiteral(`{"role":"action"`)
	case "tool":
		w.out.WriteLiteral(`{"role":"tool"`)
	case "delegator":
		w.out.WriteLiteral(`{"role":"delegator"`)
	default:
		w.out.WriteLiteral(`{"role":"assistant"`)
	}
	if !w.OmitTime && !at.IsZero() {
		w.out.WriteLiteral(`,"timestamp":"`)
		w.out.WriteTime(at)
		w.out.WriteLiteral(`"`)
	}
	w.out.WriteLiteral(`,"content":`)
	w.out.WriteJSONString(content)
	w.out.WriteLiteral(`}`)
	return w.out.Text().Slice(start, w.out.Len())
}

func contentOf(entry *transcripts.Entry) redact.Text {
	if entry.Tool.IsEmpty() || entry.Text.IsEmpty() || entry.Text == entry.Tool {
		return entry.Text
	}
	var content redact.Builder
	content.Grow(entry.Tool.Len() + entry.Text.Len() + len(" failed: "))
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
	characters := 0
	for at, r := range text {
		characters++
		if r == '"' || r == '\\' || r < ' ' {
			characters++
		}
		if characters <= maxPiece {
			continue
		}
		for _, gap := range []string{"\n\n", "\n", ". ", " "} {
			if end := strings.LastIndex(text[:at], gap); end > at/2 {
				return end + len(gap)
			}
		}
		return at
	}
	return len(text)
}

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
		size += list[i].JSON.Len() + 1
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
		document.WriteText(list[i].JSON)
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
		given, list = append(given, w.claim(parsed.Role, parsed.Timestamp, string(elements[i]))), append(list, turn)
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
		size, characters := list[i].JSON.Len(), countCharacters(list[i].JSON.String())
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
func countCharacters(text string) int {
	count := len(text)
	for ; len(text) >= 8; text = text[8:] {
		word := binary.LittleEndian.Uint64([]byte(text[:8]))
		count -= bits.OnesCount64(word &^ (word << 1) & 0x8080808080808080)
	}
	for i := range len(text) {
		if !utf8.RuneStart(text[i]) {
			count--
		}
	}
	return count
}

// Covers reports whether a document has each turn of another, in whatever wording.
func Covers(document, other string) bool {
	type said struct {
		Role      string `json:"role"`
		Timestamp string `json:"timestamp"`
		Content   string `json:"content"`
	}
	left := map[said]int{}
	for content, step := range map[*string]int{&document: 1, &other: -1} {
		var list []said
		_ = json.Unmarshal([]byte(*content), &list) // what cannot be parsed has no turns
		for _, turn := range list {
			if turn.Timestamp != "" {
				turn.Content = ""
			}
			left[turn] += step
		}
	}
	return !slices.ContainsFunc(slices.Collect(maps.Values(left)), func(n int) bool { return n < 0 })
}
