package redact

import "strings"

// A tokenShape is a kind of key that announces itself with a prefix.
type tokenShape struct {
	prefixes string // separated by spaces; case matters
	body     *charset
	// minBody is well under the real length where the prefix is unmistakable,
	// so that a key that was cut off is still caught.
	minBody int
}

var tokenShapes = []tokenShape{
	// Model providers
	{"sk-ant- sk-proj- sk-svcacct- sk-admin- sk-or-v1- sk-lf-", base64URL, 12}, // Anthropic, OpenAI, OpenRouter, Langfuse
	{"sk- csk-", base64URL, 20},                                              // older OpenAI, DeepSeek and many more; Cerebras
	{"gsk_ xai- pplx- hf_ r8_ fw_ api_org_", alnum, 20},                      // Groq, xAI, Perplexity, Hugging Face, Replicate, Fireworks
	{"nvapi- tvly- pcsk_ lsv2_ jina_ hsk_ tgp_v1_ wandb_v1_", base64URL, 20}, // NVIDIA, Tavily, Pinecone, LangSmith, Jina, Hindsight, Together, W&B
	{"ABSK bedrock-api-key-", base64Std, 40},                                 // Amazon Bedrock

	// Code hosts and registries
	{"ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", word, 12},
	{"glpat- gldt- glrt- glptt- glcbt- gloas- glsoat- glagent- glimt- glft- glffct-", dotted, 12}, // GitLab
	{"ATATT3 ATCTT3 ATBB", base64Any, 24},                                                         // Atlassian, Bitbucket
	{"npm_ rubygems_ CLOJARS_ AKCp cmVmdGtu", alnum, 30},                                          // the last two are Artifactory
	{"pypi-AgE dckr_pat_ dckr_oat_", base64URL, 16},
	{"oy2", alnum, 43}, // NuGet

	// Clouds and hosting
	{"AIza GOCSPX-", base64URL, 20},                           // Google
	{"ya29. 1//0", dotted, 30},                                // Google OAuth
	{"LTAI", alnum, 16},                                       // Alibaba
	{"dop_v1_ doo_v1_ dor_v1_ dapi", hex, 32},                 // DigitalOcean, Databricks
	{"HRKU- nfp_ vcp_ rnd_ fo1_ tskey- cfut_", base64URL, 24}, // Heroku, Netlify, Vercel, Render, Fly, Tailscale, Cloudflare
	{"fm2_ fm1r_ fm1a_", base64Any, 40},                       // Fly
	{"sbp_ sb_secret_ napi_", base64URL, 30},                  // Supabase, Neon
	{"pscale_tkn_ pscale_pw_ pscale_oauth_ pul-", dotted, 24}, // PlanetScale, Pulumi

	// Secret stores
	{"hvs. hvb. hvr.", base64URL, 24},           // Vault
	{"dp.pt. dp.st. dp.sa. dp.ct.", dotted, 24}, // Doppler
	{"ops_eyJ", base64Any, 24},                  // 1Password
	{"LS0tLS1CRUdJTi", base64Std, 40},           // a PEM block in base64, as in a kubeconfig
	{"AGE-SECRET-KEY-1", upperNum, 12},

	// Payments and commerce
	{"sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_", alnum, 10}, // Stripe
	{"whsec_", base64Std, 20},
	{"sk_", alnum, 32},                       // ElevenLabs and others
	{"sq0atp- sq0csp- EAAA", base64URL, 22},  // Square
	{"shpat_ shpca_ shppa_ shpss_", hex, 16}, // Shopify

	// Messaging and mail
	{"xoxb- xoxp- xoxa- xoxr- xoxs- xoxo- xoxc- xoxe- xapp-", base64URL, 12}, // Slack
	{"SG.", dotted, 50},         // SendGrid
	{"xkeysib-", base64URL, 24}, // Brevo
	{"re_", word, 32},           // Resend

	// Monitoring and work tools
	{"sntrys_ sntryu_ glsa_ glc_", base64Any, 24},                       // Sentry, Grafana
	{"NRAK- NRII- PMAK- CCIPAT_ bkua_ figd_", base64URL, 20},            // New Relic, Postman, CircleCI, Buildkite, Figma
	{"lin_api_ lin_oauth_ ntn_ secret_ phx_ sqp_ squ_ sqa_", alnum, 32}, // Linear, Notion, PostHog, SonarQube
	{"pat-na1- pat-eu1- dt0c01.", dotted, 30},                           // HubSpot, Dynatrace
}

// unmistakable is the highest minBody of a prefix that nothing else has.
const unmistakable = 16

// judged is how much of a long run is enough to tell whether it is a key.
const judged = 128

func tokenRules() []rule {
	var rules []rule
	for _, shape := range tokenShapes {
		for prefix := range strings.FieldsSeq(shape.prefixes) {
			rules = append(rules, rule{prefix, func(s string, at span) span { return shape.find(s, at, prefix) }})
		}
	}
	return rules
}

func (shape tokenShape) find(s string, at span, prefix string) span {
	if s[at.from:at.to] != prefix {
		return span{}
	}
	body := s[at.to:shape.body.skipAtMost(s, at.to, judged)]
	if len(body) < shape.minBody || !shape.isKey(prefix, body, startsWord(s, at.from)) {
		return span{}
	}
	return span{at.from, at.from + len(strings.TrimRight(s[at.from:shape.body.skip(s, at.to)], "."))}
}

// isKey asks more of the body the more easily the prefix arises by chance:
// "sk-" also ends "task-", and any four letters turn up in base64.
func (shape tokenShape) isKey(prefix, body string, startsWord bool) bool {
	punctuated := !alnum.all(prefix)
	switch {
	case !startsWord && len(prefix) <= gramLen:
		return punctuated && len(body) >= 32 && isMixedCase(body) && longestRun(alnum, body) >= 24 && looksRandom(body)
	case !startsWord && !punctuated:
		return (len(prefix) > 4 || prefix == "AIza") && looksRandom(body)
	case !startsWord:
		return looksRandom(body)
	case punctuated && shape.minBody <= unmistakable, prefix == "AIza":
		return !isPlaceholder(body)
	case punctuated:
		return looksRandom(body) || longestRun(alnum, body) >= 20 || digit.count(body) >= 4
	}
	return looksRandom(body)
}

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
