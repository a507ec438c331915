package redact

import (
	"slices"
	"strings"
)

// Reaches are counted in words and lines, which a redaction does not shift.
const (
	reachBack   = 24
	reachAhead  = 24
	reachList   = 80
	reachLines  = 3
	reachWallet = 10
)

var (
	// links tie a name to its value.
	links = newWordSet("is was be probably maybe now its it's still just simply ist lautet war auf est sera es era é è e' jest je är er adalah là это теперь на " +
		"- – — → -> => 是 为 為 は 는 은")
	// leads come before what one logs in with.
	leads = newWordSet("with using use type typed enter entered try tried and / mit und avec et con y com e met en")
	// useVerbs and roles stand around the value in "use x as the password".
	useVerbs = newWordSet("use try with nimm utilise usa")
	roles    = newWordSet("as for als comme como come")
	// aspects make "password" part of another thing's name.
	aspects = newWordSet("reset resets hash hashes hashing field input form policy manager strength validation change recovery prompt page login auth")
	// otherOwners come before a name or a number that is not the secret.
	otherOwners = newWordSet("for user username host hostname port of on at from ticket issue pr version branch commit line id name db database " +
		"server table least most than für pour para per dla для")
	units    = newWordSet("characters chars character bytes bits bit digits iterations rounds times ms seconds attempts users rows lines tokens")
	articles = newWordSet("the a an each every")
)

// A cue says how plainly a sentence gives a word as the secret.
type cue int

const (
	nearby  cue = iota
	ledUpTo     // log in with x
	pointed     // the password is x
)

// findAnnounced finds the unusual values near a word such as "password": on its
// line and, if that has none, in the short lines that follow.
func findAnnounced(s string, at span, about topic) []span {
	if found := findInFields(s, at); found != nil && about != aboutLogin {
		return found
	}
	from := at.from
	for n := 0; about < aboutCodes && n < reachBack && from > 0 && s[from-1] != '\n'; n++ {
		from = notSpace.skipBack(s, from-1, maxName)
	}
	if about == aboutLogin && !mayHoldChosen(s[from:min(lineChar.skipAtMost(s, at.to, judged)+maxName/2, len(s))]) {
		return nil
	}
	var room [reachBack + reachAhead + 2]sentenceWord
	before := appendWords(room[:0], s, from, at.from, 3*reachBack)
	found := findBefore(s, before, at, about)
	reach := reachAhead
	switch {
	case about == aboutCodes, about == aboutWallet && mayHoldPhrase(ahead(s, at.to, 3*judged)):
		reach = reachList
	case about == aboutWallet:
		reach = reachWallet
	}
	after := appendWords(append(room[:0], sentenceWord{span: at, text: s[at.from:at.to]}), s, at.to, len(s), reach+1)
	return append(found, findAfter(s, after, about, about == aboutPassword && (!printable[s[at.from]] || followsUserName(s, at.from)))...)
}

// mayHoldChosen spares most mentions of a login a closer look.
func mayHoldChosen(text string) bool {
	for i, hyphens := 1, 0; i < len(text); i++ {
		switch c, before := text[i], text[i-1]; {
		case c == ' ':
			hyphens = 0
		case digit[c] && (before != ' ' && !digit[before] || letter[byteAt(text, i+1)]), symbol[c] && alnum[before] && alnum[byteAt(text, i+1)]:
			return true
		case c == '-' && letter[before]:
			if hyphens++; hyphens == 2 {
				return true
			}
		}
	}
	return false
}

// mayHoldPhrase reports whether twelve words in a row have the length of a wallet's.
func mayHoldPhrase(text string) bool {
	for i, run := 0, 0; i < len(text); i++ {
		end := letter.skip(text, i)
		if n := end - i; n >= 3 && n <= 8 {
			if run++; run == 12 {
				return true
			}
		} else if n > 0 {
			run = 0
		}
		i = end
	}
	return false
}

func findBefore(s string, words []sentenceWord, keyword span, about topic) (found []span) {
	next := restOfLine(s, keyword.to+1, minToken)
	if about >= aboutCodes || byteAt(s, keyword.to) == ' ' && aspects.has(next[:letter.skip(next, 0)]) {
		return nil
	}
	for i := range words {
		if len(words)-i > 5 && letter.all(words[i].text) {
			continue
		}
		how := nearby
		if isCalledIt(words, i) {
			how = pointed
		}
		if isAnnounced(s, words, i, about, how) {
			found = append(found, words[i].span)
		}
	}
	return found
}

// isCalledIt recognises "x is my", "use x as the admin" and the like, before a keyword.
func isCalledIt(words []sentenceWord, i int) bool {
	between := words[i+1:]
	if len(between) == 0 || len(between) > 4 || i > 0 && articles.has(words[i-1].text) {
		return false
	}
	if roles.has(between[0].text) {
		return i > 0 && useVerbs.has(words[i-1].text)
	}
	return len(between) >= 2 && (links.has(between[0].text) || between[0].text == "that") && (functionWords.has(between[1].text) || between[1].text == "s")
}

// findAfter takes the keyword and the words that follow it. valueIsNext holds in
// "user bob password x", and where a Latin word follows another script's keyword.
func findAfter(s string, words []sentenceWord, about topic, valueIsNext bool) (found []span) {
	lines, hasValue, inClause := 0, false, true
	for i := 1; i < len(words); i++ {
		w := &words[i]
		if w.startsLine {
			if lines++; endsSearch(words[i:], about, lines, hasValue) {
				break
			}
		}
		inClause = inClause && (!words[i-1].endsClause || i == 1)
		if w.text == "REDACTED" {
			hasValue, inClause = true, false
			continue
		}
		if isPlain(words, i, about) {
			continue
		}
		how := cueAt(s, words, i)
		switch {
		case i == 1 && followsDirectly(words, about, valueIsNext):
			how = pointed
		case !inClause && about != aboutPIN && (!w.afterMark || hasValue || strings.ContainsAny(s[words[0].to:w.from], ".\n")):
			how = min(how, ledUpTo)
		}
		if secret, n := valueAt(s, words, i, about, how); n > 0 {
			found, i = append(found, secret), i+n-1
			hasValue, inClause = true, false
		}
	}
	return found
}

// endsSearch reports whether the line that starts with words, the nth after the keyword's, is about something else.
func endsSearch(words []sentenceWord, about topic, n int, hasValue bool) bool {
	return about != aboutWallet &&
		(hasValue && about < aboutPIN || n > reachLines && about != aboutCodes || wordsOnLine(words) > 6 && !isRecoveryCode(words[0].text))
}

// isPlain spares most words a closer look. One of four letters may be a group of a code.
func isPlain(words []sentenceWord, i int, about topic) bool {
	w := &words[i]
	if about == aboutLogin {
		return letter.all(w.text)
	}
	return about < aboutCodes && i > 2 && !w.afterMark && lower.all(w.text) && len(w.text) != 4 && words[i-1].text != "to" && !links.has(words[i-1].text)
}

// followsDirectly reports whether the word after the keyword is its value, as in "password hunter2".
func followsDirectly(words []sentenceWord, about topic, valueIsNext bool) bool {
	w := &words[1]
	return !w.startsLine && (valueIsNext && w.from == words[0].to+1 || about != aboutLogin && (digit.any(w.text) || w.endsClause && isCoined(w.text)))
}

// isCoined tells "password plumcrumble" from "password requirements".
func isCoined(w string) bool {
	return len(w) >= 10 && lower.all(w) && !hasEnding(w, "ment ity ance ence er or s ure ism ry cy th ion ge")
}

func cueAt(s string, words []sentenceWord, i int) cue {
	switch previous := words[i-1].text; {
	case words[i].afterMark, links.has(previous), strings.HasSuffix(previous, " is"), i == 2 && previous == "s",
		previous == "to" && speaksOfChange(s[max(words[0].from-maxName, 0):words[i].from]):
		return pointed
	case leads.has(previous), i == 1:
		return ledUpTo
	}
	return nearby
}

func speaksOfChange(words string) bool {
	words = strings.ToLower(words)
	return slices.ContainsFunc([]string{"set", "chang", "updat", "rotat", "hasł"}, func(verb string) bool { return strings.Contains(words, verb) })
}

// valueAt returns the secret that starts at words[i], and how many words it has.
func valueAt(s string, words []sentenceWord, i int, about topic, how cue) (span, int) {
	n := 0
	if about != aboutLogin {
		n = max(lengthOfGroups(words[i:], about), lengthOfPhrase(s, words, i, about, how == pointed))
	}
	if how == pointed && about == aboutPassword && byteAt(s, words[i].from-1) != '`' && !isSetting(s, words, i) {
		if v := readQuoted(s, words[i].from-1); strings.Contains(v.text, " ") && !namesCredential(v.text) && !isPlaceholder(v.text) {
			return v.span, len(words) - i
		}
	}
	if n == 0 && (about != aboutWallet || how == pointed) && isAnnounced(s, words, i, about, how) {
		n = 1
	}
	return span{words[i].from, words[i+max(n, 1)-1].to}, n
}

// isSetting reports whether a word is assigned to an English name, which may be
// code. [findAssignment] knows how to tell.
func isSetting(s string, words []sentenceWord, i int) bool {
	name := strings.ToLower(words[0].text)
	isEnglish := strings.Contains(name, "passw") && !strings.Contains(name, "passwort") || strings.HasPrefix(name, "pw") || name == "pass" && !followsUserName(s, words[0].from)
	isAssigned := words[i].afterMark && (i == 1 && !words[i].startsLine || i > 1 && s[words[i].from-2] != ':')
	return isEnglish && (isAssigned || i > 1 && strings.IndexByte(" ',", byteAt(s, words[0].to)) < 0)
}

// isAnnounced judges words[i], and narrows user/password to the password.
func isAnnounced(s string, words []sentenceWord, i int, about topic, how cue) bool {
	w := &words[i]
	if user, rest, ok := strings.Cut(w.text, "/"); ok && user != "" && !strings.ContainsAny(rest, "/.-_") && looksChosen(rest) && oddness(user) < 45 {
		w.from, w.text, how = w.to-len(rest), rest, max(how, ledUpTo)
	}
	if about == aboutLogin && i > 1 && words[i-1].text == "/" && !letter.all(w.text) {
		about, how = aboutPassword, pointed // bob / x
	}
	text, isLast := w.text, w.endsClause || i+1 == len(words)
	switch {
	case len(text) < 3, how != pointed && about < aboutCodes && letter.all(text) && (how == nearby || !upper.any(text[1:])), !isLast && units.has(words[i+1].text), isLabelledID(s, w.from),
		how != pointed && i > 0 && otherOwners.has(words[i-1].text) && !symbol.any(text) && oddness(text) < 60:
		return false
	case digit.all(text):
		return isSecretNumber(text, about, how)
	case about >= aboutPIN:
		return isRecoveryCode(text) || how == pointed && looksChosen(text) && isUnusual(s, w.span, nearby)
	case letter.all(text):
		endsValue := isLast || functionWords.has(words[i+1].text) || words[0].from < w.from && wordsOnLine(words[i:]) == 2 && !words[i+1].afterMark && how == pointed && len(text) >= 10
		return about == aboutPassword && endsValue && (words[0].from >= w.from || !isSetting(s, words, i)) && isUnusual(s, w.span, how)
	case about == aboutLogin && how == nearby:
		return isMixedCase(text) && len(text) >= 8 && isUnusual(s, w.span, how)
	case about == aboutLogin:
		return isUnusual(s, w.span, ledUpTo)
	}
	return isUnusual(s, w.span, min(how+1, pointed))
}

func isSecretNumber(text string, about topic, how cue) bool {
	switch n := len(text); about {
	case aboutPIN:
		isYear := n == 4 && (text[:2] == "19" || text[:2] == "20")
		return how == pointed || n >= 4 && n <= 19 && !isYear
	case aboutPassword:
		return how == pointed && n >= 4 || n >= 6 && n <= 12 && !strings.HasSuffix(text, "000")
	case aboutCodes:
		return n >= 6 && n <= 10 && (how == pointed || !strings.HasPrefix(text, "20"))
	}
	return false
}

// LearnAnswer adds to learned the secret in a short answer to a question that asks for one.
func LearnAnswer(question, answer string, learned *Secrets) {
	const longest, mostWords = 120, 7
	if len(answer) > longest || strings.Count(answer, " ") >= mostWords || longestRun(digit, answer) < minRepeated && !mayHoldChosen(answer) {
		return
	}
	question = strings.TrimRight(question[max(len(question)-2*longest, 0):], " \n?.:？")
	question = clean(question[strings.LastIndexByte(question, '\n')+1:]) + ": "
	s := question + clean(answer)
	for _, secret := range findSecrets(s) {
		if text := s[secret.from:secret.to]; secret.from >= len(question) && !letter.all(text) {
			learned.learn(text)
		}
	}
}
