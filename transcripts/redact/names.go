package redact

import "strings"

const maxName = 64

// A sensitivity says what a value must look like to be a secret under some name.
type sensitivity int

const (
	harmless    sensitivity = iota
	ifMixed                 // key: only random text that is no hash or UUID
	ifRandom                // token: random text, hexadecimal too
	ifLiteral               // api_key: any literal but plain words
	evenIfWords             // password: any literal
)

var (
	passwordWords = newWordSet("password passwd passwort passphrase passcode")
	// passwordNames are what particular programs call a password.
	passwordNames   = newWordSet("sshpass storepass keypass dbpass psk")
	credentialWords = newWordSet("password passwd passphrase pass pwd secret secrets token tokens key keys apikey credential credentials auth")
	// secretQualifiers make a key or a token a credential.
	secretQualifiers = newWordSet("api access secret private auth client master account signing encryption license licence " +
		"subscription refresh session bearer bot service admin app deploy shared oauth personal security webhook jwt hmac aes cipher crypto sign enc")
	// plainQualifiers make it something else.
	plainQualifiers = newWordSet("public pub publishable cache primary foreign sort partition idempotency page next " +
		"continuation cancellation row object host")
	// plainSuffixes end the name of a fact about a secret, such as PASSWORD_FILE.
	plainSuffixes = newWordSet("id ids file path dir url uri name env var type length len count field label hint " +
		"prefix pattern regex ref arn header endpoint fingerprint sha checksum " +
		"algorithm algo hasher hashers hashing encoder encryption method scheme policy mode min max rounds cost expiry ttl")
)

// A name is the identifier, flag or word that holds a keyword.
type name struct {
	span
	text        string
	sensitivity sensitivity
}

// nameAround reads the name that holds the keyword at.
func nameAround(s string, at span) name {
	n := name{span: span{base64URL.skipBack(s, at.from, maxName), base64URL.skipAtMost(s, at.to, maxName)}}
	n.text = s[n.from:n.to]
	return n
}

func (n name) isFlag() bool { return strings.HasPrefix(n.text, "-") }

// isVariable reports whether the name is written like an environment variable.
func (n name) isVariable() bool { return !lower.any(n.text) }

// rate decides how sensitive the name is. A lone word borrows the word before
// it, as in "API key".
func (n name) rate(s string) sensitivity {
	words := splitWords(n.text)
	if len(words) == 0 {
		return harmless
	}
	last, before := words[len(words)-1], ""
	if len(words) > 1 {
		before = words[len(words)-2]
	} else if c := byteAt(s, n.from-1); c == ' ' || c == '.' {
		before = strings.ToLower(s[letter.skipBack(s, n.from-1, maxName) : n.from-1])
	}
	if rating := rateWord(before, last, len(words) > 1 && n.isVariable()); rating != harmless || plainSuffixes.has(last) {
		return rating
	}
	for i := len(words) - 2; i > 0; i-- { // API_KEY_PROD, DB_PASSWORD_STAGING
		if rating := rateWord(words[i-1], words[i], false); rating >= ifRandom {
			return rating - 1
		}
	}
	if rateWord("", words[0], false) >= ifLiteral { // SECRET_KEY_BASE
		return ifRandom
	}
	return harmless
}

func rateWord(before, w string, inVariable bool) sensitivity {
	for _, noun := range []string{"key", "token", "secret", "password", "passwd", "passphrase"} { // apikey, PGPASSWORD
		if qualifier, ok := strings.CutSuffix(w, noun); ok && (secretQualifiers.has(qualifier) || noun != "key") {
			before, w = qualifier, noun
		}
	}
	switch {
	case passwordWords.has(w), w == "secret", passwordNames.has(w):
		return evenIfWords
	case w == "pass", w == "pwd", w == "pw":
		if inVariable || passwordOwners.has(before) || w != "pass" {
			return evenIfWords
		}
		return ifLiteral
	case w == "key", w == "token":
		return rateKeyOrToken(before, w, inVariable)
	case w == "auth", w == "credential", w == "credentials":
		return ifRandom
	case w == "salt", w == "pepper":
		if inVariable {
			return evenIfWords
		}
		return ifRandom
	}
	return harmless
}

var passwordOwners = newWordSet("db database mysql pg redis smtp mail ftp ssh admin root user")

func rateKeyOrToken(before, w string, inVariable bool) sensitivity {
	switch {
	case plainQualifiers.has(before):
		return harmless
	case secretQualifiers.has(before), w == "token" && inVariable:
		return ifLiteral
	case w == "token", inVariable:
		return ifRandom
	}
	return ifMixed
}

// splitWords cuts snake_case, kebab-case and camelCase into lower-case words, without digits.
func splitWords(s string) []string {
	words := make([]string, 0, 4)
	for i := 0; i < len(s); {
		end := upper.skip(s, i)
		if end-i > 1 && lower[byteAt(s, end)] {
			end-- // the K of APIKey
		} else {
			end = lower.skip(s, end)
		}
		if end > i {
			words = append(words, strings.ToLower(s[i:end]))
		}
		i = max(end, i+1)
	}
	return words
}
