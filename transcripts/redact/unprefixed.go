package redact

import "strings"

// unprefixedRules cover the keys that a prefix and a character set cannot describe.
func unprefixedRules() []rule {
	rules := []rule{
		{"AKIA", findAWSKeyID}, {"ASIA", findAWSKeyID}, {"ABIA", findAWSKeyID}, {"ACCA", findAWSKeyID},
		{"eyJ", findJWT},
		{":AA", findTelegramToken},
		{"key-", findHex32("key-")}, // Mailgun
		{"-us", findMailchimpKey},
		{".atlasv1.", findAround(base64Any, 14, 40)}, // Terraform Cloud
		{"7Q~", findAround(azureSecret, 3, 30)},      // Microsoft Entra
		{"8Q~", findAround(azureSecret, 3, 30)},      // Microsoft Entra
	}
	for _, c := range "0123456789abcdef" {
		rules = append(rules, rule{"SK" + string(c), findHex32("SK")}) // Twilio
	}
	return rules
}

var azureSecret = newCharset("a-z", "A-Z", "0-9", "_~.-")

// findAround finds a key that carries its mark in the middle.
func findAround(body *charset, maxBefore, minAfter int) func(string, span) span {
	return func(s string, at span) span {
		if body.skipAtMost(s, at.to, minAfter) < at.to+minAfter {
			return span{}
		}
		return span{body.skipBack(s, at.from, maxBefore), body.skip(s, at.to)}
	}
}

// findHex32 finds a prefix and 32 hexadecimal digits that stand alone, so that
// cache-key-<checksum> survives.
func findHex32(prefix string) func(string, span) span {
	return func(s string, at span) span {
		body := at.from + len(prefix)
		if s[at.from:body] != prefix || !startsWord(s, at.from) || byteAt(s, at.from-1) == '-' || hex.skipAtMost(s, body, 33) != body+32 {
			return span{}
		}
		return span{at.from, body + 32}
	}
}

// findAWSKeyID also takes the secret key, which has no mark of its own, when
// it comes next, as in a downloaded CSV file.
func findAWSKeyID(s string, at span) span {
	const idLen, secretLen = 20, 40
	end := upperNum.skipAtMost(s, at.from, idLen+1)
	if end != at.from+idLen || !startsWord(s, at.from) && s[at.from:at.to] != "AKIA" {
		return span{}
	}
	next := keySeparator.skipAtMost(s, end, 8)
	if after := base64Std.skipAtMost(s, next, secretLen+1); after == next+secretLen && isMixedCase(s[next:after]) {
		end = after
	}
	return span{at.from, end}
}

var keySeparator = newCharset(" \t\n,;:|\"'")

// findJWT accepts a token without its signature too, since it may have been cut off.
func findJWT(s string, at span) span {
	token := s[at.from:dotted.skipAtMost(s, at.from, 4*judged)]
	if !strings.HasPrefix(token, "eyJ") || len(token) < 24 {
		return span{}
	}
	hasKnownHeader := strings.Contains("hbGci 0eXAi raWQi", token[3:8]) // "alg", "typ", "kid"
	if !hasKnownHeader && !strings.Contains(token, ".eyJ") && strings.Count(token, ".") < 2 {
		return span{}
	}
	return span{at.from, at.from + len(strings.TrimRight(s[at.from:dotted.skip(s, at.from)], "."))}
}

func findTelegramToken(s string, at span) span {
	from, to := digit.skipBack(s, at.from, 12), base64URL.skipAtMost(s, at.to, judged)
	if at.from-from < 8 || to-at.to < 30 {
		return span{}
	}
	return span{from, to}
}

func findMailchimpKey(s string, at span) span {
	from, to := hex.skipBack(s, at.from, 33), digit.skipAtMost(s, at.to, 2)
	if at.from-from != 32 || to == at.to {
		return span{}
	}
	return span{from, to}
}
