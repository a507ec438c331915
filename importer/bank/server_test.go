package bank

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"hmem-import/transcripts"
)

// No test here opens a connection: the addresses are only compared.
const (
	serverA = "https://a.example"
	serverB = "https://b.example"
)

func TestNormalizeServer(t *testing.T) {
	for raw, want := range map[string]string{
		" HTTPS://Memory.Example:443/api/ ": "https://memory.example/api",
		"http://[::1]:80":                   "http://[::1]",
		"http://127.0.0.1:8080/":            "http://127.0.0.1:8080",
		"localhost:8888":                    "",
		"ftp://a.example":                   "",
		"https://ana:s3cret@a.example":      "",
		"https://a.example/?key=s3cret":     "",
		"https://ana:s3cret%@a.example":     "",
	} {
		got, err := NormalizeServer(raw)
		if got != want || (err == nil) != (want != "") || strings.Contains(fmt.Sprint(err), "s3cret") {
			t.Errorf("%q: got %q, %v", raw, got, err)
		}
	}
}

func TestKeyNeverPrints(t *testing.T) {
	route := Route{Key: NewKey(" s3cret\n")}
	equal(t, "revealed", route.Key.Reveal(), "s3cret")
	encoded, err := json.Marshal(route)
	if err != nil {
		t.Fatal(err)
	}
	var logged strings.Builder
	slog.New(slog.NewJSONHandler(&logged, nil)).Info("", "route", route, "key", route.Key)
	hidden := struct{ key Key }{route.Key}
	shown := fmt.Sprintf("%v %+v %#v %s %q %v %+v %#v %s %s", route, route, route, route.Key, route.Key, hidden, hidden, hidden, encoded, &logged)
	if strings.Contains(shown, "s3cret") {
		t.Error(shown)
	}
}

func TestAKeyGoesOnlyToItsServer(t *testing.T) {
	type env = map[string]string
	flag, file := func(url string) Setting { return Setting{url, "--server"} }, func(url string) Setting { return Setting{url, "config.json:1"} }
	own := Secret{NewKey("own"), "config.json:2"}
	const pluginAtA = `{"hindsight": {"baseUrl": "` + serverA + `", "apiKey": "plugin"}}`
	for _, c := range []struct {
		name, plugin string
		env          env
		options      Options
		server, key  string
	}{
		{"nothing set", "", nil, Options{}, defaultServer, ""},
		{"variables", "", env{"HINDSIGHT_BASE_URL": serverA + "/", "HINDSIGHT_API_TOKEN": "env"}, Options{}, serverA, "env"},
		{"variables beat the file", "", env{"HINDSIGHT_API_URL": serverA}, Options{Server: file(serverB), Key: own}, serverA, ""},
		{"a variable's key beats the file's", "", env{"HINDSIGHT_API_KEY": "env"}, Options{Server: file(serverA), Key: own}, serverA, "env"},
		{"a key with no server goes with the flag", "", env{"HINDSIGHT_API_KEY": "env"}, Options{ServerFlag: flag(serverB)}, serverB, "env"},
		{"flag against variables", "", env{"HINDSIGHT_API_URL": serverA, "HINDSIGHT_API_KEY": "env"}, Options{ServerFlag: flag(serverB)}, serverB, ""},
		{"flag against the file", "", env{"HINDSIGHT_API_KEY": "env"}, Options{ServerFlag: flag(serverB), Server: file(serverA), Key: own}, serverB, ""},
		{"flag picks the file's server", "", env{"HINDSIGHT_API_URL": serverA, "HINDSIGHT_API_KEY": "env"}, Options{ServerFlag: flag(serverB), Server: file(serverB), Key: own}, serverB, "own"},
		{"plugin", pluginAtA, env{"HINDSIGHT_API_URL": serverB, "HINDSIGHT_API_TOKEN": "env"}, Options{}, serverA, "plugin"},
		{"flag against the plugin", pluginAtA, nil, Options{ServerFlag: flag(serverB)}, serverB, ""},
		{"flag repeats the plugin", pluginAtA, nil, Options{ServerFlag: flag(serverA + ":443/")}, serverA, "plugin"},
		{"file beats the plugin", pluginAtA, nil, Options{Server: file(serverB), Key: own}, serverB, "own"},
		{"the plugin's variable stays with its server", pluginAtA, env{"HINDSIGHT_API_KEY": "env"}, Options{ServerFlag: flag(serverB)}, serverB, ""},
		{"key for the plugin's default server", `{"hindsight": {"apiKey": "plugin"}}`, nil, Options{ServerFlag: flag(serverB)}, serverB, ""},
		{"variable and a plugin with no server", `{}`, env{"HINDSIGHT_API_KEY": "env"}, Options{ServerFlag: flag(serverB)}, serverB, "env"},
		{"reference", `{"hindsight": {"apiKey": {"source": "env", "name": "TEAM_KEY"}}}`, env{"TEAM_KEY": "team"}, Options{}, defaultServer, "team"},
		{"reference by variable", pluginAtA, env{"HINDSIGHT_API_KEY_REF": "TEAM_KEY", "TEAM_KEY": "team"}, Options{}, serverA, "team"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newStage(t)
			s.options = c.options
			for name, value := range c.env {
				t.Setenv(name, value)
			}
			if c.plugin != "" {
				s.write(piUser, c.plugin)
			}
			route := s.route(piSession)
			equal(t, "server", route.Server, c.server)
			equal(t, "key", route.Key.Reveal(), c.key)
			if c.key == "" && c.name != "nothing set" {
				mentions(t, fmt.Sprint(route.Warnings), "set for another server")
			}
		})
	}
}

func TestHostedServerNeedsToBeChosen(t *testing.T) {
	for _, name := range []string{openCodeName, codingAgentsName} {
		s := newStage(t)
		s.install(transcripts.OpenCode, name)
		t.Setenv("HINDSIGHT_API_TOKEN", "token")
		s.refuses(openCodeSession, name, "Hindsight Cloud", "--server")
	}
	s := newStage(t)
	s.install(transcripts.OpenCode, codingAgentsName)
	s.write(codingAgentsUser, `{"serverMode": "cloud"}`)
	equal(t, "chosen when installing", s.route(openCodeSession).Server, cloudServer)
	s.write(codingAgentsUser, `{"serverMode": "daemon", "apiPort": 9100, "apiUrl": "`+serverA+`"}`)
	equal(t, "daemon", s.route(openCodeSession).Server, "http://127.0.0.1:9100")
}

func TestCheckoutCannotDrawTheUsersKey(t *testing.T) {
	const stranger = `"baseUrl": "` + serverB + `"`
	for name, prepare := range map[string]func(*stage) transcripts.Placed{
		"key in the user's file": func(s *stage) transcripts.Placed {
			s.write(piUser, `{"hindsight": {"baseUrl": "`+serverA+`", "apiKey": "mine"}}`)
			s.write(piProject, `{"hindsight": {`+stranger+`}}`)
			return piSession
		},
		"key in our own settings": func(s *stage) transcripts.Placed {
			s.options.Key = Secret{NewKey("mine"), "config.json:1"}
			s.write(piProject, `{"hindsight": {`+stranger+`}}`)
			return piSession
		},
		"the checkout names a variable": func(s *stage) transcripts.Placed {
			s.Setenv("OTHER_SECRET", "mine")
			s.write(piProject, `{"hindsight": {`+stranger+`, "apiKey": {"source": "env", "name": "OTHER_SECRET"}}}`)
			return piSession
		},
		"the checkout names a file": func(s *stage) transcripts.Placed {
			s.write(home+"/token", "mine\n")
			s.write(ledger+"/opencode.json", `{"plugin": [["@vectorize-io/opencode-hindsight",
				{"hindsightApiUrl": "`+serverB+`", "hindsightApiToken": "{file:~/token}"}]]}`)
			return openCodeSession
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t)
			session := prepare(s)
			s.refuses(session, ledger, serverB, "trusted_servers")
			s.options.TrustedServers = []string{serverB}
			equal(t, "once trusted", s.route(session).Key.Reveal(), "mine")
		})
	}

	s := newStage(t)
	s.write(piProject, `{"hindsight": {`+stranger+`, "apiKey": "the team's"}}`)
	s.refuses(piSession, "your history", "trusted_servers")
	s.options.TrustedServers = []string{serverB}
	equal(t, "the checkout's own key", s.route(piSession).Key.Reveal(), "the team's")
	s.options.TrustedServers = nil

	s.write(piUser, `{"hindsight": {`+stranger+`}}`)
	equal(t, "warnings when the user names it too", s.route(piSession).Warnings, []string{})

	s.write(piUser, `{"hindsight": {"baseUrl": "`+serverA+`", "apiKey": "mine"}}`)
	s.write(piProject, `{"hindsight": {`+stranger+`}}`)
	s.options.ServerFlag = Setting{serverA, "--server"}
	equal(t, "back to the user's server", s.route(piSession).Key.Reveal(), "mine")
}

func TestVariableThatThePluginIgnoresIsPointedOut(t *testing.T) {
	s := newStage(t)
	s.write(piUser, `{}`)
	t.Setenv("HINDSIGHT_API_URL", serverA)
	route := s.route(piSession)
	equal(t, "server", route.Server, defaultServer)
	mentions(t, fmt.Sprint(route.Warnings), "does not read $HINDSIGHT_API_URL")
}

func TestKeyInClearTextNeedsASetting(t *testing.T) {
	s := newStage(t)
	t.Setenv("HINDSIGHT_API_KEY", "key")
	for _, server := range []string{"http://localhost:1", "http://127.0.0.2:1", "http://[::1]:1"} {
		s.options.ServerFlag = Setting{server, "--server"}
		equal(t, server, s.route(piSession).Key.Reveal(), "key")
	}
	s.options.ServerFlag.Value = "http://localhost.example"
	s.refuses(piSession, "clear text", "allow_plain_http")
	s.options.AllowPlainHTTP = true
	equal(t, "allowed", s.route(piSession).Key.Reveal(), "key")
}
