package redact_test

import (
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"hmem-import/transcripts/redact"
	"hmem-import/transcripts/redact/redacttest"
)

func redacted(s string) string { return new(redact.Redactor).Redact(s).String() }

func TestEveryKindIsRedactedWhereverItStands(t *testing.T) {
	surroundings := [][2]string{{"", ""}, {"use ", " for now"}, {"(", ")."}, {"`", "`"}, {"first\r\n", "\r\nlast"}, {"鍵は", "\nです"}}
	for seed := range uint64(50) {
		for _, secret := range redacttest.Secrets(seed) {
			for _, around := range surroundings {
				got := redacted(around[0] + secret.Text + around[1])
				if redacttest.Leaked(got, []redacttest.Secret{secret}) != nil {
					t.Errorf("%s, seed %d: %q", secret.Kind, seed, got)
				}
			}
		}
	}
}

func TestSecretsTogetherAndJSONEscaped(t *testing.T) {
	secrets := redacttest.Secrets(1)
	plain := redacttest.Paragraph(secrets)
	if leaked := redacttest.Leaked(plain, secrets); len(leaked) != len(secrets) {
		t.Fatalf("Leaked sees %d of %d planted secrets", len(leaked), len(secrets))
	}
	escaped, err := json.Marshal(plain)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{plain, string(escaped)} {
		got := redacted(text + " The end.")
		if leaked := redacttest.Leaked(got, secrets); leaked != nil || !strings.HasSuffix(got, " The end.") {
			t.Errorf("leaked %q in %s", leaked, got)
		}
	}
}

func TestSecretsSplitByInvisibleCharacters(t *testing.T) {
	for _, splitter := range []string{"\x1b[1;31m", "\x1b[m\x1b[K", "\x1b]0;title\a", "\x1b(B", "\x00", "\x7f", "\u200b", "\u200d", "\ufeff", "\xff"} {
		for _, secret := range redacttest.Secrets(2) {
			got := redacted(strings.Join(strings.Split(secret.Text, ""), splitter))
			if want := redacted(secret.Text); got != want {
				t.Errorf("%s split by %q: got %q, want %q", secret.Kind, splitter, got, want)
			}
		}
	}
	key := redacttest.Secrets(2)[0].Text
	for _, text := range []string{key[:30] + "\r" + key[30:], "key\x1b[0m" + key} {
		if got := redacted(text); !strings.HasSuffix(got, "[REDACTED]") {
			t.Errorf("got %q", got)
		}
	}
}

var markedSecret = regexp.MustCompile(`(?s)«.*?»`)

func unmarked(marked string) string { return strings.NewReplacer("«", "", "»", "").Replace(marked) }

// checkMarked takes a text in which «» marks exactly what must go.
func checkMarked(t *testing.T, marked string) {
	t.Helper()
	got := redacted(unmarked(marked))
	if got != markedSecret.ReplaceAllString(marked, "[REDACTED]") {
		t.Errorf("%q became %q", marked, got)
	}
}

func TestWhatIsReplaced(t *testing.T) {
	for _, marked := range []string{
		"DB_PASSWORD=«hunter2» npm start",
		"PGPASSWORD=«postgres» psql",
		"POSTGRES_PASSWORD=«password»",
		"SMTP_PASS=«my.dog.rex»",
		"DB_PASSWORD_STAGING=«hunter22»",
		"JWT_SECRET='«two words»'",
		"API_KEY=«abcdefgh»",
		"api_key: «abcdefghijklmnop»",
		"DB_PASSWORD=«example123»",
		"token: «abc123def456»",
		"pw: «hunter2»",
		"the admin password's «hunter2»",
		"the staging token is «flt_not_real_0000_at_all» if you need it",
		"password: «swordfish»\nuser: bob",
		"password: «p@ss;w0rd!» # old",
		"password: |\n  «swordfish»\nuser: bob",
		"password = «hunter2»",
		"spring.datasource.password=«swordfish»",
		"**Password:** «hunter2»",
		"- name: DB_PASSWORD\n  value: «hunter2»",
		`{"password":"«a \" b»","user":"bob"}`,
		`{\"password\": \"«hunter2»\"}`,
		`const password: string = "«hunter2»";`,
		`config["api_key"] = '«abc123def»'`,
		`:password => "«hunter2»"`,
		`if password == "«hunter2»" {`,
		`os.Setenv("DB_PASSWORD", "«hunter2»")`,
		`<add key="Password" value="«hunter2»"/>`,
		"Server=db;User Id=sa;Password=«swordfish»;Encrypt=true",
		"user=bob&password=«swordfish»&next=1",
		"login --password=«swordfish» --verbose",
		"login --password «swordfish» --verbose",
		"sshpass -p «swordfish» ssh host",
		"docker login -u bob -p «swordfish» registry.example.com",
		"curl -s \\\n  -u 'bob:«sword fish»' example.com",
		"CREATE USER bob WITH PASSWORD '«swordfish»';",
		"CREATE USER bob IDENTIFIED BY '«swordfish»';",
		"machine example.com login bob password «swordfish»",
		"the password is «swordfish».",
		"My password is «Tr0ub4dor&3», don't share it",
		"the password for the staging database is «hunter2» by the way",
		"I changed the password to «hunter2»",
		`the passphrase is "«correct horse battery staple»"`,
		"the password is «correct-horse-battery-staple»",
		"log in with password «hunter2» please",
		"my API key is «abc123def456»",
		"redis://:«p@ss/w0rd»@cache:6379/0",
		"amqp://guest:«guest»@localhost and bob@example.com",
		"root:«hunter2»@tcp(db:3306)/shop",
		"Authorization: Bearer «opensesame»",
		"a «<private>b\nc</private>» d «<PRIVATE why=\"x\">e</Private >» f",
		"a «<private>b <private>c</private> d</private>» e",
		"a «<private>never closed\nat all»",
		"`<private>` hides things: «<private>like this»",
		"password=«a;<private>b c</private>» d",
		"password: «abc[12x»",
		"https://bob:«hunter2»@registry/@scope/name",
		"«-----BEGIN EC PRIVATE KEY-----\nshort\n-----END EC PRIVATE KEY-----» then",
	} {
		checkMarked(t, marked)
	}
}

func TestPrivateKeysCutOrDecorated(t *testing.T) {
	var key redacttest.Secret
	for _, secret := range redacttest.Secrets(3) {
		if secret.Kind == "private key" {
			key = secret
		}
	}
	lines := strings.Split(key.Text, "\n")
	for name, text := range map[string]string{
		"no last line":    strings.Join(lines[:4], "\n"),
		"cut in a line":   key.Text[:len(lines[0])+9],
		"no first line":   strings.Join(lines[1:], "\n"),
		"on one line":     strings.Join(lines, " "),
		"quoted reply":    strings.Join(lines, "\n> "),
		"numbered":        strings.Join(lines, "\n    12\t"),
		"joined in code":  strings.Join(lines, "\\n\" +\n\t\""),
		"with headers":    lines[0] + "\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00FF\n\n" + strings.Join(lines[1:3], "\n"),
		"after its label": "PRIVATE_KEY=" + key.Text,
	} {
		got := strings.Replace(redacted("Look:\n"+text+"\n\nIs it valid?"), "PRIVATE_KEY=", "", 1)
		if got != "Look:\n[REDACTED]\n\nIs it valid?" {
			t.Errorf("%s: %q", name, got)
		}
	}
}

func TestOrdinaryTextSurvives(t *testing.T) {
	const commit, uuid = "9fceb02d0ae598e95dc970b74767f19372d61af8", "123e4567-e89b-42d3-a456-426614174000"
	for _, text := range []string{
		"revert " + commit, "session " + uuid, "task-" + uuid, "feature_" + commit, "disk_" + commit,
		"cache-key-" + commit[:32], "key: " + uuid, "cacheKey = \"" + commit + "\"", "fix the token " + commit,
		"secret_id: " + uuid, "auth fixed in " + commit, "tests pass " + commit,
		"token = lexer.next()", "password: string", "password?: string;", "apiKey: process.env.OPENAI_API_KEY",
		"password: Option<String>,", "password: SecretStr", "password = newPassword", "password := input",
		"self.password = password", "connect(user=user, password=pw_hash)", "const token = await getToken();",
		"password = os.environ[\"DB_PASSWORD\"]", "secret: config.jwt.secret,", "token := tokens[i]",
		"DB_PASSWORD=${DB_PASSWORD}", "DB_PASSWORD=$PASS", "password: ${{ secrets.DB }}", "API_KEY=<your key>",
		"API_KEY=your-api-key-here", "ANTHROPIC_API_KEY=sk-ant-...", "PASSWORD=", "identified by `ui://` URIs", "PASSWORD=%", "password *uint16,", "RULE_PASS = 0x10", "arn:aws:kms:1:secret:shop1", "PASSWORD=********",
		"PASSWORD_FILE=/run/secrets/db", "PWD=/home/bob/src", "MAX_TOKENS=4096", "max_tokens: 100000",
		`apiKey: "OPENAI_API_KEY"`, `password: "Enter a password"`, `["password", "email"]`, `key: "escape"`,
		`<input type="password" name="password">`, `token = "identifier"`, "--password-stdin", "use the --password flag here",
		"the password is wrong", "the password is stored in the vault", "The password is case-sensitive.",
		"the password is required.", "the secret is patience", "the key is consistency", "the token is expired",
		"password: must be longer than that", "send the password to the server", "--- PASS: TestOpen2 (0.01s)",
		"bearer authentication", "Authorization: Bearer $TOKEN", "Authorization: `Bearer ${token}`", "a basic understanding",
		"http://localhost:5173/@vite/client", "ssh://git@example.com:22/shop.git", "postgres://app:${PASS}@db/shop",
		"https://example.com/a:b@c", "mysql -u root -p shop", "docker run --name mysql -p 3306:3306",
		"npm_config_registry", "napi_get_value_string_utf8_or_something", "xoxb-your-bot-token", "sk-learn-compatible-estimators", "hf_hub_download", "re_compile_all_the_patterns_in_this_module",
		`strings.HasPrefix(s, "-----BEGIN PRIVATE KEY-----")`, "wrap it in `<private>` tags", "let k: PKey<Private> = load();",
		"ssh -i <private key> host", "tabs\tand\nnewlines", "👩\u200d💻 می\u200cخواهم a\u2028b \ufffd",
	} {
		if got := redacted(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestCleaning(t *testing.T) {
	for text, want := range map[string]string{
		"\x1b[31mred\x1b[0m":                             "red",
		"\x1b]8;;https://example.com\x1b\\a\x1b]8;;\x07": "a",
		"a\x1b]never closed\nb":                          "a]never closed\nb",
		"a\r\nb\rc\r\r\n":                                "a\nb\nc\n",
		"a\x00\x08\u009b2J\u202eb\xc3":                   "ab",
		"ends in\x1b":                                    "ends in",
	} {
		if got := redacted(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestUserPatterns(t *testing.T) {
	r, err := redact.New([]string{`[A-Z]{6,}`, `badge (?P<secret>\d+)`})
	if err != nil {
		t.Fatal(err)
	}
	const want = "[REDACTED] has badge [REDACTED]"
	for _, text := range []string{"BLUE\x1b[0mBIRD has badge 42", want} {
		if got := r.Redact(text).String(); got != want {
			t.Errorf("%q became %q", text, got)
		}
	}
	reordered, _ := redact.New([]string{`badge (?P<secret>\d+)`, `[A-Z]{6,}`})
	if r.Version() != reordered.Version() || r.Version() == new(redact.Redactor).Version() {
		t.Errorf("the version must follow the set of patterns: %s, %s", r.Version(), reordered.Version())
	}
	for _, bad := range []string{"bluebird(", "(bluebird)?"} {
		_, err := redact.New([]string{"fine", bad})
		if err == nil || !strings.Contains(err.Error(), "pattern 2") || strings.Contains(err.Error(), "bluebird") {
			t.Errorf("%q: the error must give the pattern's number and not its text: %v", bad, err)
		}
	}
}

func FuzzRedact(f *testing.F) {
	for _, secret := range redacttest.Secrets(4) {
		f.Add(secret.Text)
	}
	for _, form := range forms(f) {
		f.Add(unmarked(filled(form, "hunter2")))
	}
	f.Add("<system-reminder>\na</system-reminder> \x1b[1m password for x is: 'y'")
	f.Fuzz(func(t *testing.T, text string) {
		once := redacted(redact.StripInjected(text))
		if twice := redacted(once); twice != once {
			t.Errorf("%q, then %q", once, twice)
		}
		isControl := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
		if !utf8.ValidString(once) || strings.ContainsFunc(once, isControl) {
			t.Errorf("not clean: %q", once)
		}
	})
}

func TestRepeats(t *testing.T) {
	for source, marked := range map[string]string{
		"password=tiger":                                              "«tiger», but not tigers",
		"password=Tr0ub4dor":                                          "x«Tr0ub4dor»y and «VHIwdWI0ZG9y»",
		`password: "blue green horse"`:                                "password: «blue green horse»",
		"redis://:p%40ssw0rd@cache":                                   "type «p@ssw0rd»",
		"password=p@ssw0rd":                                           "then «p%40ssw0rd»",
		"Authorization: Basic Ym9iOnN3b3JkZmlzaA==":                   "bob has «swordfish»",
		"Cookie: theme=dark; sid=a8Kq2Lm9":                            "«a8Kq2Lm9» is dark",
		"my password is Tulip6garden!":                                "«Tulip6garden» worked",
		"my password is Tulip6garden?":                                "«Tulip6garden» worked",
		"password=Tulip6garden.":                                      "«Tulip6garden» worked",
		"my password is Sun$hine!42":                                  `run x «Sun\$hine\!42» or "«Sun\\$hine!42»"`,
		`my password is Sun\$hine\!42`:                                "«Sun$hine!42» worked",
		`export PASSWORD=Sun\$hine\!42`:                               "«Sun$hine!42» worked",
		`mysql -p"Sun\$hine\!42"`:                                     "«Sun$hine!42» worked",
		"<private>Zorblax is our client</private>":                    "«Zorblax», «ZORBLAX» and «zorblax».com: our client",
		"<private>Marta Kowalczyk</private>":                          "I told «Marta» and «Kowalczyk»",
		"<private>it is Zorblax's deal with Müller</private>":         "a «Zorblax» deal, «MÜLLER»",
		"<private>ask **Zorblax** or a Quimby-owned firm</private>":   "«Zorblax» or «Quimby»",
		"<private>it is on db.zorb.internal:5432</private>":           "ping «db.zorb.internal»",
		"<private>card 4929 1234 5678 9012</private>":                 "«4929123456789012» or «4929-1234-5678-9012»",
		"<private>card 4929123456789012</private>":                    "«4929 1234 5678 9012»",
		"<private>our API uses JSON, see README.md in 2026</private>": "Edited README.md; JSON parser 2026",
		"<private>Please wait. This is bad. Doesn't matter</private>": "Please read this. Doesn't it work?",
		"POSTGRES_PASSWORD=postgres":                                  "restart postgres",
		"<private>The client is Zenith, room 4711</private>":          "The client «Zenith» has room «4711»",
		"<private>my password is swordfish</private>":                 "my guess is «swordfish»",
		"<private>door: open sesame\nmangrove</private>":              "«open sesame» or «mangrove»",
	} {
		var secrets redact.Secrets
		r := new(redact.Redactor)
		r.RedactAndLearn(source, &secrets)
		if got := r.Knowing(&secrets).Redact(unmarked(marked)).String(); got != markedSecret.ReplaceAllString(marked, "[REDACTED]") {
			t.Errorf("after %q, %q became %q", source, marked, got)
		}
	}
}

func TestAPatternMatchesEitherFormOfAnAccent(t *testing.T) {
	spellings := []string{"Zo\u00eb", "Zoe\u0308"}
	for _, inPattern := range spellings {
		r, err := redact.New([]string{inPattern + ` (?P<secret>\pL+)`, "for " + inPattern})
		if err != nil {
			t.Fatal(err)
		}
		for _, inText := range spellings {
			if got := r.Redact("e\u0301 for " + inText + " " + inText + ".").String(); got != "e\u0301 [REDACTED] [REDACTED]." {
				t.Errorf("%+q in %+q: %+q", inPattern, inText, got)
			}
		}
	}
}
