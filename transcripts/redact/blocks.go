package redact

import "strings"

func blockRules() []rule {
	return []rule{{"<private", findPrivateSpan}, {"-----BEGIN ", findPrivateKey}}
}

func findPrivateSpan(s string, at span) span {
	if end := strings.Index(s[at.to:], "</private>"); end >= 0 {
		return span{at.from, at.to + end + len("</private>")}
	}
	return span{at.from, len(s)}
}

func findPrivateKey(s string, at span) span {
	if !strings.Contains(s[at.to:min(at.to+40, len(s))], "PRIVATE KEY") {
		return span{}
	}
	return span{at.from, len(s)}
}
