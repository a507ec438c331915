package turns

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unicode/utf8"
)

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
