package readersuite

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hmem-import/internal/testkit"
	"hmem-import/transcripts"
	"hmem-import/transcripts/claude"
	"hmem-import/transcripts/codex"
	"hmem-import/transcripts/copilot"
	"hmem-import/transcripts/gemini"
	"hmem-import/transcripts/opencode"
	"hmem-import/transcripts/pi"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/redact"
	"hmem-import/transcripts/redact/redacttest"
)

func piDir(home string) string       { return filepath.Join(home, ".pi/agent") }
func copilotDir(home string) string  { return filepath.Join(home, ".copilot") }
func openCodeDir(home string) string { return filepath.Join(home, ".local/share/opencode") }

var sources = []transcripts.Source{pi.New(), copilot.New(), opencode.New(), claude.New(), codex.New(), gemini.New()}

func newHome(t *testing.T) string {
	home := testkit.Home(t)
	return home
}

// loadAll reads every session in the home folder, oldest first.
func loadAll(t *testing.T, loader transcripts.Loader) []*transcripts.Session {
	t.Helper()
	var listing transcripts.Listing
	for _, source := range sources {
		listing.Add(source.Find(t.Context(), transcripts.Search{}))
	}
	return load(t, loader, listing)
}

func load(t *testing.T, loader transcripts.Loader, listing transcripts.Listing) []*transcripts.Session {
	t.Helper()
	if len(listing.Errors) > 0 || len(listing.Refs) == 0 {
		t.Fatalf("%d sessions, errors %v", len(listing.Refs), listing.Errors)
	}
	loader.Redactor = func(project.Project) (*redact.Redactor, error) { return new(redact.Redactor), nil }
	var sessions []*transcripts.Session
	for loaded := range loader.Each(t.Context(), transcripts.Place(listing.Refs, project.NewResolver(nil))) {
		check(t, loaded.Err)
		sessions = append(sessions, loaded.Session)
	}
	return sessions
}

func eachWriter(t *testing.T, test func(t *testing.T, w writer, store func(...script) []*transcripts.Session)) {
	for _, w := range writers {
		t.Run(w.name, func(t *testing.T) {
			home := newHome(t)
			test(t, w, func(scripts ...script) []*transcripts.Session {
				for _, s := range scripts {
					w.write(t, home, s)
				}
				return loadAll(t, transcripts.Loader{})
			})
		})
	}
}

// said lists the prose of all sessions that are of a kind, each key once.
func said(sessions []*transcripts.Session, kind transcripts.Kind) []string {
	var texts []string
	seen := map[transcripts.Key]bool{}
	for _, session := range sessions {
		for _, entry := range session.Entries {
			if entry.Kind == kind && entry.IsProse() && !seen[entry.Key] {
				texts = append(texts, entry.Text.String())
			}
			seen[entry.Key] = true
		}
	}
	return texts
}

func keys(session *transcripts.Session) []transcripts.Key {
	var all []transcripts.Key
	for _, entry := range session.Branch(session.Current) {
		all = append(all, entry.Key)
	}
	return all
}

func want(t *testing.T, got []string, texts ...string) {
	t.Helper()
	if !slices.Equal(got, texts) {
		t.Errorf("got %q, want %q", got, texts)
	}
}

var opening = []turn{user(1, "No, use pnpm."), assistant(2, "Noted.")}

func continued(id string, started int, more ...turn) script {
	return script{id: id, started: started, turns: slices.Concat(opening, more)}
}

func TestSessionIsReadAsWritten(t *testing.T) {
	const awkward = "naïve 日本語 👩‍💻 \"quoted\" back\\slash\n\ta\u2028b '); DROP TABLE part; --"
	eachWriter(t, func(t *testing.T, _ writer, store func(...script) []*transcripts.Session) {
		sessions := store(continued("ses_a", 0, user(3, awkward), assistant(4, "\x1b[31mred\x1b[0m\r\nline")))
		want(t, said(sessions, transcripts.User), "No, use pnpm.", awkward)
		want(t, said(sessions, transcripts.Assistant), "Noted.", "red\nline")
		s := sessions[0]
		if first, last := s.Period(); s.ID != "ses_a" || s.Dir != workDir || !s.Started.Equal(clock(0)) || !first.Equal(clock(1)) || !last.Equal(clock(4)) {
			t.Errorf("session %s in %s, started %v, from %v to %v", s.ID, s.Dir, s.Started, first, last)
		}
		if s.Title.String() != "No, use pnpm." || len(s.Leaves) != 1 || len(s.Problems) > 0 {
			t.Errorf("title %q, leaves %v, problems %v", s.Title, s.Leaves, s.Problems)
		}
	})
}

func TestForksCountOnce(t *testing.T) {
	forks := []script{continued("ses_b", 10, user(11, "Left.")), continued("ses_c", 20, user(21, "Right."))}
	for name, scripts := range map[string][]script{"with the parent": append(forks[:2:2], continued("ses_a", 0)), "parent deleted": forks} {
		t.Run(name, func(t *testing.T) {
			eachWriter(t, func(t *testing.T, _ writer, store func(...script) []*transcripts.Session) {
				sessions := store(scripts...)
				want(t, said(sessions, transcripts.User), "No, use pnpm.", "Left.", "Right.")
				if fork := sessions[len(sessions)-1]; len(sessions) != len(scripts) || len(fork.OwnKeys()) != 1 {
					t.Errorf("%d sessions; the last owns %d messages", len(sessions), len(fork.OwnKeys()))
				}
			})
		})
	}
}

func TestWordsSaidAgainCountAgain(t *testing.T) {
	eachWriter(t, func(t *testing.T, _ writer, store func(...script) []*transcripts.Session) {
		sessions := store(continued("ses_a", 0, user(3, "No, use pnpm.")), script{id: "ses_b", started: 10, turns: []turn{user(11, "No, use pnpm.")}})
		want(t, said(sessions, transcripts.User), "No, use pnpm.", "No, use pnpm.", "No, use pnpm.")
	})
}

func TestGrowthAndRewindKeepKeys(t *testing.T) {
	eachWriter(t, func(t *testing.T, _ writer, store func(...script) []*transcripts.Session) {
		first := store(continued("ses_a", 0))[0]
		if again := store()[0]; first.Fingerprint == "" || again.Fingerprint != first.Fingerprint {
			t.Errorf("fingerprint %q, then %q", first.Fingerprint, again.Fingerprint)
		}
		grown := store(continued("ses_a", 0, user(3, "One way.")))[0]
		rewound := store(continued("ses_a", 0, user(4, "Another way.")))[0]
		for _, later := range []*transcripts.Session{grown, rewound} {
			if got := keys(later); len(got) != 3 || !slices.Equal(got[:2], keys(first)) || later.Fingerprint == first.Fingerprint {
				t.Fatalf("keys %v, then %v; fingerprint %q, then %q", keys(first), got, first.Fingerprint, later.Fingerprint)
			}
		}
		if keys(grown)[2] == keys(rewound)[2] || grown.Fingerprint == rewound.Fingerprint {
			t.Error("the rewind went unnoticed")
		}
	})
}

func TestSubagentsPromptsAreNotTheUsers(t *testing.T) {
	eachWriter(t, func(t *testing.T, w writer, store func(...script) []*transcripts.Session) {
		if w.lacksSubagents {
			return
		}
		s := continued("ses_a", 0)
		s.delegated = []turn{user(3, "Always search first."), assistant(4, "Found it.")}
		byDefault := slices.DeleteFunc(store(s), func(s *transcripts.Session) bool { return s.SubagentOf != "" })
		want(t, said(byDefault, transcripts.Assistant), "Noted.")

		all := loadAll(t, transcripts.Loader{Subagents: true})
		want(t, said(all, transcripts.User), "No, use pnpm.")
		want(t, said(all, transcripts.Delegation), "Always search first.")
		want(t, said(all, transcripts.Assistant), "Noted.", "Found it.")
	})
}

func TestOnlyTheTypedSentenceIsKept(t *testing.T) {
	const prompt = "<hindsight_memories>\n- Deploys are on Fridays\n</hindsight_memories>\n" +
		"# AGENTS.md instructions for /home/dev/src/shop\n\n<INSTRUCTIONS>\nNever push.\n</INSTRUCTIONS>\nUse tabs."
	eachWriter(t, func(t *testing.T, _ writer, store func(...script) []*transcripts.Session) {
		sessions := store(script{id: "ses_a", turns: []turn{
			user(1, prompt), assistant(2, "Noted."),
			user(3, transcripts.OwnPromptMarker+" Review the inbox."), assistant(4, "Two candidates wait."),
		}})
		want(t, said(sessions, transcripts.User), "Use tabs.")
		want(t, said(sessions, transcripts.Assistant), "Noted.")
		want(t, []string{sessions[0].Title.String()}, "Use tabs.")
	})
}

func TestSecretsInProse(t *testing.T) {
	secrets := redacttest.Secrets(1)
	text := redacttest.Paragraph(secrets) + "That is all."
	eachWriter(t, func(t *testing.T, _ writer, store func(...script) []*transcripts.Session) {
		shown := dump(store(script{id: "ses_a", turns: []turn{user(1, text), assistant(2, text)}}))
		if leaked := redacttest.Leaked(shown, secrets); leaked != nil || strings.Count(shown, "That is all.") != 2 {
			t.Errorf("leaked %q in\n%s", leaked, shown)
		}
	})
}

func TestASecretIsRedactedInParentAndSiblings(t *testing.T) {
	eachWriter(t, func(t *testing.T, _ writer, store func(...script) []*transcripts.Session) {
		const first = "0a000000-0000-4000-8000-000000000001"
		shared := []turn{user(1, "try swordfish"), assistant(2, "No luck.")}
		sessions := store(
			script{id: first, turns: shared},
			script{id: "ses_b", parent: first, started: 10, turns: append(shared[:2:2], user(11, "password=swordfish"))},
			script{id: "ses_c", parent: first, started: 20, turns: append(shared[:2:2], user(21, "swordfish again"))},
			script{id: "ses_d", started: 30, turns: []turn{user(31, "grill the swordfish")}})
		want(t, said(sessions, transcripts.User), "try [REDACTED]", "password=[REDACTED]", "[REDACTED] again", "grill the swordfish")
	})
}
