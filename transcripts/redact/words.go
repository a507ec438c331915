package redact

import (
	"strings"
	"unicode/utf8"
)

// A sentenceWord is a word without the punctuation around it.
type sentenceWord struct {
	span
	text string
	// afterMark is set after a colon or an equals sign.
	afterMark, quoted, startsLine, endsClause bool
}

// appendWords adds the words of s[from:to] until there are limit. It parts name=value and user:password.
func appendWords(words []sentenceWord, s string, from, to, limit int) []sentenceWord {
	to = min(to, from+limit*maxName)
	var next sentenceWord
	for i := from; i < to && len(words) < limit; {
		if s[i] == ' ' {
			i++
			continue
		}
		end := wordEnd(s[:to], i)
		if end == i {
			i += noteGap(s[i:], words, &next)
			continue
		}
		var w span
		w, end = wordAt(s[:to], i, end)
		if w.from < w.to {
			next.span, next.text = w, s[w.from:w.to]
			next.quoted = quoting[byteAt(s, w.from-1)] && quoting[byteAt(s, w.to)] || strings.HasSuffix(s[:w.from], "「")
			next.endsClause = end == len(s) || w.to < end && strings.ContainsAny(s[w.to:end], ".?)") || strings.HasSuffix(next.text, "!")
			words, next = append(words, next), sentenceWord{}
		} else if len(words) > 0 && strings.ContainsAny(s[i:end], ".?") {
			words[len(words)-1].endsClause = true
		}
		next.afterMark = next.afterMark || s[end-1] == ':' || s[end-1] == '='
		i = end
	}
	return words
}

// noteGap marks the words on either side of the character that starts rest, and returns its width.
func noteGap(rest string, before []sentenceWord, next *sentenceWord) int {
	r, width := utf8.DecodeRuneInString(rest)
	next.startsLine = next.startsLine || r == '\n'
	next.afterMark = next.afterMark || r == '：' || r == '→'
	if len(before) > 0 && strings.ContainsRune("\n,;，。—", r) {
		before[len(before)-1].endsClause = true
	}
	if r >= 0x3040 && r < 0xff00 { // each character is a word
		next.afterMark = links.has(rest[:width])
	}
	return width
}

// wordAt returns the word that starts s[from:end], and where what belongs to it ends.
func wordAt(s string, from, end int) (span, int) {
	if generatedChar[byteAt(s, end)] {
		if whole := trimWord(s, span{from, generatedChar.skipAtMost(s, from, maxName)}); whole.to > end && isGeneratedPassword(s[whole.from:whole.to]) {
			end = whole.to // its commas and the like are its own
		}
	}
	w := trimWord(s, span{from, end})
	name := dotted.skip(s[:w.to], w.from)
	if name < w.to && strings.IndexByte("=:", s[name]) >= 0 && strings.IndexByte("/:=", byteAt(s, name+1)) < 0 &&
		(name == w.from || letter[s[w.from]] && oddness(s[w.from:name]) < 45) {
		return span{w.from, name}, name + 1
	}
	return w, end
}

var (
	wordChar      = allBut(" \t\n\"'`|,;\\")
	generatedChar = newCharset("!-!", "#-_", "a-~")
	notSpace      = allBut(" \n")
)

// wordEnd also stops at the scripts that put no space between words, and at symbols such as “ and →.
func wordEnd(s string, i int) int {
	for i < len(s) && wordChar[s[i]] && (s[i] < 0xe0 || s[i] == 0xe1) {
		if s[i] == 0xc2 { // a no-break space, « or »
			break
		}
		i++
	}
	return i
}

var opener, closer = newCharset("([{*"), newCharset(".:?)]}*")

func trimWord(s string, w span) span {
	from := opener.skip(s[:w.to], w.from)
	return span{from, closer.skipBack(s, w.to, w.to-from)}
}

func wordsOnLine(words []sentenceWord) int {
	n := 1
	for n < len(words) && !words[n].startsLine {
		n++
	}
	return n
}

// A topic is the kind of secret that a word announces.
type topic int

const (
	aboutLogin    topic = iota // a value that looks chosen
	aboutPassword              // also digits, and plain words where the sentence points at them
	aboutPIN                   // a few digits
	aboutCodes                 // a list of codes
	aboutWallet                // twelve words or more
)

// topicWords are separated by commas. One that ends in "-" is a stem, which may stand inside a word.
var topicWords = [...]string{
	aboutLogin: "login,logins, p:,log in,log into,logged in,logging in,log on,logon,sign in,sign-in,signin,creds,credentials,username,secret,key is,token is," +
		"wifi,wi-fi,wlan,wpa,vpn,ssh,sudo,admin,root,salt,pepper,snmp,unlock,unlocks,unzip,decrypt,encrypted,protected,authenticate," +
		"zugang-,melde,anmeld-,einlogg-,identifiant-,cte-toi-,ctez-vous-,credencia-,inicia sesi-,usuario,usuário,credenziali,accedi,inlog-,zaloguj-," +
		"логин-,Логин-,войди-,账号-,登录-,ログイン-,로그인-",
	aboutPassword: "pass,pwd, pw,pw ,pw:,pw=,pw\",pw',p/w,psw,pswd,pword,pasword,psk,mdp,shared secret,security answer,secret answer,secret word,magic word," +
		"passwort-,passwört-,kennwor-,wachtwoord-,mot de passe-,mots de passe-,phrase secrète,contraseña-,contrasena-,contrasenya-,clave,senha,palavra-passe," +
		"parola,parolă,hasł-,haslo,heslo,hesla,jelsz-,lozink-,lösenord-,adgangskode-,kodeord-,salasan-,şifre-,Şifre-,sifre-,kata sandi-,mật khẩu-," +
		"парол-,Парол-,ПАРОЛ-,κωδικ-,Κωδικ-,סיסמ-,كلمة المرور-,كلمة السر-,رمز عبور-,पासवर्ड-,รหัสผ่าน-," +
		"密码-,密碼-,口令-,パスワード-,パスフレーズ-,비밀번호-,비번-,암호-",
	aboutPIN: "pin,pincode,passcode,otp,totp,2fa,mfa,cvv,cvc,puk,card number,combination,door code,gate code,lock code,unlock code,alarm code," +
		"access code,security code,verification code,one-time code,sms code,auth code,geheimzahl,пин-код-,ПИН-,暗証番号-,验证码-",
	aboutCodes: "recovery code-,recovery key,backup code-,scratch code-,emergency code-,invite code-,activation code-,authenticator,two-factor," +
		"license key,licence key,product key,wiederherstellungscode-,de récupération,códigos de recupera-",
	aboutWallet: "setup key,key manually,manual key,manual entry,the qr,seed,mnemonic,wallet,metamask,recovery phrase,recovery words,secret phrase,backup phrase,12 words,24 words",
}

func sentenceRules() (rules []listRule) {
	for about, list := range topicWords {
		for w := range strings.SplitSeq(list, ",") {
			keyword, isStem := strings.CutSuffix(w, "-")
			rules = append(rules, listRule{keyword, func(s string, at span) []span {
				if isStem {
					return findAnnounced(s, withEnding(s, at), topic(about))
				}
				if w, about, ok := announcement(s, at, topic(about)); ok {
					return findAnnounced(s, w, about)
				}
				return nil
			}})
		}
	}
	return rules
}

// spacedLetter has the bytes of letters in the scripts that put spaces between words.
var spacedLetter = newCharset("a-z", "A-Z", "\x80-\xdf")

func withEnding(s string, stem span) span {
	if s[stem.from] < 0xe0 {
		stem.to = spacedLetter.skipAtMost(s, stem.to, 12)
	}
	return stem
}

var (
	// ambiguous keywords are also verbs, commands or plain nouns. The words beside them tell.
	ambiguous  = newWordSet("pass pwd pin combination clave")
	beforeNoun = newWordSet("the my our new sudo wifi card sim la mi su")
	afterNoun  = newWordSet("is was code number")
	ordinals   = newWordSet("first second third last final next one")
)

// announcement widens a keyword to its word, and says what that is about in this place.
func announcement(s string, at span, about topic) (span, topic, bool) {
	if s[at.from] == ' ' {
		at.from++
	}
	if !alnum[s[at.to-1]] && printable[s[at.to-1]] {
		at.to--
	}
	keyword := s[at.from:at.to]
	isPass := strings.EqualFold(keyword, "pass")
	if strings.EqualFold(keyword, "pw") && !letter[byteAt(s, at.to)] {
		n := nameAround(s, at) // bindpw
		return span{n.from, at.to}, about, at.from-n.from < 12 && !digit.any(s[n.from:at.from])
	}
	if letter[byteAt(s, at.from-1)] || letter[byteAt(s, at.to)] {
		if !isPass || !letter[byteAt(s, at.to)] || strings.IndexByte("wpc", s[at.to]|0x20) < 0 {
			return at, about, false
		}
		n := nameAround(s, at) // DB_PASSWORD, but not passwordField
		last := strings.TrimSuffix(lastOf(splitWords(n.text)), "s")
		return n.span, about, passwordWords.has(last) || strings.HasSuffix(last, "password") || last == "passw" || last == "passord"
	}
	if n := nameAround(s, at); n.to > at.to && s[at.to] != '-' || about == aboutLogin && n.span != at {
		return at, about, false
	}
	if !ambiguous.has(keyword) || keyword == "PIN" {
		return at, about, true
	}
	end := max(at.from-1, 0)
	previous, next := s[letter.skipBack(s, end, minToken):end], blank.skipAtMost(s, at.to, 2)
	isAssigned := byteAt(s, next) == '=' || byteAt(s, next) == ':' && !ordinals.has(previous)
	isNoun := passwordOwners.has(previous) || beforeNoun.has(previous) || isAssigned || afterNoun.has(s[next:letter.skipAtMost(s, next, 8)])
	switch {
	case about == aboutPIN:
		return at, about, isNoun || digit.skipAtMost(s, next, 9)-next >= 4
	case keyword == "PASS" && byteAt(s, next) != '=', keyword == "PWD": // a test's verdict, the shell's folder
		return at, about, false
	case isNoun, followsUserName(s, at.from):
		return at, about, true
	}
	return at, aboutLogin, mayHoldChosen(restOfLine(s, at.to, 24))
}

// followsUserName reports whether "user bob", "login: bob" or the like stands before s[i].
func followsUserName(s string, i int) bool {
	// previous returns the word before s[i], and where that starts.
	previous := func(i int) (string, int) {
		from := notSpace.skipBack(s, max(i-1, 0), maxName)
		return strings.Trim(s[from:max(i-1, 0)], ",:"), from
	}
	name, i := previous(i)
	label, i := previous(i)
	article, _ := previous(i)
	return userWords.has(label) && !isOrdinaryWord(name) && !articles.has(article)
}
