package memini

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hmem-import/importer/memini/meminitest"
	"hmem-import/internal/testkit"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/redact"
)

func clientWith(t *testing.T, variables map[string]string) (*Client, error) {
	testkit.Home(t)
	for _, name := range []string{"BASE_URL", "API_KEY", "HOME", "NAMESPACE", "NAMESPACE_PREFIX", "AGENT", "REQUIRE_HTTPS"} {
		t.Setenv("MEMINI_"+name, variables[name])
	}
	return FromEnvironment(&redact.Redactor{}, variables["allow_plain_http"] != "")
}

func clientOf(t *testing.T, server, key string) *Client {
	client, err := clientWith(t, map[string]string{"BASE_URL": server + "/", "API_KEY": key, "NAMESPACE_PREFIX": "acme", "AGENT": "pi"})
	if err != nil {
		t.Fatal(err)
	}
	client.http.RetryWaitMax = 0
	return client
}

func rule(id, text string) Memory {
	return Memory{ID: id, Text: new(redact.Redactor).Redact(text), Tier: Procedural}
}

// No connection is opened here, so the hosts need not exist.
func TestAKeyNeedsHTTPS(t *testing.T) {
	for _, test := range []struct {
		server, key, allow, require string
		refused                     bool
	}{
		{"http://memini.invalid", "k", "", "", true},
		{"http://memini.invalid", "k", "yes", "", false},
		{"http://memini.invalid", "k", "yes", "1", true},
		{"http://memini.invalid", "", "", "1", false},
		{"https://memini.invalid", "k", "", "1", false},
		{"http://[::1]:1", "k", "", "1", false},
		{"memini.invalid:8080", "", "", "", true},
		{"https://me:secret@memini.invalid", "", "", "", true},
	} {
		_, err := clientWith(t, map[string]string{"BASE_URL": test.server, "API_KEY": test.key, "allow_plain_http": test.allow, "REQUIRE_HTTPS": test.require})
		if (err != nil) != test.refused || strings.Contains(fmt.Sprint(err), "secret") {
			t.Errorf("%+v: %v", test, err)
		}
	}
}

func TestHandshakeCarriesTheFactsAndNoPassword(t *testing.T) {
	server := meminitest.New()
	defer server.Close()
	client, root := clientOf(t, server.URL, meminitest.Key), filepath.Join(t.TempDir(), "checkout")
	const shorthands = "[url \"https://wrong.example/\"]\ninsteadOf = w\n[url \"https://ana:hunter2@git.example/\"]\ninsteadOf = work:\n"
	for _, origin := range []string{"https://ana:hunter2@git.example/acme/Index.git", "work:acme/Index"} {
		config := shorthands + "[remote \"origin\"]\nurl = " + origin + "\n"
		if err := errors.Join(os.MkdirAll(root+"/.git", 0o700), os.WriteFile(root+"/.git/config", []byte(config), 0o600)); err != nil {
			t.Fatal(err)
		}
		p := project.NewResolver(nil).Resolve(root)
		in, err := client.Handshake(t.Context(), p)
		want := map[string]string{
			"cwd_basename": "checkout", "toplevel_basename": "checkout", "toplevel_path": p.Checkout,
			"remote_url": "https://git.example/acme/Index", "agent": "pi", "env_namespace_prefix": "acme",
		}
		if err != nil || in != (Namespaces{Project: "pinned/Index"}) || !maps.Equal(server.Handshake(), want) {
			t.Errorf("namespaces %q, %v, from %v", in, err, server.Handshake())
		}
	}
}

var shop = Namespaces{Project: "shop"}

func TestARuleIsUpsertedComesBackAndLasts(t *testing.T) {
	server := meminitest.New()
	defer server.Close()
	client := clientOf(t, server.URL, meminitest.Key)
	for _, m := range []Memory{rule("a", "Use npm."), rule("a", "Use pnpm.")} {
		if err := client.Supersede(t.Context(), "shop", "a", "b"); err != nil {
			t.Fatal(err)
		}
		if namespace, err := client.Store(t.Context(), shop, m); err != nil || namespace != "shop" {
			t.Errorf("%q, %v", namespace, err)
		}
	}
	server.Age()
	if got := fmt.Sprint(server.Live()); got != "[shop procedural a Use pnpm.]" {
		t.Error(got)
	}
	_, err := clientOf(t, server.URL, "wrong-key").Store(t.Context(), shop, rule("c", "Run the linter first."))
	if !errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), "MEMINI_API_KEY") || strings.Contains(err.Error(), "wrong-key") {
		t.Errorf("with a wrong key: %v", err)
	}
}

func TestOneRuleFitsInTwoNamespaces(t *testing.T) {
	server := meminitest.New()
	defer server.Close()
	for _, namespace := range []string{"ana/shop", "ben/shop"} {
		_, err := clientOf(t, server.URL, meminitest.Key).Store(t.Context(), Namespaces{Project: namespace}, rule(MemoryID("c-1", namespace), "Use pnpm."))
		if err != nil {
			t.Error(err)
		}
	}
}

func TestOtherAnswersAreNeverTakenForSuccess(t *testing.T) {
	for _, test := range []struct {
		status     int
		body, want string
	}{
		{200, "<html>Sign in</html>", "did not answer as memini does"},
		{200, "{}", "did not answer as memini does"},
		{200, `{"stored": false, "reason": "low signal"}`, "chose not to store it|did not answer"},
		{307, "", "redirects to"},
		{404, "", "not found|no handshake"},
		{503, `{"error": "warming up"}`, "warming up"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(test.status)
			fmt.Fprint(w, test.body)
		}))
		client := clientOf(t, server.URL, "")
		_, storeErr := client.Store(t.Context(), shop, rule("a", "Use pnpm for packages."))
		_, handshakeErr := client.Handshake(t.Context(), project.Project{Root: "/shop"})
		wants := strings.Split(test.want, "|")
		if !strings.Contains(fmt.Sprint(storeErr), wants[0]) || !strings.Contains(fmt.Sprint(handshakeErr), wants[len(wants)-1]) {
			t.Errorf("%d %s: %v; %v", test.status, test.body, storeErr, handshakeErr)
		}
		server.Close()
	}
}
