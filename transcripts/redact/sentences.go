package redact

import (
	"slices"
	"strings"
)

const (
	prepositions wordList = " for of on to "
	fillers      wordList = " now just still set changed to be currently actually "
	linkMarks    wordList = " - – — → -> "
)

// skipVerb moves past "is", "for the staging database is", "was changed to" and the like.
func skipVerb(s string, from int) (int, bool) {
	next := func(i int) (string, int) {
		end := bareChar.skipAtMost(s, i, maxName)
		return strings.TrimSuffix(s[i:end], ":"), blank.skipAtMost(s, end, 4)
	}
	w, end := next(from)
	if linkMarks.has(w) && looksChosen(readValue(s, end, bareChar).text) {
		return end, true
	}
	if w == "to" && lower.all(readBare(s, end, bareChar).text) && !quoting[byteAt(s, end)] && !speaksOfChange(s[max(from-maxName, 0):from]) {
		return 0, false // the password to decrypt
	}
	if prepositions.has(w) {
		for i, words := end, 0; words < 6; words++ {
			later, after := next(i)
			if later == "is" || later == "was" || byteAt(s, i+len(later)) == ':' {
				w, end = "is", after
				break
			}
			i = after
		}
	}
	if w != "is" && w != "was" && w != "to" {
		return 0, false
	}
	for range 3 {
		if filler, after := next(end); fillers.has(filler) {
			end = after
		}
	}
	return end, true
}

func speaksOfChange(words string) bool {
	words = strings.ToLower(words)
	return slices.ContainsFunc([]string{"set", "chang", "updat", "rotat"}, func(verb string) bool { return strings.Contains(words, verb) })
}

// valueBefore reads "use x as the password" and "x is my password".
func valueBefore(s string, n name) value {
	if next := letter.skipAtMost(s, n.to+1, 8); byteAt(s, n.from-1) != ' ' || byteAt(s, n.to) == ' ' && !conjunctions.has(s[n.to+1:next]) && !prepositions.has(s[n.to+1:next]) {
		return value{} // the name is only part of a phrase, such as "the password hash"
	}
	for _, link := range []string{" as the ", " as my ", " is the ", " is my "} {
		if before, ok := strings.CutSuffix(s[:n.from], link); ok {
			to := quoting.skipBack(s, len(before), 1)
			from := bareChar.skipBack(s, to, maxName)
			return value{span: span{from, to}, text: s[from:to]}
		}
	}
	return value{}
}

// sentenceRules cover wallets' phrases, and the word for password in other languages.
func sentenceRules() []rule {
	rules := []rule{{"mnemonic", findSeedPhrase}, {"seed phrase", findSeedPhrase}, {"SEED_PHRASE", findSeedPhrase}, {"recovery phrase", findSeedPhrase}}
	for _, keyword := range []string{
		"passwort", "kennwort", "wachtwoord", "mot de passe", "contraseña", "senha", "hasło", "пароль", "Пароль", "密码", "密碼", "パスワード", "비밀번호",
	} {
		rules = append(rules, rule{keyword, findForeignPassword})
	}
	return rules
}

var phraseLead = newCharset(" \t\n:=\"'`")

// findSeedPhrase finds twelve or more words of the lengths that wallets use.
func findSeedPhrase(s string, at span) span {
	const fewest, most = 12, 24
	from := phraseLead.skipAtMost(s, at.to, 8)
	if strings.HasPrefix(s[from:], "is") && phraseLead[byteAt(s, from+2)] {
		from = phraseLead.skipAtMost(s, from+2, 8)
	}
	words, to := 0, from
	for next := from; words < most && (words == 0 || byteAt(s, to) == ' '); next = to + 1 {
		end := lower.skipAtMost(s, next, 9)
		if w := s[next:end]; len(w) < 3 || len(w) > 8 || w == "the" || w == "and" {
			break
		}
		words, to = words+1, end
	}
	if words < fewest {
		return span{}
	}
	return span{from, to}
}

var asciiBare = newCharset("!-!", "#-&", "(-_", "a-~")

// findForeignPassword knows no grammar, so it takes only what could not be a word.
func findForeignPassword(s string, at span) span {
	from := blank.skipAtMost(s, at.to, 1)
	for _, link := range []string{":", "：", "=", "- ", "— ", "ist ", "lautet ", "is ", "est ", "es ", "é ", "to ", "是", "为", "為", "は", "는"} {
		if strings.HasPrefix(s[from:], link) {
			from = blank.skipAtMost(s, from+len(link), 4)
			break
		}
	}
	v := readValue(s, from, asciiBare)
	if !looksChosen(v.text) && (len(v.text) < 6 || !digit.all(v.text)) {
		return span{}
	}
	return literalSpan(s, v)
}
