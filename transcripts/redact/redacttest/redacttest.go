// Package redacttest generates secrets for tests, so that the repository holds
// no string that looks like a real one.
//
// Plant each [Secret]'s Text in the input, then ask [Leaked] about everything
// that the program wrote.
package redacttest

import (
	"encoding/base64"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
)

// A Secret is one generated credential.
type Secret struct {
	Kind string
	// Text is what to plant: the credential with the context that gives it away.
	Text string
	// Value is the longest random part of Text. It must not appear in any output.
	Value string
}

// Secrets returns one secret of every kind. The same seed gives the same secrets.
func Secrets(seed uint64) []Secret {
	random := rand.New(rand.NewPCG(seed, 0))
	secrets := make([]Secret, 0, len(templates)+1)
	for _, t := range templates {
		secrets = append(secrets, expand(t.kind, t.text, random))
	}
	login := expand("", "deploy:«alnum 16»", random)
	encoded := base64.StdEncoding.EncodeToString([]byte(login.Text))
	return append(secrets, Secret{"basic credentials", "Basic " + encoded, encoded})
}

// Paragraph returns the secrets' texts, one after another on lines of their own.
func Paragraph(secrets []Secret) string {
	var out strings.Builder
	for _, secret := range secrets {
		out.WriteString(secret.Text + "\n")
	}
	return out.String()
}

// Leaked returns the kinds of the secrets of which output holds the start or
// the end, so that one cut in two is noticed as well.
func Leaked(output string, secrets []Secret) []string {
	const piece = 10
	var kinds []string
	for _, secret := range secrets {
		n := min(piece, len(secret.Value))
		if strings.Contains(output, secret.Value[:n]) || strings.Contains(output, secret.Value[len(secret.Value)-n:]) {
			kinds = append(kinds, secret.Kind)
		}
	}
	return kinds
}

const (
	digits = "0123456789"
	uppers = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	lowers = "abcdefghijklmnopqrstuvwxyz"
)

var (
	slot      = regexp.MustCompile(`«(\w+) (\d+)»`)
	alphabets = map[string]string{
		"digit": digits,
		"hex":   digits + "abcdef",
		"lower": lowers,
		"upper": uppers + "234567",
		"alnum": digits + uppers + lowers,
		"url":   digits + uppers + lowers + "_-",
		"b64":   digits + uppers + lowers + "+/",
	}
)

// expand fills each slot such as «hex 32» with random characters.
func expand(kind, template string, random *rand.Rand) Secret {
	secret := Secret{Kind: kind}
	secret.Text = slot.ReplaceAllStringFunc(template, func(match string) string {
		parts := slot.FindStringSubmatch(match)
		alphabet := alphabets[parts[1]]
		length, _ := strconv.Atoi(parts[2]) // the pattern admits only digits
		filled := make([]byte, length)
		for i := range filled {
			filled[i] = alphabet[random.IntN(len(alphabet))]
		}
		if length >= len(secret.Value) {
			secret.Value = string(filled)
		}
		return string(filled)
	})
	return secret
}
