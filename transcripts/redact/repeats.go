package redact

import (
	"encoding/base64"
	"encoding/binary"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"hmem-import/internal/lazy"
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
	byEnding map[uint32][]string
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
	k.add(strings.TrimRight(found, "!?.,;:)*")) // these may be the sentence's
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

var (
	// everydayWords have a capital without being anyone's name: they start sentences, or every project has them.
	everydayWords = newWordSet("please note remember keep make tell send call check look need want some many most both each every other these those " +
		"after before until since once next last first even like over into have were been could might shall them then thanks hello sorry actually " +
		"client customer company name user account server host address phone email card project team " +
		"json yaml toml html http https rest grpc uuid ascii todo readme changelog license makefile dockerfile agents claude package index main " +
		"github linux docker python java javascript typescript md txt js ts go py yml")
	year          = lazy.Regexp(`^(19|20)\d\d$`)
	groupedDigits = lazy.Regexp(`\d+([ -]\d+)+|\d{12,}`)
	fourDigits    = lazy.Regexp(`\d{1,4}`)
	// privateWords finds ever smaller parts: an address, its host, a name within that.
	privateWords = []*regexp.Regexp{
		regexp.MustCompile(`\S+`), regexp.MustCompile(`[\pL\pM\pN._-]+(['’]t\b)?`), regexp.MustCompile(`\p{Lu}[\pL\pM\pN]+(['’]t\b)?`),
	}
)

// learnPrivate takes the text's secrets, its lines, its numbers, and each word that is no ordinary one.
func (k *Secrets) learnPrivate(text string) {
	for _, secret := range findSecrets(text) {
		k.learn(text[secret.from:secret.to])
	}
	for line := range strings.Lines(text) {
		k.addInEachCase(strings.Trim(line, " \t\n.\"'`"))
		if _, v, labelled := strings.Cut(strings.ReplaceAll(line, "=", ":"), ":"); labelled {
			k.addInEachCase(strings.Trim(line[len(line)-len(v):], " \t\n.,;\"'`"))
		}
	}
	for _, number := range groupedDigits.FindAllString(text, -1) {
		groups := strings.Fields(strings.ReplaceAll(number, "-", " "))
		for _, gap := range []string{"", " ", "-"} {
			k.add(strings.Join(groups, gap))
			k.add(strings.Join(fourDigits.FindAllString(strings.Join(groups, ""), -1), gap))
		}
	}
	for _, words := range privateWords {
		for _, w := range words.FindAllString(text, -1) {
			if w = strings.TrimFunc(w, isPunctuation); !isEveryday(w) {
				k.addInEachCase(w)
			}
		}
	}
}

func isPunctuation(r rune) bool { return !unicode.In(r, unicode.L, unicode.M, unicode.N) }

// isEveryday reports whether a word of a private block gives nothing away by itself.
func isEveryday(w string) bool {
	if i := strings.IndexAny(w, "'’"); i > 1 {
		if w = w[:i]; len(w) < 8 && strings.HasSuffix(w, "n") && functionWords.has(w[:len(w)-1]) {
			return true // doesn't
		}
	}
	return !strings.ContainsFunc(w, func(r rune) bool { return !unicode.IsLower(r) }) || year.MatchString(w) ||
		!slices.ContainsFunc(strings.Split(w, "."), func(part string) bool {
			return !everydayWords.has(part) && !functionWords.has(part) && !commonWords.has(part)
		})
}

func (k *Secrets) addInEachCase(v string) {
	small := strings.ToLower(v)
	_, first := utf8.DecodeRuneInString(small)
	for _, spelling := range []string{v, small, strings.ToUpper(v), strings.ToUpper(small[:first]) + small[first:]} {
		k.add(spelling)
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

// add drops backslashes, as findAll does, so that a value is found however a shell or a string escapes it.
func (k *Secrets) add(v string) {
	v = strings.ReplaceAll(v, `\`, "")
	if len(v) < minRepeated || strings.Contains(placeholder, v) || strings.Contains(v, placeholder) || !alnum.any(v) && printable.all(v) ||
		commonWords.has(v) || credentialWords.has(v) || stockPasswords.has(v) {
		return
	}
	ending := binary.BigEndian.Uint32([]byte(v[len(v)-minRepeated:]))
	if slices.Contains(k.byEnding[ending], v) {
		return
	}
	if k.byEnding == nil {
		k.byEnding, k.endings = map[uint32][]string{}, new([256]uint64)
	}
	v = strings.Clone(v) // or it would keep its whole message alive
	k.byEnding[ending] = append(k.byEnding[ending], v)
	hash := endingHash(ending)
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
		if s[i] == '\\' {
			continue
		}
		ending = ending<<8 | uint32(s[i])
		if hash := endingHash(ending); k.endings[hash/64]&(1<<(hash%64)) == 0 {
			continue
		}
		for _, v := range k.byEnding[ending] {
			from := startOfSuffix(s[:i+1], v)
			// A word or a short value may be part of another word by chance.
			isDistinct := len(v) >= 8 && !lower.all(v) && !digit.all(v)
			if from >= 0 && (isDistinct || startsWord(s, from) && !alnum[byteAt(s, i+1)]) {
				found = append(found, span{from, i + 1})
			}
		}
	}
	return found
}

// startOfSuffix returns where v starts if s, less its backslashes, ends in it, and otherwise -1.
func startOfSuffix(s, v string) int {
	for i := len(v) - 1; i >= 0; i-- {
		if s = strings.TrimRight(s, `\`); s == "" || s[len(s)-1] != v[i] {
			return -1
		}
		s = s[:len(s)-1]
	}
	return len(s)
}
