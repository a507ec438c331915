package redact_test

import (
	"fmt"
	"strings"
	"testing"

	"hmem-import/transcripts/redact"
)

const prose = "I looked at the failing test and the cause is in `loadConfig`: it reads the file before the directory exists. " +
	"The parser now keeps each token with its position, so the error names the line — see https://example.com/docs/errors. " +
	"Next I will run the whole suite again, update the changelog, and check that the build still works on the older runtime.\n\n" +
	"- `src/config.ts`: create the directory first\n- `src/parse.ts`: return early when the input is empty\n\n"

func benchmark(b *testing.B, input string) {
	b.SetBytes(int64(len(input)))
	var r redact.Redactor
	for b.Loop() {
		r.Redact(redact.StripInjected(input))
	}
}

func BenchmarkProse(b *testing.B) { benchmark(b, strings.Repeat(prose, 4)) }

// BenchmarkHostile repeats the start of a secret. The rate must not fall as the input grows.
func BenchmarkHostile(b *testing.B) {
	for _, unit := range []string{
		"sk-", "eyJ", "key", "password=", "password: \"", "password is ", "://a:", "curl ", "cookie:a=", "`<private>`", "<private ",
		"<system-reminder>", "-----BEGIN PRIVATE KEY-----", "-----END PRIVATE KEY-----", "\x1b]", "a\r",
		"name: password ", "| password ", "|password|\n|--|\n", "echo a ", "login(", "password=${", "<<<", "set -x PASSWORD ",
		"a1", "a1(", "seed abc ", "a,password\n", "kind: Secret\ndata:\n ", "1aB.", "a1B/",
	} {
		for _, size := range []int{1 << 16, 1 << 20} {
			b.Run(fmt.Sprintf("%q/%d", unit, size), func(b *testing.B) { benchmark(b, strings.Repeat(unit, size/len(unit))) })
		}
	}
}
