package redact

import "strings"

// webRules cover credentials in URLs and HTTP headers.
func webRules() []rule {
	return []rule{
		{"://", findURLCredentials},
		{`:\/\/`, findURLCredentials},
		{"@tcp(", findDSNPassword},
		{"hooks.slack.com/", findWebhookPath},
		{"/api/webhooks/", findWebhookPath}, // Discord
		{"webhook.office.com/", findWebhookPath},
		{"bearer ", findBearerToken},
		{"basic ", findBasicCredentials},
		{"authorization", findAuthorization},
		{"cookie", findCookies},
	}
}

var (
	urlChar     = allBut(" \t\n\"'`")
	urlPath     = newCharset("a-z", "A-Z", "0-9", "/@_-")
	headerToken = newCharset("a-z", "A-Z", "0-9", "._~+/=|:%-")
)

// findURLCredentials finds the password in scheme://user:password@host, or a
// token in the user's place. People paste passwords unescaped, so one may hold
// "@", "/" or "#".
func findURLCredentials(s string, at span) span {
	url := s[at.to:urlChar.skipAtMost(s, at.to, 4*judged)]
	if next := strings.Index(url, "://"); next >= 0 {
		url = url[:next]
	}
	userinfo := userinfoOf(url)
	user, password, _ := strings.Cut(userinfo, ":")
	passwordAt := at.to + len(user) + 1
	switch {
	case strings.ContainsAny(user, "/?#["), startsWithPort(password):
		return span{}
	case len(user) >= 20 && alnum.all(user) && looksRandom(user):
		return span{at.to, at.to + len(userinfo)}
	case password == "" || isReference(password):
		return span{}
	}
	return span{passwordAt, passwordAt + len(password)}
}

// userinfoOf returns what stands before the "@" that introduces the host: the
// last one, unless an earlier one is followed by something like a host and a path.
func userinfoOf(url string) string {
	end := 0
	for i := range len(url) {
		if url[i] != '@' {
			continue
		}
		if between := url[end:i]; end > 0 && strings.ContainsAny(between, "/?,") && (strings.ContainsAny(between, ".:") || url[i-1] == '/') {
			break
		}
		end = i
	}
	return url[:end]
}

// startsWithPort recognises what follows the colon in http://localhost:5173/@vite/client.
func startsWithPort(s string) bool {
	port, _, hasPath := strings.Cut(strings.ReplaceAll(s, "?", "/"), "/")
	return hasPath && port != "" && (len(port) <= 5 && digit.all(port) || isReference(port))
}

// findDSNPassword finds the password in user:password@tcp(host), which has no scheme.
func findDSNPassword(s string, at span) span {
	_, password, _ := strings.Cut(s[urlChar.skipBack(s, at.from, judged):at.from], ":")
	if password == "" || isReference(password) {
		return span{}
	}
	return span{at.from - len(password), at.from}
}

func findWebhookPath(s string, at span) span {
	if path := s[at.to:urlPath.skipAtMost(s, at.to, judged)]; len(path) < 32 || !digit.any(path) {
		return span{}
	}
	return span{at.to, urlPath.skip(s, at.to)}
}

// findBearerToken leaves "bearer authentication" and "Bearer YOUR_TOKEN" alone.
func findBearerToken(s string, at span) span {
	v := headerValue(s, at.to)
	if len(v.text) < 8 || isPlaceholder(v.text) || !looksRandom(v.text) && !digit.any(v.text) && longestRun(alnum, v.text) < 20 {
		return span{}
	}
	return v.whole(s)
}

func findBasicCredentials(s string, at span) span {
	encoded := s[at.to:base64Std.skipAtMost(s, at.to, 4*judged)]
	if len(encoded) < 8 || !upper.any(encoded[1:]) {
		return span{}
	}
	if decoded, ok := decodeText(encoded); !ok || !strings.Contains(decoded, ":") {
		return span{}
	}
	return span{at.to, base64Std.skip(s, at.to)}
}

var authSchemes = newWordSet("bearer basic token bot apikey api-key key negotiate ntlm oauth ssws splunk")

// findAuthorization finds the credentials in an Authorization header. After a
// known scheme they need not look random.
func findAuthorization(s string, at span) span {
	from, sep := readSeparator(s, at.to)
	if sep == "" {
		return span{}
	}
	from = quoting.skipAtMost(s, from, 4)
	v := headerValue(s, from)
	if authSchemes.has(v.text) && byteAt(s, v.to) == ' ' {
		v = headerValue(s, v.to)
		if len(v.text) >= 6 && !isPlaceholder(v.text) && !commonWords.has(v.text) && !credentialWords.has(v.text) {
			return v.whole(s)
		}
	}
	if len(v.text) >= 16 && looksRandom(v.text) && !isCode(s, v) {
		return v.whole(s)
	}
	return span{}
}

func headerValue(s string, from int) value {
	return readBare(s, blank.skipAtMost(s, from, 4), headerToken)
}

// findCookies finds the value of a Cookie or Set-Cookie header.
func findCookies(s string, at span) span {
	from, sep := readSeparator(s, at.to)
	if sep != ":" {
		return span{}
	}
	from = quoting.skipAtMost(s, from, 2)
	nameTo := dotted.skipAtMost(s, from, maxName)
	cookies := s[from:cookieChar.skipAtMost(s, from, 4*judged)]
	if nameTo == from || byteAt(s, nameTo) != '=' || longestRun(base64URL, cookies[nameTo-from:]) < 8 || isReference(cookies[nameTo-from+1:]) {
		return span{}
	}
	return span{from, cookieChar.skip(s, from)}
}

var cookieChar = allBut("\n\"'`\\")

// loginRules cover a password that is known by the user name before it.
func loginRules() []rule {
	rules := []rule{
		{"PlainAuth(", findArgument(2)}, {"getConnection(", findArgument(2)}, {"mysqli(", findArgument(2)},
		{"mysqli_connect(", findArgument(2)}, {"PDO(", findArgument(2)},
		{":5432:", findPgpassEntry},
	}
	for _, call := range []string{
		"auth(", "auth=(", "auth = (", "auth=[", "auth: [", "auth' => [", "authenticate(", "authentication(", "authToken(",
		"login(", "signIn(", "credential(", "credentials(", "Credentials.basic(", "UserPassword(", "AndPassword(", "WiFi.begin(",
	} {
		rules = append(rules, rule{call, findArgument(1)})
	}
	for _, keyword := range []string{"login", "log in", "sign in", "creds", "credentials", "auth", "/pass", "/password", ":pass", ":password"} {
		rules = append(rules, rule{keyword, findUserAndPassword})
	}
	for _, keyword := range []string{"admin", "root", ".com", ".org", ".net", ".io"} {
		rules = append(rules, rule{keyword, findAfterKnownUser})
	}
	rules = append(rules, rule{"-u ", findAfterUserFlag}, rule{"--user", findAfterUserFlag})
	return rules
}

// userWords end the name of a variable that holds a user's name.
var userWords = newWordSet("u user username name email login id account ssid")

var argumentChar = allBut(",()[]{}\n\"'`\\")

// findArgument finds a string that is a call's argument number index, from 0, and follows a user.
func findArgument(index int) func(string, span) span {
	return func(s string, at span) span {
		from := at.to
		for i := range index {
			start := space.skipAtMost(s, from, maxIndent)
			if v := readQuoted(s, start); v.quoted {
				from = quoting.skipAtMost(s, v.to, 2)
			} else if from = argumentChar.skipAtMost(s, start, maxName); i == index-1 && !userWords.has(lastOf(splitWords(s[start:from]))) {
				return span{}
			}
			if byteAt(s, from) != ',' {
				return span{}
			}
			from++
		}
		v := readLiteral(s, from)
		if len(v.text) < 3 || commonWords.has(v.text) || credentialWords.has(v.text) || isPlaceholder(v.text) || isPath(v.text) {
			return span{}
		}
		return v.whole(s)
	}
}

var userChar = newCharset("a-z", "A-Z", "0-9", "._@+-")

// findUserAndPassword finds "log in with bob / x" and auth: "bob:x".
func findUserAndPassword(s string, at span) span {
	from, sep := readSeparator(s, at.to)
	if sep == "" && byteAt(s, at.to) == ' ' {
		if end := lower.skipAtMost(s, at.to+1, 8); byteAt(s, end) != 0 && loginLinks.has(s[at.to+1:end]) {
			from, sep = blank.skipAtMost(s, end+1, 4), ":"
		}
	}
	if sep != ":" && sep != "=" {
		return span{}
	}
	from = quoting.skipAtMost(s, from, 2)
	userTo := userChar.skipAtMost(s, from, maxName)
	mark := blank.skipAtMost(s, quoting.skipAtMost(s, userTo, 2), 1)
	isSlash := byteAt(s, mark) == '/' && !strings.EqualFold(s[at.from:at.to], "auth")
	if userTo == from || !isSlash && (mark > userTo || byteAt(s, mark) != ':') {
		return span{}
	}
	v := readValue(s, blank.skipAtMost(s, mark+1, mark-userTo), bareChar)
	if v.text != s[from:userTo] && (!looksChosen(v.text) || strings.ContainsAny(v.text, ".:")) {
		return span{}
	}
	return literalSpan(s, v)
}

// findAfterKnownUser finds "admin / x", "root:x" and the same after an e-mail address.
func findAfterKnownUser(s string, at span) span {
	mark := blank.skipAtMost(s, at.to, 1)
	if c := byteAt(s, mark); c != '/' && (c != ':' || mark > at.to) {
		return span{}
	}
	from := userChar.skipBack(s, at.from, maxName)
	if byteAt(s, from-1) == '/' || s[at.from] == '.' && !strings.Contains(s[from:at.from], "@") || s[at.from] != '.' && from < at.from {
		return span{}
	}
	v := readValue(s, blank.skipAtMost(s, mark+1, mark-at.to), bareChar)
	if !looksChosen(v.text) || strings.ContainsAny(v.text, ".:") || !isUnusual(s, v.span, nearby) {
		return span{}
	}
	return v.whole(s)
}

// findAfterUserFlag finds -u bob -p x, whatever the program.
func findAfterUserFlag(s string, at span) span {
	if v := flagValue(s, at.from, " -p ", " -P ", " -w "); byteAt(s, at.from-1) == ' ' && looksChosen(v.text) && isUnusual(s, v.span, nearby) {
		return v.whole(s)
	}
	return span{}
}

// findPgpassEntry finds the last field of host:5432:database:user:password.
func findPgpassEntry(s string, at span) span {
	from := at.to
	for range 2 {
		end := pgpassName.skipAtMost(s, from, maxName)
		if byteAt(s, end) != ':' || hex.all(s[from:end]) { // not an IPv6 address
			return span{}
		}
		from = end + 1
	}
	return literalSpan(s, readBare(s, from, bareChar))
}

var pgpassName = newCharset("a-z", "A-Z", "0-9", "._*-")

var loginLinks = newWordSet("is are with as using")
