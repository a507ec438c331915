package redact

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// minRepeated is the length of the shortest value that is looked for again.
const minRepeated = 4

// stockPasswords are what images and tutorials ship with. They also name users
// and programs, so a session is full of them.
var stockPasswords = newWordSet("postgres postgresql mysql mariadb redis mongo rabbitmq minio root admin guest user test demo local localhost")

// Secrets holds values that were redacted, so that they are recognised where
// nothing else gives them away. It lives in memory only. The zero value is empty.
type Secrets struct {
	// byEnding lists the values by their last bytes, since keys share their first.
	byEnding map[string][]string
	// endings has a bit for the hash of each ending, which spares most lookups.
	endings *[256]uint64
}

// IsEmpty reports whether no value is known.
func (k *Secrets) IsEmpty() bool { return k == nil || len(k.byEnding) == 0 }

// Include adds the values of other.
func (k *Secrets) Include(other *Secrets) {
	for _, values := range other.byEnding {
		for _, v := range values {
			k.add(v)
		}
	}
}

// OccurIn reports whether s holds one of the values.
func (k *Secrets) OccurIn(s string) bool { return !k.IsEmpty() && len(k.findAll(clean(s))) > 0 }

// learn takes what a rule has found: one value, or a block that holds several.
func (k *Secrets) learn(found string) {
	if t, ok := tagAt(found, 0); ok && strings.EqualFold(t.name, "private") {
		k.learnPrivate(withoutTags(found))
		return
	}
	k.add(found)
	// A URL, a header or a manifest encodes what a command gives as it is.
	k.add(url.QueryEscape(found))
	if plain, err := url.PathUnescape(found); err == nil {
		k.add(plain)
	}
	if plain, ok := decodeText(found); ok {
		k.add(strings.TrimSpace(plain[strings.IndexByte(plain, ':')+1:]))
	}
	if len(found) >= 6 && len(found) <= maxName {
		k.add(base64.RawStdEncoding.EncodeToString([]byte(found)))
	}
	for piece := range strings.FieldsFuncSeq(found, func(r rune) bool { return strings.ContainsRune(" \t\n,;:=\"'\\", r) }) {
		if len(piece) >= 8 && looksRandom(piece) {
			k.add(piece)
		}
	}
}

// learnPrivate takes the text, its lines, and each word that is no ordinary one.
func (k *Secrets) learnPrivate(text string) {
	for _, secret := range findSecrets(text) {
		k.add(text[secret.from:secret.to])
	}
	for line := range strings.Lines(text) {
		k.add(strings.Trim(line, " \t\n.\"'`"))
		if _, v, labelled := strings.Cut(strings.ReplaceAll(line, "=", ":"), ":"); labelled {
			k.add(strings.Trim(line[len(line)-len(v):], " \t\n.,;\"'`"))
		}
		startsSentence := true
		for field := range strings.FieldsSeq(line) {
			w := strings.Trim(field, ".,;:?()[]{}\"'`")
			_, first := utf8.DecodeRuneInString(w)
			if !startsSentence {
				first = 0 // a capital now marks a name
			}
			if strings.ContainsFunc(strings.TrimRight(w[first:], "!"), func(r rune) bool { return !unicode.IsLower(r) && r != '\'' && r != '’' }) {
				k.add(w)
			}
			startsSentence = strings.ContainsAny(field[len(field)-1:], ".?!")
		}
	}
}

func withoutTags(s string) string {
	var out strings.Builder
	done := 0
	for t, ok := nextTag(s, 0); ok; t, ok = nextTag(s, t.to) {
		out.WriteString(s[done:t.from] + "\n")
		done = t.to
	}
	return out.String() + s[done:]
}

// decodeText decodes base64 that holds printable text.
func decodeText(encoded string) (string, bool) {
	decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
	return string(decoded), err == nil && len(decoded) >= minRepeated && printable.all(string(decoded))
}

func (k *Secrets) add(v string) {
	if len(v) < minRepeated || strings.Contains(placeholder, v) || strings.Contains(v, placeholder) || !alnum.any(v) && printable.all(v) ||
		commonWords.has(v) || credentialWords.has(v) || stockPasswords.has(v) || slices.Contains(k.byEnding[v[len(v)-minRepeated:]], v) {
		return
	}
	if k.byEnding == nil {
		k.byEnding, k.endings = map[string][]string{}, new([256]uint64)
	}
	v = strings.Clone(v) // or it would keep its whole message alive
	ending := v[len(v)-minRepeated:]
	k.byEnding[ending] = append(k.byEnding[ending], v)
	hash := endingHash(uint32(ending[0])<<24 | uint32(ending[1])<<16 | uint32(ending[2])<<8 | uint32(ending[3]))
	k.endings[hash/64] |= 1 << (hash % 64)
}

// endingHash gives 14 bits.
func endingHash(ending uint32) uint32 { return ending * 0x9e3779b1 >> 18 }

func (k *Secrets) findAll(s string) (found []span) {
	if k.IsEmpty() {
		return nil
	}
	var ending uint32
	for i := range len(s) {
		ending = ending<<8 | uint32(s[i])
		if hash := endingHash(ending); k.endings[hash/64]&(1<<(hash%64)) == 0 || i+1 < minRepeated {
			continue
		}
		for _, v := range k.byEnding[s[i+1-minRepeated:i+1]] {
			from := i + 1 - len(v)
			// A word or a short value may be part of another word by chance.
			isDistinct := len(v) >= 8 && !lower.all(v) && !digit.all(v)
			if strings.HasSuffix(s[:i+1], v) && (isDistinct || startsWord(s, from) && !alnum[byteAt(s, i+1)]) {
				found = append(found, span{from, i + 1})
			}
		}
	}
	return found
}
