package redact

import (
	"slices"
	"strings"
	"unicode"
)

var (
	// terms, with or without a number, name an algorithm, a format or a product.
	terms = newWordSet("sha md hkdf hmac poly aes rsa ecdsa ed secp chacha xchacha blake hs rs es bip " +
		"base utf oauth tls ssl http ipv pkcs rfc iso cve int uint float varchar fido wpa ntlm " +
		"python node postgres mysql sqlite psycopg ec auth web log v k x")
	hashers = newWordSet("argon bcrypt scrypt yescrypt pbkdf scram")
	// spelledTerms do not come apart into a term and its number.
	spelledTerms = newWordSet("oauth1 oauth2 oauth2.0 oauth2.1 ipv4 ipv6 i18n l10n g11n a11y o11y k8s e2e")
	// measures follow a number, or end a description such as user-supplied.
	measures = newWordSet("bit bits byte bytes char chars character characters digit digits word words factor ms px min kb mb gb st nd rd th fa " +
		"based only safe free sensitive insensitive specific side time long")
	functionWords = newWordSet("the a an my our your his her their this that these it its is are was be been not no and or but so if then than as to of in on at " +
		"by for from with without when where which while because must should can cannot will would may has have had does do did i we you they please btw thanks again too though now today yesterday earlier " +
		"als comme como der die das den mein meine nicht und zu im mit noch le la les mon pas et de du dans trop el mi del y en muy o meu da della não em il non di het niet een nie w")
	// complaints are what other languages say about a password.
	complaints = newWordSet("falsch richtig korrekt abgelaufen sicher geheim optional vergessen incorrecte incorrecta incorreta correcte correcta correta invalide " +
		"requis faible segura corta sbagliata verkeerd onjuist verplicht verlopen")
)

// termNumbers are part of a term's name, so that postgres2024 and rsa1234 are passwords.
var termNumbers = newWordSet("0 1 2 3 4 5 6 7 8 10 11 12 13 14 15 16 17 18 20 22 24 32 39 64 128 192 224 255 256 384 512 1305 2048 4096 25519")

// isTerm recognises argon2id, scram-sha-256, 32-byte and base64-encoded: text
// that describes a password, or says how it is stored.
func isTerm(text string) bool {
	if text == "" || len(text) > maxName || !dotted.all(strings.TrimRight(text, "+")) {
		return false
	}
	words := splitWords(text)
	switch _, second, _ := strings.Cut(text, "-"); {
	case spelledTerms.has(text):
		return true
	case len(words) == 0:
		return strings.ContainsAny(text, "-+") && len(text) <= 6 // 8-64, 12+
	case len(words) == 1 && digit[text[0]] && longestRun(digit, text) <= 4 && strings.HasSuffix(strings.ToLower(text), words[0]) && measures.has(words[0]),
		lower.all(second) && (measures.has(second) || len(second) > 5 && strings.HasSuffix(second, "ed")):
		return true
	case !digit.any(text):
		return hashers.has(words[0]) || hasPrefixFold(text, "bcrypt")
	case slices.ContainsFunc(words, func(w string) bool {
		return !terms.has(w) && !hashers.has(w) && (len(w) == 1 && w != "v" && w != "k" || oddness(w) > 20)
	}):
		return false
	}
	// Each number must belong to the term before it.
	for i := 0; i < len(text); i++ {
		if end := digit.skip(text, i); end > i {
			name, suffix := lastOf(splitWords(text[:i])), text[end:lower.skip(text, end)]
			isStandard := name == "rfc" || name == "iso" || name == "cve"
			if !isStandard && (!terms.has(name) && !hashers.has(name) || !termNumbers.has(text[i:end]) || len(suffix) > 2 && !measures.has(suffix) && suffix != "sum") {
				return false
			}
			i = end
		}
	}
	return true
}

// looksChosen recognises a password where little else says that it is one.
func looksChosen(text string) bool {
	return len(text) >= 6 && digit.any(text) && letter.any(text) && !strings.ContainsAny(text, "/(=-") && !isTerm(text)
}

// isUnusual reports whether a word is neither language nor code. The plainer the cue, the less it takes.
func isUnusual(s string, w span, how cue) bool {
	text := strings.TrimRight(s[w.from:w.to], "!")
	if len(text) < 6 && (how != pointed || len(text) < 4) || text[0] == '-' || text[0] == '<' || strings.Contains(text, "REDACTED") ||
		!strings.ContainsFunc(text, unicode.IsLetter) || isHexNumber(text) || isPlaceholder(text) || isPath(text) || isTerm(text) || isPublic(text) || strings.Contains(text, "://") {
		return false
	}
	hasSymbol, hasDigit := symbol.any(text[1:]) && !strings.Contains(text, "**"), digit.any(text)
	if end := text[strings.LastIndexByte(text, '.')+1:]; end != text && len(end) <= 5 && lower.all(end) {
		return false // a file, a host or an address
	}
	if strings.ContainsAny(text, "([{<>/:=)]") && (!hasSymbol || !hasDigit || oddness(text) < 30) {
		return false // code
	}
	parts := strings.FieldsFunc(text, func(r rune) bool { return r == '-' || r == '_' || r == '.' })
	switch {
	case hasSymbol:
		return hasDigit && !isReferenceToIssue(text) || !hasDigit && how != nearby && alnum[text[0]] && !strings.ContainsAny(text, "+*?") || how == pointed
	case hasDigit:
		return isUnusualWithDigit(s, span{w.from, w.from + len(text)}, parts, how)
	case namesCredential(text) || slices.ContainsFunc(parts, functionWords.has):
		return false
	case len(parts) > 1: // words with hyphens
		return !upperName.all(text) && (how == pointed && len(parts) >= 3 || how == ledUpTo && strings.Count(text, "-") >= 2 && len(text) >= 18)
	}
	if how != pointed {
		return len(text) >= 9 && upper[text[0]] && upper.any(text[1:]) && lower[text[len(text)-1]] && byteAt(s, w.from-1) != '`' // SunnyMeadow
	}
	return len(text) >= 5 && letter.all(text) && !isOrdinaryWord(strings.ToLower(text)) && !complaints.has(text) &&
		!hasEnding(text, "ado ada ido ida ato ata uta oire aire oria iert lich tig ane owe")
}

func isUnusualWithDigit(s string, w span, parts []string, how cue) bool {
	text := s[w.from:w.to]
	switch {
	case how == pointed:
		return !isCode(s, value{span: w, text: text}) || !namesCredential(text) && byteAt(s, w.to) != '(' && digit.any(lastOf(parts))
	case len(parts) == 1:
		isHash := hex.all(text) && len(text) >= 7 && oddness(text) >= 30
		isNumbered := digit.count(text) == 1 && !digit[text[len(text)-1]] && (namesCredential(text) || strings.ContainsAny(text, "124") && oddness(text) < 20) // as in md2html
		return !isHash && !isNumbered && len(text)-digit.count(text) >= 3
	}
	isName := upperName.all(text) || len(parts) == 2 && upper.all(parts[0]) || isHashOrUUID(text) || digit.skip(text, 0) == 4 || byteAt(s, w.to) == '('
	endsInNumber := digit[text[len(text)-1]] && !strings.Contains(text, ".") && (len(parts) >= 3 && len(text) >= 12 || how == ledUpTo && longestRun(digit, text) >= 2) && longestRun(digit, text) <= 4
	return !isName && longestRun(letter, text) >= 4 && (upper.any(text) || endsInNumber)
}

func hasEnding(w, endings string) bool {
	for ending := range strings.FieldsSeq(endings) {
		if strings.HasSuffix(w, ending) {
			return true
		}
	}
	return false
}

func isReferenceToIssue(text string) bool {
	name, number, ok := strings.Cut(strings.ReplaceAll(text, "@v", "#"), "#")
	return ok && digit.all(number) && (len(name) <= 2 || !upper.any(name) && len(number) < 4)
}

// isRecoveryCode recognises 4f7a9-c21be, 1234-5678 and a second factor's seed.
func isRecoveryCode(text string) bool {
	groups := strings.Split(text, "-")
	isEven := len(groups) > 1 && len(groups[0]) >= 3 && !slices.ContainsFunc(groups, func(g string) bool { return len(g) != len(groups[0]) })
	joined := strings.Join(groups, "")
	if !alnum.all(joined) || isTerm(text) {
		return false
	}
	if len(groups) > 1 {
		return isEven && (digit.any(joined) || oddness(joined) >= 40)
	}
	return len(text) >= 8 && len(text) != 40 && (digit.any(text) && oddness(text) >= 30 || upper.all(text) && oddness(text) >= 40)
}

// lengthOfGroups counts the words of a code that is written in groups, such as "JBSW Y3DP EHPK" or "123 456".
func lengthOfGroups(words []sentenceWord, about topic) int {
	size, n, joined := len(words[0].text), 0, ""
	for ; size >= 3 && size <= 6 && n < len(words) && len(words[n].text) == size && alnum.all(words[n].text) && (n == 0 || words[n].from == words[n-1].to+1); n++ {
		joined += words[n].text + " "
	}
	if n >= 2 && about >= aboutPIN && !letter.any(joined) || n >= 4 && size == 4 && oddness(joined) >= 25 {
		return n
	}
	return 0
}

// lengthOfPhrase counts the words of a passphrase, or of a wallet's twelve or more, that starts at words[i].
func lengthOfPhrase(s string, words []sentenceWord, i int, about topic, pointed bool) int {
	first := words[i].text
	if about < aboutCodes && !pointed || about >= aboutCodes && len(words)-i < 12 {
		return 0
	}
	// A passphrase may be any sentence. A password of several words is told from a description by its lack of grammar.
	isFree := pointed && strings.HasSuffix(strings.ToLower(words[0].text), "phrase") && words[i].afterMark && !commonWords.has(first) && !functionWords.has(first)
	n, plain := 0, 0
	for ; i+n < len(words) && (n == 0 || areJoined(s, words[i+n-1], words[i+n], about)); n++ {
		w := words[i+n].text
		if about >= aboutCodes && n > 0 && len(w) <= 2 && digit.all(w) {
			continue // a numbered list
		}
		if !isPhraseWord(w, about, isFree, n == 0) {
			break
		}
		if about >= aboutCodes || isFree || !isOrdinaryWord(w) && !strings.HasSuffix(w, "ly") {
			plain++
		}
	}
	switch last := i + n - 1; {
	case about >= aboutCodes && plain >= 12:
		return n
	case about != aboutPassword || !pointed || n < 3 || plain < 3 || plain < n-1 || isOrdinaryWord(first) && first != "correct":
		return 0
	case !words[last].endsClause && last+1 < len(words) && !conjunctions.has(words[last+1].text) && !quoting[byteAt(s, words[last].to)] && letter.all(words[last+1].text):
		return 0
	}
	return n
}

// areJoined reports whether two words may be of one phrase. A wallet's may stand in a list.
func areJoined(s string, a, b sentenceWord, about topic) bool {
	if about >= aboutCodes {
		return !b.afterMark && !strings.ContainsAny(s[a.to:b.from], "`\"")
	}
	return !a.endsClause && s[a.to:b.from] == " "
}

func isPhraseWord(w string, about topic, isFree, isFirst bool) bool {
	switch {
	case !letter.all(w), isFree:
		return letter.all(w)
	case about >= aboutCodes:
		return len(w) >= 3 && len(w) <= 8 && !upper.any(w[1:]) && (!functionWords.has(w) || !isFirst && len(w) > 3)
	}
	return !functionWords.has(w) && !upper.any(w[1:])
}
