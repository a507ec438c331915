package redact_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"hmem-import/transcripts/redact"
)

// Random bytes seldom form a keyword, so this joins the pieces that the rules look for.
func TestRedactingAnyMixOfPiecesAgainChangesNothing(t *testing.T) {
	pieces := append(strings.Fields(`password DB_PASS api_key token pw secret --password Authorization Cookie value is to for
		= : := == , ; . ' " \" \ \n ** % $ { } ( ) [ ] < > </ @ / & ? - -- | ' 's é “ ： 0x 7 x hunter2 Zx81Kq0pLm92Vb73Nc64Xd55
		:// @tcp( Bearer Basic curl -u mysql -p sk- ghp_ eyJ AKIA sig= <private> </private> [REDACTED]
		|| ?? or getenv( auth=( ${ :- name default ENV set -x echo sudo -S <<< login |-- │ 密码 --from-literal= secrets htpasswd -b .fill(
		PIN pass pwd seed admin passphrase пароль は data: Secret user .com a8;Kq,2L!m9Z blue-green-horse abcd 4711 4f9c2ab87d1e40c6b35a9e0f7c21d8b4
		<system-reminder> </system-reminder> <INSTRUCTIONS> </INSTRUCTIONS> <file`),
		" ", " ", " ", "\n", "\r", "`", "\x1b", "\x1b[", "\u200d", "-----BEGIN PRIVATE KEY-----", "-----END PRIVATE KEY-----", "# AGENTS.md instructions")
	random := rand.New(rand.NewPCG(1, 2))
	for range 100_000 {
		var text strings.Builder
		for range 1 + random.IntN(9) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		once := redacted(redact.StripInjected(text.String()))
		if twice := redacted(once); twice != once {
			t.Fatalf("%q became %q, then %q", text.String(), once, twice)
		}
	}
}
