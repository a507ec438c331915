package histtest

import (
	"errors"
	"os"
	"strings"
	"testing"

	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/redact"
)

// Load returns a session as the commands see it.
func Load(t *testing.T, ref transcripts.Ref) *transcripts.Session {
	t.Helper()
	loader := transcripts.Loader{Redactor: func(project.Project) (*redact.Redactor, error) { return new(redact.Redactor), nil }}
	session, err := loader.Load(t.Context(), transcripts.Placed{Ref: ref})
	if err != nil {
		t.Fatal(err)
	}
	return session
}

// WantSaid checks a session's prose and errors, given as "role: text" joined by "|".
func WantSaid(t *testing.T, ref transcripts.Ref, want string) {
	t.Helper()
	var said []string
	for _, entry := range Load(t, ref).Entries {
		if entry.IsProse() || entry.Failed {
			said = append(said, entry.Role()+": "+entry.Text.String())
		}
	}
	if got := strings.Join(said, "|"); got != want {
		t.Errorf("read\n%q\nwant\n%q", got, want)
	}
}

// Main runs a package's tests in an empty home, since reading a session looks there for templates.
func Main(m *testing.M) {
	home, err := os.MkdirTemp("", "home")
	for _, name := range []string{"HOME", "USERPROFILE", "XDG_CONFIG_HOME", "OPENCODE_CONFIG_DIR", "PI_CODING_AGENT_DIR"} {
		err = errors.Join(err, os.Setenv(name, home))
	}
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(home)
	m.Run()
}
