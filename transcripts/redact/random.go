package redact

import (
	"math/bits"
	"slices"
	"strings"
)

// commonPairs gives each letter, then those that often follow it in words and names.
var commonPairs = func() (table [32]uint32) {
	for row := range strings.FieldsSeq("abcdfgiklmnprstuvyz baeilorsuy cacehiklorstuy dadeilorsuy eabcdefgilmnpqrstuvwxy faefilortuy " +
		"gaeghilnorsu haeiort iabcdefglmnoprstvxz jeosu kaeins ladeilostuy mabeimopsu nacdefgiklnopstuvy oabcdefgiklmnoprstuvwy " +
		"paeiloprstuy qlu racdefgiklmnoprstuvwy sacehiklmopqstuwy tacehiloprstuwy uabcdefgilmnprstz vaeio waehinors xaceipt yeinopst zez") {
		for _, next := range []byte(row[1:]) {
			table[row[0]&31] |= 1 << (next & 31)
		}
	}
	return table
}()

func isCommonPair(a, b byte) bool { return commonPairs[a&31]&(1<<(b&31)) != 0 }

// oddness is the percentage of neighbouring characters that no name would put
// together. Names stay under 25, and generated text is near 70.
func oddness(s string) int {
	pairs, odd := 0, 0
	for i := 1; i < min(len(s), judged); i++ {
		a, b := s[i-1], s[i]
		if !alnum[a] || !alnum[b] || digit[a] && digit[b] {
			continue
		}
		pairs++
		c, d := byteAt(s, i+1), byteAt(s, i+2)
		switch startsWord := upper[b] && lower[c] && isCommonPair(b, c) && (lower[d] && isCommonPair(c, d) || upper[d] && lower[a] && functionWords.has(s[i:i+2])); {
		case startsWord, a == b:
		case digit[a] || digit[b], lower[a] && upper[b], !isCommonPair(a, b):
			odd++
		}
	}
	return 100 * odd / max(pairs, 6)
}

const (
	minToken    = 16 // for one that nothing else gives away
	minNamedKey = 10
	minPassword = 8
)

var (
	unnamedChar = newCharset("a-z", "A-Z", "0-9", "+/=_-.:~!@#$%^&*?")
	symbol      = newCharset("!@#$%^&*?+~")
	hexOrDash   = newCharset("a-f", "A-F", "0-9", "-")
)

// findUnnamed finds secrets by their own look. One has a digit or a long run of
// letters, so most of the text is passed over eight bytes at a time.
func findUnnamed(s string) (found []span) {
	const letters = 0x40 * eachByte // a bit that spaces and most punctuation lack
	for i, done := 0, 0; i < len(s) && len(s) >= minPassword; i = max(i+8, done) {
		at := min(i, len(s)-8)
		bytes := eightBytes(s, at)
		marks := between(bytes, '0', '9') // the bytes whose word is looked at
		if bytes&letters == letters {
			before := bits.LeadingZeros64(^eightBytes(s, max(at-8, 0)) & letters)
			if after := bits.TrailingZeros64(^eightBytes(s, min(at+8, len(s)-8)) & letters); before+after >= 6*8 {
				marks = 1
			}
		}
		for ; marks != 0; marks &= marks - 1 {
			from := at + bits.TrailingZeros64(marks)/8
			if from < done {
				continue
			}
			w := span{unnamedChar.skipBack(s, from, from-done), unnamedChar.skip(s, from)}
			if whole, ok := withBrackets(s, w); ok {
				found, w = append(found, whole), whole
			} else if text := s[w.from:w.to]; len(text) >= minPassword && mayHoldToken(text) {
				found = appendUnnamed(found, s, w)
			}
			done = w.to + 1
		}
	}
	return found
}

// mayHoldToken passes over dates, versions, and most paths and names.
func mayHoldToken(text string) bool {
	if !digit.any(text) {
		return len(text) >= 12 && (upper.count(text)*5 >= len(text) || len(text) >= minToken && lower.all(text)) && oddness(text) >= 25
	}
	if !letter.any(text) {
		return false
	}
	run, longest, isPlain := 0, 0, true
	for _, c := range []byte(text) {
		if run++; !alnum[c] {
			run, isPlain = 0, isPlain && !symbol[c]
		}
		longest = max(longest, run)
	}
	return longest >= 8 || !isPlain || len(text) >= 14 && strings.Count(text, "-") >= 2 || len(text) >= minToken && upper.any(text)
}

var bracket = newCharset("()[]{}<>,;|")

// withBrackets finds a generated password that has the signs which otherwise end a word.
func withBrackets(s string, w span) (span, bool) {
	if !bracket[byteAt(s, w.from-1)] && !bracket[byteAt(s, w.to)] || !upper.any(s[w.from:w.to]) && !symbol.any(s[w.from:w.to]) {
		return w, false
	}
	w = span{generatedChar.skipBack(s, w.from, maxName), generatedChar.skipAtMost(s, w.to, maxName)}
	text := s[w.from:w.to]
	if len(text) < 12 || len(text) > maxName || symbol.count(text) < 2 || oddness(text) < 60 || !isMixedCase(text) || alnum.count(text)*2 < len(text) {
		return w, false
	}
	isPattern := strings.Contains(text, "a-") || strings.Contains(text, "0-9") || strings.ContainsAny(text, `\'`) || strings.Contains(text, placeholder)
	return w, !isPattern && !strings.Contains(text, "://") && !strings.Contains(text, "${") && strings.Count(text, "%") < 3
}

func appendUnnamed(found []span, s string, w span) []span {
	if v := trimWord(s, w); isGeneratedPassword(s[v.from:v.to]) {
		return append(found, v)
	}
	if w.to-w.from < minNamedKey {
		return found
	}
	scheme := strings.Index(s[w.from:w.to], "://")
	for from := w.from; from < w.to; {
		chars, inURL := tokenChar, scheme >= 0 && from > w.from+scheme
		if inURL && byteAt(s, from-1) != '=' {
			chars = base64URL
		}
		t := span{from, chars.skip(s, from)}
		if padded := padding.skipAtMost(s, t.to, 2); !tokenChar[byteAt(s, padded)] && (padded-from)%4 == 0 {
			t.to = padded
		}
		from = t.to + 1
		if byteAt(s, t.from-1) == '\\' {
			t.from++ // the n of \n
		}
		if t.to-t.from >= minNamedKey && !isFileOrHost(s, t) && (inURL || !isInPath(s, t)) && isUnnamedKey(s, t, inURL) {
			t = withAllParts(s, t, w, inURL)
			found, from = append(found, t), t.to+1
		}
	}
	return found
}

var (
	tokenChar = newCharset("a-z", "A-Z", "0-9", "+/_-")
	padding   = newCharset("=")
)

// isFileOrHost reports whether an extension or a domain follows a token.
func isFileOrHost(s string, t span) bool {
	next := s[min(t.to+1, len(s)):alnum.skipAtMost(s, min(t.to+1, len(s)), minToken)]
	return byteAt(s, t.to) == '.' && next != "" && len(next) < minToken && lower[next[0]] && !upper.any(next) && (len(next) <= 5 && (next[0] != 'v' || lower.all(next)) || lower.all(next))
}

// isInPath tells a path from base64, which has slashes too.
func isInPath(s string, t span) bool {
	text := s[t.from:min(t.to, t.from+judged)]
	if !strings.Contains(text, "/") {
		return false
	}
	folders := 0
	for part := range strings.SplitSeq(text, "/") {
		if len(part) >= 3 && len(part) < 24 && !upper.any(part[1:]) && !digit.any(part) && oddness(part) < 35 {
			folders++
		}
	}
	return folders > 0 && (oddness(text) < 55 || text[0] == '/' || !isMixedCase(text)) || folders > 1 ||
		text[0] == '/' && strings.IndexByte(".~", byteAt(s, t.from-1)) >= 0 || !upper.any(text)
}

// withAllParts widens a token over the parts that dots and the like join to it.
func withAllParts(s string, t, w span, inURL bool) span {
	isPart := func(part string) bool { return len(part) >= 6 && (digit.any(part) || oddness(part) >= 35) }
	for !inURL && t.from > w.from && strings.IndexByte(".~:", s[t.from-1]) >= 0 {
		from := base64URL.skipBack(s, t.from-1, judged)
		if !isPart(s[from:t.from-1]) && s[t.from-1] != '~' {
			break
		}
		t.from = from
	}
	for t.to < w.to && strings.IndexByte(".~:", s[t.to]) >= 0 {
		to := base64URL.skip(s, t.to+1)
		// A short part may read like a word by chance, so the next has its say.
		next := s[min(to+1, len(s)):base64URL.skipAtMost(s, min(to+1, len(s)), judged)]
		if !isPart(s[t.to+1:to]) && s[t.to] != '~' && (to == t.to+1 || byteAt(s, to) != '.' || len(next) < minToken || oddness(next) < 35) {
			break
		}
		t.to = to
	}
	return t
}

var (
	// idPrefixes start what services call their objects and public keys.
	idPrefixes = newWordSet("toolu srvtoolu call msg prt ses req resp rs fc chatcmpl cmpl run asst thread file org proj user usr acct cus sub " +
		"pi pm ch cs in price evt dpl prj team env pr prr prrt prrc ic i r u sha1 sha256 sha384 sha512 session task job trace")
	// idWords name a value that identifies or digests something.
	idWords = newWordSet("id ids uuid guid uid ulid cid oid sha hash hashes digest checksum sum md integrity etag fingerprint h commit commits " +
		"rev revision trace span ray sub request version build image container address public pubkey publishable")
	// digestWords, anywhere near, make hexadecimal a digest.
	digestWords = newWordSet("shasum blob tree head git gist merge merged revert reverted rebase cherry checkout checkpoint tag fix fixed " +
		"cache docker layer tx transaction block contract artifact file session task migration notion avatar assets")
	keyWords = newWordSet("token tokens secret secrets apikey api credential credentials creds cred password auth bearer salt pepper seed hmac " +
		"signing license licence serial activation pat dsn webhook hook hooks invite private live sk access " +
		"schlüssel clave llave clé jeton chave chiave sleutel klucz nyckel anahtar anahtarı ключ токен секрет")
	// services give out keys that look like a commit's hash or a UUID.
	services = newWordSet("datadog dd algolia heroku twilio mailgun postmark sendbird pagerduty opsgenie snyk sonar sonarqube codecov coveralls " +
		"circleci cloudflare fastly linode vultr hetzner scaleway wandb cohere deepgram assemblyai pinecone serpapi serper infura " +
		"etherscan hubspot zendesk okta rollbar bugsnag honeycomb mixpanel amplitude splunk railway wakatime gitea jenkins bitly " +
		"meraki kucoin plaid squarespace dropbox")
)

var publicStarts = []string{"AAAAB3Nza", "AAAAC3Nza", "AAAAE2Vj", "age1", "pk_live_", "pk_test_", "12D3Koo", "k51q", "bafy", "bafk", "iVBORw0", "/9j/", "R0lGOD", "GHSA-"}

// isUnnamedKey judges a token by its look, and by the words around it where an id could look the same.
func isUnnamedKey(s string, t span, inURL bool) bool {
	text := s[t.from:min(t.to, t.from+2*judged)]
	prefix, core := cutPrefix(text)
	if first := core[:alnum.skip(core, 0)]; len(first) >= minToken && len(core)-len(first) <= 5 && hex.all(first) {
		core = first // and a region, say
	}
	if hexOrDash.all(core) {
		isLong := longestRun(hex, core) >= minToken || len(core) == uuidLen || isInGroups(core)
		return isLong && digit.any(core) && letter.count(core) >= 2 && !isLabelledID(s, t.from) && isHexKey(s, t, prefix, core, inURL)
	}
	odd := oddness(core)
	if odd < 30 || isSequence(core) || isPublic(text) || isLabelledID(s, t.from) {
		return false
	}
	if isRandom(core, odd) && !hasIDPrefix(text) {
		return true
	}
	isKeyLike := odd >= 45 && !isTerm(core) && longestRun(alnum, core) >= 8 && (digit.any(core) || isMixedCase(core)) ||
		digit.any(core) && alnum.all(core) && len(core) >= minToken
	return isKeyLike && speaksOfKey(wordsAround(s, t))
}

const uuidLen = 36

// cutPrefix parts acme_live_ from what follows it.
func cutPrefix(text string) (prefix, core string) {
	at := len(text) - uuidLen
	if at >= 0 && hexOrDash.all(text[at:]) && strings.Count(text[at:], "-") == 4 {
		return text[:at], text[at:]
	}
	if at = strings.LastIndexAny(text, "_-") + 1; at > 0 && len(text)-at >= minToken && (hex.all(text[at:]) || oddness(text[:at]) < 35) {
		return text[:at], text[at:]
	}
	return "", strings.TrimPrefix(text, "0x")
}

// isRandom asks for more oddness where there is less to go by.
func isRandom(text string, odd int) bool {
	_, isEncoded := decodeText(text)
	run := longestRun(alnum, text)
	switch {
	case isEncoded && (len(text) >= minToken || strings.HasSuffix(text, "=")):
		return true
	case isInGroups(text):
		return odd >= 45
	case len(text) < minToken:
		return len(text) >= 12 && run == len(text) && digit.any(text) && (isMixedCase(text) && odd >= 55 || digit.count(text) >= 2 && odd >= 70)
	case !digit.any(text) && !isMixedCase(text) && len(text) < 24: // words may be run together
		return odd >= 55 && run >= minToken
	case run >= minToken, isMixedCase(text) && run >= 8 && len(text) >= 32:
		return odd >= 35
	case isMixedCase(text) && run >= 6:
		return odd >= 45
	}
	return len(text) >= 24 && odd >= 60 && run >= 6 && upper.any(text)
}

func hasIDPrefix(text string) bool {
	first := text[:alnum.skip(text, 0)]
	mark := byteAt(text, len(first))
	return idPrefixes.has(first) && (mark == '_' || mark == '-' && len(first) > 2) && !namesCredential(text[:strings.LastIndexByte(text, mark)])
}

// isPublic recognises public keys, images, and the ids of IPFS and ULID.
func isPublic(text string) bool {
	return slices.ContainsFunc(publicStarts, func(start string) bool { return strings.HasPrefix(text, start) }) ||
		len(text) == 46 && strings.HasPrefix(text, "Qm") || len(text) == 26 && strings.HasPrefix(text, "01") && upperNum.all(text)
}

// isHexKey takes a commit's hash and a UUID for what they seem, unless they are called
// a key. Other long numbers are keys, unless they are called a digest.
func isHexKey(s string, t span, prefix, core string, inURL bool) bool {
	if byteAt(s, t.from-1) == '@' || strings.HasPrefix(s[t.to:], "  ") && startsLine(s, t.from) {
		return false // a pinned version, or a line of sha256sum
	}
	if hasIDPrefix(prefix + core) {
		return isLabelledKey(s, t.from)
	}
	own := splitWords(prefix)
	words := append(wordsAround(s, t), own...)
	saysDigest, saysID := slices.ContainsFunc(words, digestWords.has), slices.ContainsFunc(words, idWords.has)
	isVendors := len(own) > 0 && !slices.ContainsFunc(own, idWords.has) &&
		(slices.ContainsFunc(own, keyPrefixes.has) || len(own) == 1 && len(own[0]) <= 4 && !isCommonWordShape(own[0]))
	isCommit, isObjectID := len(core) >= 39 && len(core) <= 41, len(core) == 24 && core[0] >= '5' && core[0] <= '7'
	switch {
	case isVendors && !slices.ContainsFunc(own, digestWords.has), isMixedCase(core):
		return true
	case hex.all(core) && len(core) >= 20 && !isCommit && !isObjectID, isInGroups(core) && oddness(core) >= 35:
		return !saysDigest && !saysID || speaksOfKey(words) && !slices.Contains(words, "cache")
	case inURL:
		return !saysDigest && slices.ContainsFunc(splitWords(s[unnamedChar.skipBack(s, t.from, judged):t.from]), secretAddressWords.has)
	}
	return isLabelledKey(s, t.from) || !saysDigest && !saysID && speaksOfKey(words)
}

var keyPrefixes = newWordSet("live test prod production sandbox development api sk pat token secret")

func isCommonWordShape(w string) bool { return oddness(w) == 0 && strings.ContainsAny(w, "aeiouy") }

// isLabelledKey reports whether "token is", "secret:" or the like stands right before s[i].
func isLabelledKey(s string, i int) bool {
	before := strings.TrimRight(s[max(i-32, 0):i], " `\"'")
	label := strings.TrimRight(strings.TrimSuffix(before, " is"), ":= ")
	return label != before && keyWords.has(lastOf(splitWords(label)))
}

func speaksOfKey(words []string) bool {
	for i, w := range words {
		// Alone, "key" is as often that of a map or a table.
		if keyWords.has(w) || strings.HasSuffix(w, "token") || strings.HasSuffix(w, "secret") || services.has(strings.TrimSuffix(w, "key")) || (w == "key" || w == "keys") && len(words) > 1 && (i == 0 || !plainQualifiers.has(words[i-1])) {
			return true
		}
	}
	return false
}

// wordsAround returns the words near a token on its line and, if it starts that, at the end of the line before.
func wordsAround(s string, t span) []string {
	const reach = 60
	before := strings.TrimRight(s[max(t.from-reach, 0):t.from], " \t\n`\"'-*>")
	near := before[strings.LastIndexByte(before, '\n')+1:] + " " + restOfLine(s, t.to, reach/2)
	words := splitWords(near)
	if !printable.all(near) {
		near = strings.ToLower(near)
		words = append(words, strings.FieldsFunc(near, func(r rune) bool { return r < 0x80 && !letter[r] })...)
		if slices.ContainsFunc([]string{"密钥", "金鑰", "令牌", "キー", "鍵", "トークン", "토큰", "키", "schlüssel", "ключ"}, func(w string) bool { return strings.Contains(near, w) }) {
			words = append(words, "token")
		}
	}
	return words
}

// isLabelledID reports whether the word before s[i] calls the value there an id or a digest.
func isLabelledID(s string, i int) bool {
	words := splitWords(s[lineChar.skipBack(s, i, 32):i])
	if last := lastOf(words); last == "is" || last == "was" {
		words = words[:len(words)-1]
	}
	if byteAt(s, i-1) == '.' && len(lastOf(words)) == 1 {
		return false // one letter before a dot is as likely the end of a token's earlier part
	}
	if lastOf(words) == "key" && len(words) > 1 {
		return plainQualifiers.has(words[len(words)-2])
	}
	return idWords.has(lastOf(words)) || strings.HasSuffix(s[:i], ";base64,") || strings.HasSuffix(s[:i], "[...]")
}

// isSequence recognises an alphabet.
func isSequence(text string) bool {
	rising := 0
	for i := 1; i < len(text); i++ {
		if text[i] == text[i-1]+1 {
			rising++
		}
	}
	return rising*4 > len(text)*3
}

// isInGroups recognises a licence key: three or more groups of one length.
func isInGroups(text string) bool {
	groups := strings.Split(text, "-")
	if len(groups) > 3 && len(groups[0]) != len(groups[1]) {
		groups = groups[1:] // a product's name
	}
	return len(groups) >= 3 && len(groups[0]) >= 4 && !slices.ContainsFunc(groups, func(g string) bool { return len(g) != len(groups[0]) })
}

// isGeneratedPassword recognises what password rules produce: a capital, a digit and a sign.
func isGeneratedPassword(text string) bool {
	if len(text) < minPassword || len(text) > maxName || !symbol.any(text[1:]) || !isMixedCase(text) || strings.ContainsAny(text, "/.:=") ||
		base64Any.all(text) || strings.Contains(text, "%20") || strings.Contains(text, "%2F") || strings.Contains(text, "&#3") ||
		isReference(text) || isTerm(strings.TrimRight(text, "!")) {
		return false
	}
	if !digit.any(text) || strings.Contains(text, "**") {
		return len(text) >= 12 && oddness(text) >= 55
	}
	// Code has signs too, but seldom after a number or in a word that is spelled with one.
	signs := symbol.skipBack(text, len(text), 3)
	endsInSign := signs < len(text) && alnum[text[0]] && letter.count(text) >= 4 && (digit.skipBack(text, signs, 2) == signs-2 || oddness(text) >= 20)
	hasYear := upper[text[0]] && longestRun(digit, text) >= 4 && longestRun(letter, text) >= 4 && digit[text[len(text)-1]] && !strings.Contains(text, "#") && len(text) <= 20
	return endsInSign || hasYear || oddness(text) >= 40 && (len(text) >= minNamedKey || !strings.ContainsAny(text, "*+"))
}

var secretAddressWords = newWordSet("hook hooks webhook webhooks ping token key secret invite reset")
